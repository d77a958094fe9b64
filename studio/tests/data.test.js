// From an empty server to containers, uploads, edits, schemas and the change feed.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { driver, startStudio } from "./harness.js";

const { CosmosClient } = driver("@azure/cosmos");
const { MongoClient, Long } = driver("mongodb");
const studio = await startStudio();
after(() => studio.stop());
const { page, panel, server } = studio;
const dialog = page.getByRole("dialog");
const button = (name, within = panel) => within.getByRole("button", { name, exact: true });
const option = (name) => panel.getByRole("option", { name });
const section = (name) => panel.getByRole("tab", { name }).click();
const editor = panel.getByRole("textbox", { name: "Item", exact: true });
const file = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
const total = async (id) =>
  (await server.sql("shop", `SELECT total__text FROM orders WHERE id = '${id}'`)).flat();

async function type(text) {
  await editor.press("Control+a");
  await page.keyboard.insertText(text);
}

test("an empty server offers sample data, which analytics sees at once", async () => {
  await page.getByText("No databases yet").waitFor();
  await studio.screenshot("home-empty");
  await button("Load sample data").click();
  await option("order-").first().waitFor();
  assert.deepEqual(await server.sql("sample", "SELECT COUNT(*) FROM orders"), [[3000]]);
  await panel.getByRole("listbox", { name: "Items" }).press("End");
  await panel.getByText("200 items so far").waitFor();
  await studio.screenshot("items");
});

test("a container is made with both TTLs and partitioning", async () => {
  await button("New", page).click();
  await studio.screenshot("new-menu");
  await page.getByRole("menuitem", { name: "Container", exact: true }).click();
  await dialog.getByLabel("Database").fill("shop");
  await dialog.getByLabel("Container").fill("a/b");
  await dialog.getByLabel("Partition key").fill("customer/name");
  await dialog.getByText("On", { exact: true }).click();
  await dialog.getByText("Limited", { exact: true }).click();
  await dialog.getByLabel("Analytical time to live: amount").fill("90");
  await dialog.getByRole("combobox", { name: "Partition the files by" }).fill("month(/at)");
  await button("Create", dialog).click();
  await dialog.getByRole("alert").waitFor();
  await studio.screenshot("new-container");
  await dialog.getByLabel("Container").fill("orders");
  await page.keyboard.press("Enter");
  await panel.getByText("No items yet").waitFor();
  await studio.screenshot("items-empty");
  const { ttl, partitionBy } = await studio.api("GET", "/api/lake/shop/orders");
  assert.deepEqual([ttl, partitionBy], [90 * 86400, ["month(/at)"]]);
});

test("uploads report bad records, and an ambiguous file goes in once it is explained", async () => {
  await button("Upload").click();
  await studio.screenshot("upload-empty");
  const lines = [
    '{"id": "a", "customer": {"name": "Zoë 🙂"}, "2": 1.50, "1": {}, "total": 9007199254740993}',
    '{"id": "b", "customer": {"name": 7}, "total": 5}',
    '{"id": "broken", ',
    '{"id": "<img src=x onerror=alert(1)>", "total": "free"}',
  ];
  await dialog
    .locator("input[type=file]")
    .setInputFiles([
      file("orders.jsonl", lines.join("\n")),
      file("more.csv", "id;total\nc;1,234\n"),
    ]);
  await button("Upload", dialog).click();
  await dialog.getByText("3 items imported · 1 rejected").waitFor();
  await dialog.getByText("orders.jsonl:3:").waitFor();
  await dialog.getByRole("alert").getByText("--decimal").waitFor();
  await button("How to read the files", dialog).click();
  await studio.screenshot("upload-errors");
  await dialog.getByLabel("Decimal mark").selectOption("comma");
  await button("Upload", dialog).click();
  await button("Show the items", dialog).click();
  await option("<img src=x onerror=alert(1)>").waitFor();
  assert.equal(await panel.locator("img").count(), 0);
  assert.deepEqual(await total("c"), ["1.234"]);
});

test("an edit keeps every digit and the order of properties", async () => {
  await option("Zoë").click();
  await editor.getByText("9007199254740993").waitFor();
  const text = await editor.innerText();
  assert.match(text, /"2": 1\.50,\s+"1": \{\},/);
  await type(text.replace("993", "995,"));
  await button("Save").click();
  await panel.getByRole("alert").getByText("This is not JSON").waitFor();
  await studio.screenshot("item-mistake");
  await type(text.replace("993", "995"));
  await page.keyboard.press("Control+s");
  await page.getByText("Saved a.").waitFor();
  assert.deepEqual(await total("a"), ["9007199254740995"]);
});

test("a conflicting edit is written only when the user has seen the other", async () => {
  const order = (total) => ({ id: "b", customer: { name: 7 }, total });
  await option(/^b/).click();
  await editor.getByText('"b"').waitFor();
  await type(JSON.stringify(order(6), null, 2));
  await option("Zoë").click();
  await button("Cancel", dialog).click();
  await studio.write("shop/orders", [order(70)]);
  await button("Save").click();
  await panel.getByLabel("Their version").getByText("70").waitFor();
  await studio.screenshot("item-conflict");
  await studio.write("shop/orders", [order(80)]);
  await button("Overwrite with mine").click();
  await panel.getByLabel("Their version").getByText("80").waitFor();
  assert.deepEqual(await total("b"), ["80"]);
  await button("Overwrite with mine").click();
  await page.getByText("Saved b.").waitFor();
  assert.deepEqual(await total("b"), ["6"]);
});

