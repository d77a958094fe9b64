import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { startStudio } from "./harness.js";
import { cellsOf, eventually, retype, workbench } from "./workbench.js";

let studio, page, panel, button, menu, choose, view;

before(async () => {
  studio = await startStudio();
  ({ page, panel } = studio);
  ({ button, menu, choose, view } = workbench(studio));
  await studio.write("shop/orders", [
    {
      id: "1",
      customer: "ada",
      status: "paid",
      total: 10.5,
      lines: [{ sku: "pen" }, { sku: "ink" }],
    },
    { id: "2", customer: "bo", status: "paid", total: 4, lines: [{ sku: "pen" }] },
    { id: "3", customer: "ada", status: "it's lost", total: 99, lines: [] },
    { id: "4", customer: "cy", status: "paid", total: 1, lines: [] },
  ]);
  await studio.write("shop/customers", [
    { id: "ada", address: { city: "Oslo" } },
    { id: "bo", address: { city: "Oslo" } },
    { id: "cy", address: { city: "Lima" } },
  ]);
});
after(() => studio.stop());

const field = (name) => panel.getByRole("textbox", { name, exact: true });
const combo = (name) => panel.getByRole("combobox", { name, exact: true });
const step = (name) => panel.getByRole("button", { name: new RegExp(`^${name}:`) });
const previews = (rows, columns = 9) =>
  eventually(
    async () =>
      (await cellsOf(panel.locator("[aria-busy=false]")))
        .map((row) => row.slice(0, columns).join(" "))
        .sort(),
    rows,
  );
const scriptOf = async (name) =>
  (await studio.api("GET", `/api/jobs/${name}`)).definition.script.join("\n");
const show = (view) => panel.getByText(view, { exact: true }).click();

async function add(stream, ...labels) {
  await button(`Add a step after ${stream}`).press("Enter");
  for (const label of labels) await menu(label);
}

test("a flow is built on the canvas with no code, previewed at each step, saved and run", async () => {
  await studio.pick("orders", "New data flow");
  await previews(["1", "2", "3", "4"], 1);
  await field("Step name").fill("orders");
  await studio.screenshot("flow-source");

  await add("orders", "Filter");
  await panel.getByText("Nothing to preview yet").waitFor();
  await field("Step name").and(page.locator(":focus")).waitFor();
  await studio.screenshot("flow-unfinished");
  await choose("Condition 1, column", "status");
  await choose("Condition 1, test", "is not");
  await combo("Condition 1, value").fill("it's lost");
  await previews(["1", "2", "4"], 1);

  await button("Add a source").click();
  await choose("Container", "customers");
  await previews(["ada", "bo", "cy"], 1);
  await add("filter1", "Join");
  const handle = (name, kind) =>
    step(name).locator(`xpath=..`).locator(`.react-flow__handle-${kind}`);
  await handle("source1", "right").dragTo(handle("join1", "bottom"));
  await choose("Condition 1, column", "filter1@customer");
  await choose("Condition 1, other column", "source1@id");
  await previews(["1", "2", "4"], 1);
  await step("source1").click();
  await field("Step name").fill("customers");
  await step("join1").click();
  await previews(["1", "2", "4"], 1);
  await studio.screenshot("flow-join");

  await add("join1", "Aggregate");
  await choose("Group by 1", "address.city");
  await field("Group by 1, name").fill("id");
  await field("Aggregates 1, name").fill("revenue");
  await choose("Aggregates 1, column", "total");
  await previews(["Lima 1", "Oslo 14.5"]);
  await studio.screenshot("flow-aggregate");

  await add("aggregate1", "Sink");
  await panel.getByRole("combobox", { name: "Container" }).fill("cities");
  await button("Run").click();
  await panel.getByRole("alert").getByText("Give the flow a name").waitFor();
  await field("Flow name").fill("revenue");
  await button("Run").click();
  await panel.getByText("succeeded").waitFor();
  await studio.screenshot("flow-runs");

  const query = "SELECT id, revenue FROM cities ORDER BY id";
  const { rows } = await studio.api("POST", "/api/sql", { database: "shop", query });
  assert.deepEqual(rows, [
    ["Lima", 1],
    ["Oslo", 14.5],
  ]);
  assert.match(
    await scriptOf("revenue"),
    /^filter1, customers join\(filter1@customer == customers@id, joinType: 'inner'\) ~> join1$/m,
  );
});

