import { useEffect, useRef, useState } from "react";
import { refreshCatalog } from "../api/catalog";
import { placeAfter } from "../editor/problem";
import { plural } from "../ui/format";
import { remember } from "./history";
import type { Query } from "./query";
import { type Outcome, rowCount, type SqlSession } from "./run/outcome";
import { runQuery } from "./run/run";
import { closeSession } from "./run/sql";

export const MOST_ROWS = 500_000;
export const DOCUMENTS_AT_ONCE = 1000;

export interface Run {
  query: Query;
  /** Milliseconds since 1970. It also tells one run from another. */
  started: number;
  /** Set once it has ended. Until then the outcome is still being filled in. */
  milliseconds?: number;
  outcome: Outcome;
}

export function hasFailed({ messages }: Outcome): boolean {
  return messages.some(({ level }) => level === "error");
}

/** A tab's latest run, and its session. `onUse` is told when a script changes the database. */
export function useRun(onUse: (database: string) => void) {
  const [run, setRun] = useState<Run>();
  const running = useRef<AbortController>(undefined);
  const [session] = useState<SqlSession>({ token: "", database: "" });
  useEffect(
    () => () => {
      running.current?.abort();
      closeSession(session);
    },
    [session],
  );

  async function execute(next: Run, mostRows: number, before = "") {
    const { query, outcome } = next;
    running.current = new AbortController();
    const { signal } = running.current;
    const began = performance.now();
    setRun(next);
    await runQuery(query, { signal, mostRows, session }, outcome);
    running.current = undefined;
    outcome.messages = outcome.messages.map((message) => placeAfter(before, message));
    setRun({ ...next, milliseconds: performance.now() - began });
    return signal.aborted;
  }

  /** `before` is the editor's text ahead of the query's, by which errors are placed. */
  async function start(query: Query, before: string) {
    if (running.current || !query.text.trim()) return;
    const started = Date.now();
    const outcome: Outcome = { results: [], messages: [] };
    const mostRows = query.language === "nosql" ? DOCUMENTS_AT_ONCE : MOST_ROWS;
    const isCancelled = await execute({ query, started, outcome }, mostRows, before);
    const failed = hasFailed(outcome);
    const summary = failed
      ? "Failed"
      : isCancelled
        ? "Cancelled"
        : plural(rowCount(outcome), "row");
    remember({ ...query, started, summary, hasFailed: failed });
    if (query.language === "sql" && session.database !== query.database) onUse(session.database);
    if (/\b(create|alter|drop)\b|^\s*\./im.test(query.text)) refreshCatalog();
  }

  /** Reads more of a NoSQL query's rows. */
  function readOn(rows: number) {
    if (!run || running.current) return;
    const outcome = { ...run.outcome, messages: [] };
    const mostRows = Math.min(rowCount(outcome) + rows, MOST_ROWS);
    execute({ query: run.query, started: run.started, outcome }, mostRows);
  }

  return { run, start, readOn, cancel: () => running.current?.abort() };
}
