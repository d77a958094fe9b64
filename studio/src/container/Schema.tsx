import { Anchor, Badge, Button, Group, Switch, Text } from "@mantine/core";
import { IconBoltOff, IconRefresh, IconSitemap } from "@tabler/icons-react";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Container } from "../api/catalog";
import { request } from "../api/client";
import { useCanWrite } from "../api/session";
import { IconButton, SearchBox, Toolbar } from "../ui/controls";
import { confirm, notify, notifyError } from "../ui/dialogs";
import { formatCount, plural } from "../ui/format";
import { type Column, DataTable, Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { lakePath } from "./options";

interface Tally {
  rows: number;
  exampleId?: string;
}

interface TypeReport extends Tally {
  type: string;
  conflict: boolean;
  storedAs: string;
  column?: string[];
  rounded?: Tally;
}

interface Report {
  representation: string;
  rows: number;
  paths: { path: string; types: TypeReport[] }[];
}

type Line = TypeReport & { path: string; isFirst: boolean };

interface SchemaProps {
  container: Container;
  showItem: (id: string) => void;
  showSettings: () => void;
  isActive: boolean;
}

const hasConflict = ({ types }: Report["paths"][number]) => types.some((type) => type.conflict);
const isSystem = ({ path }: { path: string }) => Number(/^\/_(rid|ts|etag)$/.test(path));
const percent = new Intl.NumberFormat("en", {
  style: "percent",
  maximumSignificantDigits: 3,
  roundingMode: "floor",
});

function Remark({ line, showItem }: { line: Line; showItem: (id: string) => void }) {
  const { conflict, rounded } = line;
  const example = (conflict ? line : rounded)?.exampleId;
  if (example === undefined) return null;
  return (
    <Group gap={6} wrap="nowrap" miw={0} style={{ whiteSpace: "nowrap" }}>
      <Badge color={conflict ? "orange" : "gray"}>
        {conflict ? "Type conflict" : `${formatCount(rounded?.rows ?? 0)} rounded`}
      </Badge>
      <Text size="sm" c="dimmed">
        as in
      </Text>
      <Anchor component="button" size="sm" truncate onClick={() => showItem(example)}>
        {example}
      </Anchor>
    </Group>
  );
}

function Paths({
  container,
  report,
  paths,
  showItem,
  refresh,
}: Pick<SchemaProps, "container" | "showItem"> & {
  report: Report;
  paths: Report["paths"];
  refresh: () => Promise<unknown>;
}) {
  const canRetype = useCanWrite() && report.representation === "well-defined";
  const retype = useMutation({
    mutationFn: async ({ path, type }: Line) => {
      const message = `The plain column of ${path} will hold its ${type} values, and the other types will have suffixed columns. No value changes, but queries that name the column will see it differently.`;
      if (!(await confirm({ title: "Change the plain type?", message, action: "Change" }))) return;
      await request(`${lakePath(container)}/type`, { method: "PUT", body: { path, type } });
      await refresh();
      notify(`The plain type of ${path} is now ${type}.`);
    },
    onError: notifyError,
  });
  const code = (text?: string) => (
    <Text span ff="monospace" size="sm">
      {text}
    </Text>
  );
  const columns: Column<Line>[] = [
    { title: "Path", width: "22%", cell: (line) => line.isFirst && code(line.path) },
    {
      title: "Type",
      width: 130,
      cell: ({ type, storedAs }) => (type === storedAs ? type : `${type} (${storedAs})`),
    },
    { title: "SQL column", width: "20%", cell: (line) => code(line.column?.join(".")) },
    { title: "Rows", isNumber: true, width: 80, cell: (line) => formatCount(line.rows) },
    {
      title: "Share",
      isNumber: true,
      width: 80,
      cell: (line) => percent.format(line.rows / report.rows),
    },
    {
      title: "Remark",
      cell: (line) => (
        <Group justify="space-between" gap="xs" wrap="nowrap">
          <Remark line={line} showItem={showItem} />
          {canRetype && line.conflict && (
            <Button
              variant="default"
              size="compact-xs"
              flex="none"
              loading={retype.isPending && retype.variables.path === line.path}
              onClick={() => retype.mutate(line)}
            >
              Make plain
            </Button>
          )}
        </Group>
      ),
    },
  ];
  const lines = paths
    .toSorted((a, b) => isSystem(a) - isSystem(b))
    .flatMap(({ path, types }) =>
      types.map((type, index) => ({ ...type, path, isFirst: index === 0 })),
    );
  return (
    <Page>
      <DataTable columns={columns} rows={lines} keyOf={({ path, type }) => `${type} ${path}`} />
    </Page>
  );
}

export function Schema({ container, showItem, showSettings, isActive }: SchemaProps) {
  const [search, setSearch] = useState("");
  const [onlyConflicts, setOnlyConflicts] = useState(false);
  const query = useQuery({
    queryKey: ["schema report", container.database, container.name],
    queryFn: ({ signal }) => request<Report>(`${lakePath(container)}/schema`, { signal }),
    enabled: isActive && container.analyticalStore,
    refetchOnWindowFocus: false,
  });
  if (!container.analyticalStore) {
    return (
      <Empty
        icon={IconBoltOff}
        title="The analytical store is off"
        hint="It works out the schema, and lets T-SQL, KQL and Spark read this container."
      >
        <Button variant="default" onClick={showSettings}>
          Go to the settings
        </Button>
      </Empty>
    );
  }

  function listing(report: Report) {
    if (report.rows === 0)
      return (
        <Empty
          icon={IconSitemap}
          title="No schema yet"
          hint="Columns appear as items are written."
        />
      );
    const paths = report.paths.filter(
      (each) =>
        each.path.toLowerCase().includes(search.toLowerCase()) &&
        (!onlyConflicts || hasConflict(each)),
    );
    if (paths.length === 0)
      return (
        <Empty
          icon={IconSitemap}
          title={search ? "No path matches" : "No path has conflicting types"}
        />
      );
    return (
      <Paths
        container={container}
        report={report}
        paths={paths}
        showItem={showItem}
        refresh={query.refetch}
      />
    );
  }

  const { data } = query;
  return (
    <>
      <Toolbar>
        <SearchBox label="Find a path" value={search} onChange={setSearch} />
        <Switch
          label="Only conflicts"
          checked={onlyConflicts}
          onChange={(event) => setOnlyConflicts(event.currentTarget.checked)}
        />
        <Text size="sm" c="dimmed" ml="auto">
          {data &&
            `${plural(data.paths.length, "path")} · ${plural(data.paths.filter(hasConflict).length, "conflict")} · ${data.representation}`}
        </Text>
        <IconButton
          label="Refresh the schema"
          icon={IconRefresh}
          loading={query.isFetching}
          onClick={() => query.refetch()}
        />
      </Toolbar>
      <Loaded query={query}>{listing}</Loaded>
    </>
  );
}
