import { ActionIcon, Menu, Text, Title } from "@mantine/core";
import { IconCheck, IconDots } from "@tabler/icons-react";
import { type ComponentProps, lazy, Suspense, useMemo } from "react";
import { useCanWrite } from "../api/session";
import { ResultGrid } from "../grid/ResultGrid";
import type { Outcome } from "../query/run/outcome";
import { openQuery } from "../query/tab";
import { confirm, notifyError } from "../ui/dialogs";
import { formatCount } from "../ui/format";
import { ErrorBoundary, Loading, messageOf } from "../ui/states";
import classes from "./dashboard.module.css";
import { askForName } from "./dialogs";
import { changeTile, changeTiles, type Tile } from "./store";
import { MOST_TILE_ROWS, useLiveOutcome } from "./useLiveOutcome";

const Chart = lazy(() => import("../charts/Chart"));

const sizes = {
  width: {
    label: "Width",
    choices: {
      3: "Quarter",
      4: "Third",
      6: "Half",
      8: "Two thirds",
      9: "Three quarters",
      12: "Full",
    },
  },
  height: { label: "Height", choices: { 1: "Short", 2: "Medium", 3: "Tall" } },
};

interface TileProps {
  dashboard: string;
  tile: Tile;
  /** Each is missing if the tile is at that end. */
  moveEarlier?: () => void;
  moveLater?: () => void;
}

function TileMenu({ dashboard, tile, moveEarlier, moveLater }: TileProps) {
  const canWrite = useCanWrite();
  const change = (changed: Partial<Tile>) => changeTile(dashboard, tile.id, changed);
  function edit() {
    const link = canWrite ? { dashboard, id: tile.id } : undefined;
    openQuery({ ...tile.query, chart: tile.chart, tile: link, shouldRun: true }, tile.title);
  }
  function rename() {
    const submit = (title: string) => change({ title });
    askForName("Rename the tile", {
      label: "Title",
      action: "Rename",
      initial: tile.title,
      submit,
    });
  }
  async function remove() {
    const message = `“${tile.title}” and its query will be removed for everyone.`;
    if (!(await confirm({ title: "Remove the tile?", message, action: "Remove" }))) return;
    await changeTiles(dashboard, (tiles) => tiles.filter(({ id }) => id !== tile.id));
  }
  return (
    <Menu position="bottom-end" width={170}>
      <Menu.Target>
        <ActionIcon
          variant="subtle"
          color="gray"
          c="dimmed"
          aria-label={`Options of ${tile.title}`}
        >
          <IconDots size={16} />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Item onClick={edit}>{canWrite ? "Edit the query" : "Open the query"}</Menu.Item>
        {canWrite && (
          <>
            <Menu.Item onClick={rename}>Rename</Menu.Item>
            <Menu.Divider />
            {(["width", "height"] as const).map((side) => (
              <Menu.Sub key={side}>
                <Menu.Sub.Target>
                  <Menu.Sub.Item>{sizes[side].label}</Menu.Sub.Item>
                </Menu.Sub.Target>
                <Menu.Sub.Dropdown>
                  {Object.entries(sizes[side].choices).map(([size, label]) => (
                    <Menu.Item
                      key={size}
                      rightSection={tile[side] === Number(size) && <IconCheck size={14} />}
                      onClick={() => change({ [side]: Number(size) }).catch(notifyError)}
                    >
                      {label}
                    </Menu.Item>
                  ))}
                </Menu.Sub.Dropdown>
              </Menu.Sub>
            ))}
            <Menu.Item disabled={!moveEarlier} onClick={moveEarlier}>
              Move earlier
            </Menu.Item>
            <Menu.Item disabled={!moveLater} onClick={moveLater}>
              Move later
            </Menu.Item>
            <Menu.Divider />
            <Menu.Item c="var(--danger)" onClick={() => remove().catch(notifyError)}>
              Remove
            </Menu.Item>
          </>
        )}
      </Menu.Dropdown>
    </Menu>
  );
}

function TileBody({ tile, outcome }: { tile: Tile; outcome: Outcome | undefined }) {
  // The tile's own title stands in for the chart's.
  const spec = useMemo(() => tile.chart && { ...tile.chart, title: undefined }, [tile.chart]);
  if (!outcome) return <Loading />;
  const result = outcome.results[tile.result ?? 0];
  const error = outcome.messages.find(({ level }) => level === "error");
  if (error || !result) {
    return (
      <Text className={classes.failure} role="alert">
        {messageOf(error?.message ?? "The query gave no result")}
      </Text>
    );
  }
  const warning = outcome.continuation
    ? `Only the first ${formatCount(MOST_TILE_ROWS)} rows`
    : outcome.messages.find(({ level }) => level === "warning")?.message;
  return (
    <Suspense fallback={<Loading />}>
      {spec ? (
        <Chart table={result} spec={spec} />
      ) : (
        <ResultGrid
          key={result.columns.map(({ name }) => name).join()}
          table={result}
          label={tile.title}
        />
      )}
      {warning && (
        <Text size="xs" c="var(--warning)" px={12} py={2} truncate flex="none">
          {messageOf(warning)}
        </Text>
      )}
    </Suspense>
  );
}

export function TileCard(
  props: TileProps & {
    version: string | null;
    isLive: boolean;
    handle: ComponentProps<"header">;
    drop: ComponentProps<"section">;
  },
) {
  const { tile } = props;
  const outcome = useLiveOutcome(tile.query, props.version, props.isLive);
  return (
    <section
      className={classes.tile}
      style={{ gridColumn: `span ${tile.width}`, gridRow: `span ${tile.height}` }}
      aria-label={tile.title}
      {...props.drop}
    >
      <header {...props.handle}>
        <Title order={3} title={tile.title}>
          {tile.title}
        </Title>
        <TileMenu {...props} />
      </header>
      <ErrorBoundary>
        <TileBody tile={tile} outcome={outcome} />
      </ErrorBoundary>
    </section>
  );
}
