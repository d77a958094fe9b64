import { type Json, writeJson } from "../api/json";
import { type Cell, cellText, documentOf, isNumber, type Row, type Table } from "./table";

/** As `parallax sql --format csv` writes it: null is empty, and a formula is made plain text. */
function field(cell: Cell): string {
  if (cell == null) return "";
  let text = cellText(cell);
  if (isNumber(cell)) return text;
  if (/^'*([\t\r]|\s*[=+\-@])/.test(text)) text = `'${text}`;
  return /^$|[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** For the clipboard, from which it may be pasted into a spreadsheet. */
export function tabbedText(rows: Row[]): string {
  return rows.map((row) => row.map(field).join("\t")).join("\n");
}

export function documentsOf(table: Table): Json[] {
  return table.documents ?? table.rows.map((row) => documentOf(table, row));
}

export const exportFormats = [
  {
    label: "CSV",
    extension: "csv",
    // Without the byte order mark, Excel does not read it as UTF-8.
    pieces: ({ columns, rows }: Table) => [
      "\uFEFF",
      ...[columns.map(({ name }) => name), ...rows].map(
        (row) => `${columns.map((_, place) => field(row[place])).join(",")}\r\n`,
      ),
    ],
  },
  {
    label: "JSON",
    extension: "json",
    pieces: (table: Table) => [
      "[",
      ...documentsOf(table).map((each, i) => `${i > 0 ? "," : ""}\n${writeJson(each)}`),
      "\n]\n",
    ],
  },
  {
    label: "JSON Lines",
    extension: "jsonl",
    pieces: (table: Table) => documentsOf(table).map((each) => `${writeJson(each)}\n`),
  },
];

export function download(name: string, pieces: BlobPart[]): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(pieces, { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
