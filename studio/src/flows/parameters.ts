// The `parameters{...}` that a script may start with, and the values that a job gives them.
import { type Json, parseJson, writeJson } from "../api/json";
import { closed, flowName, outline, splitAt, unquoteName } from "./syntax";

export interface Parameter {
  name: string;
  type: string;
  /** Its default, as the script spells it. */
  fallback?: string;
}

const COMMENTS = /^(?:\s|\/\/.*$|\/\*(?:[^*]|\*(?!\/))*\*\/)*/m;
const DECLARED = /^(\{[^}]*\}|\S+)[\s\S]*?\bas\b\s*([\s\S]*)$/;

function split(script: string) {
  const [before = ""] = COMMENTS.exec(script) ?? [];
  const [opening] = /^parameters\s*\{/.exec(script.slice(before.length)) ?? [];
  if (!opening) return { before: "", inside: "", after: script && `\n${script}` };
  const rest = script.slice(before.length + opening.length);
  const end = outline(rest).indexOf("}");
  return { before, inside: rest.slice(0, end), after: rest.slice(end + 1) };
}

export function parametersOf(script: string): Parameter[] {
  return splitAt(",", split(script).inside).flatMap((text) => {
    const [, name, rest = ""] = DECLARED.exec(text.replace(COMMENTS, "")) ?? [];
    if (name === undefined) return [];
    // A structure's brackets come first, and a decimal's straight after its name.
    const type = /^(decimal\s*\(\.*\)|\(\.*\))?[^(]*/.exec(outline(rest))?.[0].length;
    const close = outline(rest).lastIndexOf(")");
    const fallback = rest.slice((type ?? 0) + 1, Math.max(close, 0)).trim() || undefined;
    return { name: unquoteName(name), type: rest.slice(0, type).trim(), fallback };
  });
}

export function withParameters(head: string, parameters: Parameter[]): string {
  const { before, after } = split(head);
  const lines = parameters.map(
    ({ name, type, fallback }) =>
      `  ${flowName(name)} as ${closed(type)}${fallback ? ` (${closed(fallback)})` : ""}`,
  );
  const block = lines.length > 0 ? `parameters{\n${lines.join(",\n")}\n}` : "";
  return `${before}${block}${after}`.trim();
}

/** What is typed is text, unless the type is another that it spells a value of. */
export function parameterValue(typed: string, type: string): Json {
  try {
    return /^(string|date|timestamp|binary)$/.test(type) ? typed : parseJson(typed);
  } catch {
    return typed;
  }
}

export function typedValue(value: Json | undefined): string {
  return value === undefined ? "" : typeof value === "string" ? value : writeJson(value);
}
