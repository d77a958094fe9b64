// Jobs, monitoring, signing in, and what other sites cannot do.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { startStudio } from "./harness.js";

const studio = await startStudio();
const { page, panel, server } = studio;
const dialog = page.getByRole("dialog");
const button = (name, within = panel) => within.getByRole("button", { name, exact: true });
const row = (name) => panel.getByRole("row").filter({ has: button(name, page) });

// It is a trigger's endpoint, and also a site that is not Studio.
let status = 503;
const other = createServer((request, response) => {
  response.writeHead(request.method === "POST" ? status : 200, { "content-type": "text/html" });
  response.end(
    `<iframe src="${server.endpoint}studio/"></iframe><a href="${server.endpoint}">Studio</a>`,
  );
}).listen(0, "127.0.0.1");
await once(other, "listening");
const otherUrl = `http://127.0.0.1:${other.address().port}/`;
after(() => studio.stop().finally(() => other.close()));

function readOnlyKey() {
  const half = (n) =>
    createHmac("sha256", Buffer.from(server.key, "base64")).update(`read-only key ${n}`).digest();
  return Buffer.concat([half(1), half(2)]).toString("base64");
}

async function act(job, action) {
  await button(`Actions for ${job}`).click();
  await page.getByRole("menuitem", { name: action }).click();
}

test("a trigger is made in a form, shows its failure and recovers", async () => {
  await button("Jobs", page).click();
  await panel.getByText("No jobs yet").waitFor();
  await studio.screenshot("jobs-empty");
  await studio.write("shop/orders", [
    { id: "1", city: "Oslo", total: 2 },
    { id: "2", city: "Oslo", total: 3 },
  ]);
  await button("Refresh the explorer", page).click();
  await studio.pick("orders", "New job", "Trigger…");
  await dialog.getByLabel("Name").fill("notify");
  await dialog.getByLabel("URL").fill(otherUrl);
  await dialog.getByLabel("Start from").selectOption("beginning");
  await button("Create", dialog).click();
  await dialog.getByRole("alert").getByText("secret").waitFor();
  await studio.screenshot("trigger-form");
  await dialog.getByLabel("Signing secret").fill("a long random string");
  await button("Create", dialog).click();
  await row("notify").getByText("503").waitFor();
  await studio.screenshot("jobs-failing");
  await button("notify").click();
  await studio.screenshot("job-details");
  await page.keyboard.press("Escape");
  status = 200;
  await act("notify", "Pause");
  await row("notify").getByText("paused").waitFor();
  await act("notify", "Resume");
  await row("notify").getByRole("cell", { name: "2", exact: true }).waitFor();
});

test("a copy and a view are made in forms, and a job's name is not taken over", async () => {
  await studio.pick("orders", "New job", "Copy to a container…");
  await dialog.getByLabel("Name").fill("notify");
  await dialog.getByLabel("Target container").fill("byCity");
  await dialog.getByLabel("Its partition key").fill("city");
  await button("Create", dialog).click();
  await dialog.getByText("There is a job named “notify” already.").waitFor();
  await studio.screenshot("copy-form");
  await dialog.getByLabel("Name").fill("copy");
  await button("Create", dialog).click();
  await act("copy", "Edit");
  await dialog.getByRole("checkbox").check();
  const opened = (await studio.api("GET", "/api/jobs/copy")).definition;
  await studio.api("POST", "/api/jobs", { ...opened, overwrite: true });
  await button("Save", dialog).click();
  await dialog.getByText("Someone has changed this job").waitFor();
  await studio.api("POST", "/api/jobs", opened);
  await button("Save", dialog).click();
  await page.getByText("Saved copy.").waitFor();
  const { definition } = await studio.api("GET", "/api/jobs/copy");
  assert.deepEqual([definition.overwrite, definition.target.partitionKey], [true, ["/city"]]);

  await studio.pick("orders", "New materialized view…");
  await dialog.getByLabel("Name").fill("totals");
  await dialog
    .getByLabel("Query")
    .fill("SELECT c.city, SUM(c.total) AS sum FROM c GROUP BY c.city");
  await dialog.getByLabel("Partition key").fill("/city");
  await studio.screenshot("view-form");
  await button("Create", dialog).click();
  await panel.getByRole("option", { name: "Oslo" }).click();
  await panel.getByText('"sum": 5').waitFor();
  assert.equal(await button("Save").count(), 0);
});

