import { type Flow, type Step, streamsOf } from "./flow";

/**
 * A step stands to the right of all that it reads. It stays in the row of its first input if it is
 * that one's first reader, and otherwise starts a row. It does so too where the line to a join would
 * pass behind it.
 */
export function layOut({ steps }: Flow): Map<Step, { column: number; row: number }> {
  const giver = new Map(steps.flatMap(streamsOf).map(({ id, step }) => [id, step]));
  const columns = new Map<Step, number>();
  function columnOf(step: Step): number {
    const read = step.inputs.flatMap((id) => giver.get(id) ?? []);
    const column = columns.get(step) ?? Math.max(-1, ...read.map(columnOf)) + 1;
    columns.set(step, column);
    return column;
  }

  const places = new Map<Step, { column: number; row: number }>();
  let row = 0;
  function place(step: Step): void {
    places.set(step, { column: columnOf(step), row });
    const readers = streamsOf(step).flatMap(({ id }) =>
      steps.filter(({ inputs }) => inputs[0] === id),
    );
    const isJoined = steps.some(({ inputs }) =>
      inputs.slice(1).some((id) => giver.get(id) === step),
    );
    if (readers.length === 0 || isJoined) row += 1;
    readers.forEach(place);
  }
  steps.filter(({ inputs }) => !giver.has(inputs[0] ?? "")).forEach(place);
  return places;
}
