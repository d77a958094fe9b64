import type { KeyboardEvent } from "react";
import type { Row, Table } from "./table";

/** Row -1 is the header. */
export interface Place {
  row: number;
  column: number;
}

export interface Selection {
  anchor: Place;
  head: Place;
}

function spanOf({ anchor, head }: Selection, axis: keyof Place): [number, number] {
  return [Math.min(anchor[axis], head[axis]), Math.max(anchor[axis], head[axis])];
}

export function covers(selection: Selection, place: Place): boolean {
  return (["row", "column"] as const).every((axis) => {
    const [first, last] = spanOf(selection, axis);
    return first <= place[axis] && place[axis] <= last;
  });
}

/** With the columns' names first, if the header is selected. */
export function coveredCells(selection: Selection, { columns, rows }: Table): Row[] {
  const [top, bottom] = spanOf(selection, "row");
  const [left, right] = spanOf(selection, "column");
  const header = top < 0 ? [columns.map(({ name }) => name)] : [];
  const lines = [...header, ...rows.slice(Math.max(top, 0), bottom + 1)];
  return lines.map((row) => columns.map((_, place) => row[place]).slice(left, right + 1));
}

/** What a key makes of the selection, as in a spreadsheet. Nothing if it is not such a key. */
export function moved(
  { anchor, head }: Selection,
  event: KeyboardEvent,
  last: Place,
  pageRows: number,
): Selection | undefined {
  const isFar = event.ctrlKey || event.metaKey;
  if (isFar && event.key === "a") return { anchor: last, head: { row: -1, column: 0 } };
  const step = isFar ? Infinity : 1;
  const moves: Record<string, [number, number]> = {
    ArrowUp: [-step, 0],
    ArrowDown: [step, 0],
    ArrowLeft: [0, -step],
    ArrowRight: [0, step],
    PageUp: [-pageRows, 0],
    PageDown: [pageRows, 0],
    Home: [isFar ? -Infinity : 0, -Infinity],
    End: [isFar ? Infinity : 0, Infinity],
  };
  const move = moves[event.key];
  if (!move || event.altKey) return undefined;
  // Only a single step goes up into the header.
  const top = move[0] < -1 ? 0 : -1;
  const next = {
    row: Math.min(Math.max(head.row + move[0], top), last.row),
    column: Math.min(Math.max(head.column + move[1], 0), last.column),
  };
  return { anchor: event.shiftKey ? anchor : next, head: next };
}
