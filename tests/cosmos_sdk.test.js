// The official JavaScript SDK, unmodified, over HTTP and HTTPS.
import assert from "node:assert/strict";
import { Agent } from "node:https";
import { after, describe, test } from "node:test";
import { CosmosClient } from "@azure/cosmos";
import { startServer } from "./harness.js";

const server = await startServer();
after(() => server.stop());

const ifMatch = ({ _etag }) => ({ accessCondition: { type: "IfMatch", condition: _etag } });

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

    test("a document through its life", async () => {
      const orders = await makeContainer("orders");
      const totals = () => server.sql(scheme, "SELECT id, cost.total FROM orders");
      const order = { id: "é 1", customer: "zoë", cost: { total: 12.5 } };
      const item = orders.item(order.id, order.customer);

      const created = await orders.items.create(order);
      assert.equal(created.etag, created.resource._etag);
      assert.ok(created.requestCharge > 0);
      assert.deepEqual((await item.read()).resource, created.resource);
      assert.deepEqual(await totals(), [["é 1", 12.5]]);
      await assert.rejects(orders.items.create(order), { code: 409 });
      const unchanged = { accessCondition: { type: "IfNoneMatch", condition: created.etag } };
      assert.equal((await item.read(unchanged)).statusCode, 304);

      await item.replace({ ...order, cost: { total: 20 } }, ifMatch(created.resource));
      assert.deepEqual(await totals(), [["é 1", 20]]);
      await assert.rejects(item.replace(order, ifMatch(created.resource)), { code: 412 });
      await assert.rejects(orders.items.upsert(order, ifMatch(created.resource)), { code: 412 });
      await assert.rejects(item.delete(ifMatch(created.resource)), { code: 412 });

      const upserted = await orders.items.upsert({ ...order, cost: { total: 30 } });
      assert.equal(upserted.statusCode, 200);
      assert.deepEqual(await totals(), [["é 1", 30]]);
      await item.delete(ifMatch(upserted.resource));
      assert.equal((await item.read()).statusCode, 404);
      assert.deepEqual(await totals(), []);
      assert.equal((await orders.items.upsert(order)).statusCode, 201);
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