test("the monitor shows jobs and storage, and cancels a query", async () => {
  const slow = assert.rejects(server.sql("shop", "WAITFOR DELAY '00:01'"), /cancel/);
  await button("Monitor", page).click();
  await row("copy").getByText("running").waitFor();
  await panel.getByRole("region", { name: "Storage" }).getByText("shop/byCity").waitFor();
  await panel
    .getByRole("region", { name: "Writes per second" })
    .locator("canvas, svg")
    .first()
    .waitFor();
  await panel.getByText("WAITFOR").waitFor();
  await studio.screenshot("monitor");
  await button("Cancel").click();
  await slow;
});

test("the browser keeps neither the key nor a link that still works", async () => {
  assert.equal(page.url(), `${server.endpoint}studio/`);
  const kept = JSON.stringify(await page.context().storageState());
  assert(!kept.includes(server.key));
  assert.deepEqual(await page.context().cookies(), []);

  const second = await studio.newPage();
  await second.goto(server.studioLink);
  await second.getByText("That link has been used").waitFor();
  await studio.screenshot("sign-in", second);
  await second
    .getByLabel("Key or connection string")
    .fill(`AccountEndpoint=x;AccountKey=${readOnlyKey()};`);
  await second.keyboard.press("Enter");
  await second.getByRole("treeitem", { name: "orders", exact: true }).click();
  await second.getByRole("option").first().click();
  await second.getByRole("main").getByText("Read-only").waitFor();
  assert.equal(await button("New item", second).count(), 0);
  const stored = async () => JSON.stringify(await second.context().storageState());
  const [token] = (await stored()).match(/[0-9A-F]{64}/);
  await button("Sign out", second).click();
  await button("Sign out", second.getByRole("dialog")).click();
  await button("Sign in", second).waitFor();
  assert.doesNotMatch(await stored(), new RegExp(`orders|${token}`));
  const headers = { authorization: `Bearer ${token}` };
  assert.equal((await fetch(new URL("/api/status", second.url()), { headers })).status, 401);
  await second.close();
});

test("another site can link to Studio, but not frame it or call the API, even with the key", async () => {
  const visitor = await studio.browser.newPage();
  await visitor.goto(otherUrl);
  assert.equal(await visitor.frames()[1].locator("#root").count(), 0);
  const outcomes = await visitor.evaluate(
    async ({ endpoint, key }) => {
      const call = {
        method: "POST",
        headers: { authorization: `Bearer ${key}` },
        body: '{"id":"1"}',
      };
      const settled = await Promise.allSettled([
        fetch(`${endpoint}api/import/other/site`, call),
        fetch(`${endpoint}studio/session`, { method: "POST", body: JSON.stringify({ key }) }),
      ]);
      return settled.map((outcome) => outcome.status);
    },
    { endpoint: server.endpoint, key: server.key },
  );
  assert.deepEqual(outcomes, ["rejected", "rejected"]);
  const { containers } = await studio.api("GET", "/api/status");
  assert(containers.every(({ database }) => database === "shop"));
  await visitor.getByRole("link").click();
  await button("Sign in", visitor).waitFor();
  await visitor.close();
});

test("the page says when the server is away, and carries on when it is back", async () => {
  await page.route("**/api/**", (route) => route.abort());
  await page.reload();
  await page.getByText("Reconnecting…").waitFor();
  await panel.getByText("The server cannot be reached.").waitFor();
  await studio.screenshot("away");
  await page.unroute("**/api/**");
  await row("copy").waitFor();
});
