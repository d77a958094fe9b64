// Only as much of a script's syntax as it takes to show a step's arguments in a form. The server
// parses and checks scripts.
import { escapedString, isWord } from "../query/languages/names";

/** Strings, quoted names and comments. */
export const OPAQUE =
  /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\{[^}]*\}|\/\/.*|\/\*[\s\S]*?\*\//g;
export const NAME = String.raw`(?:[\p{L}_][\p{L}\p{N}_]*|\{[^}]*\})`;

/** The same length, with a dot for each character inside brackets, quotes or a comment. */
export function outline(text: string): string {
  let depth = 0;
  return text
    .replace(OPAQUE, (found) => ".".repeat(found.length))
    .replace(/[\s\S]/g, (letter) => {
      if (")]".includes(letter)) depth -= 1;
      const shown = depth > 0 ? "." : letter;
      if ("([".includes(letter)) depth += 1;
      return shown;
    });
}

/** Splits only where the separator is outside all brackets and quotes. */
export function splitAt(separator: string, text: string): string[] {
  let from = 0;
  const pieces = outline(text)
    .split(separator)
    .map(({ length }) => {
      from += length + separator.length;
      return text.slice(from - length - separator.length, from - separator.length).trim();
    });
  return pieces.filter(Boolean);
}

/** A comment at the end of a piece must not swallow what comes after it. */
export function closed(text: string): string {
  const last = [...text.matchAll(OPAQUE)].at(-1);
  return last?.[0].startsWith("//") && text.endsWith(last[0]) ? `${text}\n` : text;
}

/** The parts of `name(inside)`, if the text is just that. */
export function callOf(text: string): { name: string; inside: string } | undefined {
  const name = /^(\w*)\s*\(\.*\)$/.exec(outline(text))?.[1];
  return name === undefined
    ? undefined
    : { name, inside: text.slice(text.indexOf("(") + 1, -1).trim() };
}

export function flowName(name: string): string {
  return isWord(name) ? name : `{${name}}`;
}

export function unquoteName(spelled: string): string {
  return spelled.startsWith("{") ? spelled.slice(1, -1) : spelled;
}

/** The value of a string in single quotes, if writing it again gives the same text. */
export function stringOf(text: string): string | undefined {
  const value = text
    .slice(1, -1)
    .replace(/\\(.)/g, (_, letter) => ({ n: "\n", r: "\r", t: "\t" })[letter as "n"] ?? letter);
  return escapedString(value) === text ? value : undefined;
}

/** The values of an array of such strings. */
export function stringsOf(text: string): string[] | undefined {
  if (!/^\[\.*\]$/.test(outline(text))) return undefined;
  const values = splitAt(",", text.slice(1, -1)).map(stringOf);
  return values.every((value) => value !== undefined) ? values : undefined;
}
