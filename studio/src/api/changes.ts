import { useDocumentVisibility } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { request } from "./client";

const PAUSE_MS = 250;
const PAUSE_AFTER_FAILURE_MS = 2000;

/**
 * A number that changes soon after each write to a database (to any, if none is named), at most
 * four times a second. Null until the server has first answered. A browser has few connections and
 * waiting takes one, so pass `enabled` only while the result is on show.
 */
export function useLatestChange(database: string | undefined, enabled: boolean): number | null {
  const [latest, setLatest] = useState<number | null>(null);
  const isVisible = useDocumentVisibility() === "visible";
  useEffect(() => {
    if (!enabled || !isVisible) return;
    const stop = new AbortController();
    (async () => {
      let after: number | undefined;
      while (!stop.signal.aborted) {
        let pause = PAUSE_MS;
        try {
          const call = { body: { database, after }, signal: stop.signal };
          after = (await request<{ sequence: number }>("/api/studio/wait", call)).sequence;
          setLatest(after);
        } catch {
          // The frame tells the user when the server is away.
          pause = PAUSE_AFTER_FAILURE_MS;
        }
        await new Promise((resume) => setTimeout(resume, pause));
      }
    })();
    return () => stop.abort();
  }, [database, enabled, isVisible]);
  return latest;
}
