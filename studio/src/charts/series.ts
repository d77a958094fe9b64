import { cellText, numberOf, type Row, type Table } from "../grid/table";
import { type ChartSpec, type Roles, rolesOf, type Scale } from "./spec";

const MOST_SERIES = 40;
const MOST_CATEGORIES = 2000;
const ISO_TIME = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?( ?(Z|[+-]\d\d:\d\d))?$/;

export interface Point {
  /** A number, milliseconds since 1970, or a place among the categories. */
  x: number;
  y: number | null;
  /** The value with all its digits, if it is that of one row. */
  exact?: string;
  isAnomaly?: boolean;
}

export interface Series {
  name: string;
  points: Point[];
}

export interface ChartData {
  scale: Scale;
  categories: string[];
  series: Series[];
  xName: string;
  /** What was added up or left out. */
  notes: string[];
}

/** Milliseconds since 1970. A time with no zone is in UTC. */
export function timeOf(value: unknown): number | undefined {
  const parts = typeof value === "string" ? ISO_TIME.exec(value) : null;
  if (!parts) return undefined;
  const clock = parts[1]?.slice(1) ?? "00:00";
  const time = Date.parse(`${parts[0].slice(0, 10)}T${clock}${parts[5] ?? "Z"}`);
  return Number.isNaN(time) ? undefined : time;
}

/** What each column can be plotted as. The arrays of `make-series` count as their elements. */
export function scalesOf(table: Table): Scale[] {
  const sample = table.rows.slice(0, 200);
  const isSeries = holdsSeries(table);
  return table.columns.map((column, place) => {
    if (column.kind === "number") return "number";
    const cells = sample.map((row) => row[place]);
    const values = (isSeries ? cells.flat() : cells).filter((v) => v != null && v !== "");
    if (values.length === 0) return "category";
    if (values.every((value) => timeOf(value) !== undefined)) return "time";
    const isNumber = (value: unknown) => typeof value !== "string" && numberOf(value) !== undefined;
    return values.every(isNumber) ? "number" : "category";
  });
}

function holdsSeries({ rows }: Table): boolean {
  const arrays = rows[0]?.filter((cell) => Array.isArray(cell)) ?? [];
  const isAxis = (cells: unknown[]) =>
    cells.every((cell) => (timeOf(cell) ?? numberOf(cell)) != null);
  return (
    arrays.length > 1 &&
    arrays.every((cells) => cells.length === arrays[0]?.length) &&
    arrays.some(isAxis)
  );
}

/** A row whose x is an array stands for one row for each of its elements. */
function* unzip(rows: Row[], x: number | undefined): Generator<Row> {
  for (const row of rows) {
    const axis = x === undefined ? undefined : row[x];
    if (!Array.isArray(axis)) yield row;
    else for (const i of axis.keys()) yield row.map((c) => (Array.isArray(c) ? c[i] : c));
  }
}

function labelOf(value: unknown): string {
  return value == null ? "(null)" : cellText(value) || "(empty)";
}

function gather(table: Table, roles: Roles, scale: Scale, notes: string[]) {
  const categories = new Map<string, number>();
  const placeOf = (value: unknown) => {
    if (scale !== "category") return scale === "time" ? timeOf(value) : numberOf(value);
    const label = roles.x === undefined ? "" : labelOf(value);
    if (!categories.has(label) && categories.size < MOST_CATEGORIES) {
      categories.set(label, categories.size);
    }
    return categories.get(label);
  };
  const series = new Map<string, Series>();
  let leftOut = 0;
  for (const row of holdsSeries(table) ? unzip(table.rows, roles.x) : table.rows) {
    const x = placeOf(roles.x === undefined ? null : row[roles.x]);
    if (x === undefined) {
      leftOut += 1;
      continue;
    }
    const group = roles.series.map((place) => labelOf(row[place]));
    for (const place of roles.y) {
      const isNamed = roles.y.length > 1 || group.length === 0;
      const words = isNamed ? [...group, table.columns[place]?.name] : group;
      const key = JSON.stringify(words);
      const found = series.get(key) ?? { name: words.join(" · "), points: [] };
      series.set(key, found);
      found.points.push({
        x,
        y: numberOf(row[place]) ?? null,
        exact: cellText(row[place]),
        isAnomaly: place === roles.y[0] && roles.anomalies.some((flag) => numberOf(row[flag])),
      });
    }
  }
  if (leftOut > 0) {
    const why =
      scale === "category"
        ? `past the first ${MOST_CATEGORIES.toLocaleString("en")} categories`
        : `with no ${scale} for x`;
    notes.push(`Rows ${why} are left out: ${leftOut.toLocaleString("en")}.`);
  }
  return { categories: [...categories.keys()], series: [...series.values()] };
}

