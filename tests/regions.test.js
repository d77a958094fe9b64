// Preferred regions through the official JavaScript SDK, unmodified.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { CosmosClient } from "@azure/cosmos";
import { startServer } from "./harness.js";

const primary = await startServer();
const following = ["--follow", primary.endpoint, "--follow-key", primary.key];
const region = await startServer(...following, "--region", "West");
after(() => Promise.all([region.stop(), primary.stop()]));

async function isListed() {
  const headers = { authorization: `Bearer ${primary.key}` };
  const { regions } = await (await fetch(`${primary.endpoint}api/regions`, { headers })).json();
  return regions[0].connected;
}

test("reads go to the preferred region, and writes to the primary", async (t) => {
  while (!(await isListed())) await setTimeout(5);
  const asked = new Set();
  const plugin = (context, _, next) => {
    if (context.resourceType === "docs") asked.add(`${context.method} ${context.endpoint}`);
    return next(context);
  };
  const client = new CosmosClient({
    endpoint: primary.endpoint,
    key: primary.key,
    consistencyLevel: "Session", // Without it, this SDK sends no session token.
    connectionPolicy: { preferredLocations: ["West", "Local"] },
    plugins: [{ on: "request", plugin }],
  });
  t.after(() => client.dispose());
  const { database } = await client.databases.create({ id: "d" });
  const { container } = await database.containers.create({ id: "c", partitionKey: "/id" });
  for (let n = 0; n < 20; n++) {
    await container.items.upsert({ id: "a", n });
    assert.equal((await container.item("a", "a").read()).resource.n, n);
  }
  assert.deepEqual([...asked], [`POST ${primary.endpoint}`, `GET ${region.endpoint}`]);
});
