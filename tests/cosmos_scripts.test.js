// Server-side scripts in Cosmos's callback style, through the official JavaScript SDK, unmodified.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startWithClient } from "./cosmos_client.js";

const { server, client } = await startWithClient();
const { database } = await client.databases.create({ id: "d" });

async function makeContainer(id) {
  const definition = { id, partitionKey: "/pk", analyticalStorageTtl: -1 };
  return (await database.containers.create(definition)).container;
}

async function define(container, body) {
  return (await container.scripts.storedProcedures.create({ id: body.name, body })).sproc;
}

function load(documents) {
  const collection = getContext().getCollection();
  const step = (index) => {
    if (index === documents.length) return getContext().getResponse().setBody(index);
    collection.createDocument(collection.getSelfLink(), documents[index], (error) => {
      if (error) throw error;
      step(index + 1);
    });
  };
  step(0);
}

function purge(query) {
  let deleted = 0;
  const step = (continuation) =>
    __.queryDocuments(__.getSelfLink(), query, { continuation }, (_error, page, options) => {
      for (const document of page) __.deleteDocument(document._self, {}, () => deleted++);
      if (options.continuation) step(options.continuation);
      else __.readDocuments(__.getSelfLink(), () => __.response.setBody({ deleted }));
    });
  step();
}

test("long chains of callbacks load and purge atomically", async () => {
  const container = await makeContainer("chains");
  const documents = Array.from({ length: 3000 }, (_, n) => ({ id: `${n}`, pk: "p", n }));
  const loader = await define(container, load);
  await assert.rejects(loader.execute("p", [[...documents, documents[0]]]), {
    code: 400,
    substatus: 409,
  });
  assert.deepEqual(await server.sql("d", "SELECT COUNT(*) FROM chains"), [[0]]);
  assert.equal((await loader.execute("p", [documents])).resource, 3000);

  const purger = await define(container, purge);
  const { resource } = await purger.execute("p", ["SELECT c._self FROM c WHERE c.n >= 10"]);
  assert.deepEqual(resource, { deleted: 2990 });
  assert.deepEqual(await server.sql("d", "SELECT COUNT(*), MAX(n) FROM chains"), [[10, 9]]);
});

test("the log comes back when asked for, even from a failure", async () => {
  const container = await makeContainer("logs");
  const procedure = await define(container, function talk(fails) {
    console.log("héllo\r\n", { a: 1 });
    if (fails) throw new Error(ErrorCodes.Forbidden, "not you");
  });
  const logOf = ({ headers }) => decodeURIComponent(headers["x-ms-documentdb-script-log-results"]);
  const options = { enableScriptLogging: true };
  assert.equal(logOf(await procedure.execute("p", [], options)), 'héllo\r\n {"a":1}');
  const failure = await procedure.execute("p", [true], options).catch((error) => error);
  assert.deepEqual([failure.code, failure.substatus], [400, 403]);
  assert.match(failure.message, /not you \(line 3 of talk\)/);
  assert.match(logOf(failure), /héllo/);
});

test("triggers and functions", async () => {
  const { scripts, items } = await makeContainer("triggers");
  const before = () => {
    const request = getContext().getRequest();
    request.setBody({ ...request.getBody(), checked: true });
  };
  const afterwards = () => {
    const response = getContext().getResponse();
    response.setBody({ ...response.getBody(), shown: true });
  };
  for (const [triggerType, body] of Object.entries({ pre: before, post: afterwards })) {
    await scripts.triggers.create({
      id: triggerType,
      body,
      triggerType,
      triggerOperation: "create",
    });
  }
  const options = { preTriggerInclude: ["pre"], postTriggerInclude: "post" };
  const { item, resource, etag } = await items.create({ id: "a", pk: "p", n: 2 }, options);
  const stored = (await item.read()).resource;
  assert.deepEqual([resource.checked, resource.shown], [true, true]);
  assert.deepEqual([stored.checked, stored.shown], [true, undefined]);
  assert.deepEqual([resource._etag, etag], [stored._etag, stored._etag]);

  await scripts.userDefinedFunctions.create({ id: "cube", body: (n) => n ** 3 });
  const { resources } = await items.query("SELECT VALUE udf.cube(c.n) FROM c").fetchAll();
  assert.deepEqual(resources, [8]);
});