test("an edit outlasts the end of a session", async () => {
  await type('{"id": "b", "customer": {"name": 7}, "total": 61}');
  await page.route("**/docs/b", (route) => route.fulfill({ status: 401 }), { times: 1 });
  await button("Save").click();
  await page.getByText("Your session has ended").waitFor();
  assert.equal(await page.getByRole("tree").count(), 0);
  await page.getByLabel("Key or connection string").fill(server.key);
  await page.keyboard.press("Enter");
  await editor.getByText("61").waitFor();
  await button("Save").click();
  await page.locator("[data-dirty]").waitFor({ state: "detached" });
  assert.deepEqual(await total("b"), ["61"]);
});

test("an edit of an item that has been deleted can make it again", async () => {
  await type('{"id": "b", "customer": {"name": 8}}');
  await button("Save").click();
  await panel.getByText("partition key cannot change").waitFor();
  await type('{"id": "b", "customer": {"name": 7}, "total": 7}');
  const client = new CosmosClient({ endpoint: server.endpoint, key: server.key });
  await client.database("shop").container("orders").item("b", 7).delete();
  client.dispose();
  await button("Save").click();
  await button("Create it again").click();
  await panel.getByRole("alert").waitFor({ state: "detached" });
  assert.deepEqual(await total("b"), ["7"]);
});

test("items are filtered, made and deleted", async () => {
  const filter = panel.getByLabel("Filter", { exact: true });
  await filter.fill("c.total >");
  await filter.press("Enter");
  await panel.getByText("The filter did not run").waitFor();
  await studio.screenshot("items-error");
  await filter.fill("c.total < 2");
  await filter.press("Enter");
  await panel.getByText("1 item", { exact: true }).waitFor();
  await button("New item").click();
  await type('{"id": "50% é", "total": 1}');
  await button("Save").click();
  await option("50% é").waitFor();
  await button("Delete the item").click();
  await button("Delete", dialog).click();
  await page.getByText("Deleted 50% é.").waitFor();
  assert.deepEqual(await total("50% é"), []);
});

test("the change feed shows a write as it commits, with what it replaced", async () => {
  await section("Change feed");
  await option("delete").first().waitFor();
  await button("Clear").click();
  await studio.screenshot("feed-empty");
  await studio.write("shop/orders", [{ id: "c", total: 42 }]);
  await option("replace").click();
  await panel.getByLabel("Before").getByText("1.234").waitFor();
  await panel.getByRole("textbox", { name: "After" }).getByText("42").waitFor();
  await studio.screenshot("feed");
});

test("the schema shows a conflict, and leads to an item that has it", async () => {
  await section("Schema");
  await panel.getByText("total__string").waitFor();
  await studio.screenshot("schema");
  await button("<img src=x onerror=alert(1)>").click();
  await option("<img").click();
  await editor.getByText("free").waitFor();
});

test("settings are changed, and a loss is confirmed first", async () => {
  await section("Settings");
  await panel.getByLabel(/^Time to live: amount/).fill("2");
  await studio.screenshot("settings");
  await button("Save").click();
  await button("Let them expire", dialog).click();
  await page.getByText("Saved the settings.").waitFor();
  await panel.getByRole("switch", { name: "Analytical store" }).press("Space");
  await button("Save").click();
  await page.getByTitle("Container, 4 items", { exact: true }).waitFor();
  await section("Schema");
  await panel.getByText("The analytical store is off").waitFor();
  await studio.screenshot("schema-off");
  await page.reload();
  await section("Settings");
  assert.equal(await panel.getByLabel(/^Time to live: amount/).inputValue(), "2");
});

test("the keyboard alone finds a container and deletes it", async () => {
  for (const key of ["Alt+Shift+E", "End", "Shift+F10"]) await page.keyboard.press(key);
  await page.getByRole("menu").waitFor();
  await studio.screenshot("container-menu");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("End");
  await page.keyboard.press("Enter");
  await dialog.getByLabel("Type “orders” to confirm").and(page.locator(":focus")).waitFor();
  await page.keyboard.type("orders");
  await studio.screenshot("confirm");
  await page.keyboard.press("Enter");
  await page.getByText("Deleted orders.").waitFor();
  const { containers } = await studio.api("GET", "/api/status");
  assert(containers.every(({ database }) => database === "sample"));
});

test("a MongoDB collection is browsed, followed and given an analytical store", async (t) => {
  const client = new MongoClient(server.mongoUri);
  t.after(() => client.close());
  const people = client.db("crm").collection("people");
  const { insertedId } = await people.insertOne({
    age: 36,
    n: Long.fromString("9007199254740993"),
  });
  await people.insertOne({ _id: "bob", age: "unknown" });
  await button("Refresh the explorer", page).click();
  await studio.pick("people", "Items");
  await option(String(insertedId)).click();
  await editor.getByText("9007199254740993").waitFor();
  assert.equal(await button("Save").count(), 0);
  await studio.screenshot("collection");
  await section("Change feed");
  await people.deleteOne({ age: 36 });
  await option(`delete ${insertedId}`).waitFor();
  await section("Settings");
  await panel.getByRole("switch", { name: "Analytical store" }).press("Space");
  await button("Save").click();
  await panel.getByText("Up to date").waitFor();
  await studio.screenshot("collection-settings");
  await section("Schema");
  await panel.getByRole("cell", { name: "/age" }).waitFor();
  await studio.screenshot("collection-schema");
});
