import { useQuery } from "@tanstack/react-query";
import { queryClient } from "./cache";
import { requestExact } from "./client";
import type { JsonObject } from "./json";

export interface Job {
  kind: string;
  name: string;
  source: string;
  target: string;
  state: string;
  checkpoint: number;
  lag: { transactions: number; milliseconds: number };
  changes: number;
  errors: number;
  lastError: { message: string; time: string } | null;
  warnings: string[];
  /** As applied, less its secrets. */
  definition: JsonObject;
}

/** Kept up to date while `isLive`. */
export function useJobs(isLive: boolean) {
  return useQuery({
    queryKey: ["jobs"],
    queryFn: async () => (await requestExact<{ jobs: Job[] }>("/api/jobs")).jobs,
    refetchInterval: isLive && 1000,
  });
}

export function refreshJobs(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: ["jobs"] });
}
