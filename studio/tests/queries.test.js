import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import { startStudio } from "./harness.js";
import { cellsOf, eventually, load, retype, workbench } from "./workbench.js";

const MARKUP = '<img src=x onerror="document.title=1">';
const AWKWARD =
  `{"id": "1", "big": 9007199254740993, "Name": "=1+1", "name": ${JSON.stringify(MARKUP)},
  "select": 1.5, "it's": true, "a.b]": "x", "mixed": 1, "tags": ["a"], "none": null,
  "when": "2030-01-01T00:00:00Z", "o": {"x y": {"z": 2}, "q\\"/": "deep"}}
{"id": "2", "mixed": "one"}`.replaceAll("\n ", "");

const reading = (n) => ({
  id: String(n),
  at: new Date(Date.UTC(2030, 0, 1, Math.floor(n / 2))).toISOString(),
  device: { model: n % 2 ? "A" : "B", "serial no": n },
  value: 20 + Math.round(50 * Math.sin(n / 9)) / 10 + (n % 2) * 3,
});

let studio, page, panel, editor, button, menu, dialog, shows, view, choose, run;

before(async () => {
  studio = await startStudio();
  ({ page, panel } = studio);
  ({ editor, button, menu, dialog, shows, view, choose, run } = workbench(studio));
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await studio.write(
    "iot/readings",
    Array.from({ length: 96 }, (_, n) => reading(n)),
  );
  await studio.api("POST", "/api/import/iot/odd%20one's", AWKWARD);
});
after(() => studio.stop());

async function newQuery(language) {
  await studio.pick("iot", `New ${language} query`);
  await panel.getByText("No results yet").waitFor();
}

async function complete(typed, label) {
  await editor.pressSequentially(typed);
  const option = page.getByRole("option").filter({ has: page.getByText(label, { exact: true }) });
  await option.waitFor();
  if (label === "device") await studio.screenshot("query-completion");
  await option.click();
}

async function exported(format) {
  await button("Export").click();
  const [download] = await Promise.all([page.waitForEvent("download"), menu(format)]);
  return readFile(await download.path(), "utf8");
}

const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
const marked = () => panel.locator(".cm-lintRange-error").allTextContents();
const status = (text) => panel.getByRole("status").filter({ hasText: text }).waitFor();

test("T-SQL completes tables, columns and nested paths, and marks an error in place", async () => {
  await newQuery("T-SQL");
  await studio.screenshot("query-empty");
  await complete("SELECT MAX(0) FROM rea", "readings");
  await complete(" r WHERE r.", "device");
  await complete(".", "serial no");
  await editor.pressSequentially(" = 7");
  assert.equal(
    await editor.innerText(),
    "SELECT MAX(0) FROM readings r WHERE r.device.[serial no] = 7",
  );
  await editor.press("Control+Enter");
  await shows([["0"]]);

  await run("SELECT 1\nGO\nSELECT '😀', valu FROM readings");
  await panel.getByRole("alert").filter({ hasText: "Invalid column name 'valu'" }).waitFor();
  await eventually(marked, ["valu"]);
  await studio.screenshot("query-error");
  await editor.press("x");
  await eventually(marked, []);
});

test("a tab keeps its session, and shows each result of a script", async () => {
  await run("CREATE TABLE #t (n int); INSERT #t VALUES (4); PRINT 'made'");
  await panel.getByText("made", { exact: true }).waitFor();
  await run("SELECT n FROM #t; SELECT 1.50, 2 AS a, 3 AS a; USE master");
  await shows([["4"]]);
  await choose("Result", "Result 2 of 2 (1 row)");
  await shows([["1.50", "2", "3"]]);
  assert.equal(await exported("JSON Lines"), '{"column1":1.50,"a":2,"a_2":3}\n');
  assert.equal(await panel.getByRole("combobox", { name: "Database" }).inputValue(), "master");
});

test("a query is cancelled on the server too", async () => {
  const running = async () => (await studio.api("GET", "/api/queries")).queries.length;
  await run("WAITFOR DELAY '00:05'");
  await eventually(running, 1);
  await studio.screenshot("query-running");
  await button("Cancel").click();
  await status("The query was cancelled");
  await eventually(running, 0);
});

