import { Text, useComputedColorScheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { IconChartLine } from "@tabler/icons-react";
import type { EChartsOption } from "echarts";
import { BarChart, LineChart, PieChart, ScatterChart, TreemapChart } from "echarts/charts";
import * as components from "echarts/components";
import { type EChartsType, init, use as install } from "echarts/core";
import { CanvasRenderer } from "echarts/renderers";
import { useEffect, useMemo, useRef } from "react";
import type { Table } from "../grid/table";
import { plural } from "../ui/format";
import { Empty, messageOf } from "../ui/states";
import classes from "./chart.module.css";
import { optionOf, type Palette } from "./option";
import { type ChartData, chartDataOf, slicesOf } from "./series";
import { type ChartSpec, chartKinds } from "./spec";

install([
  BarChart,
  LineChart,
  PieChart,
  ScatterChart,
  TreemapChart,
  components.DataZoomInsideComponent,
  components.GridComponent,
  components.LegendComponent,
  components.MarkPointComponent,
  components.TooltipComponent,
  CanvasRenderer,
]);

const MOST_CARDS = 24;
const font = '"Inter Variable", system-ui, sans-serif';
const palettes: Record<"light" | "dark", Palette> = {
  light: {
    series: "#1c64d8 #e2761b #15958a #b146c2 #d13f5a #6b8f1f #6a5acd #9a6a3c #3aa0d8 #77808f".split(
      " ",
    ),
    text: "#1c2129",
    dimmed: "#5d6675",
    line: "#dfe3e9",
    surface: "#ffffff",
    danger: "#c42b2b",
    font,
  },
  dark: {
    series: "#5a93ee #f09a4e #3cbfb2 #cb7cd9 #ee7188 #a0c44e #9a8df0 #c69a6d #6cc4ee #99a1ae".split(
      " ",
    ),
    text: "#dde1e7",
    dimmed: "#99a1ae",
    line: "#2e333c",
    surface: "#1b1e24",
    danger: "#f47b7b",
    font,
  },
};

function Canvas({ option, label }: { option: EChartsOption; label: string }) {
  const { ref, width, height } = useElementSize<HTMLDivElement>();
  const chart = useRef<EChartsType>(undefined);
  const element = useRef<HTMLDivElement>(null);
  const isShown = width > 0 && height > 0;
  useEffect(
    () => () => {
      chart.current?.dispose();
      chart.current = undefined;
    },
    [],
  );
  useEffect(() => {
    if (!isShown) return;
    chart.current ??= init(element.current);
    // Merging keeps the zoom, and the series that the legend has hidden, as new data comes.
    chart.current.setOption(option, { replaceMerge: ["series", "xAxis", "yAxis", "grid"] });
  }, [option, isShown]);
  useEffect(() => {
    if (isShown) chart.current?.resize({ width, height });
  }, [width, height, isShown]);
  return (
    <div ref={ref} className={classes.frame} role="img" aria-label={label}>
      <div ref={element} className={classes.canvas} />
    </div>
  );
}

/** Works on the text, so that no digit is lost. Decimals past the second are set small. */
function Figure({ text }: { text: string }) {
  const grouped = text.replace(/\d{5,}(?<=^-?\d+)/, (whole) => BigInt(whole).toLocaleString("en"));
  const [, main = grouped, rest] = /^(.*\.0*\d\d)(\d+)$/.exec(grouped) ?? [];
  return (
    <dd>
      {main}
      <small>{rest}</small>
    </dd>
  );
}

function Cards({ data }: { data: ChartData }) {
  const slices = slicesOf(data);
  return (
    <dl className={classes.cards}>
      {slices.slice(0, MOST_CARDS).map(({ name, text }) => (
        <div key={name}>
          <dt>{name}</dt>
          <Figure text={text} />
        </div>
      ))}
      {slices.length > MOST_CARDS && <Text c="dimmed">and {slices.length - MOST_CARDS} more</Text>}
    </dl>
  );
}

function summaryOf({ kind }: ChartSpec, { series, xName }: ChartData): string {
  const points = series.reduce((sum, each) => sum + each.points.length, 0);
  const names = series.map(({ name }) => name).join(", ");
  return `${chartKinds[kind]} chart of ${names}${xName && ` by ${xName}`}: ${plural(points, "point")}`;
}

/** Fills its parent. Keep the identity of both props between renders. */
export default function Chart({ table, spec }: { table: Table; spec: ChartSpec }) {
  const scheme = useComputedColorScheme("light", { getInitialValueInEffect: false });
  const drawing = useMemo(() => {
    try {
      if (table.rows.length === 0) throw new Error("The result has no rows.");
      const data = chartDataOf(table, spec);
      return {
        data,
        option: spec.kind === "card" ? undefined : optionOf(data, spec, palettes[scheme]),
      };
    } catch (error) {
      return { error };
    }
  }, [table, spec, scheme]);
  const { data, option, error } = drawing;
  if (!data) return <Empty icon={IconChartLine} title="Nothing to draw" hint={messageOf(error)} />;
  return (
    <figure className={classes.chart}>
      {spec.title && <figcaption>{spec.title}</figcaption>}
      {option ? (
        <Canvas key={`${spec.kind} ${spec.split}`} option={option} label={summaryOf(spec, data)} />
      ) : (
        <Cards data={data} />
      )}
      {data.notes.length > 0 && (
        <Text c="dimmed" size="xs" ta="center">
          {data.notes.join(" ")}
        </Text>
      )}
    </figure>
  );
}
