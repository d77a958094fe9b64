import { useDebouncedValue } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { request, requestExact } from "../api/client";
import { isObject, type JsonObject, parseJson, writeJson } from "../api/json";
import { problemOf } from "../editor/problem";
import { columnsOf, type Row, type Table } from "../grid/table";
import {
  type Description,
  type Flow,
  flowOf,
  missingFrom,
  type Step,
  type Stream,
  scriptOf,
  upstream,
} from "./flow";
import { parametersOf } from "./parameters";

export const PREVIEW_ROWS = 100;

interface Preview {
  columns: { name: string; type: string }[];
  rows: Row[];
  markers?: string[];
  isTruncated: boolean;
}

/** A fault in a flow, and the step that has it if that is known. */
export interface Fault {
  message: string;
  step?: Step;
}

export async function readFlow({ script, flow }: JsonObject): Promise<Flow> {
  return flowOf(
    await request<Description>("/api/flows/describe", { body: flow ? { flow } : { script } }),
  );
}

/** The server refuses a value for a parameter that the script no longer has. */
function withValuesFor(script: string, definition: JsonObject): JsonObject {
  if (!isObject(definition.parameters)) return definition;
  const names = parametersOf(script).map(({ name }) => name);
  const kept = Object.entries(definition.parameters).filter(([name]) => names.includes(name));
  return { ...definition, parameters: Object.fromEntries(kept) };
}

/** The job's definition with another script. One that came as Azure's resource stays one. */
export function withScript(given: JsonObject, script: string, flow: Flow): JsonObject {
  const definition = withValuesFor(script, given);
  const resource = parseJson(writeJson(definition.flow));
  const properties = isObject(resource) && (resource.properties ?? resource);
  const details = isObject(properties) && properties.typeProperties;
  if (!resource || !isObject(details)) return { ...definition, script: script.split("\n") };
  delete details.script;
  details.scriptLines = script.split("\n");
  // These name the datasets and linked services of steps, which may have been renamed.
  for (const entry of [details.sources, details.sinks, details.transformations].flat()) {
    if (!isObject(entry)) continue;
    entry.name =
      flow.steps.find(({ original }) => original?.name === entry.name)?.name ?? entry.name ?? "";
  }
  return { ...definition, flow: resource };
}

export function faultOf(error: unknown, stepAt: (line: number) => Step | undefined): Fault {
  const { message, line } = problemOf(error);
  return { message, step: line === undefined ? undefined : stepAt(line) };
}

export function unfinished(flow: Flow, steps: Step[]): Fault | undefined {
  const step = steps.find((each) => missingFrom(flow, each));
  return (
    step && { step, message: `Fill in “${missingFrom(flow, step)}” in the step ${step.name}.` }
  );
}

async function readPreview(body: string, signal: AbortSignal) {
  const { columns, rows, markers, isTruncated } = await requestExact<Preview>(
    "/api/flows/preview",
    { body, signal },
  );
  const table: Table = markers
    ? {
        columns: columnsOf([{ name: "(action)", type: "" }, ...columns]),
        rows: rows.map((row, i) => [markers[i], ...row]),
      }
    : { columns: columnsOf(columns), rows };
  return { columns, table, isTruncated };
}

/** The first rows of a stream. Only the steps that lead to it are sent, so the rest may be unfinished. */
export function usePreview(definition: JsonObject, flow: Flow, stream: Stream | undefined) {
  const steps = stream ? upstream(flow, stream.step) : [];
  const gap = unfinished(flow, steps);
  const { text, stepAt } = scriptOf(flow, steps);
  const call = {
    ...withScript(definition, text, flow),
    name: definition.name || undefined,
    step: stream?.name,
    rows: PREVIEW_ROWS,
  };
  const wanted = stream && !gap ? writeJson(call) : "";
  const [body] = useDebouncedValue(wanted, 300);
  const query = useQuery({
    queryKey: ["preview", body],
    queryFn: ({ signal }) => readPreview(body, signal),
    enabled: body !== "",
    staleTime: 30_000,
    gcTime: 30_000,
    placeholderData: (earlier) => earlier,
  });
  const isSettled = body === wanted && !query.isFetching;
  return {
    data: wanted ? query.data : undefined,
    isBusy: wanted !== "" && !isSettled,
    gap,
    fault: isSettled && query.error ? faultOf(query.error, stepAt) : undefined,
    refresh: () => query.refetch(),
  };
}
