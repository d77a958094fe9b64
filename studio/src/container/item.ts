import type { Container } from "../api/catalog";
import { route, send } from "../api/client";
import { containerPath } from "../api/documents";
import { isObject, type Json, type JsonObject, parseJson, writeJson } from "../api/json";
import { newId } from "../ui/ids";

/** A version of a document. */
export interface Item {
  value: JsonObject;
  /** Laid out for editing, without the system properties. */
  text: string;
}

const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]/g;

/** Indents compact JSON without parsing it, which would reorder properties that are numerals. */
function layOut(compact: string): string {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(depth)}`;
  return compact.replace(TOKENS, (token) => {
    if (token === "{" || token === "[") depth += 1;
    else if (token === "}" || token === "]") depth -= 1;
    else return { ",": `,${newLine()}`, ":": ": " }[token] ?? token;
    return "{[".includes(token) ? token + newLine() : newLine() + token;
  });
}

/** Takes a document as the server writes it, with the system properties last. */
export function parseItem(json: string): Item {
  const own = `${json.slice(0, json.lastIndexOf(',"_rid":'))}}`;
  return { value: parseJson(json) as JsonObject, text: layOut(own) };
}

/** The steps of a partition key's path, any of which may be in quotes. */
function stepsOf(path: string): string[] {
  return [...path.matchAll(/\/(?:"([^"]*)"|'([^']*)'|([^/]*))/g)].map(
    (step) => step[1] ?? step[2] ?? step[3] ?? "",
  );
}

export function valueAt(document: JsonObject, path: string): Json | undefined {
  return stepsOf(path).reduce<Json | undefined>(
    (value, step) => (isObject(value) && Object.hasOwn(value, step) ? value[step] : undefined),
    document,
  );
}

/** As a list shows it. */
export function labelOf(value: Json | undefined): string {
  if (value === undefined) return "";
  return typeof value === "string" ? value : writeJson(value);
}

/** A MongoDB document is known by its `_id`, of which `id` may be only a hash. */
export function idOf({ id, _id }: JsonObject, isCollection: boolean): string {
  if (!isCollection) return labelOf(id);
  return labelOf(isObject(_id) ? (_id.$oid ?? _id) : _id);
}

/** The text of a new item: an id, and a place for each part of the partition key. */
export function blankItem({ partitionKey }: Container): string {
  const document: JsonObject = { id: newId() };
  for (const steps of partitionKey.map(stepsOf)) {
    let parent = document;
    steps.forEach((step, index) => {
      if (!Object.hasOwn(parent, step)) {
        Object.defineProperty(parent, step, {
          value: index === steps.length - 1 ? "" : {},
          enumerable: true,
        });
      }
      if (isObject(parent[step])) parent = parent[step];
    });
  }
  return writeJson(document, 2);
}

/** As the header has it: ASCII, with {} for a missing value. */
export function partitionOf(container: Container, document: JsonObject): string {
  const values = container.partitionKey.map((path) => valueAt(document, path));
  return writeJson(values.map((value) => (value === undefined ? {} : value))).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

function call(container: Container, method: string, document: JsonObject, body?: string) {
  return send(containerPath(container) + route`/docs/${String(document.id)}`, {
    method,
    body,
    headers: {
      "x-ms-documentdb-partitionkey": partitionOf(container, document),
      ...(method !== "GET" && { "if-match": String(document._etag) }),
    },
  });
}

const itemOf = async (response: Promise<Response>) => parseItem(await (await response).text());

export function readItem(container: Container, document: JsonObject): Promise<Item> {
  return itemOf(call(container, "GET", document));
}

export function createItem(container: Container, text: string): Promise<Item> {
  return itemOf(send(`${containerPath(container)}/docs`, { body: text }));
}

/** This and `deleteItem` fail with status 412 if the document is no longer `current`. */
export function replaceItem(container: Container, current: Item, text: string): Promise<Item> {
  return itemOf(call(container, "PUT", current.value, text));
}

export async function deleteItem(container: Container, current: Item): Promise<void> {
  await call(container, "DELETE", current.value);
}
