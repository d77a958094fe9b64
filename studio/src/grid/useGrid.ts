import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, useId, useMemo, useRef, useState } from "react";
import { copyText } from "../ui/clipboard";
import { formatCount } from "../ui/format";
import { arrange, nextOrder, type Order } from "./arrange";
import { tabbedText } from "./export";
import { coveredCells, moved, type Place, type Selection } from "./selection";
import { cellText, type Table } from "./table";

const ROW_HEIGHT = 26;
const LETTER_WIDTH = 7.25;
const START: Selection = { anchor: { row: 0, column: 0 }, head: { row: 0, column: 0 } };

function fittedWidth({ columns, rows }: Table, place: number): number {
  const { name = "", type = "", kind } = columns[place] ?? {};
  const sample = [...rows.slice(0, 50), ...rows.slice(-10)];
  const letters = Math.max(
    name.length * 1.1 + type.length * 0.85 + 1,
    ...sample.map((row) => cellText(row[place]).length),
  );
  return Math.min(Math.max(letters * LETTER_WIDTH + (kind === "number" ? 24 : 40), 72), 340);
}

/** Which rows and columns are in view, and where. */
function useViewport(table: Table, rowCount: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const gutter = formatCount(table.rows.length).length * LETTER_WIDTH + 24;
  const down = useVirtualizer({
    count: rowCount,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    paddingStart: ROW_HEIGHT,
    scrollPaddingStart: ROW_HEIGHT,
    overscan: 8,
  });
  const across = useVirtualizer({
    horizontal: true,
    count: table.columns.length,
    getScrollElement: () => scroller.current,
    estimateSize: (place) => fittedWidth(table, place),
    paddingStart: gutter,
    scrollPaddingStart: gutter,
    overscan: 2,
  });
  return { scroller, gutter, down, across };
}

export type Grid = ReturnType<typeof useGrid>;

/** A grid's order, selection and view, and what keys do to them. */
export function useGrid(table: Table, filter: string) {
  const headId = useId();
  const [order, setOrder] = useState<Order>();
  const [selection, setSelection] = useState(START);
  const [hasDetails, setDetails] = useState(false);
  const { columns } = table;
  const rows = useMemo(() => arrange(table.rows, filter, order), [table, filter, order]);
  const viewport = useViewport(table, rows.length);
  const last = { row: rows.length - 1, column: columns.length - 1 };
  const head = { ...selection.head, row: Math.min(selection.head.row, last.row) };
  const sort = (column: number) => setOrder(nextOrder(order, column));
  const select = (place: Place, isExtended: boolean) =>
    setSelection({ anchor: isExtended ? selection.anchor : place, head: place });

  function onKeyDown(event: KeyboardEvent) {
    const pageRows = Math.floor(event.currentTarget.clientHeight / ROW_HEIGHT) - 2;
    const next = moved({ ...selection, head }, event, last, Math.max(pageRows, 2));
    const isCommand = event.ctrlKey || event.metaKey;
    if (next) {
      setSelection(next);
      if (next.head.row >= 0) viewport.down.scrollToIndex(next.head.row);
      viewport.across.scrollToIndex(next.head.column);
    } else if (event.key === "c" && isCommand)
      copyText(tabbedText(coveredCells(selection, { columns, rows })));
    else if (event.key === "Escape" && hasDetails) setDetails(false);
    else if (event.key !== "Enter" || isCommand || event.shiftKey) return;
    else if (head.row < 0) sort(head.column);
    else setDetails(!hasDetails);
    event.preventDefault();
  }

  return {
    ...viewport,
    ...{ columns, rows, order, selection, head, headId, hasDetails },
    ...{ sort, select, setDetails, onKeyDown },
  };
}
