import { Button, Group, Text } from "@mantine/core";
import { useLocalStorage } from "@mantine/hooks";
import { IconBolt, IconDatabase, IconRefresh, IconSearch } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { catalogQuery, type Database, refreshCatalog } from "../api/catalog";
import { IconButton, SearchBox } from "../ui/controls";
import { Empty, Loaded } from "../ui/states";
import classes from "./explorer.module.css";
import { visibleRows } from "./rows";
import { Tree } from "./Tree";

function Contents(props: { databases: Database[]; filter: string; clearFilter: () => void }) {
  const [closed, setClosed] = useLocalStorage<string[]>({
    key: "parallax.explorer.closed",
    defaultValue: [],
    getInitialValueInEffect: false,
  });
  const rows = visibleRows(props.databases, closed, props.filter);
  if (rows.length === 0 && props.filter) {
    return (
      <Empty icon={IconSearch} title="No name matches">
        <Button variant="default" onClick={props.clearFilter}>
          Clear the filter
        </Button>
      </Empty>
    );
  }
  if (rows.length === 0) return <Empty icon={IconDatabase} title="No databases yet" />;
  const toggle = (key: string) =>
    setClosed(closed.includes(key) ? closed.filter((each) => each !== key) : [...closed, key]);
  return (
    <>
      <Tree rows={rows} toggle={toggle} />
      <Group gap={4} px="sm" py={6}>
        <IconBolt size={13} className={classes.mark} />
        <Text size="sm" c="dimmed">
          has an analytical store
        </Text>
      </Group>
    </>
  );
}

export function Explorer() {
  // This is the one poll that is always on, so it also tells the header if the server is away.
  const catalog = useQuery({ ...catalogQuery, refetchInterval: 3000 });
  const [filter, setFilter] = useState("");
  return (
    <aside className={classes.explorer} aria-label="Explorer">
      <Group gap={4} p={8} wrap="nowrap">
        <SearchBox label="Filter by name" width="100%" value={filter} onChange={setFilter} />
        <IconButton label="Refresh the explorer" icon={IconRefresh} onClick={refreshCatalog} />
      </Group>
      <Loaded query={catalog}>
        {(all) => <Contents databases={all} filter={filter} clearFilter={() => setFilter("")} />}
      </Loaded>
    </aside>
  );
}
