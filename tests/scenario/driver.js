// The scenario's steps in the JavaScript SDK. Takes the endpoint and the key.
import { createInterface } from "node:readline";
import { CosmosClient } from "@azure/cosmos";

const [endpoint, accountKey] = process.argv.slice(2);
const clients = new Map();

const optionsOf = ({ etag, trigger }) => ({
  accessCondition: etag && { type: "IfMatch", condition: etag },
  preTriggerInclude: trigger,
});
const throughputOf = ({ manual, autoscale }) =>
  autoscale ? { maxThroughput: autoscale } : { throughput: manual };

// The SDK reports a missing document without throwing.
async function resourceOf(request) {
  const { resource, statusCode } = await request;
  if (statusCode === 404) throw Object.assign(new Error("not found"), { code: statusCode });
  return resource;
}

async function query(container, { text, parameters, key, pageSize, resume }) {
  const start = (continuationToken) =>
    container.items.query(
      { query: text, parameters },
      { partitionKey: key, maxItemCount: pageSize ?? undefined, continuationToken },
    );
  if (!resume) return (await start().fetchAll()).resources;
  const rows = [];
  let page;
  do {
    page = await start(page?.continuationToken).fetchNext();
    rows.push(...page.resources);
  } while (page.continuationToken);
  return rows;
}

function verbsFor(step, client) {
  const { id, key, item, text: body, operations, condition } = step;
  const database = client.database(step.database);
  const container = step.container && database.container(step.container);
  const readOffer = () => (container ?? database).readOffer();
  return {
    createDatabase: () =>
      resourceOf(client.databases.create({ id: step.database, ...throughputOf(step) })),
    createContainer: () =>
      resourceOf(
        database.containers.create({
          id: step.container,
          partitionKey: {
            paths: step.paths,
            kind: step.paths[1] ? "MultiHash" : "Hash",
            version: 2,
          },
          defaultTtl: step.ttl,
          uniqueKeyPolicy: step.unique && { uniqueKeys: [{ paths: step.unique }] },
          analyticalStorageTtl: -1,
          ...throughputOf(step),
        }),
      ),
    async throughput() {
      const { content } = (await readOffer()).resource;
      const autoscale = content.offerAutopilotSettings?.maxThroughput;
      return autoscale ? { autoscale } : { manual: content.offerThroughput };
    },
    async setThroughput() {
      const { offer, resource } = await readOffer();
      if (step.autoscale) resource.content.offerAutopilotSettings.maxThroughput = step.autoscale;
      else resource.content.offerThroughput = step.manual;
      await offer.replace(resource);
    },
    create: () => resourceOf(container.items.create(item, optionsOf(step))),
    upsert: () => resourceOf(container.items.upsert(item, optionsOf(step))),
    replace: () => resourceOf(container.item(id, key).replace(item, optionsOf(step))),
    read: () => resourceOf(container.item(id, key).read()),
    delete: () => resourceOf(container.item(id, key).delete(optionsOf(step))),
    deletePartition: () => resourceOf(container.deleteAllItemsForPartitionKey(key)),
    patch: () =>
      resourceOf(container.item(id, key).patch(condition ? { condition, operations } : operations)),
    batch: async () =>
      (await container.items.batch(operations, key)).result.map((each) => each.statusCode),
    async bulk() {
      const results = await container.items.executeBulkOperations(
        step.items.map((each) => ({
          operationType: "Create",
          resourceBody: each,
          partitionKey: each.pk,
        })),
      );
      return results.map(({ response, error }) => response?.statusCode ?? error.code);
    },
    // This SDK reads many documents as a bulk request.
    async readMany() {
      const results = await container.items.executeBulkOperations(
        step.items.map(([id, partitionKey]) => ({ operationType: "Read", id, partitionKey })),
      );
      return results.flatMap(({ response }) => response?.resourceBody?.id ?? []);
    },
    query: () => query(container, step),
    ranges: async () => (await container.getFeedRanges()).length,
    conflicts: async () => (await container.conflicts.readAll().fetchAll()).resources,
    defineProcedure: () => resourceOf(container.scripts.storedProcedures.create({ id, body })),
    defineFunction: () => resourceOf(container.scripts.userDefinedFunctions.create({ id, body })),
    defineTrigger: () =>
      resourceOf(
        container.scripts.triggers.create({
          id,
          body,
          triggerType: "pre",
          triggerOperation: "all",
        }),
      ),
    execute: () => resourceOf(container.scripts.storedProcedure(id).execute(key, step.arguments)),
    async permit() {
      const { user } = await database.users.create({ id: step.user });
      const { permission } = await user.permissions.create({
        id: "p",
        permissionMode: step.mode,
        resource: container.url,
        resourcePartitionKey: key,
      });
      return (await permission.read()).resource._token;
    },
    deleteUser: () => resourceOf(database.user(step.user).delete()),
  };
}

for await (const line of createInterface(process.stdin)) {
  const step = JSON.parse(line);
  const secret = step.credential ?? accountKey;
  if (!clients.has(secret)) {
    const resourceTokens = { [`dbs/${step.database}/colls/${step.container}`]: secret };
    const credential = secret.startsWith("type=") ? { resourceTokens } : { key: secret };
    clients.set(secret, new CosmosClient({ endpoint, ...credential }));
  }
  const verb = verbsFor(step, clients.get(secret))[step.do];
  const outcome = await verb().then(
    (value) => ({ value: value ?? null }),
    (error) => ({ status: error.code ?? 0, message: error.message }),
  );
  console.log(JSON.stringify(outcome));
}
for (const client of clients.values()) client.dispose();
