import { javascript } from "@codemirror/lang-javascript";
import { python } from "@codemirror/lang-python";
import type { Extension } from "@codemirror/state";
import {
  Button,
  Code,
  Group,
  Paper,
  SegmentedControl,
  Stack,
  Text,
  TextInput,
} from "@mantine/core";
import { IconCheck, IconCopy } from "@tabler/icons-react";
import { useState } from "react";
import { queryClient } from "../api/cache";
import { type Container, catalogQuery, refreshCatalog } from "../api/catalog";
import { request, route } from "../api/client";
import { type Job, refreshJobs } from "../api/jobs";
import { CodeEditor } from "../editor/CodeEditor";
import { type Shape, shapeOf } from "../query/fields";
import { kqlName } from "../query/languages/names";
import { highlighting } from "../query/languages/support";
import { runCommand } from "../query/run/kql";
import { openQuery } from "../query/tab";
import { useClipboard } from "../ui/clipboard";
import { DialogForm, openDialog } from "../ui/dialogs";
import { kqlTable, plainName } from "./kql";
import { cosmosPrograms, mongoPrograms, type Program, sparkPrograms } from "./programs";
import { createView, selectTop } from "./sql";

// Java's strings, comments and most of its keywords are JavaScript's.
const languages = {
  python: python(),
  javascript: javascript(),
  java: javascript({ typescript: true }),
};
const endpoint = `${location.origin}/`;

function Listing({ code, extensions }: { code: string; extensions: Extension }) {
  return (
    <Paper
      withBorder
      display="flex"
      h={380}
      style={{ flexDirection: "column", overflow: "hidden" }}
    >
      <CodeEditor label="Code" value={code} extensions={extensions} readOnly />
    </Paper>
  );
}

function Programs({ programs }: { programs: Program[] }) {
  const [label, setLabel] = useState<string>();
  const clipboard = useClipboard();
  const program = programs.find((each) => each.label === label) ?? programs[0];
  if (!program) return null;
  const Glyph = clipboard.copied ? IconCheck : IconCopy;
  return (
    <Stack gap="sm">
      <Group justify="space-between">
        <SegmentedControl
          data={programs.map((each) => each.label)}
          value={program.label}
          onChange={setLabel}
        />
        <Button
          leftSection={<Glyph size={14} />}
          data-autofocus
          onClick={() => clipboard.copy(program.code)}
        >
          {clipboard.copied ? "Copied" : "Copy"}
        </Button>
      </Group>
      <Listing code={program.code} extensions={languages[program.language]} />
      <Text c="dimmed" size="sm">
        It needs the key in <Code>PARALLAX_KEY</Code>, and <Code>{program.needs}</Code>
      </Text>
    </Stack>
  );
}

export function showSpark(container: Container): void {
  const programs = sparkPrograms(container, endpoint);
  openDialog(`Read ${container.name} from Spark`, () => <Programs programs={programs} />, {
    size: 900,
  });
}

export async function showClients(container: Container): Promise<void> {
  const { mongoPort } = await request<{ mongoPort?: number }>("/api/status");
  if (container.kind === "collection" && !mongoPort) {
    throw new Error(
      "MongoDB clients cannot connect until the server is given a free --mongo-port.",
    );
  }
  const options = location.protocol === "https:" ? "?tls=true&tlsCAFile=certificate.pem" : "";
  const programs =
    container.kind === "collection"
      ? mongoPrograms(container, `mongodb://${location.hostname}:${mongoPort}/${options}`)
      : cosmosPrograms(container, endpoint);
  openDialog(`Connect to ${container.name}`, () => <Programs programs={programs} />, { size: 900 });
}

export async function openSelect(container: Container): Promise<void> {
  const text = selectTop(container, await shapeOf(container, "columns"));
  openQuery({ language: "sql", database: container.database, text, shouldRun: true });
}

export async function openView(container: Container): Promise<void> {
  const text = createView(container, await shapeOf(container, "columns"));
  openQuery({ language: "sql", database: container.database, text });
}

/** Gives a new connection a moment, so that its table is not first seen empty. */
async function firstRows(name: string): Promise<void> {
  for (let tries = 0; tries < 20; tries += 1) {
    const { changes, lag } = await request<Job>(route`/api/jobs/${name}`);
    if (changes > 0 || lag.transactions === 0) return;
    await new Promise((resume) => setTimeout(resume, 100));
  }
}

function KqlTableForm({
  container,
  shape,
  close,
}: {
  container: Container;
  shape: Shape;
  close: () => void;
}) {
  const { database } = container;
  const [table, setTable] = useState(`${plainName(container.name)}_changes`);
  const { commands, connection } = kqlTable(container, shape, table);
  const job = JSON.stringify(connection, null, 2).replace(/^/gm, "// ");
  // A second try, after a command or the job was refused, finds its own table.
  const [made] = useState(() => new Set<string>());
  async function create() {
    const databases = await queryClient.fetchQuery({ ...catalogQuery, staleTime: 0 });
    const tables = databases.find(({ name }) => name === database)?.tables ?? [];
    const { jobs } = await request<{ jobs: Job[] }>("/api/jobs");
    if (
      !made.has(table) &&
      tables.some(({ kind, name }) => kind === "kqlTable" && name === table)
    ) {
      throw new Error(`There is already a table named “${table}”.`);
    }
    if (jobs.some(({ name }) => name === connection.name)) {
      throw new Error(`There is already a job named “${connection.name}”.`);
    }
    made.add(table);
    for (const command of commands) await runCommand(database, command);
    await request("/api/jobs", { body: connection });
    await Promise.all([firstRows(connection.name), refreshCatalog(), refreshJobs()]);
    openQuery(
      { language: "kql", database, text: `${kqlName(table)}\n| take 100`, shouldRun: true },
      table,
    );
  }
  return (
    <DialogForm action="Create" submit={create} close={close} disabled={!table}>
      <TextInput
        label="Table"
        description={`It gets a row for each document of ${container.name}, and one more for each later write.`}
        data-autofocus
        value={table}
        onChange={(event) => setTable(event.currentTarget.value)}
      />
      <Listing
        code={[...commands, `// The connection, for parallax apply:\n${job}`].join("\n\n")}
        extensions={highlighting.kql}
      />
    </DialogForm>
  );
}

export async function showKqlTable(container: Container): Promise<void> {
  const shape = await shapeOf(container, "json");
  openDialog("New KQL table", (close) => <KqlTableForm {...{ container, shape, close }} />, {
    size: 760,
  });
}
