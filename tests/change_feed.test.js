import assert from "node:assert/strict";
import { test } from "node:test";
import {
  ChangeFeedMode,
  ChangeFeedPolicy,
  ChangeFeedRetentionTimeSpan,
  ChangeFeedStartFrom,
} from "@azure/cosmos";
import { startWithClient } from "./cosmos_client.js";

const { client } = await startWithClient();
const { database } = await client.databases.create({ id: "feed" });

// All that the feed has now, and where to go on from.
async function drain(container, changeFeedStartFrom, changeFeedMode) {
  const options = { changeFeedStartFrom, changeFeedMode, maxItemCount: 4 };
  const items = [];
  for await (const page of container.items.getChangeFeedIterator(options).getAsyncIterator()) {
    if (page.statusCode === 304) {
      return { items, next: ChangeFeedStartFrom.Continuation(page.continuationToken) };
    }
    items.push(...page.result);
  }
}

const idsOf = (items) => items.map((item) => item.id);

for (const [id, partitionKey, keyOfP3] of [
  ["v1", { paths: ["/pk"] }, "p3"],
  ["v2", { paths: ["/pk"], version: 2 }, "p3"],
  ["hierarchical", { paths: ["/pk", "/id"], kind: "MultiHash", version: 2 }, ["p3"]],
]) {
  test(`latest versions by container, feed range and key (${id})`, async () => {
    const { container } = await database.containers.create({ id, partitionKey });
    const all = Array.from({ length: 40 }, (_, n) => `${n + 10}`);
    for (const id of [...all, "13"]) await container.items.upsert({ id, pk: `p${id % 10}` });

    const whole = await drain(container, ChangeFeedStartFrom.Beginning());
    assert.deepEqual(idsOf(whole.items).sort(), all);
    const byRange = [];
    for (const range of await container.getFeedRanges()) {
      byRange.push(...(await drain(container, ChangeFeedStartFrom.Beginning(range))).items);
    }
    assert.deepEqual(idsOf(byRange).sort(), all);
    const p3 = await drain(container, ChangeFeedStartFrom.Beginning(keyOfP3));
    assert.deepEqual(idsOf(p3.items), ["23", "33", "43", "13"]);
    const sinceYesterday = ChangeFeedStartFrom.Time(new Date(Date.now() - 86_400_000));
    assert.equal((await drain(container, sinceYesterday)).items.length, 40);

    const now = await drain(container, ChangeFeedStartFrom.Now());
    assert.deepEqual(now.items, []);
    await container.items.create({ id: "new", pk: "p3" });
    for (const { next } of [whole, p3, now]) {
      assert.deepEqual(idsOf((await drain(container, next)).items), ["new"]);
    }
  });
}

test("all versions and deletes", async () => {
  const { container, resource } = await database.containers.create({
    id: "history",
    partitionKey: "/pk",
    changeFeedPolicy: new ChangeFeedPolicy(ChangeFeedRetentionTimeSpan.fromMinutes(5)),
  });
  assert.equal(resource.changeFeedPolicy.retentionDuration, 5);
  const mode = ChangeFeedMode.AllVersionsAndDeletes;
  const starts = [];
  for (const scope of [undefined, "p"]) {
    starts.push((await drain(container, ChangeFeedStartFrom.Now(scope), mode)).next);
  }
  await container.items.create({ id: "a", pk: "p", v: 1 });
  await container.item("a", "p").patch([{ op: "incr", path: "/v", value: 1 }]);
  await container.item("a", "p").delete();

  for (const start of starts) {
    const { items } = await drain(container, start, mode);
    assert.deepEqual(
      items.map((change) => [change.metadata.operationType, change.previous?.v, change.current.v]),
      [
        ["create", undefined, 1],
        ["replace", 1, 2],
        ["delete", 2, undefined],
      ],
    );
  }
});
