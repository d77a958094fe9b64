// MongoDB's Node driver, and Mongoose.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { Decimal128, GridFSBucket, Long, MongoClient } from "mongodb";
import mongoose from "mongoose";
import { startServer } from "./harness.js";

let server;
let client;

before(async () => {
  server = await startServer();
  client = await MongoClient.connect(server.mongoUri, { tls: true, ca: server.certificate });
  await mongoose.connect(server.mongoUri, { dbName: "library" });
});

after(async () => {
  await Promise.all([client.close(), mongoose.disconnect()]);
  await server.stop();
});

test("the driver writes, reads in batches and aggregates", async () => {
  const orders = client.db("shop").collection("orders");
  await orders.insertMany(Array.from({ length: 300 }, (_, n) => ({ n, shop: n % 3 })));
  const exact = { total: Decimal128.fromString("0.10"), big: Long.MAX_VALUE };
  await orders.updateOne({ n: 7 }, { $set: exact });
  assert.deepEqual(
    await orders.findOne({ n: 7 }, { projection: { _id: 0, total: 1, big: 1 } }),
    exact,
  );
  const found = await orders.find({ shop: 1 }).sort({ n: -1 }).batchSize(30).toArray();
  assert.deepEqual([found.length, found[0].n], [100, 298]);
  const groups = [
    { $group: { _id: "$shop", n: { $sum: 1 } } },
    { $sort: { _id: 1 } },
    { $limit: 1 },
  ];
  assert.deepEqual(await orders.aggregate(groups).toArray(), [{ _id: 0, n: 100 }]);
  const bulk = await client.bulkWrite([
    { namespace: "shop.orders", name: "deleteMany", filter: { shop: 2 } },
    { namespace: "shop.notes", name: "insertOne", document: { text: "closed" } },
  ]);
  assert.deepEqual([bulk.deletedCount, bulk.insertedCount], [100, 1]);
  assert.equal(await orders.estimatedDocumentCount(), 200);
});

test("the driver follows changes", async () => {
  const stock = await client.db("shop").createCollection("stock");
  const changes = stock.watch([], { fullDocument: "updateLookup", maxAwaitTimeMS: 20 });
  assert.equal(await changes.tryNext(), null);
  await stock.insertOne({ _id: 1, left: 5 });
  await stock.updateOne({ _id: 1 }, { $inc: { left: -1 } });
  assert.equal((await changes.next()).operationType, "insert");
  assert.deepEqual((await changes.next()).updateDescription.updatedFields, { left: 4 });
  await changes.close();
});

test("GridFS keeps a file", async () => {
  const bucket = new GridFSBucket(client.db("files"));
  const content = Buffer.alloc(700_000, "parallax");
  await new Promise((done, fail) => {
    bucket.openUploadStream("a.bin").on("finish", done).on("error", fail).end(content);
  });
  const pieces = await bucket.openDownloadStreamByName("a.bin").toArray();
  assert.ok(Buffer.concat(pieces).equals(content));
});

test("Mongoose builds indexes, saves, populates and detects a stale version", async () => {
  const Author = mongoose.model("Author", { email: { type: String, unique: true } });
  const fields = { title: String, tags: [String], author: { type: "ObjectId", ref: "Author" } };
  const Book = mongoose.model("Book", new mongoose.Schema(fields, { timestamps: true }));
  await Promise.all([Author.init(), Book.init()]);
  assert.deepEqual(await Author.syncIndexes(), []);

  const author = await Author.create({ email: "a@example.com" });
  await assert.rejects(Author.create({ email: "a@example.com" }), {
    code: 11000,
    keyValue: { email: "a@example.com" },
  });
  const book = await Book.create({ title: "One", tags: ["a", "b"], author });
  const stale = await Book.findById(book.id).populate("author");
  assert.equal(stale.author.email, "a@example.com");
  book.tags.pull("a");
  await book.save();
  stale.tags.set(1, "c");
  await assert.rejects(stale.save(), mongoose.Error.VersionError);

  const options = { upsert: true, returnDocument: "after" };
  const made = await Book.findOneAndUpdate({ title: "Two" }, { $push: { tags: "z" } }, options);
  assert.ok(made.createdAt instanceof Date);
  assert.deepEqual(await Book.distinct("tags"), ["b", "z"]);
  assert.equal(await Book.countDocuments({ title: /^t/i }), 1);
});