test("an error is shown on its step, and a removed step comes back", async () => {
  await add("filter1", "Derived column");
  await field("Columns 1, name").fill("net");
  await retype(field("Columns 1"), "totl / 2");
  await panel.getByRole("alert").getByText(/totl/).waitFor();
  await step("aggregate1").click();
  await panel.getByText("derive1 has an error").waitFor();
  await studio.screenshot("flow-error");
  await button("Go to derive1").click();
  await button("Remove the step").click();
  await step("derive1").waitFor({ state: "detached" });
  await step("filter1").click();
  await button("Remove the step").click();
  await step("aggregate1").click();
  await previews(["Lima 1", "Oslo 113.5"]);
  await button("Undo").click();
  await button("Undo").click();
  await step("derive1").waitFor();
});

async function edit(name) {
  await page.getByRole("banner").getByRole("button", { name: "Jobs" }).click();
  await button(`Actions for ${name}`).click();
  await menu("Edit");
}

const WRITTEN = `parameters{ least as double (5) }
// Only what was paid.
source(output(id as string, total as double, lines as (sku as string)[]),
       allowSchemaDrift:false, validateSchema: false, store:'cosmosDB', container:'orders') ~> orders
orders split(total>=$least, disjoint:false) ~> size@(large, small)
/* One row a line. */
size@large foldDown(unroll(lines), mapColumn(id, sku = lines.sku)) ~> skus
skus sink(format:'json', folderPath:'skus') ~> files`;

test("a script that was written by hand keeps all that the canvas does not change", async () => {
  const job = { kind: "flow", name: "written", database: "shop", run: "manual" };
  await studio.api("POST", "/api/jobs", { ...job, script: WRITTEN });
  await edit("written");
  await step("size").click();
  await previews(["1", "3"], 1);
  await choose("Branch", "small");
  await previews(["2", "4"], 1);
  await studio.screenshot("flow-split");
  await step("skus").click();
  await previews(["1 ink", "1 pen", "3 null"]);
  await field("Columns to keep 2, name").fill("item");
  await page.keyboard.press("Control+s");
  await eventually(() => scriptOf("written"), WRITTEN.replace("sku = ", "item = "));

  await show("Script");
  await retype(field("Script"), WRITTEN.replace("size@large fold", "size@huge fold"));
  await show("Canvas");
  await eventually(() => panel.locator(".cm-lintRange-error").allTextContents(), ["size@huge"]);
  await studio.screenshot("flow-script");

  await retype(field("Script"), WRITTEN);
  await studio.api("POST", "/api/jobs", { ...job, script: `${WRITTEN}\n// Theirs.`.split("\n") });
  await button("Save").click();
  await panel.getByText("Someone has changed this job").waitFor();
  assert.match(await scriptOf("written"), /Theirs/);
});

test("a flow that came as Azure's resource keeps its datasets when a step is renamed", async () => {
  const resource = (name) => ({
    name: "azure",
    properties: {
      type: "MappingDataFlow",
      typeProperties: {
        sources: [{ name, dataset: { referenceName: "Orders" } }],
        scriptLines: [
          `source() ~> ${name}`,
          `${name} sink(format: 'json', folderPath: 'all') ~> files`,
        ],
      },
    },
  });
  const typeProperties = { collectionName: "orders" };
  const datasets = [
    { name: "Orders", properties: { type: "CosmosDbSqlApiCollection", typeProperties } },
  ];
  const job = { kind: "flow", name: "azure", database: "shop", run: "manual", datasets };
  await studio.api("POST", "/api/jobs", { ...job, flow: resource("first") });
  await edit("azure");
  await field("Step name").fill("second");
  await previews(["1", "2", "3", "4"], 1);
  await button("Save").click();
  await eventually(async () => (await studio.api("GET", "/api/jobs/azure")).definition, {
    ...job,
    flow: resource("second"),
  });
});

/** Opens a flow that reads the orders' id, customer and total. */
async function begin(name) {
  const source = (container, columns) =>
    `source(output(${columns}), allowSchemaDrift: false, store: 'cosmosDB', container: '${container}') ~> ${container}`;
  const script = [
    source("orders", "id as string, customer as string, total as double"),
    source("customers", "id as string"),
    "customers filter(id != 'cy') ~> known",
    "known sink(format: 'json', folderPath: 'known') ~> files",
  ];
  const job = { kind: "flow", name, database: "shop", run: "manual", script };
  await studio.api("POST", "/api/jobs", job);
  await edit(name);
}

