import { Flex, NativeSelect, SimpleGrid, Text } from "@mantine/core";
import { IconClockHour4 } from "@tabler/icons-react";
import { type ReactNode, useMemo, useState } from "react";
import Chart from "../charts/Chart";
import { columnsOf } from "../grid/table";
import { Card } from "../ui/layout";
import { Empty, Loading } from "../ui/states";

const KINDS = {
  write: "Item writes",
  read: "Item reads",
  query: "NoSQL queries",
  analytics: "T-SQL and KQL",
};
type Kind = keyof typeof KINDS;

type Sample = { time: number; transactions: number } & Partial<
  Record<Kind, { count: number; p50Microseconds: number; p99Microseconds: number }>
>;

export interface Activity {
  intervalSeconds: number;
  samples: Sample[];
}

const LINE = { kind: "line", yAxis: { min: 0 } } as const;
const AREA = { kind: "area" } as const;

function tableOf(samples: Sample[], series: Record<string, (sample: Sample) => number | null>) {
  const names = Object.keys(series).map((name) => ({ name, type: "real" }));
  return {
    columns: columnsOf([{ name: "time", type: "datetime" }, ...names]),
    rows: samples.map((sample) => [
      new Date(sample.time).toISOString(),
      ...Object.values(series).map((value) => value(sample)),
    ]),
  };
}

function ChartCard({
  title,
  aside,
  children,
}: {
  title: string;
  aside: ReactNode;
  children: ReactNode;
}) {
  return (
    <Card title={title} aside={aside}>
      <Flex h={200} direction="column">
        {children}
      </Flex>
    </Card>
  );
}

export function Traffic({ activity: { samples, intervalSeconds } }: { activity: Activity }) {
  const [choice, setChoice] = useState<Kind>();
  const kinds = Object.keys(KINDS) as Kind[];
  const kind = choice ?? kinds.find((each) => samples.some((sample) => sample[each])) ?? "write";
  const writes = useMemo(
    () =>
      tableOf(samples, { "transactions/s": ({ transactions }) => transactions / intervalSeconds }),
    [samples, intervalSeconds],
  );
  const latency = useMemo(() => {
    const milliseconds = (name: "p50Microseconds" | "p99Microseconds") => (sample: Sample) =>
      sample[kind] ? sample[kind][name] / 1000 : null;
    // The ends are kept so that both charts span the same time.
    return tableOf(
      samples.filter(
        (sample) => sample[kind] || sample === samples[0] || sample === samples.at(-1),
      ),
      {
        median: milliseconds("p50Microseconds"),
        "99th percentile": milliseconds("p99Microseconds"),
      },
    );
  }, [samples, kind]);
  const choices = kinds.map((value) => ({ value, label: KINDS[value] }));
  return (
    <SimpleGrid cols={2}>
      <ChartCard
        title="Writes per second"
        aside={
          <Text size="sm" c="dimmed" lh="30px">
            Transactions of any client or job
          </Text>
        }
      >
        {samples.length < 2 ? (
          <Loading label="Taking the first samples…" />
        ) : (
          <Chart table={writes} spec={AREA} />
        )}
      </ChartCard>
      <ChartCard
        title="Latency over HTTP, in ms"
        aside={
          <NativeSelect
            aria-label="Requests"
            data={choices}
            value={kind}
            onChange={(event) => setChoice(event.currentTarget.value as Kind)}
          />
        }
      >
        {!samples.some((sample) => sample[kind]) ? (
          <Empty icon={IconClockHour4} title="None in the last 15 minutes" />
        ) : (
          <Chart table={latency} spec={LINE} />
        )}
      </ChartCard>
    </SimpleGrid>
  );
}
