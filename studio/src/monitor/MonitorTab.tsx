import { Button, Paper, SimpleGrid, Text } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { type Container, useCatalog } from "../api/catalog";
import { route, send } from "../api/client";
import { useJobs } from "../api/jobs";
import { useCanWrite } from "../api/session";
import type { TabProps } from "../frame/tabs";
import { JobTable } from "../jobs/JobTable";
import { notifyError } from "../ui/dialogs";
import { formatBytes, formatCount, formatDuration, plural } from "../ui/format";
import { Card, type Column, DataTable, Page } from "../ui/layout";
import { ErrorNote, Loaded } from "../ui/states";
import { type Activity, Traffic } from "./Traffic";
import { usePoll } from "./usePoll";

interface Storage {
  store: number;
  indexes: number;
  free?: number;
  tables: { database: string; name: string; bytes: number; rows: number; files: number }[];
}

interface RunningQuery {
  id: number;
  login: string;
  database: string;
  protocol: string;
  seconds: number;
  rows: number;
  text: string;
}

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
const none = (text: string) => <Text c="dimmed">{text}</Text>;

function Figure({
  label,
  value = "–",
  note,
  isAlarming,
}: {
  label: string;
  value?: string;
  note?: string;
  isAlarming?: boolean;
}) {
  return (
    <Paper withBorder px="md" py="sm" role="group" aria-label={label}>
      <Text size="sm" c="dimmed">
        {label}
      </Text>
      <Text fz={22} fw={600} lh={1.4}>
        {value}
      </Text>
      <Text size="sm" c={isAlarming ? "var(--danger)" : "dimmed"} truncate mih={18}>
        {note}
      </Text>
    </Paper>
  );
}

function Queries({ query }: { query: UseQueryResult<{ queries: RunningQuery[] }> }) {
  const canWrite = useCanWrite();
  const cancel = (id: number) =>
    send(route`/api/queries/${id}`, { method: "DELETE" }).then(() => query.refetch(), notifyError);
  const columns: Column<RunningQuery>[] = [
    {
      title: "Query",
      cell: ({ text }) => (
        <Text ff="monospace" size="sm" lineClamp={2} title={text.slice(0, 2000)}>
          {text}
        </Text>
      ),
    },
    { title: "Database", width: 130, cell: ({ database }) => database },
    { title: "Client", width: 160, cell: ({ login, protocol }) => `${login}, ${protocol}` },
    { title: "Rows", isNumber: true, width: 80, cell: ({ rows }) => formatCount(rows) },
    {
      title: "Time",
      isNumber: true,
      width: 80,
      cell: ({ seconds }) => formatDuration(seconds * 1000),
    },
    {
      title: "",
      width: 90,
      cell: ({ id }) =>
        canWrite && (
          <Button variant="default" size="compact-xs" onClick={() => cancel(id)}>
            Cancel
          </Button>
        ),
    },
  ];
  return (
    <Loaded query={query}>
      {({ queries }) =>
        queries.length === 0 ? (
          none("No T-SQL or KQL query is running.")
        ) : (
          <DataTable columns={columns} rows={queries} keyOf={({ id }) => id} />
        )
      }
    </Loaded>
  );
}

function Containers({ containers, storage }: { containers: Container[]; storage?: Storage }) {
  if (containers.length === 0) return none("There are no containers yet.");
  const tables = new Map(
    storage?.tables.map((table) => [`${table.database}/${table.name}`, table]),
  );
  const pathOf = ({ database, name }: Container) => `${database}/${name}`;
  const ofTable = (
    title: string,
    figure: "rows" | "files" | "bytes",
    format: (value: number) => string,
  ): Column<Container> => ({
    title,
    isNumber: true,
    cell: (container) => {
      const table = tables.get(pathOf(container));
      return table ? format(table[figure]) : "–";
    },
  });
  const columns: Column<Container>[] = [
    { title: "Container", width: "30%", cell: pathOf },
    { title: "Items", isNumber: true, cell: ({ documents }) => formatCount(documents) },
    { title: "Size of the items", isNumber: true, cell: ({ bytes }) => formatBytes(bytes) },
    ofTable("Analytical rows", "rows", formatCount),
    ofTable("Parquet files", "files", formatCount),
    ofTable("Size of the files", "bytes", formatBytes),
  ];
  return (
    <DataTable
      columns={columns}
      rows={containers.toSorted((a, b) => b.bytes - a.bytes)}
      keyOf={pathOf}
    />
  );
}

export default function MonitorTab({ isActive }: TabProps<object>) {
  const activity = usePoll<Activity>("/api/studio/activity", 2000, isActive);
  const queries = usePoll<{ queries: RunningQuery[] }>("/api/queries", 1000, isActive);
  const storage = usePoll<Storage>("/api/studio/storage", 5000, isActive).data;
  const status = usePoll<{ version: string; uptimeSeconds: number }>(
    "/api/status",
    10000,
    isActive,
  ).data;
  const jobs = useJobs(isActive);
  const containers = useCatalog().data?.flatMap((database) => database.containers) ?? [];
  const ailing =
    jobs.data?.filter(({ state }) => state === "retrying" || state === "failed").length ?? 0;
  const lakeBytes = sum(storage?.tables.map(({ bytes }) => bytes) ?? []);
  const longestLag = Math.max(0, ...(jobs.data ?? []).map(({ lag }) => lag.milliseconds));
  return (
    <Loaded query={activity}>
      {(data) => {
        const rates = data.samples.map(({ transactions }) => transactions / data.intervalSeconds);
        return (
          <Page>
            <ErrorNote
              error={activity.error && `${activity.error.message} These figures are old.`}
            />
            <SimpleGrid cols={4}>
              <Figure
                label="Writes"
                value={`${formatCount(rates.at(-1) ?? 0)}/s`}
                note={`At most ${formatCount(Math.max(0, ...rates))}/s in the last 15 minutes`}
              />
              <Figure
                label="Storage"
                value={storage && formatBytes(storage.store + storage.indexes + lakeBytes)}
                note={storage?.free === undefined ? "" : `${formatBytes(storage.free)} free`}
              />
              <Figure
                label="Jobs"
                value={jobs.data && formatCount(jobs.data.length)}
                isAlarming={ailing > 0}
                note={
                  ailing > 0
                    ? `${ailing} failing`
                    : longestLag > 0
                      ? `Up to ${formatDuration(longestLag)} behind`
                      : "None is behind"
                }
              />
              <Figure
                label="Uptime"
                value={status && formatDuration(Math.max(status.uptimeSeconds, 1) * 1000)}
                note={status && `Parallax ${status.version}`}
              />
            </SimpleGrid>
            <Traffic activity={data} />
            <Card title="Running queries">
              <Queries query={queries} />
            </Card>
            <Card title="Jobs">
              <Loaded query={jobs}>
                {(all) => (all.length === 0 ? none("There are no jobs.") : <JobTable jobs={all} />)}
              </Loaded>
            </Card>
            <Card
              title="Storage"
              aside={
                storage &&
                none(
                  `Items and change log ${formatBytes(storage.store)} · indexes ${formatBytes(storage.indexes)} · ${plural(storage.tables.length, "analytical store")} ${formatBytes(lakeBytes)}`,
                )
              }
            >
              <Containers containers={containers} storage={storage} />
            </Card>
          </Page>
        );
      }}
    </Loaded>
  );
}
