import { ApiError, route, send } from "../../api/client";
import { parseJson } from "../../api/json";
import { columnsOf, type Row } from "../../grid/table";
import { formatCount, plural } from "../../ui/format";
import type { Query } from "../query";
import type { Outcome, RunOptions, SqlSession } from "./outcome";

const MOST_LETTERS = 256 * 2 ** 20;

interface Remark {
  message: string;
  line?: number;
  column?: number;
}

/** A line of the stream that is not a row. */
interface Event {
  session?: string;
  columns?: { name: string; type: string }[];
  done?: { rows: number | null; failed: boolean };
  message?: Remark;
  error?: Remark;
  database?: string;
  end?: true;
}

async function* linesOf(response: Response): AsyncGenerator<string[]> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  try {
    for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
      const lines = piece.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      yield lines;
    }
  } finally {
    // Hanging up is what stops the query.
    reader?.cancel().catch(() => {});
  }
}

async function start(query: Query, options: RunOptions, outcome: Outcome): Promise<Response> {
  const { signal, session } = options;
  const body = { database: query.database, query: query.text, stream: true };
  if (!session) return send("/api/sql", { body: { ...body, readOnly: true }, signal });
  if (session.database !== query.database) closeSession(session);
  session.database = query.database;
  try {
    const kept = { ...body, session: session.token, continueOnError: true };
    return await send("/api/sql", { body: kept, signal });
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404 && session.token)) throw error;
    session.token = "";
    const message = "The session had ended. This one has none of its temporary tables or options.";
    outcome.messages.push({ level: "warning", message });
    return start(query, options, outcome);
  }
}

export function closeSession(session: SqlSession): void {
  if (!session.token) return;
  // If this fails, the server closes it when it needs the room.
  send(route`/api/sql/sessions/${session.token}`, { method: "DELETE" }).catch(() => {});
  session.token = "";
}

function note(event: Event, { results, messages }: Outcome, session: SqlSession | undefined) {
  if (session && event.session) session.token = event.session;
  if (session && event.database) session.database = event.database;
  if (event.columns) results.push({ columns: columnsOf(event.columns), rows: [] });
  if (event.message) messages.push({ level: "info", message: event.message.message });
  if (event.error) {
    const { message, line, column } = event.error;
    messages.push({ level: "error", message, line: line || undefined, column });
  }
  if (event.done?.rows != null) {
    messages.push({ level: "info", message: `(${plural(event.done.rows, "row")})` });
  }
}

export async function runSql(query: Query, options: RunOptions, outcome: Outcome): Promise<void> {
  let rows = 0;
  let letters = 0;
  for await (const lines of linesOf(await start(query, options, outcome))) {
    for (const line of lines) {
      letters += line.length;
      if (line.startsWith("{")) {
        const event: Event = JSON.parse(line);
        if (event.end) return;
        note(event, outcome, options.session);
      } else if (rows < options.mostRows && letters < MOST_LETTERS) {
        outcome.results.at(-1)?.rows.push(parseJson(line) as Row);
        rows += 1;
      } else {
        const message = `The script was stopped after ${formatCount(rows)} rows, the most that fit here.`;
        outcome.messages.push({ level: "warning", message });
        return;
      }
    }
  }
  throw new Error("The connection ended before the result did.");
}
