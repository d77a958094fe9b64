import { SQLDialect } from "@codemirror/lang-sql";
import type { StringStream } from "@codemirror/language";
import { EditorState, type Extension } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";
import { simpleLanguage } from "../../editor/simpleLanguage";
import type { Language, Query } from "../query";
import { completionFor } from "./completion";
import { queriesOf, queryAt, type Span } from "./kqlText";
import { kqlOperators, kqlWords, noSqlWords, sqlWords, type Vocabulary } from "./words";

function dialect({ keywords, functions, types }: Vocabulary, isNoSql: boolean) {
  const list = (words: string[]) => words.join(" ").toLowerCase();
  return SQLDialect.define({
    keywords: list(keywords),
    builtin: list(functions),
    types: list(types),
    backslashEscapes: isNoSql,
    doubleQuotedStrings: isNoSql,
    identifierQuotes: isNoSql ? "`" : '"[',
    specialVar: "@",
  }).language;
}

function kqlWordTag(word: string, stream: StringStream): string | null {
  const before = stream.string.slice(Math.max(stream.start - 40, 0), stream.start);
  if (/[\w\]]\.$/.test(before)) return null;
  if (/\|\s*$/.test(before) && kqlOperators.includes(word)) return "keyword";
  if (kqlWords.keywords.includes(word)) return "keyword";
  return kqlWords.types.includes(word) || stream.peek() === "(" ? "typeName" : null;
}

const kql = simpleLanguage({
  lineComment: "//",
  block: { open: "```", close: "```", tag: "string" },
  tokens: [
    [/^\/\/.*/, "comment"],
    [/^h?(@"[^"]*"?|@'[^']*'?|"([^"\\]|\\.)*"?|'([^'\\]|\\.)*'?)/, "string"],
    [/^\d[\w.]*/, "number"],
    [
      /^\.(?=[a-z])/,
      (_, stream) => (stream.start === 0 && stream.match(/^[a-z-]+/) ? "keyword" : null),
    ],
    [/^((project|mv|make|top|parse|sample)-[a-z]+|[\p{L}_$][\p{L}\p{N}_]*)/u, kqlWordTag],
  ],
});

const currentLine = Decoration.line({ class: "cm-currentQuery" });

/** Where there are several queries, this shows which one would run. */
const markCurrentQuery: Extension = [
  EditorView.decorations.compute(["doc", "selection"], ({ doc, selection }) => {
    const spans = queriesOf(doc.toString());
    const span = queryAt(spans, selection.main.head);
    if (!span || spans.length < 2 || !selection.main.empty) return Decoration.none;
    const marks = [];
    for (let n = doc.lineAt(span.from).number; n <= doc.lineAt(span.to).number; n += 1) {
      marks.push(currentLine.range(doc.line(n).from));
    }
    return Decoration.set(marks);
  }),
  EditorView.theme({ ".cm-currentQuery": { boxShadow: "inset 2px 0 var(--accent)" } }),
];

export const highlighting: Record<Language, Extension> = {
  sql: dialect(sqlWords, false),
  nosql: dialect(noSqlWords, true),
  kql,
};

export function supportFor(place: Omit<Query, "text">): Extension {
  const data = [{ autocomplete: completionFor(place) }];
  return [
    highlighting[place.language],
    place.language === "kql" ? markCurrentQuery : [],
    EditorState.languageData.of(() => data),
  ];
}

/** The selection. With none: in KQL the query at the cursor, and otherwise everything. */
export function spanToRun({ doc, selection }: EditorState, language: Language): Span {
  if (!selection.main.empty) return selection.main;
  const spans = language === "kql" ? queriesOf(doc.toString()) : [];
  return queryAt(spans, selection.main.head) ?? { from: 0, to: doc.length };
}
