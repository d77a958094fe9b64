// NoSQL queries through the official JavaScript SDK: answered whole by the server, and merged by
// the SDK from the server's query plan.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { startWithClient } from "./cosmos_client.js";

const QUERIES = JSON.parse(readFileSync(new URL("queries/nosql/paging.json", import.meta.url)));

const { client } = await startWithClient();

let seed = 11;
function pick(choices) {
  seed = (seed * 48271) % 2147483647;
  return choices[seed % choices.length];
}

const { database } = await client.databases.create({ id: "d" });
const { container } = await database.containers.create({ id: "c", partitionKey: "/pk" });
for (let n = 0; n < 20; n++) {
  await container.items.create({
    id: `d${n}`,
    pk: `p${n % 7}`,
    n,
    rank: pick([undefined, null, true, 1, 2, 2, 2.5, "a", "b"]),
    group: pick([..."wxyz"]),
    amount: pick([undefined, 3, 5, 8, 13, 21, 34]),
    tags: pick([[], ["p"], ["q", "p"], ["r", "p", "r"]]),
    long: "k".repeat(900) + pick([..."abc"]),
  });
}

const fetchAll = async (query, options) =>
  (await container.items.query(query, options).fetchAll()).resources;

// Each page is asked for afresh, with nothing but its token.
async function fetchPages(query, options) {
  const pages = [];
  let continuationToken;
  do {
    const page = await container.items.query(query, { ...options, continuationToken }).fetchNext();
    pages.push(page.resources);
    continuationToken = page.continuationToken;
  } while (continuationToken);
  return pages;
}

const sortKeys = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
const inAnyOrder = (rows) => rows.map((row) => JSON.stringify(row, sortKeys)).sort();

for (const query of QUERIES) {
  test(`every page size gives the same rows: ${query}`, async () => {
    const whole = await fetchAll(query, { maxItemCount: -1 });
    assert.ok(whole.length > 0);
    for (let maxItemCount = 1; maxItemCount <= whole.length + 1; maxItemCount++) {
      const pages = await fetchPages(query, { maxItemCount });
      assert.deepEqual(pages.flat(), whole);
      assert.ok(pages.every((page) => page.length <= maxItemCount));
    }
  });

  // The SDK merges neither a subquery's groups nor sort keys of mixed types.
  if (/FROM \(|ORDER BY.*c\.rank/.test(query)) continue;
  test(`the SDK merges the same rows from a plan: ${query}`, async () => {
    const whole = await fetchAll(query);
    for (const maxItemCount of [1, 3, 100]) {
      const merged = await fetchAll(query, { forceQueryPlan: true, maxItemCount });
      // The SDK breaks ties between ranges in its own way.
      if (/ORDER BY.*c\.(n|amount)\b/.test(query)) assert.deepEqual(merged, whole);
      else if (/TOP|OFFSET/.test(query)) assert.equal(merged.length, whole.length);
      else assert.deepEqual(inAnyOrder(merged), inAnyOrder(whole));
    }
  });
}

test("the SDK resumes an ORDER BY that it merges, with a filter and tokens of its own", async () => {
  for (const order of ["c.n", "c.n DESC", "c.group", "c.group DESC"]) {
    const query = `SELECT c.id, c.group FROM c ORDER BY ${order}`;
    const whole = await fetchAll(query);
    for (const maxItemCount of [1, 2, 7]) {
      const rows = (await fetchPages(query, { enableQueryControl: true, maxItemCount })).flat();
      assert.deepEqual(inAnyOrder(rows), inAnyOrder(whole));
      assert.deepEqual(
        rows.map((row) => row.group),
        whole.map((row) => row.group),
      );
    }
  }
});

test("a plan sends a query to each range that it needs, once", async () => {
  const forceQueryPlan = true;
  assert.deepEqual(await fetchAll("SELECT * FROM (SELECT VALUE 1) one", { forceQueryPlan }), [1]);
  const count = "SELECT VALUE COUNT(1) FROM c";
  assert.deepEqual(await fetchAll(`${count} WHERE c.pk IN ("p1", "p6")`, { forceQueryPlan }), [5]);
  assert.deepEqual(await fetchAll(`${count} WHERE c.pk = 1 AND c.pk = 2`, { forceQueryPlan }), [0]);
});

test("readAll, parameters, and queries of the catalog", async () => {
  assert.equal((await container.items.readAll().fetchAll()).resources.length, 20);
  const parameters = [
    { name: "@ids", value: ["d3", "d4", "' OR true --"] },
    { name: "@top", value: 5 },
  ];
  const query = "SELECT TOP @top VALUE c.n FROM c WHERE ARRAY_CONTAINS(@ids, c.id) ORDER BY c.n";
  assert.deepEqual(await fetchAll({ query, parameters }), [3, 4]);
  const ids = "SELECT VALUE r.id FROM root r";
  assert.deepEqual((await client.databases.query(ids).fetchAll()).resources, ["d"]);
  assert.deepEqual((await database.containers.query(ids).fetchAll()).resources, ["c"]);
});

test("a syntax error gives its place", async () => {
  await assert.rejects(fetchAll("SELECT *\nFORM c"), { code: 400, message: /line 2, column 1/ });
});
