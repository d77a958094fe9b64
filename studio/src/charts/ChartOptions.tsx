import { Button, Checkbox, MultiSelect, Select, Stack } from "@mantine/core";
import { useMemo } from "react";
import type { Table } from "../grid/table";
import classes from "./chart.module.css";
import { canStack, scalesOf } from "./series";
import { type ChartKind, type ChartSpec, chartKinds, fits, rolesOf } from "./spec";

const kinds = Object.entries(chartKinds).map(([value, label]) => ({ value, label }));
const stackings = [
  { value: "stacked", label: "Stacked" },
  { value: "percent", label: "Stacked to 100%" },
];

interface ChartOptionsProps {
  table: Table;
  spec: ChartSpec;
  change: (spec: ChartSpec) => void;
  /** Goes back to what the query asks for. */
  reset?: () => void;
}

export function ChartOptions({ table, spec, change, reset }: ChartOptionsProps) {
  const scales = useMemo(() => scalesOf(table), [table]);
  const names = table.columns.map(({ name }) => name);
  const roles = rolesOf(fits(spec, table) ? spec : { kind: spec.kind }, table, scales);
  const named = (places: number[]) => places.flatMap((place) => names[place] ?? []);
  const hasAxes = !["pie", "treemap", "card"].includes(spec.kind);
  const set = (changed: Partial<ChartSpec>) => change({ ...spec, ...changed });
  return (
    <Stack component="aside" className={classes.options} gap={8} aria-label="Chart options">
      <Select
        label="Chart type"
        data={kinds}
        allowDeselect={false}
        value={spec.kind}
        onChange={(kind) => set({ kind: kind as ChartKind })}
      />
      <Select
        label={hasAxes ? "X axis" : "Labels"}
        data={names}
        allowDeselect={false}
        value={names[roles.x ?? -1] ?? null}
        onChange={(x) => set({ x: x ?? undefined })}
      />
      <MultiSelect
        label="Values"
        data={names.filter((_, place) => scales[place] === "number")}
        value={named(roles.y)}
        onChange={(y) => set({ y, x: names[roles.x ?? -1] })}
      />
      <MultiSelect
        label="Split by"
        placeholder={roles.series.length > 0 ? undefined : "Nothing"}
        data={names.filter((_, place) => place !== roles.x)}
        value={named(roles.series)}
        onChange={(series) => set({ series, x: names[roles.x ?? -1] })}
      />
      {canStack(spec) && (
        <Select
          label="Stacking"
          placeholder="None"
          clearable
          data={stackings}
          value={spec.stacking ?? null}
          onChange={(stacking) =>
            set({ stacking: (stacking ?? undefined) as ChartSpec["stacking"] })
          }
        />
      )}
      {hasAxes && (
        <Checkbox
          mt={4}
          label="Logarithmic scale"
          checked={spec.yAxis?.isLog ?? false}
          onChange={(event) =>
            set({ yAxis: { ...spec.yAxis, isLog: event.currentTarget.checked } })
          }
        />
      )}
      {reset && (
        <Button variant="default" flex="none" mt={4} onClick={reset}>
          Reset
        </Button>
      )}
    </Stack>
  );
}
