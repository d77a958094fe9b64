import { LosslessNumber } from "lossless-json";
import { isObject, type Json, parseJson, writeJson } from "../api/json";

/** Undefined where a document lacks the property. */
export type Cell = Json | undefined;
export type Row = Cell[];

export interface Column {
  /** Unique in its table, and not empty. */
  name: string;
  /** As the query's language spells it. Empty if it has no types. */
  type: string;
  kind: "number" | "json" | "other";
}

export interface Table {
  columns: Column[];
  rows: Row[];
  /** What the rows were made from, if they were documents. */
  documents?: Json[];
}

const MOST_PROPERTIES = 500;
const NUMBER_TYPE =
  /^((big|small|tiny)?int|integer|long|short|byte|real|float|double|decimal|numeric|(small)?money)(\([\d, ]*\))?$/;

/** Gives a column with no name, or a repeated one, a name of its own. */
export function columnsOf(given: { name: string; type: string }[]): Column[] {
  const spelled = new Set(given.map(({ name }) => name));
  const used = new Set<string>();
  return given.map(({ name, type }, place) => {
    const wanted = name || `column${place + 1}`;
    let unique = wanted;
    for (let n = 2; used.has(unique) || (unique !== name && spelled.has(unique)); n += 1) {
      unique = `${wanted}_${n}`;
    }
    used.add(unique);
    const kind = NUMBER_TYPE.test(type) ? "number" : type === "dynamic" ? "json" : "other";
    return { name: unique, type, kind };
  });
}

/** A column for each top-level property. Those past the limit share one, as in the lake. */
export function tableOfDocuments(documents: Json[]): Table {
  const places = new Map<string, number>();
  const rows = documents.map((document) => {
    const row: Row = [];
    const rest: [string, Json][] = [];
    for (const [name, value] of Object.entries(isObject(document) ? document : { $1: document })) {
      if (!places.has(name) && places.size < MOST_PROPERTIES) places.set(name, places.size);
      const place = places.get(name);
      if (place === undefined) rest.push([name, value]);
      else row[place] = value;
    }
    if (rest.length > 0) row[MOST_PROPERTIES] = Object.fromEntries(rest);
    return row;
  });
  const names = [...places.keys()];
  if (rows.some((row) => row.length > MOST_PROPERTIES)) names.push("_overflow");
  const columns = columnsOf(names.map((name) => ({ name, type: "" })));
  for (const [place, column] of columns.entries()) {
    if (rows.some((row) => isNested(row[place]))) column.kind = "json";
    else if (rows.every((row) => row[place] == null || isNumber(row[place])))
      column.kind = "number";
  }
  return { columns, rows, documents };
}

export function isNumber(cell: unknown): cell is number | LosslessNumber {
  return typeof cell === "number" || cell instanceof LosslessNumber;
}

export function isNested(cell: Cell): boolean {
  return Array.isArray(cell) || isObject(cell);
}

/** The nearest double, which is for drawing and never for showing. */
export function numberOf(cell: unknown): number | undefined {
  const number = isNumber(cell) ? Number(cell.toString()) : Number.NaN;
  return Number.isFinite(number) ? number : undefined;
}

/** A string as it is, and anything else as JSON. */
export function cellText(cell: unknown): string {
  if (cell === undefined) return "";
  return typeof cell === "object" ? writeJson(cell) : String(cell);
}

/** T-SQL gives objects and arrays as JSON text. This gives them back, and anything else as it is. */
export function unfold(cell: Cell): Cell {
  if (typeof cell !== "string" || !/^[[{]/.test(cell)) return cell;
  try {
    return parseJson(cell);
  } catch {
    return cell;
  }
}

export function documentOf({ columns }: Table, row: Row): Json {
  const entries = columns.map(({ name }, place) => [name, row[place]] as const);
  return Object.fromEntries(entries.filter(([, cell]) => cell !== undefined)) as Json;
}