test("the history recalls a query, and the browser keeps no password", async () => {
  await run("CREATE LOGIN ada WITH PASSWORD = 'correct horse battery'");
  await panel.getByText("nothing to report").waitFor();
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /horse/);
  await button("History").click();
  await studio.screenshot("query-history");
  await panel.getByLabel("Search the history").fill("max(");
  await panel.getByRole("button", { name: /SELECT MAX/ }).click();
  await panel.getByText("No results yet").waitFor();
  await page.reload();
  await editor.press("Control+Enter");
  await shows([["0"]]);
});

test("values keep their digits, nested ones expand, and text stays text", async () => {
  await run("SELECT big, Name, name_2, o, -1 AS n FROM [odd one's] WHERE id = '1'");
  const nested = '{"x y":{"z":2},"q\\"/":"deep"}';
  await shows([["9007199254740993", "=1+1", MARKUP, nested, "-1"]]);
  await button("Expand o").click();
  const details = panel.getByLabel("Row details");
  await details.getByText('"deep"').waitFor();
  await studio.screenshot("query-details");
  await details.getByRole("button", { name: /^o:/ }).click();
  await details.getByText('"deep"').waitFor({ state: "detached" });
  assert.equal(await page.locator("main img").count(), 0);

  const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
  const row = ["9007199254740993", "'=1+1", quoted(MARKUP), quoted(nested), "-1"];
  assert.equal(await exported("CSV"), `\uFEFFbig,Name,name_2,o,n\r\n${row.join()}\r\n`);
  assert.match(await exported("JSON"), /"big":9007199254740993,"Name":"=1\+1"/);
  await panel.getByRole("grid").press("Control+a");
  await panel.getByRole("grid").press("Control+c");
  await eventually(clipboard, `big\tName\tname_2\to\tn\n${row.join("\t")}`);
});

test("the grid scrolls, sorts and filters 100,000 rows, by keyboard", async () => {
  await run(
    "SELECT value AS n, 9007199254740000 + value AS big, CONCAT('row ', value) AS label FROM GENERATE_SERIES(1, 100000) ORDER BY 1",
  );
  await status("100,000 rows");
  const grid = panel.getByRole("grid");
  await grid.press("Control+End");
  await eventually(
    async () => (await cellsOf(grid)).at(-1),
    ["100000", "9007199254840000", "row 100000"],
  );
  assert((await cellsOf(grid)).length < 60);
  await studio.screenshot("query-grid");
  for (const key of ["Control+Home", "ArrowUp", "ArrowRight", "Enter", "Enter"])
    await grid.press(key);
  await eventually(
    async () => (await cellsOf(grid)).slice(0, 3).map(([n]) => n),
    ["100000", "99999", "99998"],
  );
  await panel.getByLabel("Filter the rows").fill("ROW 54321");
  await shows([["54321", "9007199254794321", "row 54321"]]);
});

test("NoSQL completes from the documents, and reads on from a continuation", async () => {
  await studio.pick("readings", "New NoSQL query");
  await status("96 rows");
  await view("JSON");
  await studio.screenshot("query-nosql");
  await view("Table");
  await retype(editor, "");
  await complete("SELECT VALUE c.id FROM c WHERE c.dev", "device");
  await complete(".", "serial no");
  await editor.pressSequentially(" = 7");
  await editor.press("Control+Enter");
  await shows([["7"]]);
  await run("SELECT c.id, n FROM c JOIN n IN (SELECT VALUE [1,2,3,4,5,6,7,8,9,10,11,12])");
  await status("1,000 rows");
  await button("Load all").click();
  await status("1,152 rows");
  await run("SELECT * FROM c\nWHERE NOPE(c.id)");
  await eventually(marked, ["NOPE"]);
});

test("KQL runs the query at the cursor, and draws what it renders", async () => {
  await newQuery("KQL");
  await complete("rea", "readings");
  await complete(" | ", "summarize");
  await complete(" max(val", "value");
  await run("print 1\n\nreadings\n| where valu > 1");
  await eventually(marked, ["valu"]);
  await run(
    ".create table T (d: decimal)\n.ingest inline into table T <|\n0.1000000000000000000001",
  );
  await status("row");
  await run("print 1\n\nT");
  await shows([["0.1000000000000000000001"]]);

  await run(
    "readings\n| make-series avg(value) on todatetime(at) step 2h by model = tostring(device.model)\n| render timechart",
  );
  await panel.getByRole("img", { name: "Line chart of A, B by at: 48 points" }).waitFor();
  await run(
    "readings\n| summarize avg(value) by bin(todatetime(at), 1h), model = tostring(device.model)\n| render timechart with (title='Readings')",
  );
  const chart = panel.getByRole("img", { name: "Line chart of A, B by at: 96 points" });
  await chart.hover();
  await page
    .locator(".chart-tooltip")
    .getByText(/2030-01-0\d \d\d:00:00 UTC/)
    .waitFor();
  await studio.screenshot("query-chart");
});

