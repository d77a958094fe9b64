// biome-ignore-all lint/a11y/useSemanticElements: a table's rows cannot be placed one by one.
// biome-ignore-all lint/a11y/useFocusableInteractive: the grid keeps the focus, and names its cell.
import { Text } from "@mantine/core";
import { formatCount } from "../ui/format";
import { BodyCell, HeaderCell } from "./Cells";
import classes from "./grid.module.css";
import { RowDetails } from "./RowDetails";
import { covers } from "./selection";
import type { Table } from "./table";
import { type Grid, useGrid } from "./useGrid";

function cellsOf(grid: Grid, row: number) {
  const { across, head, order } = grid;
  return across.getVirtualItems().map(({ index, start, size }) => {
    const column = grid.columns[index];
    const place = { row, column: index };
    const isHead = row === head.row && index === head.column;
    if (!column) return null;
    const common = {
      column,
      id: isHead ? grid.headId : undefined,
      className: classes.cell,
      style: { left: start, width: size },
      "aria-colindex": index + 1,
      "aria-selected": covers(grid.selection, place),
      "data-head": isHead || undefined,
      "data-kind": column.kind,
    };
    return row < 0 ? (
      <HeaderCell
        key={index}
        {...common}
        order={order?.column === index ? order : undefined}
        sort={() => grid.sort(index)}
        resize={(width) => across.resizeItem(index, Math.max(width, 48))}
      />
    ) : (
      <BodyCell
        key={index}
        {...common}
        cell={grid.rows[row]?.[index]}
        expand={() => grid.setDetails(true)}
        onDoubleClick={() => grid.setDetails(true)}
        onPointerDown={(event) => grid.select(place, event.shiftKey)}
        onPointerEnter={(event) => event.buttons === 1 && grid.select(place, true)}
      />
    );
  });
}

function Sheet({ grid }: { grid: Grid }) {
  const { across, down, gutter } = grid;
  return (
    <div
      className={classes.sheet}
      style={{ width: across.getTotalSize(), height: down.getTotalSize() }}
    >
      <div className={classes.header} role="row" aria-rowindex={1}>
        <div className={classes.gutter} style={{ width: gutter }} aria-hidden />
        {cellsOf(grid, -1)}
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
          {cellsOf(grid, index)}
        </div>
      ))}
    </div>
  );
}

interface ResultGridProps {
  table: Table;
  label: string;
  /** Only rows that hold this text are shown. */
  filter?: string;
}

/** Draws only the cells that are in view. Give it a new `key` for a table with other columns. */
export function ResultGrid({ table, label, filter = "" }: ResultGridProps) {
  const grid = useGrid(table, filter);
  const { rows, scroller } = grid;
  const place = Math.max(grid.head.row, 0);
  const detailed = grid.hasDetails ? rows[place] : undefined;
  function closeDetails() {
    grid.setDetails(false);
    scroller.current?.focus();
  }
  return (
    <div className={classes.whole}>
      <div
        ref={scroller}
        className={classes.scroller}
        role="grid"
        aria-label={label}
        aria-rowcount={rows.length + 1}
        aria-colcount={table.columns.length}
        aria-activedescendant={grid.headId}
        aria-multiselectable
        tabIndex={0}
        onKeyDown={grid.onKeyDown}
        onFocus={(event) => event.currentTarget.focus()}
      >
        <Sheet grid={grid} />
        {rows.length === 0 && (
          <Text className={classes.nothing} c="dimmed">
            {table.rows.length > 0 ? "No row holds that text." : "No rows."}
          </Text>
        )}
      </div>
      {detailed && (
        <RowDetails
          title={`Row ${formatCount(place + 1)}`}
          table={table}
          row={detailed}
          close={closeDetails}
        />
      )}
    </div>
  );
}