function keepLargest(series: Series[], notes: string[]): Series[] {
  const byName = (a: Series, b: Series) => a.name.localeCompare(b.name, "en", { numeric: true });
  if (series.length <= MOST_SERIES) return series.sort(byName);
  notes.push(`Only the ${MOST_SERIES} largest of ${series.length.toLocaleString("en")} series.`);
  return series
    .map((each) => ({ each, size: each.points.reduce((sum, p) => sum + Math.abs(p.y ?? 0), 0) }))
    .sort((a, b) => b.size - a.size)
    .slice(0, MOST_SERIES)
    .map(({ each }) => each)
    .sort(byName);
}

/** Gives every series one point at each x, as bars and stacks need. */
function align(series: Series[], notes: string[]): void {
  const places = [...new Set(series.flatMap(({ points }) => points.map((point) => point.x)))];
  places.sort((a, b) => a - b);
  let hasSums = false;
  for (const each of series) {
    const byX = new Map<number, Point>();
    for (const point of each.points) {
      const earlier = byX.get(point.x);
      hasSums ||= earlier !== undefined;
      byX.set(point.x, earlier ? { x: point.x, y: (earlier.y ?? 0) + (point.y ?? 0) } : point);
    }
    each.points = places.map((x) => byX.get(x) ?? { x, y: null });
  }
  if (hasSums) notes.push("Rows with the same x are added up.");
}

function accumulate({ points }: Series): void {
  let total = 0;
  for (const [i, point] of points.entries()) {
    total += point.y ?? 0;
    points[i] = { ...point, y: total, exact: undefined };
  }
}

function toPercentages(series: Series[]): void {
  for (const i of series[0]?.points.keys() ?? []) {
    const points = series.flatMap((each) => each.points[i] ?? []);
    const total = points.reduce((sum, point) => sum + Math.abs(point.y ?? 0), 0);
    for (const point of points) {
      if (point.y === null || total === 0) continue;
      point.y *= 100 / total;
      point.exact = `${point.y.toFixed(1)}%`;
    }
  }
}

function scaleOfX(spec: ChartSpec, natural: Scale): Scale {
  if (spec.kind === "column") return natural === "time" ? "time" : "category";
  return ["line", "area", "scatter"].includes(spec.kind) ? natural : "category";
}

/** Throws, with a message for the user, if the table cannot be drawn that way. */
export function chartDataOf(table: Table, spec: ChartSpec): ChartData {
  const scales = scalesOf(table);
  const roles = rolesOf(spec, table, scales);
  if (roles.y.length === 0) throw new Error("A chart needs a column of numbers.");
  const natural = (roles.x !== undefined && scales[roles.x]) || "category";
  const scale = scaleOfX(spec, natural);
  const notes: string[] = [];
  const rows = [...table.rows];
  if (scale === "category" && natural === "number" && spec.kind === "column") {
    const x = roles.x ?? 0;
    rows.sort((a, b) => (numberOf(a[x]) ?? 0) - (numberOf(b[x]) ?? 0));
  }
  const { categories, series: all } = gather({ ...table, rows }, roles, scale, notes);
  const series = roles.series.length === 0 ? all : keepLargest(all, notes);
  const isStacked = spec.stacking !== undefined && canStack(spec);
  if (spec.kind !== "scatter" && (scale === "category" || spec.kind === "column" || isStacked)) {
    align(series, notes);
  } else {
    for (const { points } of series) points.sort((a, b) => a.x - b.x);
  }
  if (spec.accumulate) series.forEach(accumulate);
  if (isStacked && spec.stacking === "percent") toPercentages(series);
  return { scale, categories, series, xName: table.columns[roles.x ?? -1]?.name ?? "", notes };
}

export function canStack({ kind }: ChartSpec): boolean {
  return kind === "area" || kind === "column" || kind === "bar";
}

/** One value for each category of each series, as pies, treemaps and cards show them. */
export function slicesOf(data: ChartData): { name: string; value: number | null; text: string }[] {
  return data.series.flatMap(({ name, points }) =>
    points
      .filter((point) => point.y !== null || point.exact !== undefined)
      .map((point) => {
        const category = data.categories[point.x] ?? "";
        const words = data.series.length > 1 || !category ? [category, name] : [category];
        return { name: words.filter(Boolean).join(" · "), value: point.y, text: pointText(point) };
      }),
  );
}

export function pointText(point: Point): string {
  return point.exact ?? (point.y === null ? "" : String(Number(point.y.toPrecision(15))));
}
