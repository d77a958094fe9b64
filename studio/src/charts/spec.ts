import type { Table } from "../grid/table";

export const chartKinds = {
  line: "Line",
  area: "Area",
  column: "Column",
  bar: "Bar",
  scatter: "Scatter",
  pie: "Pie",
  treemap: "Treemap",
  card: "Card",
} as const;

export type ChartKind = keyof typeof chartKinds;

/** How to draw a table. Columns that are left out are chosen as Kusto chooses them. */
export interface ChartSpec {
  kind: ChartKind;
  title?: string;
  x?: string;
  y?: string[];
  /** Each combination of these columns' values is a series of its own. */
  series?: string[];
  /** Where one of these is not zero, the first series' point is marked. */
  anomalies?: string[];
  stacking?: "stacked" | "percent";
  /** Gives each series its own axis, or its own panel. */
  split?: "axes" | "panels";
  accumulate?: boolean;
  hideLegend?: boolean;
  xAxis?: AxisSpec;
  yAxis?: AxisSpec;
}

export interface AxisSpec {
  title?: string;
  isLog?: boolean;
  min?: number | string;
  max?: number | string;
}

/** The "Visualization" property of a KQL result. */
export interface Render {
  Visualization: string | null;
  Title: string | null;
  XColumn: string | null;
  YColumns: string[] | null;
  Series: string[] | null;
  AnomalyColumns: string[] | null;
  XTitle: string | null;
  YTitle: string | null;
  XAxis: string | null;
  YAxis: string | null;
  Legend: string | null;
  YSplit: string | null;
  Kind: string | null;
  Accumulate: boolean;
  Xmin: number | string | null;
  Xmax: number | string | null;
  Ymin: number | string;
  Ymax: number | string;
}

const renderKinds = new Map<string | null, ChartKind>([
  ["anomalychart", "line"],
  ["areachart", "area"],
  ["barchart", "bar"],
  ["card", "card"],
  ["columnchart", "column"],
  ["linechart", "line"],
  ["piechart", "pie"],
  ["scatterchart", "scatter"],
  ["stackedareachart", "area"],
  ["timechart", "line"],
  ["treemap", "treemap"],
]);

function stackingOf(render: Render): ChartSpec["stacking"] {
  if (render.Kind === "stacked100") return "percent";
  const isStacked = render.Kind === "stacked" || render.Visualization === "stackedareachart";
  return isStacked ? "stacked" : undefined;
}

/** Gives nothing for a visualization that Studio does not draw. */
export function specOfRender(render: Render): ChartSpec | undefined {
  const kind = renderKinds.get(render.Visualization);
  if (!kind || render.Kind === "map") return undefined;
  const bound = (value: number | string | null) =>
    value === null || value === "NaN" ? undefined : value;
  return {
    kind,
    title: render.Title ?? undefined,
    x: render.XColumn ?? undefined,
    y: render.YColumns ?? undefined,
    series: render.Series ?? undefined,
    anomalies: render.AnomalyColumns ?? undefined,
    stacking: stackingOf(render),
    split: render.YSplit === "axes" || render.YSplit === "panels" ? render.YSplit : undefined,
    accumulate: render.Accumulate,
    hideLegend: render.Legend === "hidden",
    xAxis: {
      title: render.XTitle ?? undefined,
      isLog: render.XAxis === "log",
      min: bound(render.Xmin),
      max: bound(render.Xmax),
    },
    yAxis: {
      title: render.YTitle ?? undefined,
      isLog: render.YAxis === "log",
      min: bound(render.Ymin),
      max: bound(render.Ymax),
    },
  };
}

export type Scale = "number" | "time" | "category";

/** The columns that a chart reads, by position. */
export interface Roles {
  x: number | undefined;
  y: number[];
  series: number[];
  anomalies: number[];
}

/** Throws if the spec names a column that the table lacks. */
export function rolesOf(spec: ChartSpec, table: Table, scales: Scale[]): Roles {
  const find = (name: string) => {
    const place = table.columns.findIndex((column) => column.name === name);
    if (place < 0) throw new Error(`The result has no column '${name}'.`);
    return place;
  };
  const anomalies = spec.anomalies?.map(find) ?? [];
  const y = spec.y?.map(find);
  const series = spec.series?.map(find);
  const taken = new Set([...anomalies, ...(y ?? []), ...(series ?? [])]);
  const free = (...wanted: Scale[]) =>
    scales.flatMap((scale, place) => (wanted.includes(scale) && !taken.has(place) ? [place] : []));

  const x = spec.x === undefined ? defaultX(spec.kind, free, !y) : find(spec.x);
  if (x !== undefined) taken.add(x);
  const labels = free("category").filter((place) => table.columns[place]?.kind !== "json");
  return { x, y: y ?? free("number"), series: series ?? labels.slice(0, 1), anomalies };
}

function defaultX(kind: ChartKind, free: (...wanted: Scale[]) => number[], needsY: boolean) {
  const number = free("number").length > (needsY ? 1 : 0) ? free("number")[0] : undefined;
  if (kind === "card") return free("category", "time")[0];
  if (kind === "line" || kind === "area" || kind === "scatter") {
    return free("time")[0] ?? number ?? free("category")[0];
  }
  const [first] = free("category", "time", "number");
  return first === number ? first : free("category", "time")[0];
}

/** A first chart for a result that asks for none. */
export function suggestSpec(table: Table, scales: Scale[]): ChartSpec {
  if (table.rows.length === 1 && scales.every((scale) => scale === "number")) {
    return { kind: "card" };
  }
  const spec: ChartSpec = { kind: scales.includes("time") ? "line" : "column" };
  const { y, series } = rolesOf(spec, table, scales);
  // Documents have a `_ts`, and an `id` that would make each a series of its own.
  const names = y.flatMap((place) => table.columns[place]?.name ?? []);
  if (names.length > 1 && names.includes("_ts")) spec.y = names.filter((name) => name !== "_ts");
  const isVaried = (place: number) => new Set(table.rows.map((row) => row[place])).size > 20;
  if (series.some(isVaried)) spec.series = [];
  return spec;
}

/** Whether the table has every column that the spec names. */
export function fits(spec: ChartSpec, { columns }: Table): boolean {
  const named = [spec.x, spec.y, spec.series, spec.anomalies].flat();
  return named.every((name) => name === undefined || columns.some((each) => each.name === name));
}
