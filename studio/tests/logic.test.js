// The parts of Studio that need neither a browser nor a server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "./workbench.js";

const { chartDataOf } = await load("charts/series");
const { columnsOf, tableOfDocuments } = await load("grid/table");
const { arrange } = await load("grid/arrange");
const { tabbedText } = await load("grid/export");
const { queriesOf, commandsOf } = await load("query/languages/kqlText");
const { hideSecrets } = await load("query/query");
const { readArguments, writeArguments } = await load("flows/arguments");
const { parametersOf, withParameters } = await load("flows/parameters");
const { rulesOf, conditionOf } = await load("flows/rules");

function draw(header, rows, spec) {
  const columns = columnsOf(
    header.split(" ").map((each) => ({ name: each.split(":")[0], type: each.split(":")[1] })),
  );
  const { series, categories, notes } = chartDataOf({ columns, rows }, spec);
  const pointsOf = ({ name, points }) => [
    name,
    points.map(({ x, y }) => `${categories[x] ?? x}=${y}`).join(" "),
  ];
  return { ...Object.fromEntries(series.map(pointsOf)), ...(notes.length > 0 && { notes }) };
}

test("a time with no zone is in UTC, and points are put in order", () => {
  const rows = [
    ["1970-01-01T00:00:02", 1],
    ["1970-01-01 01:00:01 +01:00", 2],
    [null, 3],
  ];
  assert.deepEqual(draw("at:datetime2 n:int", rows, { kind: "line" }), {
    n: "1000=2 2000=1",
    notes: ["Rows with no time for x are left out: 1."],
  });
});

test("stacks have a place for every x, and say when rows were added up", () => {
  const rows = [
    ["a", "p", 1],
    ["a", "p", 2],
    ["a", "q", 1],
    [null, "q", 5],
  ];
  assert.deepEqual(
    draw("k:string s:string n:long", rows, { kind: "column", stacking: "percent" }),
    {
      p: "a=75 (null)=null",
      q: "a=25 (null)=100",
      notes: ["Rows with the same x are added up."],
    },
  );
});

test("the arrays of make-series are series, and can accumulate", () => {
  const at = ["1970-01-01T00:00:00Z", "1970-01-01T00:00:01Z"];
  const rows = [
    ["a", [1, 2], at],
    ["b", [3, null], at],
  ];
  assert.deepEqual(
    draw("k:string n:dynamic at:dynamic", rows, { kind: "line", accumulate: true }),
    {
      a: "0=1 1000=3",
      b: "0=3 1000=3",
    },
  );
});

test("a chart of too many series keeps the largest, and one that cannot be drawn says why", () => {
  const rows = Array.from({ length: 100 }, (_, n) => [0, `s${n}`, n]);
  const drawn = draw("x:int s:string n:int", rows, { kind: "line" });
  assert.deepEqual(
    [drawn.s59, drawn.s60, drawn.notes],
    [undefined, "0=60", ["Only the 40 largest of 100 series."]],
  );
  assert.throws(() => draw("s:string", [["a"]], { kind: "pie" }), /needs a column of numbers/);
  assert.throws(() => draw("n:int", [[1]], { kind: "pie", x: "gone" }), /no column 'gone'/);
});

test("documents with endless keys lose none", () => {
  const { columns, rows } = tableOfDocuments(
    Array.from({ length: 502 }, (_, n) => ({ [`k${n}`]: n })),
  );
  assert.deepEqual(
    [columns.length, columns.at(-1).name, rows.at(-1).at(-1)],
    [501, "_overflow", { k501: 501 }],
  );
});

test("sorting knows numbers, and fractions of a second", () => {
  const sorted = (cells) =>
    arrange(
      cells.map((cell) => [cell]),
      "",
      { column: 0 },
    ).flat();
  assert.deepEqual(sorted(["a10", 10, "a9", null, -2]), [null, -2, 10, "a9", "a10"]);
  const times = ["00Z", "00.25Z", "00.5Z"].map((end) => `2030-01-01T00:00:${end}`);
  assert.deepEqual(sorted(times.toReversed()), times);
});

test("no text reaches a spreadsheet as a formula", () => {
  const cells = ["=A1", " +1", "-x", "@f", "\t=1", "a\t=1", "a;=1", "", null, -1];
  const fields = ["'=A1", "' +1", "'-x", "'@f", `"'\t=1"`, '"a\t=1"', '"a;=1"', '""', "", "-1"];
  assert.equal(tabbedText([cells]), fields.join("\t"));
});

