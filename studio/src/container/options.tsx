import {
  Group,
  Input,
  NativeSelect,
  NumberInput,
  SegmentedControl,
  Switch,
  TagsInput,
} from "@mantine/core";
import type { ContainerName } from "../api/catalog";
import { route } from "../api/client";

/** A time to live, as a form holds it. */
export interface Ttl {
  mode: "off" | "forever" | "limited";
  amount: number | string;
  unit: string;
}

/** What both a new container's form and its settings have. */
export interface Options {
  itemTtl: Ttl;
  analyticalTtl: Ttl;
  partitionBy: string[];
}

const SECONDS: Record<string, number> = { days: 86400, hours: 3600, minutes: 60, seconds: 1 };

export function lakePath({ database, name }: ContainerName): string {
  return route`/api/lake/${database}/${name}`;
}

/** Takes seconds, -1 for ever, or 0 for off. */
export function ttlOf(seconds: number): Ttl {
  if (seconds <= 0) return { mode: seconds === 0 ? "off" : "forever", amount: 30, unit: "days" };
  const [unit, length] = Object.entries(SECONDS).find(([, each]) => seconds % each === 0) as [
    string,
    number,
  ];
  return { mode: "limited", amount: seconds / length, unit };
}

export function secondsOf({ mode, amount, unit }: Ttl): number {
  if (mode !== "limited") return mode === "off" ? 0 : -1;
  if (!(Number(amount) >= 1)) throw new Error(`Give the time as a number of ${unit}, from 1 up.`);
  return Number(amount) * (SECONDS[unit] ?? 1);
}

/** A path may be typed without its first slash. */
export const withSlash = (path: string) => (/^\/|\(/.test(path) ? path : `/${path}`);

/** A hierarchical key has its paths separated by commas. */
export function partitionKeyOf(text: string) {
  const paths = text.split(",").map((path) => withSlash(path.trim()));
  return { paths, kind: paths.length > 1 ? "MultiHash" : "Hash", version: 2 };
}

interface TtlProps {
  label: string;
  description?: string;
  modes: Partial<Record<Ttl["mode"], string>>;
  value: Ttl;
  onChange: (ttl: Ttl) => void;
}

export function TtlField({ label, description, modes, value, onChange }: TtlProps) {
  return (
    <Input.Wrapper label={label} labelElement="div" description={description}>
      <Group gap={6} mt={4} wrap="nowrap">
        <SegmentedControl
          aria-label={label}
          flex="none"
          transitionDuration={0}
          data={Object.entries(modes).map(([value, label]) => ({ value, label }))}
          value={value.mode}
          onChange={(mode) => onChange({ ...value, mode: mode as Ttl["mode"] })}
        />
        {value.mode === "limited" && (
          <>
            <NumberInput
              aria-label={`${label}: amount`}
              w={80}
              hideControls
              allowDecimal={false}
              allowNegative={false}
              value={value.amount}
              onChange={(amount) => onChange({ ...value, amount })}
            />
            <NativeSelect
              aria-label={`${label}: unit`}
              w={96}
              data={Object.keys(SECONDS)}
              value={value.unit}
              onChange={(event) => onChange({ ...value, unit: event.currentTarget.value })}
            />
          </>
        )}
      </Group>
    </Input.Wrapper>
  );
}

interface FieldsProps {
  options: Options;
  change: (change: Partial<Options>) => void;
}

export function ItemTtlField({ options, change }: FieldsProps) {
  return (
    <TtlField
      label="Time to live"
      description="Counted from an item's last write. An item's own ttl comes first."
      modes={{ off: "Off", forever: "On, no default", limited: "On" }}
      value={options.itemTtl}
      onChange={(itemTtl) => change({ itemTtl })}
    />
  );
}

export function AnalyticalFields({ options, change }: FieldsProps) {
  const ttl = options.analyticalTtl;
  return (
    <>
      <Switch
        label="Analytical store"
        description="A live copy in columns, for T-SQL, KQL and Spark."
        checked={ttl.mode !== "off"}
        onChange={(event) =>
          change({
            analyticalTtl: { ...ttl, mode: event.currentTarget.checked ? "forever" : "off" },
          })
        }
      />
      {ttl.mode !== "off" && (
        <>
          <TtlField
            label="Analytical time to live"
            description="The row of an item that has expired stays until then, as an archive."
            modes={{ forever: "For ever", limited: "Limited" }}
            value={ttl}
            onChange={(analyticalTtl) => change({ analyticalTtl })}
          />
          <TagsInput
            label="Partition the files by"
            description="Optional. Queries on these skip the other files."
            placeholder={options.partitionBy.length > 0 ? undefined : "/tenant, month(/createdAt)"}
            maxTags={4}
            value={options.partitionBy}
            onChange={(keys) => change({ partitionBy: keys.map(withSlash) })}
          />
        </>
      )}
    </>
  );
}
