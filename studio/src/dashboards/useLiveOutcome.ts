import { useEffect, useEffectEvent, useRef, useState } from "react";
import type { Query } from "../query/query";
import type { Outcome } from "../query/run/outcome";
import { runQuery } from "../query/run/run";

export const MOST_TILE_ROWS = 20_000;
const LEAST_REST_MS = 500;
// A query about the last hour changes with no write.
const MOST_REST_MS = 30_000;

/**
 * Runs a query, and again whenever `version` has changed since it last began. Between runs it rests
 * for as long as the last one took, so a busy database cannot keep it running.
 */
export function useLiveOutcome(query: Query, version: string | null, isLive: boolean) {
  const [outcome, setOutcome] = useState<Outcome>();
  const [isRunning, setRunning] = useState(false);
  const last = useRef<{ key: string; ended: number; took: number }>(undefined);
  const stop = useRef<AbortController>(undefined);
  const key = JSON.stringify([query, version]);

  const run = useEffectEvent(async () => {
    stop.current = new AbortController();
    const began = performance.now();
    setRunning(true);
    const next = await runQuery(query, { signal: stop.current.signal, mostRows: MOST_TILE_ROWS });
    const ended = performance.now();
    last.current = { key, ended, took: ended - began };
    setOutcome(next);
    setRunning(false);
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: each outcome starts the next wait.
  useEffect(() => {
    if (isRunning || version === null) return;
    const { key: ran, ended = -Infinity, took = 0 } = last.current ?? {};
    if (ran === key && !isLive) return;
    const rest = Math.max(took, ran === key ? MOST_REST_MS : LEAST_REST_MS);
    const timer = setTimeout(() => run(), ended + rest - performance.now());
    return () => clearTimeout(timer);
  }, [key, version, isLive, isRunning, outcome]);
  useEffect(() => () => stop.current?.abort(), []);
  return outcome;
}
