export interface Span {
  from: number;
  to: number;
}

// Strings and comments, whose contents mean nothing here.
const INERT =
  /```[\s\S]*?(?:```|$)|@"[^"\n]*"|@'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\/\/.*/g;

/** The same length, with comments as tabs and strings as letters. */
function skeleton(text: string): string {
  return text.replace(INERT, (found) => (found.startsWith("//") ? "\t" : "x").repeat(found.length));
}

export function isCommand(text: string): boolean {
  return skeleton(text).trimStart().startsWith(".");
}

/** Each starts a line with a dot. Those of a database script belong to it. */
export function commandsOf(text: string): Span[] {
  const starts = [...skeleton(text).matchAll(/^[ \t]*\.(?=[a-z])/gm)].map(({ index }) => index);
  const script = starts.findIndex((from) => /^\s*\.execute\b/.test(text.slice(from, from + 80)));
  if (script >= 0) starts.length = script + 1;
  return starts.map((from, i) => ({ from, to: starts[i + 1] ?? text.length }));
}

/** An empty line ends a query, unless a bracket is open or the text plainly goes on. */
export function queriesOf(text: string): Span[] {
  const spans: Span[] = [];
  let [from, depth, isAfterGap, isUnfinished] = [0, 0, false, false];
  // Comments just above a query belong to it.
  let start = 0;
  for (const bare of skeleton(text).split("\n")) {
    const code = bare.trim();
    const last = spans.at(-1);
    const to = from + bare.length;
    if (code) {
      if (last && (!isAfterGap || depth > 0 || isUnfinished || code.startsWith("|"))) last.to = to;
      else spans.push({ from: start, to });
      depth += code.split(/[([{]/).length - code.split(/[)\]}]/).length;
      isUnfinished = /[|,;]$/.test(code);
      isAfterGap = false;
    } else if (!text.slice(from, to).trim()) {
      isAfterGap = true;
      start = to + 1;
    }
    from = to + 1;
  }
  return spans;
}

/** The query that the cursor is in, or else the one before it. */
export function queryAt(spans: Span[], cursor: number): Span | undefined {
  return spans.findLast(({ from }) => from <= cursor) ?? spans[0];
}
