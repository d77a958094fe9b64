import { json } from "@codemirror/lang-json";
import { useMemo } from "react";
import { parseJson } from "../api/json";
import { CodeEditor, type CodeEditorProps } from "../editor/CodeEditor";

const EXTENSIONS = [json()];

/** An `error` that is a JsonMistake is marked in place. */
export function JsonEditor({ error, ...rest }: CodeEditorProps & { error?: unknown }) {
  const problems = useMemo(() => (error instanceof JsonMistake ? [error] : []), [error]);
  return <CodeEditor extensions={EXTENSIONS} problems={problems} {...rest} />;
}

/** A mistake in JSON that a user typed. */
class JsonMistake extends Error {
  readonly line: number;
  readonly column: number;

  constructor(text: string, cause: Error) {
    const [where = "", offset] = cause.message.match(/ at position (\d+)$/) ?? [];
    const lines = text.slice(0, Number(offset ?? 0)).split("\n");
    super(`This is not JSON, at line ${lines.length}: ${cause.message.replace(where, "")}`);
    this.line = lines.length;
    this.column = (lines.at(-1)?.length ?? 0) + 1;
  }
}

export function parseTyped(text: string) {
  try {
    return parseJson(text);
  } catch (error) {
    throw new JsonMistake(text, error as Error);
  }
}