const remove = () => button("Remove the step").click();
const check = (name) => panel.getByRole("checkbox", { name }).click();

test("lookup, exists and union take a second stream", async () => {
  await begin("pairs");
  const match = async () => {
    await choose("Right", "known");
    await choose("Condition 1, column", "orders@customer");
    await choose("Condition 1, other column", "known@id");
  };
  await add("orders", "Lookup");
  await match();
  await previews(["1 ada 10.5 ada", "2 bo 4 bo", "3 ada 99 ada", "4 cy 1 null"]);
  await studio.screenshot("flow-lookup");
  await remove();
  await add("orders", "Exists");
  await match();
  await check("no match");
  await previews(["4 cy 1"]);
  await add("exists1", "Union");
  await choose("With", "known");
  await previews(["4 cy 1", "ada null null", "bo null null"]);
  await studio.screenshot("flow-union");
});

test("rows are pivoted and back, cast, numbered and marked, into a KQL table", async () => {
  await begin("shapes");
  await add("orders", "Pivot");
  await choose("Make a column for each value of", "customer");
  await choose("Aggregates 1, column", "total");
  await previews(["109.5 4 1"]);
  await studio.screenshot("flow-pivot");
  await add("pivot1", "Unpivot");
  await previews(["ada 109.5", "bo 4.0", "cy 1.0"]);
  await studio.screenshot("flow-unpivot");
  await add("unpivot1", "Cast");
  await choose("New types 1, column", "value");
  await choose("New types 1", "double");
  await previews(["ada 109.5", "bo 4", "cy 1"]);
  await studio.screenshot("flow-cast");
  await add("cast1", "Window");
  await choose("Sort by 1", "value");
  await field("Columns 1, name").fill("place");
  await choose("Columns 1, function", "Row number");
  await previews(["ada 109.5 3", "bo 4 2", "cy 1 1"]);
  await studio.screenshot("flow-window");
  await add("window1", "Surrogate key");
  await field("Start at").fill("10");
  await add("keyGenerate1", "Alter row");
  await choose("The first that holds 1, kind", "Insert if");
  await button("Take every row").click();
  await previews(["insert ada", "insert bo", "insert cy"], 2);
  await studio.screenshot("flow-alter");
  await add("alterRow1", "Sink");
  await choose("Write to", "KQL table");
  await field("Table").fill("Spent");
  await button("Run").click();
  await panel.getByText("succeeded").waitFor();
  await studio.screenshot("flow-kql");
  const csl = "Spent | summarize sum(value), sum(place), sum(key)";
  const { Tables } = await studio.api("POST", "/v1/rest/query", { db: "shop", csl });
  assert.deepEqual(Tables[0].Rows, [[114.5, 6, 33]]);
});

test("parameters keep every digit, and a linked service stays out of the browser", async () => {
  await begin("given");
  await view("Parameters");
  await button("Add a parameter").click();
  await choose("Parameter 1, type", "long");
  await field("Parameter 1, value").fill("9007199254740993");
  await add("orders", "Filter");
  await choose("Condition 1, column", "total");
  await choose("Condition 1, test", "is less than");
  await choose("Condition 1, value", "$parameter1");
  await view("Parameters");
  await field("Parameter 1, name").fill("most");
  assert.equal(await combo("Condition 1, value").inputValue(), "$most");
  await studio.screenshot("flow-parameters");
  await page.reload();
  await previews(["1", "2", "3", "4"], 1);

  await studio.write("archive/orders", [{ id: "old", total: 1 }]);
  await view("Linked services");
  await button("Add a linked service").click();
  await field("Password").fill("correct horse");
  await button("Add a linked service").click();
  const second = panel.getByRole("region", { name: "Linked service service2" });
  await choose("Kind", "Containers", second);
  await second.getByLabel("Database").fill("archive");
  await studio.screenshot("flow-services");
  await step("orders").click();
  await choose("Linked service", "service2");
  await previews(["old"], 1);
  await button("Save").click();
  await page.getByText("The flow is saved.").waitFor();
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /horse/);

  await page.reload();
  await previews(["old"], 1);
  await button("Save").click();
  await page.getByText("The flow is saved.").waitFor();
  assert.match(await scriptOf("given"), /most as long[\s\S]*total < \$most/);
  const headers = { authorization: `Bearer ${studio.server.key}` };
  const job = await fetch(`${studio.server.endpoint}api/jobs/given`, { headers });
  assert.match(await job.text(), /"parameters":\{"most":9007199254740993\}/);
});
