// biome-ignore-all lint/a11y/useSemanticElements: a table's cells cannot be placed one by one.
// biome-ignore-all lint/a11y/useFocusableInteractive: the grid keeps the focus, and names its cell.
import { IconArrowDown, IconArrowUp, IconChevronRight } from "@tabler/icons-react";
import type { ComponentProps, PointerEvent } from "react";
import type { Order } from "./arrange";
import classes from "./grid.module.css";
import { type Cell, type Column, cellText, isNested } from "./table";

const LONGEST_SHOWN = 400;

type CellProps = { column: Column } & ComponentProps<"div">;

export function HeaderCell(
  props: CellProps & { order: Order | undefined; sort: () => void; resize: (to: number) => void },
) {
  const { column, order, sort, resize, ...rest } = props;
  const Arrow = order?.isDescending ? IconArrowDown : IconArrowUp;
  function onPointerMove({ currentTarget: handle, pointerId, clientX }: PointerEvent) {
    if (!handle.hasPointerCapture(pointerId)) return;
    resize(clientX - (handle.parentElement?.getBoundingClientRect().left ?? 0));
  }
  return (
    <div
      {...rest}
      role="columnheader"
      aria-sort={order && (order.isDescending ? "descending" : "ascending")}
      title={`${column.name} ${column.type}`}
    >
      <button type="button" tabIndex={-1} onClick={sort}>
        <span className={classes.name}>{column.name}</span>
        <span className={classes.type}>{column.type}</span>
        {order && <Arrow size={13} />}
      </button>
      <span
        className={classes.resizer}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={onPointerMove}
      />
    </div>
  );
}

export function BodyCell({
  column,
  cell,
  expand,
  ...rest
}: CellProps & { cell: Cell; expand: () => void }) {
  const text = cellText(cell).slice(0, LONGEST_SHOWN);
  const canExpand = isNested(cell) || /^(\{"|\[["{[\d])/.test(text);
  return (
    <div {...rest} role="gridcell" data-null={cell === null || undefined}>
      {canExpand && (
        <button type="button" tabIndex={-1} aria-label={`Expand ${column.name}`} onClick={expand}>
          <IconChevronRight size={13} />
        </button>
      )}
      {text.replace(/\r?\n/g, "↵")}
    </div>
  );
}
