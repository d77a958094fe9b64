import type { Completion, CompletionContext, CompletionSource } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import type { Language, Query } from "../query";
import { queriesOf, queryAt } from "./kqlText";
import { kqlName, noSqlName, sqlName } from "./names";
import { type Name, namesUnder, type Relation, relationsOf } from "./schema";
import { kqlCharts, kqlOperators, kqlWords, noSqlWords, sqlWords } from "./words";

const dialects = {
  sql: { words: sqlWords, quote: sqlName, beforeTable: /\b(from|join)\s+([\w[\]]+\.)*$/i },
  kql: { words: kqlWords, quote: kqlName, beforeTable: /(^|[;=(]|\b(union|join|lookup))\s*$/ },
  nosql: { words: noSqlWords, quote: noSqlName, beforeTable: /\bfrom\s+$/i },
};

const STEP = /\[['"]?([^\]]*?)['"]?\]|([\p{L}\p{N}_]+)/gu;
const PATH = /((?:\[[^\][]*\]|[\p{L}\p{N}_])(?:\[[^\][]*\]|[\p{L}\p{N}_.])*)\.$/u;

const stepsOf = (path: string) =>
  [...path.matchAll(STEP)].map(([, quoted, bare]) => quoted ?? bare ?? "");
const plain = (labels: string[], detail?: string) => labels.map((label) => ({ label, detail }));

function offer(names: Name[], language: Language, boost: number, isAfterDot = false): Completion[] {
  return [...new Map(names.map((each) => [each.name, each])).values()].map(({ name, detail }) => {
    const insert = dialects[language].quote(name);
    // Only T-SQL has a dot before a bracket.
    const back = isAfterDot && language !== "sql" && insert.startsWith("[") ? 1 : 0;
    return {
      label: name,
      detail,
      boost: name.startsWith("_") ? boost - 1 : boost,
      apply: (editor, _, from, to) =>
        editor.dispatch({
          changes: { from: from - back, to, insert },
          selection: { anchor: from - back + insert.length },
          userEvent: "input.complete",
        }),
    };
  });
}

/** The path may start with a column, or with the alias of a table. */
async function membersOf(path: string[], read: Relation[], text: string, language: Language) {
  const under = async (relations: Relation[], steps: string[]) =>
    (await Promise.all(relations.map((each) => namesUnder(each, steps, language)))).flat();
  const [first = "", ...rest] = path;
  const isColumn = read.some(({ columns }) => columns.some(({ name }) => name === first));
  if (isColumn || language === "kql") return under(read, path);
  const steps = stepsOf(text).filter((step) => step.toLowerCase() !== "as");
  const aliased = read.filter(({ name }) =>
    steps.some((step, i) => step === name && (step === first || steps[i + 1] === first)),
  );
  return under(aliased.length > 0 ? aliased : read, rest);
}

async function optionsAt(before: string, text: string, place: Omit<Query, "text">) {
  const { language } = place;
  const { words, beforeTable } = dialects[language];
  if (language === "kql" && /\|\s*$/.test(before)) return plain(kqlOperators);
  if (language === "kql" && /\brender\s+$/.test(before)) return plain(kqlCharts);

  // A database that cannot be described still has keywords, and running says what is wrong.
  const relations = await relationsOf(place).catch(() => []);
  const isTable = beforeTable.test(before);
  if (isTable && language !== "kql") return offer(relations, language, 0);
  const fold = (name: string) => (language === "sql" ? name.toLowerCase() : name);
  const mentioned = new Set(stepsOf(text).map(fold));
  const read = relations.filter(({ name }) => language === "nosql" || mentioned.has(fold(name)));
  const path = PATH.exec(before.slice(-200))?.[1];
  if (path !== undefined) {
    const members = await membersOf(stepsOf(path), read, text, language).catch(() => []);
    return offer(members, language, 0, true);
  }
  return [
    ...offer(
      read.flatMap(({ columns }) => columns),
      language,
      9,
    ),
    ...offer(isTable ? relations : [], language, 5),
    ...plain(words.keywords).map((keyword) => ({ ...keyword, boost: 2 })),
    ...plain(words.functions, "function"),
    ...plain(words.types, "type"),
  ];
}

/** Offers the words of a language, and the names that its database has now. */
export function completionFor(place: Omit<Query, "text">): CompletionSource {
  return async ({ state, pos, explicit }: CompletionContext) => {
    if (/string|comment/i.test(syntaxTree(state).resolveInner(pos, -1).name)) return null;
    const whole = state.doc.toString();
    const span = place.language === "kql" ? queryAt(queriesOf(whole), pos) : undefined;
    const start = Math.max(Math.min(span?.from ?? 0, pos), pos - 1000);
    const typed = whole.slice(start, pos);
    const word = /(?<=\|\s*)[a-z-]+$|[\p{L}\p{N}_]*$/u.exec(typed)?.[0] ?? "";
    const before = typed.slice(0, typed.length - word.length);
    const isInvited = /[\p{L}\p{N}_\]]\.$/u.test(before) || (span && /\| $/.test(before));
    // One letter is more often an alias than the start of a word.
    if (/^\d/.test(word) || !(word.length > 1 || explicit || isInvited)) return null;
    const options = await optionsAt(before, whole.slice(span?.from, span?.to), place);
    return { from: pos - word.length, options, validFor: /^[\p{L}\p{N}_]*$/u };
  };
}
