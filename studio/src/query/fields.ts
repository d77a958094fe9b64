import { queryClient } from "../api/cache";
import type { Container } from "../api/catalog";
import { request, route } from "../api/client";
import { queryPage } from "../api/documents";
import { isObject, type Json } from "../api/json";
import { timeOf } from "../charts/series";
import { isNumber } from "../grid/table";

const SAMPLE_SIZE = 200;
const MOST_FIELDS = 500;

export type FieldType = "string" | "integer" | "double" | "boolean" | "object" | "array";

/** A property of a container's documents, or the documents themselves. */
export interface Field {
  /** Each type that it has had, with the steps of that type's name in SQL if it has one. */
  types: Map<FieldType, string[] | undefined>;
  /** Whether each of its sampled strings is a time. */
  isTime?: boolean;
  fields: Map<string, Field>;
  element?: Field;
}

export interface Shape extends Field {
  isFullFidelity: boolean;
}

interface Report {
  representation: string;
  paths: {
    path: string;
    types: { type: string; rows: number; storedAs: string; column?: string[] }[];
  }[];
}

const newField = (): Field => ({ types: new Map(), fields: new Map() });

/** Past the limit, it gives a field that belongs to nothing. */
function childOf(parent: Field, name: string): Field {
  const child = parent.fields.get(name) ?? newField();
  if (parent.fields.size < MOST_FIELDS) parent.fields.set(name, child);
  return child;
}

function elementOf(parent: Field): Field {
  parent.element ??= newField();
  return parent.element;
}

/** Integers and fractions are one type, as they are in the lake. */
function addType({ types }: Field, type: FieldType, column?: string[]): void {
  // A collection has several columns of text, such as `string` and `objectId`.
  if (type === "string" && column && types.has(type)) types.set(type, undefined);
  if (types.has(type) || (type === "integer" && types.has("double"))) return;
  if (type === "double") types.delete("integer");
  types.set(type, column);
}

function observe(field: Field, value: Json): void {
  if (Array.isArray(value)) {
    addType(field, "array");
    for (const each of value) observe(elementOf(field), each);
  } else if (isObject(value)) {
    addType(field, "object");
    for (const [name, each] of Object.entries(value)) observe(childOf(field, name), each);
  } else if (isNumber(value)) {
    addType(field, /^-?\d{1,19}$/.test(String(value)) ? "integer" : "double");
  } else if (value !== null) {
    addType(field, typeof value === "string" ? "string" : "boolean");
    if (typeof value === "string")
      field.isTime = field.isTime !== false && timeOf(value) !== undefined;
  }
}

function addReport(root: Field, { paths }: Report): void {
  for (const { path, types } of paths) {
    let field = root;
    for (const [, doubled, single, bare] of path.matchAll(/\/(?:"([^"]*)"|'([^']*)'|([^/]*))/g)) {
      if (bare === "[]") field = elementOf(field);
      else field = bare === "*" ? newField() : childOf(field, doubled ?? single ?? bare ?? "");
    }
    for (const { type, storedAs, column } of types.filter((each) => each.rows > 0)) {
      const number = storedAs === "integer" ? "integer" : "double";
      if (type !== "null") addType(field, type === "number" ? number : (type as FieldType), column);
    }
  }
}

async function readShape(container: Container, hasReport: boolean): Promise<Shape> {
  const { database, name } = container;
  const [report, sample] = await Promise.all([
    hasReport ? request<Report>(route`/api/lake/${database}/${name}/schema`) : null,
    queryPage(container, "SELECT * FROM c", { size: SAMPLE_SIZE }),
  ]);
  const shape = { ...newField(), isFullFidelity: report?.representation === "full-fidelity" };
  if (report) addReport(shape, report);
  // As JSON, a collection's dates and ids are objects, which its columns are not.
  const documents = report && container.kind === "collection" ? [] : sample.rows;
  for (const document of documents) observe(shape, document);
  return shape;
}

/** From the analytical store's schema where that tells, and from a sample of the documents. */
export function shapeOf(
  container: Container,
  seenAs: "json" | "columns",
  staleTime = 0,
): Promise<Shape> {
  const hasReport =
    container.analyticalStore && (seenAs === "columns" || container.kind !== "collection");
  const queryKey = ["shape", container.database, container.name, hasReport];
  return queryClient.fetchQuery({
    queryKey,
    queryFn: () => readShape(container, hasReport),
    staleTime,
  });
}

/** The properties that the documents were given by their writers. */
export function ownFields({ fields }: Field): [string, Field][] {
  return [...fields].filter(([name]) => !/^_(rid|self|etag|attachments|ts|lsn)$/.test(name));
}

/** Its one type. Nothing if it has had several, or only nulls. */
export function typeOf({ types }: Field): FieldType | undefined {
  return types.size === 1 ? types.keys().next().value : undefined;
}