async function pin(title) {
  await button("Pin to a dashboard").click();
  await dialog.getByLabel("Title").fill(title);
  await dialog.getByRole("combobox", { name: "Dashboard" }).fill("Plant / floor");
  await dialog.getByLabel("Title").focus();
  await studio.screenshot("dashboard-pin");
  await dialog.getByLabel("Title").press("Enter");
  await panel.getByRole("region", { name: title }).waitFor();
}

test("a dashboard is saved, and its tiles follow new writes", async () => {
  await pin("Readings");
  await newQuery("T-SQL");
  await run("SELECT COUNT(*) AS readings FROM readings");
  await view("Chart");
  await pin("Count");
  await newQuery("T-SQL");
  await run("SELECT device.model, COUNT(*) AS n FROM readings GROUP BY device.model");
  await view("Chart");
  await choose("Chart type", "Pie");
  await pin("Models");
  await studio.pick("readings", "New NoSQL query");
  await status("96 rows");
  await run("SELECT TOP 1 c.id FROM c ORDER BY c.at DESC");
  await status("1 row");
  await pin("Latest");

  await page.reload();
  const tile = (name) => panel.getByRole("region", { name });
  await tile("Count").getByText("96").waitFor();
  await studio.write("iot/readings", [{ ...reading(96), device: { model: MARKUP } }]);
  await tile("Count").getByText("97").waitFor();
  await tile("Readings")
    .getByRole("img", { name: /97 points/ })
    .waitFor();
  await eventually(() => cellsOf(tile("Latest")), [["96"]]);
  await tile("Readings")
    .getByRole("img", { name: /points/ })
    .hover({ position: { x: 300, y: 90 } });
  await studio.screenshot("dashboard");
  assert.equal(await page.locator("body > div:not(#root) img, main img").count(), 0);

  await button("Options of Count").click();
  await menu("Move earlier");
  await eventually(
    () => panel.locator("h3").allTextContents(),
    ["Count", "Readings", "Models", "Latest"],
  );
  await tile("Count").locator("h3").dragTo(tile("Models"));
  await eventually(
    () => panel.locator("h3").allTextContents(),
    ["Readings", "Models", "Count", "Latest"],
  );
  const share = async () =>
    Math.round(
      (await tile("Count").boundingBox()).width / (await tile("Models").boundingBox()).width,
    );
  await button("Options of Count").click();
  await menu("Width");
  await menu("Full");
  await eventually(share, 2);
  await button("Options of Count").click();
  await menu("Edit the query");
  await status("1 row");
  await run("SELECT -COUNT(*) AS readings FROM readings");
  await panel.getByText("-97").waitFor();
  await button("Update the tile").click();
  await tile("Count").getByText("-97").waitFor();
});

test("a tile can change nothing, and fails alone", async () => {
  const tile = (id, language, text) => ({
    id,
    title: id,
    width: 4,
    height: 1,
    query: { language, database: "iot", text },
  });
  const tiles = [
    tile("sql", "sql", "DROP LOGIN ada; SELECT 1"),
    tile("kql", "kql", ".drop table T"),
    tile("fine", "kql", "T | count"),
  ];
  await studio.api("PUT", "/api/studio/dashboards/Meddling", { definition: { tiles } });
  await page.getByRole("banner").getByRole("button", { name: "Dashboards" }).click();
  await button("Meddling").waitFor();
  await studio.screenshot("dashboard-list");
  await button("Meddling").click();
  await eventually(() => panel.getByRole("alert").count(), 2);
  await shows([["1"]]);
  await studio.screenshot("dashboard-errors");
  const logins = await studio.api("POST", "/api/sql", {
    query: "SELECT 1 FROM sys.sql_logins WHERE name = 'ada'",
  });
  assert.equal(logins.rows.length, 1);
});

