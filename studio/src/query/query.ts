export const languageNames = { sql: "T-SQL", kql: "KQL", nosql: "NoSQL" } as const;

export type Language = keyof typeof languageNames;

export interface Query {
  language: Language;
  database: string;
  /** Only NoSQL needs one. */
  container?: string;
  text: string;
}

const SECRETS = [
  /(\b(?:account)?key\s*=\s*)[A-Za-z0-9+/]{20,}=*/gi,
  /(\b(?:create|alter|open)\b[^;]{0,400}?\b(?:password|secret)\s*=\s*N?')(?:[^']|'')*/gi,
  /((?<![\w'"])h@?')(?:[^'\\\n]|\\.)*/gi,
  /((?<![\w'"])h@?")(?:[^"\\\n]|\\.)*/gi,
];

/** For text that is kept: without keys, passwords, or the strings that KQL marks with an `h`. */
export function hideSecrets(text: string): string {
  return SECRETS.reduce((shown, secret) => shown.replace(secret, "$1***"), text);
}
