import { kqlOperators, kqlWords, noSqlWords, sqlWords } from "./words";

const WORD = /^[A-Za-z_]\w*$/;

// Reserved, though seldom wanted, so they are not among the words that are offered.
const MORE_SQL =
  /^(add|check|column|constraint|convert|coalesce|nullif|option|primary|public|some|unique|window|(current|session|system)_\w+|user|kill|open|close|save|raiserror|execute|goto|truncate|merge|tablesample)$/i;

const lower = (words: string[]) => new Set(words.map((word) => word.toLowerCase()));
const sqlReserved = lower(sqlWords.keywords);
const noSqlReserved = lower([...noSqlWords.keywords, "left", "right", "udf"]);
const kqlReserved = lower([
  ...kqlWords.keywords,
  ...kqlWords.types,
  ...kqlOperators,
  "date",
  "time",
]);

export function sqlName(name: string): string {
  const isBare = WORD.test(name) && !sqlReserved.has(name.toLowerCase()) && !MORE_SQL.test(name);
  return isBare ? name : `[${name.replaceAll("]", "]]")}]`;
}

export function sqlString(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** In single quotes, with backslashes, as KQL and data flow scripts both read it. */
export function escapedString(text: string): string {
  const escapes: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t" };
  return `'${text.replace(/['\\\n\r\t]/g, (letter) => `\\${escapes[letter] ?? letter}`)}'`;
}

export function kqlName(name: string): string {
  return WORD.test(name) && !kqlReserved.has(name) ? name : `[${escapedString(name)}]`;
}

export function noSqlName(name: string): string {
  const isBare = WORD.test(name) && !noSqlReserved.has(name.toLowerCase());
  return isBare ? name : `[${JSON.stringify(name)}]`;
}

export function isWord(name: string): boolean {
  return WORD.test(name);
}
