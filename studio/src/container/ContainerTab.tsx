import { Button, Group, Menu, Tabs, Text } from "@mantine/core";
import { IconChevronDown, IconDatabaseOff } from "@tabler/icons-react";
import { type ReactNode, useEffect, useState } from "react";
import { type Container, findContainer, useCatalog } from "../api/catalog";
import { KINDS } from "../explorer/rows";
import { ActionItems } from "../frame/ActionItems";
import type { TabProps } from "../frame/tabs";
import { formatBytes, plural } from "../ui/format";
import { Empty, Loaded } from "../ui/states";
import classes from "./container.module.css";
import { Items } from "./Items";
import type { ContainerState, Section } from "./open";
import { Schema } from "./Schema";
import { Settings } from "./Settings";
import { Tail } from "./Tail";

const TITLES: Record<Section, string> = {
  items: "Items",
  schema: "Schema",
  feed: "Change feed",
  settings: "Settings",
};

function Heading({ container }: { container: Container }) {
  const { kind, documents, bytes, link } = container;
  return (
    <Group pr={12} gap="md" wrap="nowrap" className={classes.heading}>
      <Tabs.List flex="none">
        {Object.entries(TITLES).map(([section, title]) => (
          <Tabs.Tab key={section} value={section}>
            {title}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <Text size="sm" c="dimmed" ml="auto" truncate>
        {KINDS[kind].name} · {plural(documents, "item")} · {formatBytes(bytes)}
        {link && ` · read-only, linked by ${link}`}
      </Text>
      <Menu position="bottom-end">
        <Menu.Target>
          <Button variant="default" flex="none" rightSection={<IconChevronDown size={14} />}>
            Actions
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          <ActionItems place="container" subject={container} from={100} />
        </Menu.Dropdown>
      </Menu>
    </Group>
  );
}

function Sections({
  container,
  state,
  setState,
  describe,
  isActive,
}: TabProps<ContainerState> & { container: Container }) {
  const [isItemDirty, setItemDirty] = useState(false);
  const [areSettingsDirty, setSettingsDirty] = useState(false);
  const isDirty = isItemDirty || areSettingsDirty;
  useEffect(() => describe({ isDirty }), [describe, isDirty]);
  // A section is kept once it has been seen, so that leaving it loses no edit.
  const [seen, setSeen] = useState([state.section]);
  if (!seen.includes(state.section)) setSeen([...seen, state.section]);
  const shows = (section: Section) => isActive && state.section === section;
  const showItem = (id: string) =>
    setState({ section: "items", filter: `WHERE c.id = ${JSON.stringify(id)}` });
  const showSettings = () => setState({ section: "settings" });
  const contents: Record<Section, ReactNode> = {
    items: (
      <Items
        container={container}
        filter={state.filter ?? ""}
        setFilter={(filter) => setState({ filter })}
        setDirty={setItemDirty}
        isActive={shows("items")}
      />
    ),
    schema: (
      <Schema
        container={container}
        showItem={showItem}
        showSettings={showSettings}
        isActive={shows("schema")}
      />
    ),
    feed: <Tail container={container} isActive={shows("feed")} />,
    settings: (
      <Settings container={container} setDirty={setSettingsDirty} isActive={shows("settings")} />
    ),
  };
  return (
    <Tabs
      className={classes.column}
      keepMountedMode="display-none"
      value={state.section}
      onChange={(section) => setState({ section: section as Section })}
    >
      <Heading container={container} />
      {seen.map((section) => (
        <Tabs.Panel key={section} value={section} className={classes.column}>
          {contents[section]}
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}

export default function ContainerTab(props: TabProps<ContainerState>) {
  const { database, name } = props.state;
  return (
    <Loaded query={useCatalog()}>
      {(databases) => {
        const container = findContainer(databases, props.state);
        if (container) return <Sections {...props} container={container} />;
        return (
          <Empty
            icon={IconDatabaseOff}
            title="This container is gone"
            hint={`The server has no ${database}/${name}.`}
          />
        );
      }}
    </Loaded>
  );
}
