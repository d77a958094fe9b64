import { request, route, send } from "../api/client";
import { messageOf } from "../ui/states";

/** The options of `parallax import`. Whatever is left out is worked out from the file. */
export interface ImportOptions {
  database: string;
  container: string;
  partitionKey?: string;
  overwrite: boolean;
  format?: string;
  separator?: string;
  decimal?: string;
  headerLine?: number;
  columns?: string[];
  types?: Record<string, string>;
  padRows?: boolean;
  keepApostrophes?: boolean;
  nanAsNull?: boolean;
}

export type Totals = Record<
  | "written"
  | "replaced"
  | "generatedIds"
  | "convertedIds"
  | "missingPartitionKeys"
  | "rejected"
  | "conflicts",
  number
>;

export interface Progress {
  stage: "Sending" | "Checking" | "Importing" | "Done" | "Failed";
  /** Of the stage. */
  fraction: number;
  totals?: Totals;
  /** Rejected records, and choices worth checking. */
  remarks: string[];
  error?: unknown;
}

type Line = Partial<Progress> & { remark?: string; isDone?: boolean };

const PIECE_BYTES = 4 << 20;

/** Gives the whole lines of each piece of a reply, as it arrives. */
async function* linesOf(response: Response): AsyncGenerator<Line[]> {
  const reader = (response.body as ReadableStream<BufferSource>)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    yield lines.map((line) => JSON.parse(line));
  }
}

/** Sends a file and imports it. It never throws: the last report is Done or Failed. */
export async function importFile(
  file: File,
  options: ImportOptions,
  signal: AbortSignal,
  report: (progress: Progress) => void,
): Promise<void> {
  let progress: Progress = { stage: "Sending", fraction: 0, remarks: [] };
  const advance = (change: Partial<Progress>) => {
    progress = { ...progress, ...change };
    report(progress);
  };
  let id: string | undefined;
  try {
    ({ id } = await request<{ id: string }>("/api/studio/uploads", {
      body: { name: file.name },
      signal,
    }));
    for (let sent = 0; sent < file.size; sent += PIECE_BYTES) {
      advance({ fraction: sent / file.size });
      await send(route`/api/studio/uploads/${id}`, {
        body: file.slice(sent, sent + PIECE_BYTES),
        signal,
      });
    }
    advance({ stage: "Checking", fraction: 0 });
    const response = await send(route`/api/studio/imports/${id}`, {
      body: { name: file.name, ...options },
      signal,
    });
    id = undefined;
    for await (const lines of linesOf(response)) {
      const remarks = lines.flatMap(({ remark }) => remark ?? []);
      const latest = lines.findLast(({ totals }) => totals);
      advance({ ...latest, remarks: [...progress.remarks, ...remarks] });
      if (latest?.isDone) return advance({ stage: latest.error ? "Failed" : "Done" });
    }
    throw new Error("The server stopped answering.");
  } catch (error) {
    const cause = signal.aborted ? "Stopped." : messageOf(error);
    const kept = progress.totals ? " Any items that were imported stay." : "";
    advance({ stage: "Failed", totals: undefined, error: cause + kept });
    // Failing that, the server removes it in an hour.
    if (id) send(route`/api/studio/uploads/${id}`, { method: "DELETE" }).catch(() => {});
  }
}
