import { compareNumber } from "lossless-json";
import { type Cell, cellText, isNumber, type Row } from "./table";

export interface Order {
  column: number;
  isDescending: boolean;
}

/** Ascending, then descending, then as the rows came. */
export function nextOrder(order: Order | undefined, column: number): Order | undefined {
  if (order?.column !== column) return { column, isDescending: false };
  return order.isDescending ? undefined : { column, isDescending: true };
}

const collator = new Intl.Collator("en", { numeric: true });

// Nulls, then numbers, then the text of anything else.
function keyOf(cell: Cell) {
  const text = cellText(cell);
  const rank = cell == null ? 0 : isNumber(cell) ? 1 : 2;
  // Fractions of a second must not be read as whole numbers.
  return { rank, text, number: Number(text), isTime: /^\d{4}-\d\d-\d\d/.test(text) };
}

function compare(a: ReturnType<typeof keyOf>, b: ReturnType<typeof keyOf>): number {
  if (a.rank !== b.rank || a.rank === 0 || a.text === b.text) return a.rank - b.rank;
  if (a.rank === 1) return a.number - b.number || compareNumber(a.text, b.text);
  if (!a.isTime || !b.isTime) return collator.compare(a.text, b.text);
  return a.text.replace(/Z$/, "") < b.text.replace(/Z$/, "") ? -1 : 1;
}

/** The rows that hold `filter` in some cell, whatever its case, in the given order. */
export function arrange(rows: Row[], filter: string, order: Order | undefined): Row[] {
  const wanted = filter.toLowerCase();
  const holds = (cell: Cell) => cellText(cell).toLowerCase().includes(wanted);
  const kept = wanted ? rows.filter((row) => row.some(holds)) : rows;
  if (!order) return kept;
  const sign = order.isDescending ? -1 : 1;
  return kept
    .map((row) => ({ row, key: keyOf(row[order.column]) }))
    .sort((a, b) => sign * compare(a.key, b.key))
    .map(({ row }) => row);
}
