import { Button, Menu, Switch, Title } from "@mantine/core";
import { useDocumentVisibility } from "@mantine/hooks";
import { IconLayoutDashboard, IconPlus, IconRefresh } from "@tabler/icons-react";
import { useState } from "react";
import { useLatestChange } from "../api/changes";
import { useCanWrite } from "../api/session";
import type { TabProps } from "../frame/tabs";
import { type Language, languageNames } from "../query/query";
import { openBlankQuery } from "../query/tab";
import { IconButton, Toolbar } from "../ui/controls";
import { notifyError } from "../ui/dialogs";
import { Empty, Loaded } from "../ui/states";
import classes from "./dashboard.module.css";
import { preferDashboard } from "./dialogs";
import { changeTiles, type Tile, useDashboards } from "./store";
import { TileCard } from "./TileCard";

function AddTile({ dashboard }: { dashboard: string }) {
  function start(language: Language) {
    preferDashboard(dashboard);
    openBlankQuery(language).catch(notifyError);
  }
  return (
    <Menu position="bottom-end">
      <Menu.Target>
        <Button flex="none" variant="default" leftSection={<IconPlus size={14} />}>
          Add a tile
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>Run a query, and pin its result</Menu.Label>
        {Object.entries(languageNames).map(([language, label]) => (
          <Menu.Item key={language} onClick={() => start(language as Language)}>
            {label} query
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}

function Tiles(props: {
  dashboard: string;
  tiles: Tile[];
  version: string | null;
  isLive: boolean;
}) {
  const { dashboard, tiles } = props;
  const canWrite = useCanWrite();
  const [dragged, setDragged] = useState<string>();
  function move(id: string | undefined, place: number) {
    changeTiles(dashboard, (all) =>
      all
        .filter((tile) => tile.id !== id)
        .toSpliced(place, 0, ...all.filter((tile) => tile.id === id)),
    ).catch(notifyError);
  }
  return (
    <div className={classes.tiles}>
      {tiles.map((tile, place) => (
        <TileCard
          key={tile.id}
          {...props}
          tile={tile}
          moveEarlier={place > 0 ? () => move(tile.id, place - 1) : undefined}
          moveLater={place + 1 < tiles.length ? () => move(tile.id, place + 1) : undefined}
          handle={{
            draggable: canWrite,
            onDragStart: () => setDragged(tile.id),
            onDragEnd: () => setDragged(undefined),
          }}
          drop={{
            onDragOver: (event) => dragged && dragged !== tile.id && event.preventDefault(),
            onDrop: () => move(dragged, place),
          }}
        />
      ))}
    </div>
  );
}

export default function DashboardTab({ state: { name }, isActive }: TabProps<{ name: string }>) {
  const canWrite = useCanWrite();
  const [isPaused, setPaused] = useState(false);
  const [refreshes, setRefreshes] = useState(0);
  const isLive = useDocumentVisibility() === "visible" && isActive && !isPaused;
  const dashboards = useDashboards(isActive);
  // A query can read any database, so every write counts.
  const latest = useLatestChange(undefined, isLive);
  const version = latest === null ? null : `${latest} ${refreshes}`;
  return (
    <>
      <Toolbar>
        <Title order={2} flex={1} lineClamp={1}>
          {name}
        </Title>
        <Switch label="Live" checked={!isPaused} onChange={() => setPaused(!isPaused)} />
        <IconButton
          label="Refresh"
          icon={IconRefresh}
          onClick={() => setRefreshes(refreshes + 1)}
        />
        {canWrite && <AddTile dashboard={name} />}
      </Toolbar>
      <Loaded query={dashboards}>
        {(all) => {
          const dashboard = all.find((each) => each.name === name);
          const tiles = dashboard?.definition.tiles ?? [];
          if (tiles.length > 0) return <Tiles dashboard={name} {...{ tiles, version, isLive }} />;
          return (
            <Empty
              icon={IconLayoutDashboard}
              title={dashboard ? "No tiles yet" : "This dashboard has been deleted"}
              hint={
                dashboard &&
                "Run a query, and pin its table or chart here. Tiles follow new writes."
              }
            />
          );
        }}
      </Loaded>
    </>
  );
}
