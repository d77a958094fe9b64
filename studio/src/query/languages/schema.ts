import { queryClient } from "../../api/cache";
import { type Container, catalogQuery } from "../../api/catalog";
import { request } from "../../api/client";
import { type Field, shapeOf } from "../fields";
import type { Language, Query } from "../query";
import { runCommand } from "../run/kql";

const FRESH_MS = 10_000;

export interface Name {
  name: string;
  detail: string;
}

/** A table, a view or a container, as completion knows it. */
export interface Relation extends Name {
  columns: Name[];
  container?: Container;
}

type Described = Record<string, { OrderedColumns?: { Name: string; CslType: string }[] }>;

async function kqlRelations(database: string): Promise<Relation[]> {
  const [result] = await runCommand(database, ".show database schema as json");
  const { Databases } = JSON.parse(String(result?.rows[0]?.[0]));
  const groups = { Tables: "table", MaterializedViews: "view", Functions: "function" };
  return Object.entries(groups).flatMap(([group, detail]) =>
    Object.entries(Databases[database][group] as Described).map(([name, each]) => ({
      name,
      detail,
      columns:
        each.OrderedColumns?.map(({ Name, CslType }) => ({ name: Name, detail: CslType })) ?? [],
    })),
  );
}

async function sqlRelations(database: string): Promise<Relation[]> {
  const query = "SELECT TABLE_NAME, COLUMN_NAME, DATA_TYPE FROM INFORMATION_SCHEMA.COLUMNS";
  const body = { database, query };
  const { rows } = await request<{ rows: [string, string, string][] }>("/api/sql", { body });
  return [...Map.groupBy(rows, ([table]) => table)].map(([name, columns]) => ({
    name,
    detail: "table",
    columns: columns.map(([, name, detail]) => ({ name, detail })),
  }));
}

export async function relationsOf(place: Omit<Query, "text">): Promise<Relation[]> {
  const { language, database } = place;
  const databases = await queryClient.fetchQuery(catalogQuery);
  const containers = databases.find(({ name }) => name === database)?.containers ?? [];
  const find = (name?: string) => containers.find((container) => container.name === name);
  if (language === "nosql") {
    return [{ name: "c", detail: "container", columns: [], container: find(place.container) }];
  }
  const relations = await queryClient.fetchQuery({
    // Under the catalog's key, so that it is read again whenever that is.
    queryKey: [...catalogQuery.queryKey, language, database],
    queryFn: () => (language === "sql" ? sqlRelations : kqlRelations)(database),
    staleTime: FRESH_MS,
  });
  return relations.map((relation) => ({ ...relation, container: find(relation.name) }));
}

const detailOf = ({ types }: Field) => [...types.keys()].join(" | ") || "null";

/** In SQL a path follows the names of columns, which in full fidelity are not the properties'. */
function* sqlNamesUnder(field: Field, path: string[]): Generator<Name> {
  for (const [detail, column] of field.types) {
    const name = column?.[path.length];
    if (name === undefined || path.some((step, i) => step !== column?.[i])) continue;
    yield { name, detail: column?.length === path.length + 1 ? detail : "object" };
  }
  for (const child of field.fields.values()) yield* sqlNamesUnder(child, path);
}

/** What can follow a path and a dot. */
export async function namesUnder(relation: Relation, path: string[], language: Language) {
  if (path.length === 0 && language !== "nosql") return relation.columns;
  if (!relation.container) return [];
  const shape = await shapeOf(
    relation.container,
    language === "nosql" ? "json" : "columns",
    FRESH_MS,
  );
  if (language === "sql") return [...sqlNamesUnder(shape, path)];
  const found = path.reduce<Field | undefined>((field, step) => field?.fields.get(step), shape);
  return [...(found?.fields ?? [])].map(([name, field]) => ({ name, detail: detailOf(field) }));
}
