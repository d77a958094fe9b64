// A link from its form to its cut-over. A second server stands in for Cosmos DB.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer } from "../../tests/harness.js";
import { startStudio } from "./harness.js";

const [studio, source] = await Promise.all([startStudio(), startServer()]);
const { page, panel } = studio;
const dialog = page.getByRole("dialog");
const button = (name, within = panel) => within.getByRole("button", { name, exact: true });
after(() => Promise.all([studio.stop(), source.stop()]));

async function writeAtSource(id) {
  const reply = await fetch(`${source.endpoint}api/import/shop/orders`, {
    method: "POST",
    headers: { authorization: `Bearer ${source.key}` },
    body: JSON.stringify({ id }),
  });
  assert(reply.ok);
}

async function act(action) {
  await button("Actions for azure").click();
  await page.getByRole("menuitem", { name: action }).click();
}

test("a link is made in a form, changed without its secret, and cut over", async () => {
  await writeAtSource("1");
  await panel.getByText("Follow a Cosmos DB account").click();
  await dialog.getByLabel("Name").fill("azure");
  await dialog
    .getByLabel("Connection string")
    .fill(`AccountEndpoint=${source.endpoint};AccountKey=${source.key};`);
  await dialog.getByLabel("Database").fill("shopp");
  await button("Create", dialog).click();
  await dialog.getByRole("alert").getByText("shopp").waitFor();
  await dialog.getByLabel("Database").fill("shop");
  await button("Create", dialog).click();
  await button("azure").click();
  await dialog.getByText("shop/orders: 1 item, following").waitFor();
  await studio.screenshot("link-details");
  assert(!(await page.content()).includes(source.key));
  await page.keyboard.press("Escape");

  await act("Edit");
  await button("More options", dialog).click();
  await dialog.getByLabel("Request units").fill("400");
  await studio.screenshot("link-form");
  await button("Save", dialog).click();
  await page.getByText("Saved azure.").waitFor();
  await page.getByRole("treeitem", { name: "orders", exact: true }).click();
  await panel.getByText("read-only, linked by azure").waitFor();

  await writeAtSource("2");
  await button("Jobs", page).click();
  await act("Cut over…");
  await button("Cut over", dialog).click();
  await panel.getByText("No jobs yet").waitFor();
  await studio.write("shop/orders", [{ id: "3" }]);
  assert.deepEqual(await studio.server.sql("shop", "SELECT COUNT(*) FROM orders"), [[3]]);
});
