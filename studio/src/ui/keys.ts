/** Where a key takes the selection in a list. Undefined if it is not a key for that. */
export function movedIndex(key: string, index: number, length: number): number | undefined {
  const moves: Record<string, number> = {
    ArrowUp: index - 1,
    ArrowDown: index + 1,
    PageUp: index - 15,
    PageDown: index + 15,
    Home: 0,
    End: length - 1,
  };
  const moved = moves[key];
  return moved === undefined ? undefined : Math.max(0, Math.min(moved, length - 1));
}
