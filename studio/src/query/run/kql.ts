import { LosslessNumber } from "lossless-json";
import { requestExact } from "../../api/client";
import { type Render, specOfRender } from "../../charts/spec";
import { placeAfter, problemOf } from "../../editor/problem";
import { columnsOf, type Row } from "../../grid/table";
import { commandsOf, isCommand } from "../languages/kqlText";
import type { Query } from "../query";
import type { Outcome, Result, RunOptions } from "./outcome";

interface Frame {
  TableId?: number;
  TableKind?: string;
  TableName?: string;
  Columns?: { ColumnName: string; ColumnType: string }[];
  /** A result that was cut short ends with an object. */
  Rows?: (Row | object)[];
  OneApiErrors?: { error: { message: string } }[];
}

function resultOf({ Columns = [], Rows = [] }: Frame): Result {
  const columns = columnsOf(
    Columns.map((each) => ({ name: each.ColumnName, type: each.ColumnType })),
  );
  const rows: Row[] = Rows.filter((row) => Array.isArray(row));
  // The protocol sends decimals as strings.
  for (const [place, { type }] of columns.entries()) {
    for (const row of type === "decimal" ? rows : []) {
      const text = row[place];
      if (typeof text === "string" && /^-?\d/.test(text)) row[place] = new LosslessNumber(text);
    }
  }
  return { columns, rows };
}

async function runQuery(query: Query, { signal, mostRows }: RunOptions, outcome: Outcome) {
  const properties = { Options: { truncationmaxrecords: mostRows } };
  const body = { db: query.database, csl: query.text, properties };
  const frames = await requestExact<Frame[]>("/v2/rest/query", { body, signal });
  const renders = frames.find((frame) => frame.TableKind === "QueryProperties")?.Rows as Row[];
  for (const frame of frames.filter(({ TableKind }) => TableKind === "PrimaryResult")) {
    const text = renders.find(([table]) => table === frame.TableId)?.[2];
    const render: Render | undefined = typeof text === "string" ? JSON.parse(text) : undefined;
    const chart = render && specOfRender(render);
    if (render && !chart && render.Visualization !== "table") {
      const name = render.Kind === "map" ? "a map" : render.Visualization;
      outcome.messages.push({ level: "warning", message: `Studio does not draw ${name}.` });
    }
    const name = frame.TableName === "PrimaryResult" ? undefined : frame.TableName;
    outcome.results.push({ ...resultOf(frame), name, chart });
  }
  for (const { error } of frames.at(-1)?.OneApiErrors ?? []) {
    outcome.messages.push({ level: "warning", message: error.message });
  }
}

export async function runCommand(database: string, text: string, signal?: AbortSignal) {
  const call = { body: { db: database, csl: text }, signal };
  return (await requestExact<{ Tables: Frame[] }>("/v1/rest/mgmt", call)).Tables.map(resultOf);
}

/** Commands run in turn until one fails. */
export async function runKql(query: Query, options: RunOptions, outcome: Outcome): Promise<void> {
  if (!options.session || !isCommand(query.text)) return runQuery(query, options, outcome);
  for (const { from, to } of commandsOf(query.text)) {
    try {
      const text = query.text.slice(from, to);
      outcome.results.push(...(await runCommand(query.database, text, options.signal)));
    } catch (error) {
      if (options.signal.aborted) throw error;
      const problem = placeAfter(query.text.slice(0, from), { line: 1, ...problemOf(error) });
      outcome.messages.push({ level: "error", ...problem });
      return;
    }
  }
}
