import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, type ReactNode, useEffect, useId, useRef } from "react";
import { movedIndex } from "./keys";
import classes from "./list.module.css";

interface ListProps<Item> {
  label: string;
  /** Each width is a track of a CSS grid. */
  columns: { title: string; width: string }[];
  items: Item[];
  /** One element for each column. */
  cells: (item: Item) => ReactNode;
  /** An index, or -1. */
  selected: number;
  select: (item: Item) => void;
  onReachEnd?: () => void;
}

const ROW_HEIGHT = 28;

/** Rows of which one can be chosen. Only those in view are drawn. */
export function List<Item>({
  label,
  columns,
  items,
  cells,
  selected,
  select,
  onReachEnd,
}: ListProps<Item>) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
  });
  const shown = rows.getVirtualItems();
  const isAtEnd = shown.at(-1)?.index === items.length - 1;
  useEffect(() => {
    if (isAtEnd) onReachEnd?.();
  }, [isAtEnd, onReachEnd]);

  function onKeyDown(event: KeyboardEvent) {
    const moved = movedIndex(event.key, selected, items.length);
    if (moved === undefined) return;
    event.preventDefault();
    rows.scrollToIndex(moved);
    if (moved !== selected) select(items[moved] as Item);
  }

  const gridTemplateColumns = columns.map(({ width }) => width).join(" ");
  return (
    <>
      <div className={classes.head} style={{ gridTemplateColumns }}>
        {columns.map(({ title }) => (
          <span key={title}>{title}</span>
        ))}
      </div>
      <div
        ref={scroller}
        className={classes.scroller}
        role="listbox"
        aria-label={label}
        aria-activedescendant={selected < 0 ? undefined : `${id}-${selected}`}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: rows.getTotalSize(), position: "relative" }}>
          {shown.map(({ index, start }) => (
            // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and the keys.
            <div
              key={index}
              id={`${id}-${index}`}
              className={classes.row}
              style={{ gridTemplateColumns, top: start, height: ROW_HEIGHT }}
              role="option"
              aria-selected={index === selected}
              onClick={() => select(items[index] as Item)}
            >
              {cells(items[index] as Item)}
            </div>
          ))}
        </div>
      </div>
    </>
  );
}
