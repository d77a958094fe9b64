import type { EChartsOption, SeriesOption, XAXisComponentOption } from "echarts";
import { formatCompact } from "../ui/format";
import { type ChartData, canStack, type Point, pointText, slicesOf, timeOf } from "./series";
import type { AxisSpec, ChartSpec } from "./spec";

const MOST_SLICES = 12;
const MOST_PANELS = 6;
const MOST_TOOLTIP_LINES = 14;

/** A canvas cannot read the page's variables. */
export interface Palette {
  series: string[];
  text: string;
  dimmed: string;
  line: string;
  surface: string;
  danger: string;
  font: string;
}

interface Hovered {
  seriesIndex: number;
  dataIndex: number;
  name: string;
  color: string;
  percent?: number;
  data: { text?: string };
}

/** Built from text nodes, since names are the users' data. */
function tooltipOf(title: string, lines: { color: string; name: string; value: string }[]) {
  const element = (tag: string, text: string) =>
    Object.assign(document.createElement(tag), { textContent: text });
  const box = Object.assign(element("div", ""), { className: "chart-tooltip" });
  if (title) box.append(element("header", title));
  for (const { color, name, value } of lines.slice(0, MOST_TOOLTIP_LINES)) {
    const dot = element("i", "");
    dot.style.background = color;
    box.append(dot, element("span", name), element("b", value));
  }
  const rest = lines.length - MOST_TOOLTIP_LINES;
  if (rest > 0) box.append(element("footer", `and ${rest} more`));
  return box;
}

function xText(data: ChartData, x: number): string {
  if (data.scale === "category") return data.categories[x] ?? "";
  if (data.scale === "number") return `${data.xName} ${x}`;
  return new Date(x)
    .toISOString()
    .replace("T", " ")
    .replace(/(\.000)?Z/, " UTC");
}

function tickText(value: number): string {
  return Math.abs(value) < 1e5
    ? value.toLocaleString("en", { maximumSignificantDigits: 6 })
    : formatCompact(value);
}

function axisOf(scale: ChartData["scale"], spec: AxisSpec | undefined, palette: Palette) {
  const bound = (value: AxisSpec["min"]) => timeOf(value) ?? value;
  return {
    type: scale !== "number" ? scale : spec?.isLog ? "log" : "value",
    name: spec?.title,
    nameLocation: "middle",
    nameGap: 28,
    nameTextStyle: { color: palette.dimmed },
    min: bound(spec?.min),
    max: bound(spec?.max),
    axisLine: { lineStyle: { color: palette.line } },
    axisTick: { show: false },
    splitLine: { lineStyle: { color: palette.line } },
    axisLabel: {
      color: palette.dimmed,
      fontSize: 11,
      hideOverlap: true,
      textMargin: [3, 4],
      ...(scale === "number" && { formatter: tickText }),
      ...(scale === "category" && { width: 140, overflow: "truncate" }),
      ...(scale === "time" && {
        formatter: { day: "{MMM} {d}", month: "{MMM} {d}", year: "{MMM} {d}, {yyyy}" },
      }),
    },
  };
}

function seriesOf(data: ChartData, spec: ChartSpec, points: Point[], palette: Palette) {
  // A gap in one area would tear those that are stacked on it.
  const gap = spec.kind === "area" && spec.stacking ? 0 : null;
  const pair = ({ x, y }: Point) => (spec.kind === "bar" ? [y, x] : [x, y ?? gap]);
  const anomalies = points.filter((point) => point.isAnomaly);
  const common = {
    data: points.map(pair),
    stack: spec.stacking && canStack(spec) ? "all" : undefined,
    markPoint: {
      symbol: "circle",
      symbolSize: 9,
      silent: true,
      itemStyle: { color: palette.danger },
      data: anomalies.map((point) => ({ coord: pair(point) })),
    },
  };
  if (spec.kind === "scatter") return { ...common, type: "scatter", symbolSize: 6, large: true };
  if (spec.kind === "bar" || spec.kind === "column")
    return { ...common, type: "bar", barMaxWidth: 44 };
  return {
    ...common,
    type: "line",
    symbol: "circle",
    symbolSize: 5,
    showSymbol: points.length < 30 || (data.scale === "category" && points.length < 100),
    lineStyle: { width: points.length > 1000 ? 1 : 1.75 },
    areaStyle: spec.kind === "area" ? { opacity: spec.stacking ? 0.55 : 0.18 } : undefined,
  };
}

function pointTooltip(
  data: ChartData,
  spec: ChartSpec,
  palette: Palette,
): EChartsOption["tooltip"] {
  return {
    trigger: spec.kind === "scatter" ? "item" : "axis",
    axisPointer: { lineStyle: { color: palette.dimmed } },
    formatter: (hovered) => {
      const lines = ([hovered].flat() as unknown as Hovered[]).flatMap((each) => {
        const { name = "", points } = data.series[each.seriesIndex] ?? {};
        const point = points?.[each.dataIndex];
        return point?.y == null
          ? []
          : { color: each.color, name, value: pointText(point), x: point.x };
      });
      return tooltipOf(lines[0] ? xText(data, lines[0].x) : "", lines);
    },
  };
}

