// Bulk requests and sessions through the official JavaScript SDK, unmodified.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CosmosClient } from "@azure/cosmos";
import { startWithClient } from "./cosmos_client.js";

const { server, client } = await startWithClient();
const { database } = await client.databases.create({ id: "d" });

async function makeContainer(id, partitionKey = "/pk") {
  return (await database.containers.create({ id, partitionKey, analyticalStorageTtl: -1 }))
    .container;
}

const add = (value) => [{ op: "incr", path: "/n", value }];
const create = (resourceBody) => ({ operationType: "Create", resourceBody });
const statuses = (results) => results.map((each) => each.statusCode);

for (const [name, partitionKey] of Object.entries({
  v1: { paths: ["/pk"] },
  v2: { paths: ["/pk"], version: 2 },
  levels: { paths: ["/pk", "/id"], version: 2, kind: "MultiHash" },
})) {
  test(`bulk spreads over the ranges, with ${name} keys`, async () => {
    const container = await makeContainer(name, partitionKey);
    const keyOf = ({ id, pk }) => (name === "levels" ? [pk, id] : pk);
    const documents = Array.from({ length: 250 }, (_, n) => ({
      id: `d${n}`,
      pk: n % 2 ? n : `é${n}`,
      n,
    }));
    const loaded = await container.items.executeBulkOperations(
      documents.map((each) => ({ ...create(each), partitionKey: keyOf(each) })),
    );
    assert.deepEqual(
      loaded.map(({ response }) => response.resourceBody.n),
      documents.map(({ n }) => n),
    );

    const at = (n) => ({ id: documents[n].id, partitionKey: keyOf(documents[n]) });
    const mixed = await container.items.bulk([
      create(documents[0]),
      { operationType: "Delete", ...at(1) },
      { operationType: "Patch", ...at(2), resourceBody: { operations: add(1000) } },
      { operationType: "Read", ...at(3) },
      { operationType: "Replace", ...at(4), resourceBody: { ...documents[4], n: 0 } },
      { operationType: "Upsert", resourceBody: documents[5] },
    ]);
    assert.deepEqual(statuses(mixed), [409, 204, 200, 200, 200, 200]);
    assert.deepEqual(await server.sql("d", `SELECT COUNT(*), SUM(n) FROM ${name}`), [
      [249, (249 * 250) / 2 - 1 + 1000 - 4],
    ]);
  });
}

test("a client's session survives its container being made again", async () => {
  const container = await makeContainer("again");
  await container.items.create({ id: "a", pk: "p" });
  await container.items.create({ id: "b", pk: "p" });
  const other = new CosmosClient({ endpoint: server.endpoint, key: server.key });
  await other.database("d").container("again").delete();
  const made = await other.database("d").containers.create({ id: "again", partitionKey: "/pk" });
  await made.container.items.create({ id: "a", pk: "p", n: 2 });
  other.dispose();
  assert.equal((await container.item("a", "p").read()).resource.n, 2);
});
