import { json } from "@codemirror/lang-json";
import { Button, Group, Menu, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { IconDownload, IconPin, IconSearch } from "@tabler/icons-react";
import { lazy, type ReactNode, Suspense, useMemo, useState } from "react";
import { writeJson } from "../api/json";
import { useCanWrite } from "../api/session";
import { ChartOptions } from "../charts/ChartOptions";
import { scalesOf } from "../charts/series";
import { fits, suggestSpec } from "../charts/spec";
import { pinToDashboard } from "../dashboards/dialogs";
import { CodeEditor } from "../editor/CodeEditor";
import { documentsOf, download, exportFormats } from "../grid/export";
import { ResultGrid } from "../grid/ResultGrid";
import type { Table } from "../grid/table";
import { formatCount } from "../ui/format";
import { Loading } from "../ui/states";
import classes from "./query.module.css";
import type { View } from "./Results";
import type { Result } from "./run/outcome";
import type { QueryState } from "./tab";
import type { Run } from "./useRun";

const Chart = lazy(() => import("../charts/Chart"));
const jsonSupport = json();
const MOST_AS_JSON = 1000;

function JsonText({ table }: { table: Table }) {
  const text = useMemo(() => writeJson(documentsOf(table).slice(0, MOST_AS_JSON), 2), [table]);
  return (
    <>
      {table.rows.length > MOST_AS_JSON && (
        <Text c="dimmed" size="xs" px={12} pt={6}>
          These are the first {formatCount(MOST_AS_JSON)} rows. An export has them all.
        </Text>
      )}
      <CodeEditor label="Result as JSON" value={text} extensions={jsonSupport} readOnly />
    </>
  );
}

function ExportMenu({ table }: { table: Table }) {
  return (
    <Menu position="bottom-end">
      <Menu.Target>
        <Button variant="default" flex="none" leftSection={<IconDownload size={14} />}>
          Export
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {exportFormats.map(({ label, extension, pieces }) => (
          <Menu.Item key={label} onClick={() => download(`result.${extension}`, pieces(table))}>
            {label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}

interface ResultViewProps {
  tabs: ReactNode;
  view: View;
  result: Result | undefined;
  place: number;
  run: Run;
  state: QueryState;
  setState: (change: Partial<QueryState>) => void;
  /** The messages. */
  children: ReactNode;
}

export function ResultView({
  tabs,
  view,
  result,
  place,
  run,
  state,
  setState,
  children,
}: ResultViewProps) {
  const [typed, setTyped] = useState("");
  const [filter] = useDebouncedValue(typed, 150);
  const canWrite = useCanWrite();
  const spec = useMemo(() => {
    if (!result) return undefined;
    if (state.chart && fits(state.chart, result)) return state.chart;
    return result.chart ?? suggestSpec(result, scalesOf(result));
  }, [result, state.chart]);
  const isShown = result && spec && view !== "messages";
  const pin = () =>
    pinToDashboard(
      { query: run.query, result: place, chart: view === "chart" ? spec : undefined },
      state.tile,
    );
  return (
    <>
      <Group className={classes.bar} gap={8} wrap="nowrap">
        {tabs}
        {isShown && (
          <Group gap={8} ml="auto" wrap="nowrap">
            {view === "table" && (
              <TextInput
                aria-label="Filter the rows"
                placeholder="Filter"
                w={170}
                leftSection={<IconSearch size={14} />}
                value={typed}
                onChange={(event) => setTyped(event.currentTarget.value)}
              />
            )}
            <ExportMenu table={result} />
            {canWrite && (
              <Button
                variant="default"
                flex="none"
                leftSection={<IconPin size={14} />}
                onClick={pin}
              >
                {state.tile ? "Update the tile" : "Pin to a dashboard"}
              </Button>
            )}
          </Group>
        )}
      </Group>
      {!isShown && children}
      {isShown && view === "table" && (
        <ResultGrid key={place} table={result} label="Result" filter={filter} />
      )}
      {isShown && view === "json" && <JsonText table={result} />}
      {isShown && view === "chart" && (
        <div className={classes.row}>
          <Suspense fallback={<Loading />}>
            <Chart table={result} spec={spec} />
          </Suspense>
          <ChartOptions
            table={result}
            spec={spec}
            change={(chart) => setState({ chart })}
            reset={spec === state.chart ? () => setState({ chart: undefined }) : undefined}
          />
        </div>
      )}
    </>
  );
}
