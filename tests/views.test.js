// Materialized views through the official JavaScript SDK, unmodified.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startWithClient } from "./cosmos_client.js";

const { server, client } = await startWithClient();

test("a view is made, read after each write, and never written", async () => {
  const { database } = await client.databases.create({ id: "d" });
  const { container: source } = await database.containers.create({
    id: "subscriptions",
    partitionKey: "/topic",
  });
  const materializedViewDefinition = {
    sourceCollectionId: "subscriptions",
    definition: "SELECT c.userId, COUNT(1) AS total FROM c GROUP BY c.userId",
  };
  const { container: view } = await database.containers.create({
    id: "totals",
    partitionKey: "/userId",
    materializedViewDefinition,
  });

  for (let total = 1; total <= 20; total++) {
    const { headers } = await source.items.create({ id: "1", topic: `t${total}`, userId: "ann" });
    const options = total % 2 ? { sessionToken: headers["x-ms-session-token"] } : {};
    if (total > 10) {
      assert.equal((await view.item("ann", "ann").read(options)).resource.total, total);
    } else {
      const query = view.items.query("SELECT VALUE c.total FROM c", options);
      assert.deepEqual((await query.fetchAll()).resources, [total]);
    }
  }
  await assert.rejects(view.item("ann", "ann").delete(), { code: 403 });
  await assert.rejects(source.delete(), { code: 400 });

  const { resource } = await view.read();
  assert.partialDeepStrictEqual(resource.materializedViewDefinition, materializedViewDefinition);
  await view.replace({ ...resource, analyticalStorageTtl: -1 });
  await source.replace({ ...(await source.read()).resource, defaultTtl: -1 });
  assert.deepEqual(await server.sql("d", "SELECT userId, total FROM totals"), [["ann", 20]]);
});
