// KQL through the official JavaScript SDKs, unmodified. Their token is the key.
import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { after, test } from "node:test";
import { Client, ClientRequestProperties, KustoConnectionStringBuilder } from "azure-kusto-data";
import { DataFormat, IngestionProperties, StreamingIngestClient } from "azure-kusto-ingest";
import { startServer } from "./harness.js";

const server = await startServer();
const address = KustoConnectionStringBuilder.withAccessToken(server.endpoint, server.key);
const client = new Client(address);
after(() => {
  client.close();
  return server.stop();
});
await client.execute("d", ".create database d");

const rowsOf = (response) => response.primaryResults[0].toJSON().data;

test("streamed records are queried at once, by both versions of the protocol", async () => {
  await client.execute("d", ".create table T (city: string, at: datetime, tags: dynamic)");
  const rules = [
    { column: "city", path: "$.venue.city" },
    { column: "at", path: "$.at" },
    { column: "tags", path: "$.tags" },
  ];
  await client.execute(
    "d",
    `.create table T ingestion json mapping 'M' '${JSON.stringify(rules)}'`,
  );
  const at = new Date("2024-01-02T03:04:05.678Z");
  const lines = ["Köln", "Oslo"].map((city) => JSON.stringify({ venue: { city }, at, tags: [1] }));
  const ingest = new StreamingIngestClient(
    address,
    new IngestionProperties({
      database: "d",
      table: "T",
      format: DataFormat.JSON,
      ingestionMappingReference: "M",
    }),
  );
  await ingest.ingestFromStream(Readable.from([lines.join("\n")]));
  ingest.close();

  const properties = new ClientRequestProperties();
  properties.setParameter("wanted", "Köln");
  properties.setTimeout(60_000);
  const query = "declare query_parameters(wanted: string); T | where city == wanted";
  const expected = [{ city: "Köln", at, tags: [1] }];
  assert.deepEqual(rowsOf(await client.executeQuery("d", query, properties)), expected);
  assert.deepEqual(rowsOf(await client.executeQueryV1("d", query, properties)), expected);
  assert.equal(rowsOf(await client.execute("d", ".show tables"))[0].TableName, "T");
});

test("failures are raised, whether before the rows or after some", async () => {
  await assert.rejects(client.execute("d", "Absent | count"), ({ response }) => {
    assert.equal(response.status, 400);
    return response.data.error["@message"].includes("Absent");
  });
  const cut = "set truncationmaxrecords=1; range x from 1 to 2 step 1";
  await assert.rejects(client.executeQuery("d", cut), /limit of 1 records/);
  await assert.rejects(client.executeQueryV1("d", cut), /limit of 1 records/);
});
