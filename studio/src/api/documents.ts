import type { ContainerName } from "./catalog";
import { route, send } from "./client";
import { type Json, parseJson } from "./json";

export interface Page {
  rows: Json[];
  /** Null on the last page. A page may be empty and still have one. */
  continuation: string | null;
}

export interface PageRequest {
  continuation?: string | null;
  size?: number;
  signal?: AbortSignal;
}

export function containerPath({ database, name }: ContainerName): string {
  return route`/dbs/${database}/colls/${name}`;
}

/** Runs one page of a NoSQL query, on a container, a view or a collection. */
export async function queryPage(
  container: ContainerName,
  query: string,
  { continuation, size = 100, signal }: PageRequest = {},
): Promise<Page> {
  const response = await send(`${containerPath(container)}/docs`, {
    body: { query },
    headers: {
      "content-type": "application/query+json",
      "x-ms-max-item-count": String(size),
      ...(continuation && { "x-ms-continuation": continuation }),
    },
    signal,
  });
  const { Documents } = parseJson(await response.text()) as { Documents: Json[] };
  return { rows: Documents, continuation: response.headers.get("x-ms-continuation") };
}
