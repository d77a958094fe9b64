import { Box, Group, Paper, Stack, Table, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";

/** A tab's content that scrolls as a whole. */
export function Page({ width, children }: { width?: number; children: ReactNode }) {
  return (
    <Box flex={1} mih={0} p="lg" style={{ overflowY: "auto" }}>
      <Stack maw={width}>{children}</Stack>
    </Box>
  );
}

export function Card(props: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <Paper component="section" aria-label={props.title} withBorder p="md" miw={0}>
      <Group justify="space-between" mb="xs" mih={24} wrap="nowrap">
        <Title order={2} fz="md">
          {props.title}
        </Title>
        {props.aside}
      </Group>
      <Stack gap="sm">{props.children}</Stack>
    </Paper>
  );
}

/** Labels and their values. A fact with no value is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <Box
      component="dl"
      m={0}
      display="grid"
      style={{ gridTemplateColumns: "140px 1fr", gap: "6px 12px" }}
    >
      {Object.entries(facts)
        .filter(([, value]) => value)
        .flatMap(([label, value]) => [
          <Text key={label} component="dt" c="dimmed">
            {label}
          </Text>,
          <Text key={`${label} value`} component="dd" m={0} style={{ overflowWrap: "anywhere" }}>
            {value}
          </Text>,
        ])}
    </Box>
  );
}

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  isNumber?: boolean;
  width?: number | string;
}

export function DataTable<Row>({
  columns,
  rows,
  keyOf,
}: {
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string | number;
}) {
  return (
    <Table
      layout="fixed"
      highlightOnHover
      verticalSpacing={5}
      borderColor="var(--line)"
      highlightOnHoverColor="var(--surface-chrome)"
    >
      <Table.Thead>
        <Table.Tr>
          {columns.map(({ title, isNumber, width }) => (
            <Table.Th
              key={title}
              w={width}
              ta={isNumber ? "right" : undefined}
              c="dimmed"
              fz={12}
              fw={550}
            >
              {title}
            </Table.Th>
          ))}
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {rows.map((row) => (
          <Table.Tr key={keyOf(row)}>
            {columns.map(({ title, isNumber, cell }) => (
              <Table.Td
                key={title}
                style={
                  isNumber
                    ? {
                        textAlign: "right",
                        fontVariantNumeric: "tabular-nums",
                        whiteSpace: "nowrap",
                      }
                    : { overflowWrap: "anywhere" }
                }
              >
                {cell(row)}
              </Table.Td>
            ))}
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
