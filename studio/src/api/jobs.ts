import { useQuery } from "@tanstack/react-query";
import { queryClient } from "./cache";
import { requestExact } from "./client";
import { type JsonObject, writeJson } from "./json";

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
  /** Of a link. */
  progress?: { phase: string; containers: { name: string; phase: string; documents: number }[] };
  /** As applied, less its secrets. */
  definition: JsonObject;
}

async function listJobs(): Promise<Job[]> {
  return (await requestExact<{ jobs: Job[] }>("/api/jobs")).jobs;
}

/**
 * Applies a definition, which replaces any job of its name. So such a job must still be as it was
 * `opened`; with nothing opened, there must be none.
 */
export async function saveJob(definition: JsonObject, opened: JsonObject | undefined) {
  const found = (await listJobs()).find(({ name }) => name === definition.name);
  if (found && !opened) throw new Error(`There is a job named “${found.name}” already.`);
  if (found && writeJson(found.definition) !== writeJson(opened)) {
    throw new Error("Someone has changed this job since it was opened, so nothing was saved.");
  }
  return requestExact<{ outcome: string }>("/api/jobs", { body: definition });
}

/** Kept up to date while `isLive`. */
export function useJobs(isLive: boolean) {
  return useQuery({
    queryKey: ["jobs"],
    queryFn: listJobs,
    refetchInterval: isLive && 1000,
  });
}

export function refreshJobs(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: ["jobs"] });
}