const generate = (label) => studio.pick("odd one's", "Generate code", label);
const resultAsJson = async () =>
  (await exported("JSON Lines")).split("\n").sort().slice(1).join("\n");

test("generated SQL reads awkward documents, in either representation", async () => {
  const expected =
    /"id":"1","big":9007199254740993,"Name":"=1\+1","name_2":"<img.*"select":1.5,"it's":true,"a.b]":"x",.*"o_x y_z":2,"o_q\\"\/":"deep"/;
  await generate("SELECT TOP 100");
  await status("2 rows");
  await studio.screenshot("snippet-select");
  assert.match(await resultAsJson(), expected);
  await studio.api("PUT", "/api/lake/iot/odd%20one's/representation", {
    representation: "full-fidelity",
  });
  await generate("SQL view");
  await panel.getByText("No results yet").waitFor();
  await button("Run").click();
  await status("2 rows");
  assert.match(await resultAsJson(), expected);
  await page.getByRole("treeitem", { name: "odd one's_view" }).waitFor();
});

test("a generated KQL table is filled by its connection", async () => {
  await generate("KQL table and connection");
  await dialog.getByText("ingestion").waitFor();
  await studio.screenshot("snippet-kql");
  await button("Create", dialog).click();
  await page.getByRole("tab", { name: "odd_one_s_changes" }).waitFor();
  await status("2 rows");
  await run("odd_one_s_changes | where id == '1' | project big, o_q__, gettype(when), mixed");
  await shows([["9007199254740993", "deep", "datetime", "1"]]);
});

const runners = {
  Python: [new URL("../../.deps/test-python/bin/python", import.meta.url).pathname, "-c"],
  JavaScript: [process.execPath, "--input-type=module", "-e"],
};

async function execute(language, code) {
  const [program, ...options] = runners[language];
  const { stdout } = await promisify(execFile)(program, [...options, code], {
    cwd: new URL("../../tests", import.meta.url),
    env: { ...process.env, PARALLAX_KEY: studio.server.key },
  });
  return stdout;
}

async function assertClientsRead(container, expected) {
  await studio.pick(container, "Generate code", "Client connection");
  for (const language of Object.keys(runners)) {
    await dialog.getByText(language, { exact: true }).click();
    await dialog.getByRole("button", { name: /^Cop/ }).click();
    assert.match(await execute(language, await clipboard()), expected);
  }
  await button("Close", dialog).click();
}

test("generated client code runs", async () => {
  await generate("Spark");
  await dialog.getByText("cosmos.olap").waitFor();
  await studio.screenshot("snippet-spark");
  await button("Close", dialog).click();
  await assertClientsRead("odd one's", /deep/);
});

test("code is generated for a MongoDB collection too", async () => {
  await execute(
    "JavaScript",
    `import { MongoClient, ObjectId } from "mongodb";
    const client = new MongoClient(${JSON.stringify(studio.server.mongoUri)});
    const iot = client.db("iot");
    await iot.command({ customAction: "CreateCollection", collection: "parts", analyticalStorageTtl: -1 });
    await iot.collection("parts").insertOne({ _id: new ObjectId("ab".repeat(12)), at: new Date(0), of: { kg: 2, name: "cog" } });
    await client.close();`,
  );
  await page.reload();
  await studio.pick("parts", "Generate code", "SELECT TOP 100");
  await shows([["ab".repeat(12), "1970-01-01T00:00:00.000Z", "2", "cog"]]);
  await assertClientsRead("parts", /cog/);
});

test("the server knows every function that completion offers", async () => {
  const { sqlWords, kqlWords } = await load("query/languages/words");
  const languages = [
    [sqlWords, (name) => ["/api/sql", { query: `SELECT ${name}(1)` }]],
    [
      kqlWords,
      (name) => ["/v2/rest/query", { db: "iot", csl: `print d = 1 | summarize ${name}(d)` }],
    ],
  ];
  for (const [{ functions }, call] of languages) {
    const refusal = (name) =>
      studio.api("POST", ...call(name)).then(
        () => "",
        (error) => error.message,
      );
    const unknown = await refusal("nonesuch");
    assert.match(unknown, /nonesuch/i);
    const strangers = [];
    for (const name of functions) {
      if (
        (await refusal(name)).toLowerCase() === unknown.replaceAll("nonesuch", name).toLowerCase()
      )
        strangers.push(name);
    }
    assert.deepEqual(strangers, []);
  }
});