function valueAxes(data: ChartData, spec: ChartSpec, palette: Palette) {
  const { split } = spec;
  return (split ? data.series : [undefined]).map((each, i) => ({
    ...axisOf("number", spec.yAxis, palette),
    scale: spec.kind === "line" || spec.kind === "scatter",
    ...(spec.stacking === "percent" && canStack(spec) && { max: 100 }),
    ...(split === "panels" && { gridIndex: i, name: each?.name, splitNumber: 2 }),
    ...(split === "axes" && {
      position: i === 0 ? "left" : "right",
      offset: Math.max(i - 1, 0) * 52,
      alignTicks: true,
      axisLine: { show: true, lineStyle: { color: palette.series[i] } },
    }),
  }));
}

function cartesian(data: ChartData, spec: ChartSpec, palette: Palette): EChartsOption {
  const isSideways = spec.kind === "bar";
  const canSplit = !isSideways && !spec.stacking && data.series.length <= MOST_PANELS;
  const split = canSplit ? spec.split : undefined;
  const panels = split === "panels" ? data.series : [undefined];
  const hasLegend = data.series.length > 1 && !spec.hideLegend && split !== "panels";
  const along = panels.map((_, gridIndex) => ({
    ...axisOf(data.scale, spec.xAxis, palette),
    gridIndex,
    data: data.scale === "category" ? data.categories : undefined,
    inverse: isSideways,
    scale: true,
    splitLine: { show: false },
  }));
  const values = valueAxes(data, { ...spec, split }, palette);
  const share = 100 / panels.length;
  return {
    grid: panels.map((_, i) => ({
      left: split === "panels" ? 64 : 8,
      right: 16,
      ...(split === "panels"
        ? { top: `${i * share + 3}%`, height: `${share - 10}%` }
        : { top: 14, bottom: hasLegend ? 34 : 8, outerBoundsMode: "same" }),
    })),
    xAxis: (isSideways ? values : along) as XAXisComponentOption[],
    yAxis: (isSideways ? along : values) as EChartsOption["yAxis"],
    legend: { show: hasLegend },
    dataZoom: {
      type: "inside",
      [isSideways ? "yAxisIndex" : "xAxisIndex"]: [...panels.keys()],
      filterMode: "none",
      zoomOnMouseWheel: "ctrl",
    },
    tooltip: pointTooltip(data, spec, palette),
    series: data.series.map(({ name, points }, i) => ({
      ...seriesOf(data, spec, points, palette),
      name,
      xAxisIndex: split === "panels" ? i : 0,
      yAxisIndex: split ? i : 0,
    })) as SeriesOption[],
  };
}

function shares(data: ChartData, spec: ChartSpec, palette: Palette): EChartsOption {
  const slices = slicesOf(data)
    .map((slice) => ({ ...slice, value: slice.value ?? 0 }))
    .sort((a, b) => b.value - a.value);
  if (slices.some(({ value }) => value < 0)) {
    throw new Error("Shares of a whole cannot be negative. Choose a column chart.");
  }
  if (spec.kind === "pie" && slices.length > MOST_SLICES) {
    const rest = slices.splice(MOST_SLICES - 1);
    const value = rest.reduce((sum, slice) => sum + slice.value, 0);
    slices.push({ name: `${rest.length} others`, value, text: pointText({ x: 0, y: value }) });
  }
  const itemStyle = { borderColor: palette.surface, borderWidth: 1 };
  const label = ({ name, percent }: Hovered) =>
    percent === undefined ? name : `${name}  ${percent.toFixed(0)}%`;
  const series =
    spec.kind === "pie"
      ? {
          type: "pie",
          radius: ["42%", "72%"],
          label: { color: palette.text, formatter: label, show: !spec.hideLegend },
        }
      : {
          type: "treemap",
          ...{ left: 8, top: 8, right: 8, bottom: 8 },
          roam: false,
          nodeClick: false,
          breadcrumb: { show: false },
          label: { formatter: label },
        };
  return {
    legend: { show: false },
    tooltip: {
      formatter: (hovered) => {
        const { color, name, data } = hovered as unknown as Hovered;
        return tooltipOf("", [{ color, name, value: data.text ?? "" }]);
      },
    },
    series: [{ ...series, itemStyle, data: slices } as SeriesOption],
  };
}

/** Throws, with a message for the user, if the data cannot be drawn that way. */
export function optionOf(data: ChartData, spec: ChartSpec, palette: Palette): EChartsOption {
  const isShares = spec.kind === "pie" || spec.kind === "treemap";
  const option = (isShares ? shares : cartesian)(data, spec, palette);
  return {
    ...option,
    animation: false,
    useUTC: true,
    color: palette.series,
    textStyle: { fontFamily: palette.font },
    legend: {
      type: "scroll",
      bottom: 4,
      icon: "circle",
      itemWidth: 8,
      itemHeight: 8,
      itemGap: 16,
      inactiveColor: palette.line,
      textStyle: { color: palette.text, fontSize: 11.5 },
      pageTextStyle: { color: palette.dimmed },
      pageIconColor: palette.text,
      pageIconInactiveColor: palette.line,
      pageIconSize: 10,
      ...option.legend,
    },
    tooltip: {
      appendTo: "body",
      transitionDuration: 0,
      backgroundColor: palette.surface,
      borderColor: palette.line,
      textStyle: { color: palette.text, fontSize: 12 },
      ...option.tooltip,
    },
  };
}
