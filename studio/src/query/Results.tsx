import { Anchor, Group, Select, Tabs, Text } from "@mantine/core";
import { useInterval } from "@mantine/hooks";
import { IconCircleCheck, IconTable } from "@tabler/icons-react";
import { useState } from "react";
import type { Problem } from "../editor/problem";
import { formatCount, formatDuration, plural } from "../ui/format";
import { Empty, Loading, messageOf } from "../ui/states";
import { Messages } from "./Messages";
import classes from "./query.module.css";
import { ResultView } from "./ResultView";
import { rowCount } from "./run/outcome";
import type { QueryState } from "./tab";
import { DOCUMENTS_AT_ONCE, hasFailed, MOST_ROWS, type Run } from "./useRun";

interface ResultsProps {
  run: Run | undefined;
  state: QueryState;
  setState: (change: Partial<QueryState>) => void;
  readOn: (rows: number) => void;
  reveal: (problem: Problem) => void;
}

export type View = "table" | "chart" | "json" | "messages";

function Progress({ run }: { run: Run }) {
  const [elapsed, setElapsed] = useState(0);
  useInterval(() => setElapsed((ticks) => ticks + 1), 1000, { autoInvoke: true });
  const rows = rowCount(run.outcome);
  const figures = [elapsed > 0 && `${elapsed} s`, rows > 0 && plural(rows, "row")].filter(Boolean);
  return <Loading label={`Running… ${figures.join(", ")}`} />;
}

function StatusLine({ run, readOn }: { run: Run; readOn: (rows: number) => void }) {
  const { outcome, milliseconds = 0 } = run;
  const rows = rowCount(outcome);
  const warning = outcome.messages.findLast(({ level }) => level === "warning");
  return (
    <Group className={classes.status} gap={12} wrap="nowrap" role="status">
      {hasFailed(outcome) && (
        <Text inherit c="var(--danger)">
          Failed
        </Text>
      )}
      {outcome.results.length > 0 && <span>{plural(rows, "row")}</span>}
      <span>{formatDuration(Math.round(milliseconds))}</span>
      {outcome.continuation && <span>There may be more.</span>}
      {outcome.continuation && rows < MOST_ROWS && (
        <>
          <Anchor component="button" inherit onClick={() => readOn(DOCUMENTS_AT_ONCE)}>
            Load {formatCount(DOCUMENTS_AT_ONCE)} more
          </Anchor>
          <Anchor component="button" inherit onClick={() => readOn(MOST_ROWS)}>
            Load all
          </Anchor>
        </>
      )}
      {warning && (
        <Text inherit truncate c="var(--warning)">
          {messageOf(warning.message)}
        </Text>
      )}
    </Group>
  );
}

/** The view that the user chose outlasts a run, unless that run has something else to show. */
function viewOf(
  run: Run,
  state: QueryState,
  place: number,
  choice?: { view: View; run: number },
): View {
  const result = run.outcome.results[place];
  if (!result) return "messages";
  if (choice?.run === run.started) return choice.view;
  if (hasFailed(run.outcome)) return "messages";
  if (result.chart) return "chart";
  if (choice && choice.view !== "messages") return choice.view;
  return state.chart ? "chart" : "table";
}

export function Results({ run, state, setState, readOn, reveal }: ResultsProps) {
  const [choice, setChoice] = useState<{ view: View; run: number }>();
  const [picked, setPicked] = useState(0);
  if (!run) {
    const part = state.language === "kql" ? "the query at the cursor" : "the whole text";
    return (
      <Empty
        icon={IconTable}
        title="No results yet"
        hint={`Ctrl+Enter runs the selection, or else ${part}.`}
      />
    );
  }
  if (run.milliseconds === undefined) return <Progress run={run} />;

  const { results, messages } = run.outcome;
  const place = picked < results.length ? picked : 0;
  const result = results[place];
  const view = viewOf(run, state, place, choice);
  const tabs = (
    <>
      <Tabs
        value={view}
        onChange={(next) => setChoice({ view: next as View, run: run.started })}
        className={classes.views}
      >
        <Tabs.List aria-label="Views of the result">
          <Tabs.Tab value="table" disabled={!result}>
            Table
          </Tabs.Tab>
          <Tabs.Tab value="chart" disabled={!result}>
            Chart
          </Tabs.Tab>
          <Tabs.Tab value="json" disabled={!result}>
            JSON
          </Tabs.Tab>
          <Tabs.Tab value="messages">Messages</Tabs.Tab>
        </Tabs.List>
      </Tabs>
      {results.length > 1 && view !== "messages" && (
        <Select
          aria-label="Result"
          w={200}
          allowDeselect={false}
          limit={200}
          data={results.map(({ name, rows }, i) => ({
            value: String(i),
            label: `${name ?? `Result ${i + 1} of ${results.length}`} (${plural(rows.length, "row")})`,
          }))}
          value={String(place)}
          onChange={(value) => setPicked(Number(value))}
        />
      )}
    </>
  );
  return (
    <>
      <ResultView {...{ tabs, view, result, place, run, state, setState }}>
        {messages.length > 0 ? (
          <Messages messages={messages} reveal={reveal} />
        ) : (
          <Empty icon={IconCircleCheck} title="It ran with nothing to report" />
        )}
      </ResultView>
      <StatusLine run={run} readOn={readOn} />
    </>
  );
}