test("empty lines part KQL queries, and dots commands", () => {
  const whole = [
    "let n = 1;\n\nT\n\n| take n",
    "// Why.\nT // it's (\n// more\n| count",
    "let f = () {\n\nT\n\n};\nf",
    "print ```\n\n.a```",
  ];
  const pieces = (text, split) => split(text).map(({ from, to }) => text.slice(from, to).trim());
  assert.deepEqual(pieces(whole.join("\n \n"), queriesOf), whole);
  const commands = [
    ".create table T (a: real)",
    ".ingest inline into table T <|\n.5",
    ".execute database script <|\n.drop table T",
  ];
  assert.deepEqual(pieces(commands.join("\n"), commandsOf), commands);
});

test("secrets are hidden, and other strings are not", () => {
  const key = `${"Ab+/".repeat(21)}==`;
  for (const [text, hidden] of [
    ["ALTER LOGIN a WITH PASSWORD = N'it''s'", "ALTER LOGIN a WITH PASSWORD = N'***'"],
    [
      "CREATE CREDENTIAL c WITH IDENTITY = 'i',\nSECRET='s'",
      "CREATE CREDENTIAL c WITH IDENTITY = 'i',\nSECRET='***'",
    ],
    [`'database=d;Key=${key}'`, "'database=d;Key=***'"],
    [`print h"a\\"b", h@'c'`, `print h"***", h@'***'`],
  ]) {
    assert.equal(hideSecrets(text), hidden);
  }
  for (const text of [
    "SELECT 'h', 'with' FROM t WHERE secret = 'a' AND [key] = 'b'",
    "SELECT FORMAT(at, 'd h'), '5 h' FROM t WHERE key = customerAccountIdentifier",
  ]) {
    assert.equal(hideSecrets(text), text);
  }
});

test("a step's form loses no argument, whatever they are", () => {
  const fields = [
    { id: "flag", control: "flag" },
    { id: "name", control: "text" },
    { id: "groupBy", control: "list", clause: "groupBy", form: "assignment" },
    { id: "order", control: "list", form: "call", choices: { asc: "", "desc,true": "" } },
    { id: "columns", control: "list", form: "assignment" },
  ];
  const pool = [
    "flag: true",
    "name: 'it\\'s, (so'",
    "other: [1, 2]",
    "name: ($p)",
    "groupBy(k, {a, b} = f(1, 2))",
    "groupBy()",
    "asc(a)",
    "desc(b, true)",
    "desc(c, $p)",
    "a = b == ')'",
    '{x y} = "{a}, 😀"',
    "v := 1",
    "each(match(true()), $$ = $$)",
    "n = 1 // why, (not\n",
    "/* a, b */ m = 2",
  ];
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  for (let round = 0; round < 300; round += 1) {
    const given = pool
      .map((text) => ({ text, order: random() }))
      .filter(({ order }) => order < 0.5)
      .sort((a, b) => a.order - b.order)
      .map(({ text }) => text);
    const { values, rest } = readArguments(
      fields,
      `{in (1)}, b@c op(${given.join(", ")}) ~> out@(x, y)`,
    );
    const written = writeArguments(fields, values, rest).join(", ");
    assert.equal(written.length, given.join(", ").length, written);
    for (const argument of given) assert(written.includes(argument), `${argument} in ${written}`);
  }
});

test("only a condition that lists can say exactly is shown as lists", () => {
  for (const text of [
    "a.b >= -1.5 && {x y} != 'a && b'",
    "!isNull(a) || startsWith(b, 'x, y') || c == true()",
  ]) {
    assert.equal(conditionOf(rulesOf(text, false)), text);
  }
  for (const text of [
    "a == 1 && b == 2 || c == 3",
    "(a == 1)",
    "a == b",
    "!like(a, 'x')",
    "a == 1 + 1",
    "isNull(a) == isNull(b)",
  ]) {
    assert.equal(rulesOf(text, false), undefined, text);
  }
});

test("parameters are read with their types and defaults, and written back", () => {
  const head = `// parameters{ no as long }
parameters{ a as decimal(18, 2) (1.5), /* , */ {b c} as (x as long)[], d as string ('}, (') }
// Sources.`;
  const expected = [
    { name: "a", type: "decimal(18, 2)", fallback: "1.5" },
    { name: "b c", type: "(x as long)[]", fallback: undefined },
    { name: "d", type: "string", fallback: "'}, ('" },
  ];
  assert.deepEqual(parametersOf(head), expected);
  assert.deepEqual(parametersOf(withParameters("// Sources.", expected)), expected);
  assert.match(withParameters(head, []), /^\/\/ parameters.*\s+\/\/ Sources\.$/);
});
