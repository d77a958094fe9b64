// The official JavaScript SDK, unmodified, over HTTP and HTTPS.
import assert from "node:assert/strict";
import { Agent } from "node:https";
import { after, describe, test } from "node:test";
import { CosmosClient } from "@azure/cosmos";
import { startServer } from "./harness.js";

const server = await startServer();
after(() => server.stop());

for (const scheme of ["http", "https"]) {
  describe(scheme, () => {
    const client = new CosmosClient({
      endpoint: server.endpoint.replace("http", scheme),
      key: server.key,
      agent: scheme === "https" ? new Agent({ ca: server.certificate }) : undefined,
    });
    after(() => client.dispose());

    async function makeContainer(name, partitionKey = "/customer") {
      const { database } = await client.databases.createIfNotExists({ id: scheme });
      const definition = { id: name, partitionKey, analyticalStorageTtl: -1 };
      return (await database.containers.create(definition)).container;
    }

    test("databases are created, listed and deleted", async () => {
      const id = `${scheme} spare`;
      const { database, statusCode } = await client.databases.create({ id });
      assert.equal(statusCode, 201);
      await assert.rejects(client.databases.create({ id }), { code: 409 });
      const { resources } = await client.databases.readAll().fetchAll();
      assert.ok(resources.some((each) => each.id === id));
      await database.delete();
      await assert.rejects(database.read(), { code: 404 });
    });

    test("containers keep their settings", async () => {
      const container = await makeContainer("settings");
      const { resource } = await container.read();
      assert.deepEqual(resource.partitionKey.paths, ["/customer"]);
      assert.equal(resource.analyticalStorageTtl, -1);
      const replaced = await container.replace({ ...resource, analyticalStorageTtl: 60 });
      assert.equal(replaced.resource.analyticalStorageTtl, 60);
      const { resources } = await container.database.containers.readAll().fetchAll();
      assert.ok(resources.some((each) => each.id === "settings"));
      await container.delete();
      await assert.rejects(container.read(), { code: 404 });
    });

    test("missing, null and hierarchical partition keys", async () => {
      const flat = await makeContainer("flat");
      await flat.items.create({ id: "1", which: "missing" });
      await flat.items.create({ id: "1", customer: null, which: "null" });
      assert.equal((await flat.item("1", undefined).read()).resource.which, "missing");
      assert.equal((await flat.item("1", null).read()).resource.which, "null");

      const key = { paths: ["/tenant", "/user"], kind: "MultiHash", version: 2 };
      const nested = await makeContainer("nested", key);
      await nested.items.create({ id: "1", tenant: "t", user: 7 });
      assert.equal((await nested.item("1", ["t", 7]).read()).resource.user, 7);
    });
  });
}
