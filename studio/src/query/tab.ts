import { IconTerminal2 } from "@tabler/icons-react";
import { queryClient } from "../api/cache";
import { catalogQuery, type Database } from "../api/catalog";
import type { ChartSpec } from "../charts/spec";
import { registerTab, useTabs } from "../frame/tabs";
import type { Language, Query } from "./query";

export interface QueryState extends Query {
  /** It runs once, as soon as it is shown. */
  shouldRun?: boolean;
  /** The chart that the user picked, in place of any that the query asks for. */
  chart?: ChartSpec;
  /** The dashboard's tile that it is editing. */
  tile?: { dashboard: string; id: string };
}

const open = registerTab<QueryState>("query", IconTerminal2, () => import("./QueryTab"));

export function openQuery(state: QueryState, title?: string): void {
  const titles = new Set(useTabs.getState().tabs.map((tab) => tab.title));
  const numbered = (n: number) => `Query ${n}`;
  let number = 1;
  while (titles.has(numbered(number))) number += 1;
  open(title ?? numbered(number), state);
}

/** On the chosen database if the language can use it, and otherwise on the first that it can. */
export async function openBlankQuery(language: Language, chosen?: Database, container?: string) {
  const databases = await queryClient.fetchQuery(catalogQuery);
  const fits = (database?: Database) => language === "sql" || database?.kind === "documents";
  const fallback = databases.find(({ kind }) => kind === "documents") ?? databases.find(fits);
  const database = chosen && fits(chosen) ? chosen : fallback;
  openQuery({
    language,
    database: database?.name ?? "",
    container: container ?? database?.containers[0]?.name,
    text: "",
  });
}
