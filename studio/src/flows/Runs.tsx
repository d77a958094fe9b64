import { Badge, Text } from "@mantine/core";
import { IconPlayerPlay } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { request, route } from "../api/client";
import { formatCount, formatDuration, formatTime } from "../ui/format";
import { type Column, DataTable } from "../ui/layout";
import { Empty, Loaded, messageOf } from "../ui/states";
import classes from "./flow.module.css";

interface FlowRun {
  number: number;
  state: keyof typeof colors;
  error: string | null;
  started: string | null;
  milliseconds: number | null;
  sources: { name: string; rows: number | null }[];
  sinks: { name: string; rows: number }[];
}

const colors = { queued: "gray", running: "blue", succeeded: "green", failed: "red" };

function Counts({ steps }: { steps: FlowRun["sources"] }) {
  return steps.map(({ name, rows }) => (
    <div key={name}>
      {rows !== null && formatCount(rows)}{" "}
      <Text span c="dimmed" inherit>
        {name}
      </Text>
    </div>
  ));
}

const columns: Column<FlowRun>[] = [
  { title: "Run", isNumber: true, width: 44, cell: (run) => run.number },
  {
    title: "State",
    width: 96,
    cell: ({ state }) => (
      <Badge color={colors[state]} miw="max-content">
        {state}
      </Badge>
    ),
  },
  { title: "Started", width: 156, cell: ({ started }) => started && formatTime(started) },
  {
    title: "Took",
    isNumber: true,
    cell: (run) => run.milliseconds != null && formatDuration(run.milliseconds),
  },
  { title: "Rows read", cell: (run) => <Counts steps={run.sources} /> },
  {
    title: "Rows written",
    cell: ({ error, sinks }) =>
      error ? <Text c="var(--danger)">{messageOf(error)}</Text> : <Counts steps={sinks} />,
  },
];

/** `name` is missing until the flow is saved. */
export function Runs({ name, isLive }: { name: string | undefined; isLive: boolean }) {
  const query = useQuery({
    queryKey: ["jobs", name, "runs"],
    queryFn: () =>
      name ? request<{ runs: FlowRun[] }>(route`/api/jobs/${name}/runs`) : { runs: [] },
    refetchInterval: isLive && 1000,
  });
  return (
    <Loaded query={query}>
      {({ runs }) =>
        runs.length === 0 ? (
          <Empty
            icon={IconPlayerPlay}
            title="It has not run"
            hint="A preview writes nothing. Run the flow to fill its sinks."
          />
        ) : (
          <div className={classes.runs}>
            <DataTable columns={columns} rows={runs} keyOf={(run) => run.number} />
          </div>
        )
      }
    </Loaded>
  );
}
