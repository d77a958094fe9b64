import type { ChartSpec } from "../../charts/spec";
import type { Problem } from "../../editor/problem";
import type { Table } from "../../grid/table";

export interface Result extends Table {
  name?: string;
  /** What KQL's `render` asked for. */
  chart?: ChartSpec;
}

export interface Message extends Problem {
  level: "error" | "warning" | "info";
}

/** Filled in as a query runs, so one that fails or is cancelled keeps what had come. */
export interface Outcome {
  results: Result[];
  messages: Message[];
  /** Where a NoSQL query that has more rows goes on from. */
  continuation?: string | null;
}

/** Keeps `USE`, options and temporary tables from one T-SQL run to the next. */
export interface SqlSession {
  token: string;
  database: string;
}

export interface RunOptions {
  signal: AbortSignal;
  mostRows: number;
  /** With none, the query is run as the read-only key's would be. */
  session?: SqlSession;
}

export function rowCount({ results }: Outcome): number {
  return results.reduce((sum, { rows }) => sum + rows.length, 0);
}
