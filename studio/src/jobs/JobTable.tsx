import { Anchor, Badge, Code, Menu, Stack, Text } from "@mantine/core";
import { IconDots } from "@tabler/icons-react";
import { type Job, useJobs } from "../api/jobs";
import { writeJson } from "../api/json";
import { useCanWrite } from "../api/session";
import { ActionItems } from "../frame/ActionItems";
import { IconButton } from "../ui/controls";
import { openDialog } from "../ui/dialogs";
import { formatCount, formatDuration, formatTime, plural } from "../ui/format";
import { type Column, DataTable, Facts } from "../ui/layout";
import { formFor } from "./forms";

const STATE_COLOURS: Record<string, string> = {
  running: "green",
  retrying: "orange",
  failed: "red",
};
const OTHER_KINDS: Record<string, string> = { view: "Materialized view", flow: "Data flow" };

const kindOf = (job: Job) => formFor(job)?.noun ?? OTHER_KINDS[job.kind] ?? job.kind;
const stateOf = ({ state, progress }: Job) => (
  <Badge color={STATE_COLOURS[state] ?? "gray"}>
    {state === "running" && progress?.phase === "loading" ? "loading" : state}
  </Badge>
);
const lagOf = ({ lag }: Job) =>
  lag.transactions === 0 && lag.milliseconds === 0 ? "None" : formatDuration(lag.milliseconds);

function Details({ name }: { name: string }) {
  const job = useJobs(true).data?.find((each) => each.name === name);
  if (!job) return <Text c="dimmed">This job has been deleted.</Text>;
  const { lag, lastError } = job;
  return (
    <Stack gap="sm">
      <Facts
        facts={{
          Kind: kindOf(job),
          State: stateOf(job),
          Source: job.source,
          Target: job.target,
          Containers: job.progress?.containers
            .map(({ name, phase, documents }) => `${name}: ${plural(documents, "item")}, ${phase}`)
            .join(" · "),
          Lag:
            lag.transactions > 0
              ? `${lagOf(job)}, ${plural(lag.transactions, "transaction")}`
              : lagOf(job),
          "Since start-up": `${plural(job.changes, "change")}, ${plural(job.errors, "error")}`,
          "Last error": lastError && `${formatTime(lastError.time)}: ${lastError.message}`,
          Warnings: job.warnings.join(" · "),
        }}
      />
      <Code block mah={320} tabIndex={0} aria-label="Definition">
        {writeJson(job.definition, 2)}
      </Code>
    </Stack>
  );
}

function Trouble({ job: { lastError, warnings, state } }: { job: Job }) {
  const isPresent = state === "retrying" || state === "failed";
  return (
    <>
      {lastError && (
        <Text
          size="sm"
          lineClamp={3}
          c={isPresent ? "var(--danger)" : "dimmed"}
          title={lastError.message}
        >
          {!isPresent && `${formatTime(lastError.time)}: `}
          {lastError.message}
        </Text>
      )}
      {warnings.length > 0 && (
        <Text size="sm" lineClamp={2} c="var(--warning)">
          {warnings.join(" · ")}
        </Text>
      )}
    </>
  );
}

const COLUMNS: Column<Job>[] = [
  {
    title: "Name",
    width: "14%",
    cell: ({ name }) => (
      <Anchor
        component="button"
        size="sm"
        ta="left"
        onClick={() => openDialog(name, () => <Details name={name} />, { size: 620 })}
      >
        {name}
      </Anchor>
    ),
  },
  { title: "Kind", width: 140, cell: kindOf },
  {
    title: "Source and target",
    width: "20%",
    cell: ({ source, target }) => [source, target].filter(Boolean).join(" → "),
  },
  { title: "State", width: 90, cell: stateOf },
  { title: "Lag", isNumber: true, width: 80, cell: lagOf },
  { title: "Changes", isNumber: true, width: 90, cell: (job) => formatCount(job.changes) },
  { title: "Last error", cell: (job) => <Trouble job={job} /> },
];

const ACTIONS: Column<Job> = {
  title: "",
  width: 40,
  cell: (job) => (
    <Menu position="bottom-end">
      <Menu.Target>
        <IconButton size="sm" display="flex" label={`Actions for ${job.name}`} icon={IconDots} />
      </Menu.Target>
      <Menu.Dropdown miw={160}>
        <ActionItems place="job" subject={job} />
      </Menu.Dropdown>
    </Menu>
  ),
};

export function JobTable({ jobs }: { jobs: Job[] }) {
  return (
    <DataTable
      columns={useCanWrite() ? [...COLUMNS, ACTIONS] : COLUMNS}
      rows={jobs}
      keyOf={({ name }) => name}
    />
  );
}
