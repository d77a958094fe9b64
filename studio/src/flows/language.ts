import { completeFromList, ifNotIn } from "@codemirror/autocomplete";
import type { Extension } from "@codemirror/state";
import { simpleLanguage } from "../editor/simpleLanguage";
import { words } from "../query/languages/words";
import type { Path } from "./columns";

const functions = words(`
  abs addDays addMonths array avg avgIf between byName case ceil coalesce collect concat concatWS
  contains count countAll countDistinct countIf crc32 currentDate currentTimestamp currentUTC
  dayOfMonth dayOfWeek dayOfYear denseRank distinct endsWith false filter find first floor greatest
  hour iif iifNull in initCap instr isNull lag last lead least left length like lower lpad ltrim map
  max maxIf md5 min minIf minute month not nTile null power rank reduce regexExtract regexMatch
  regexReplace replace reverse right round rowNumber rpad rtrim second sha2 size slice sort split
  sqrt startsWith stddev substring sum sumIf toBoolean toDate toDecimal toDouble toInteger toLong
  toString toTimestamp trim true upper uuid variance year`);

export const flowLanguage = simpleLanguage({
  lineComment: "//",
  block: { open: "/*", close: "*/", tag: "comment" },
  tokens: [
    [/^\/\/.*/, "comment"],
    [/^("([^"\\]|\\.)*"?|'([^'\\]|\\.)*'?)/, "string"],
    [/^\d[\w.]*/, "number"],
    [/^(~>|(as|true|false|parameters)\b)/, "keyword"],
    [/^(\w+(?=\s*:)|[$#][\w$]+)/, "propertyName"],
    [/^\w+(?=\()/, "typeName"],
    [/^(\w+|\{[^}]*\})/, () => null],
  ],
});

export function expressionSupport(paths: Path[]): Extension {
  const options = [
    ...paths.map(({ text, type }) => ({
      label: text,
      detail: type.length > 16 ? "" : type,
      boost: 9,
    })),
    ...functions.map((label) => ({ label, detail: "function" })),
  ];
  return [
    flowLanguage,
    flowLanguage.data.of({ autocomplete: ifNotIn(["string"], completeFromList(options)) }),
  ];
}
