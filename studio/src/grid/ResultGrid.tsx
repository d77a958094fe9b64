// biome-ignore-all lint/a11y/useSemanticElements: a table's rows cannot be placed one by one.
// biome-ignore-all lint/a11y/useFocusableInteractive: the grid keeps the focus, and names its cell.
import { Text } from "@mantine/core";
import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, type PointerEvent, useId, useMemo, useRef, useState } from "react";
import { notifyError } from "../ui/dialogs";
import { formatCount } from "../ui/format";
import { arrange, type Order } from "./arrange";
import { BodyCell, HeaderCell } from "./Cells";
import { tabbedText } from "./export";
import classes from "./grid.module.css";
import { RowDetails } from "./RowDetails";
import { covers, moved, type Place, type Selection, spanOf } from "./selection";
import { cellText, type Table } from "./table";

const ROW_HEIGHT = 26;
const LETTER_WIDTH = 7.25;
const START: Selection = { anchor: { row: 0, column: 0 }, head: { row: 0, column: 0 } };

function fittedWidth({ columns, rows }: Table, place: number): number {
  const { name = "", type = "", kind } = columns[place] ?? {};
  const sample = [...rows.slice(0, 50), ...rows.slice(-10)];
  const letters = Math.max(
    name.length + type.length * 0.7,
    ...sample.map((row) => cellText(row[place]).length),
  );
  return Math.min(Math.max(letters * LETTER_WIDTH + (kind === "number" ? 24 : 40), 72), 340);
}

interface ResultGridProps {
  table: Table;
  label: string;
  /** Only rows that hold this text are shown. */
  filter?: string;
}

/** Draws only the cells that are in view. Give it a new `key` for a table with other columns. */
export function ResultGrid({ table, label, filter = "" }: ResultGridProps) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [order, setOrder] = useState<Order>();
  const [selection, setSelection] = useState(START);
  const [hasDetails, setDetails] = useState(false);
  const { columns } = table;
  const rows = useMemo(() => arrange(table.rows, filter, order), [table, filter, order]);
  const gutter = formatCount(table.rows.length).length * LETTER_WIDTH + 24;
  const last = { row: rows.length - 1, column: columns.length - 1 };
  const head = { ...selection.head, row: Math.min(selection.head.row, last.row) };

  const down = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    paddingStart: ROW_HEIGHT,
    scrollPaddingStart: ROW_HEIGHT,
    overscan: 8,
  });
  const across = useVirtualizer({
    horizontal: true,
    count: columns.length,
    getScrollElement: () => scroller.current,
    estimateSize: (place) => fittedWidth(table, place),
    paddingStart: gutter,
    scrollPaddingStart: gutter,
    overscan: 2,
  });

  /** Ascending, then descending, then as the rows came. */
  function sort(column: number) {
    if (order?.column !== column) setOrder({ column, isDescending: false });
    else setOrder(order.isDescending ? undefined : { column, isDescending: true });
  }

  function copy() {
    const [top, bottom] = spanOf(selection, "row");
    const [left, right] = spanOf(selection, "column");
    const header = top < 0 ? [columns.map(({ name }) => name)] : [];
    const lines = [...header, ...rows.slice(Math.max(top, 0), bottom + 1)];
    const cells = lines.map((row) => columns.map((_, place) => row[place]).slice(left, right + 1));
    navigator.clipboard.writeText(tabbedText(cells)).catch(notifyError);
  }

  function onKeyDown(event: KeyboardEvent) {
    const pageRows = Math.floor(event.currentTarget.clientHeight / ROW_HEIGHT) - 2;
    const next = moved({ ...selection, head }, event, last, Math.max(pageRows, 2));
    if (next) {
      setSelection(next);
      if (next.head.row >= 0) down.scrollToIndex(next.head.row);
      across.scrollToIndex(next.head.column);
    } else if (event.key === "c" && (event.ctrlKey || event.metaKey)) copy();
    else if (event.key === "Escape" && hasDetails) setDetails(false);
    else if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.shiftKey) return;
    else if (head.row < 0) sort(head.column);
    else setDetails(!hasDetails);
    event.preventDefault();
  }

  function cellsOf(row: number) {
    return across.getVirtualItems().flatMap(({ index, start, size }) => {
      const column = columns[index];
      const place: Place = { row, column: index };
      const isHead = row === head.row && index === head.column;
      const select = (extend: boolean) =>
        setSelection({ anchor: extend ? selection.anchor : place, head: place });
      if (!column) return [];
      const common = {
        column,
        id: isHead ? id : undefined,
        className: classes.cell,
        style: { left: start, width: size },
        "aria-colindex": index + 1,
        "aria-selected": covers(selection, place),
        "data-head": isHead || undefined,
        "data-kind": column.kind,
      };
      return row < 0 ? (
        <HeaderCell
          key={index}
          {...common}
          order={order?.column === index ? order : undefined}
          sort={() => sort(index)}
          resize={(width) => across.resizeItem(index, Math.max(width, 48))}
        />
      ) : (
        <BodyCell
          key={index}
          {...common}
          cell={rows[row]?.[index]}
          expand={() => setDetails(true)}
          onDoubleClick={() => setDetails(true)}
          onPointerDown={(event: PointerEvent) => select(event.shiftKey)}
          onPointerEnter={(event: PointerEvent) => event.buttons === 1 && select(true)}
        />
      );
    });
  }

  const detailed = hasDetails ? rows[Math.max(head.row, 0)] : undefined;
  return (
    <div className={classes.whole}>
      <div
        ref={scroller}
        className={classes.scroller}
        role="grid"
        aria-label={label}
        aria-rowcount={rows.length + 1}
        aria-colcount={columns.length}
        aria-activedescendant={id}
        aria-multiselectable
        tabIndex={0}
        onKeyDown={onKeyDown}
        onFocus={(event) => event.currentTarget.focus()}
      >
        <div
          className={classes.sheet}
          style={{ width: across.getTotalSize(), height: down.getTotalSize() }}
        >
          <div className={classes.header} role="row" aria-rowindex={1}>
            <div className={classes.gutter} style={{ width: gutter }} aria-hidden />
            {cellsOf(-1)}
          </div>
          {down.getVirtualItems().map(({ index, start }) => (
            <div
              key={index}
              className={classes.row}
              style={{ top: start }}
              role="row"
              aria-rowindex={index + 2}
            >
              <div className={classes.gutter} style={{ width: gutter }} aria-hidden>
                {formatCount(index + 1)}
              </div>
              {cellsOf(index)}
            </div>
          ))}
        </div>
        {rows.length === 0 && (
          <Text className={classes.nothing} c="dimmed">
            {table.rows.length > 0 ? "No row holds that text." : "No rows."}
          </Text>
        )}
      </div>
      {detailed && (
        <RowDetails
          title={`Row ${formatCount(Math.max(head.row, 0) + 1)}`}
          table={table}
          row={detailed}
          close={() => {
            setDetails(false);
            scroller.current?.focus();
          }}
        />
      )}
    </div>
  );
}
