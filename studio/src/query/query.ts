export const languageNames = { sql: "T-SQL", kql: "KQL", nosql: "NoSQL" } as const;

export type Language = keyof typeof languageNames;

export interface Query {
  language: Language;
  database: string;
  /** Only NoSQL needs one. */
  container?: string;
  text: string;
}

const KEY = /([;'"]\s*(?:account)?key\s*=\s*)[A-Za-z0-9+/]{20,}=*/gi;
const PASSWORD =
  /(\b(?:create|alter|open)\b[^;]{0,400}?\b(?:password|secret)\s*=\s*N?')(?:[^']|'')*/gi;
const STRING = /(\bh@?)?('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")/gi;

/** For text that is kept: without keys, passwords, or the strings that KQL marks with an `h`. */
export function hideSecrets(text: string): string {
  return text
    .replace(KEY, "$1***")
    .replace(PASSWORD, "$1***")
    .replace(STRING, (whole, mark, [quote]) => (mark ? `${mark}${quote}***${quote}` : whole));
}
