/** Something wrong with a text. Lines and columns count characters, from 1. */
export interface Problem {
  message: string;
  line?: number;
  column?: number;
}

/** Takes the "(line 2, column 9)" that the server puts after a message. */
export function problemOf(error: unknown): Problem {
  const message = error instanceof Error ? error.message : String(error);
  const place = / \(line (\d+), column (\d+)\)/.exec(message);
  if (!place) return { message };
  return {
    message: message.replace(place[0], ""),
    line: Number(place[1]),
    column: Number(place[2]),
  };
}

/** Moves a problem with a piece of a text to its place in the whole, given what comes before. */
export function placeAfter<P extends Problem>(before: string, problem: P): P {
  if (problem.line === undefined) return problem;
  const lines = before.split("\n");
  const shift = problem.line === 1 ? [...(lines.at(-1) ?? "")].length : 0;
  const column = problem.column === undefined ? undefined : problem.column + shift;
  return { ...problem, line: problem.line + lines.length - 1, column };
}
