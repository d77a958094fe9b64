// T-SQL over TDS through tedious, unmodified.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Connection, Request, TYPES } from "tedious";
import { startServer } from "./harness.js";

const server = await startServer();
const open = [];
after(() => {
  for (const connection of open) connection.close();
  return server.stop();
});

const LONG_TEXT = "naïve 語 😀 ".repeat(20_000);
await fetch(`${server.endpoint}api/import/shop/orders`, {
  method: "POST",
  headers: { authorization: `Bearer ${server.key}` },
  body: [
    { id: "1", total: 9.5, note: LONG_TEXT },
    { id: "2", total: 20, note: "" },
    { id: "3", total: 31.25 },
  ]
    .map((order) => JSON.stringify(order))
    .join("\n"),
});

/** Calls `start` with a callback, and gives what that is called with. */
const wait = (start) =>
  new Promise((resolve, reject) =>
    start((error, value) => (error ? reject(error) : resolve(value))),
  );

async function connect(options = {}, userName = "parallax", password = server.key) {
  const connection = new Connection({
    server: "localhost",
    authentication: { type: "default", options: { userName, password } },
    options: {
      port: server.sqlPort,
      database: "shop",
      cryptoCredentialsDetails: { ca: server.certificate },
      ...options,
    },
  });
  open.push(connection);
  await wait((done) => connection.connect(done));
  return connection;
}

/** Gives the rows of every result set, and the output parameters. `prepare` is given the request. */
async function run(connection, method, text, prepare = () => {}) {
  const result = { sets: [], outputs: {} };
  await wait((done) => {
    const request = new Request(text, done);
    request.on("columnMetadata", () => result.sets.push([]));
    request.on("row", (cells) => result.sets.at(-1).push(cells.map((cell) => cell.value)));
    request.on("returnValue", (name, value) => Object.assign(result.outputs, { [name]: value }));
    request.on("doneProc", (_count, _more, status) => Object.assign(result, { status }));
    prepare(request);
    connection[method](request);
  });
  return result;
}

const shared = await connect();
const rows = async (text, connection = shared) =>
  (await run(connection, "execSqlBatch", text)).sets[0];

for (const [name, options] of Object.entries({
  "TLS inside TDS": { encrypt: true },
  "strict TLS": { encrypt: "strict" },
  "clear text": { encrypt: false },
  "TDS 7.3 with the least packets": { tdsVersion: "7_3_B", packetSize: 512 },
  "the largest packets": { packetSize: 32767 },
})) {
  test(`stored text comes whole over ${name}`, async () => {
    const connection = await connect(options);
    const notes = await rows("SELECT note FROM orders ORDER BY id", connection);
    assert.deepEqual(notes, [[LONG_TEXT], [""], [null]]);
    const mine = "SELECT encrypt_option FROM sys.dm_exec_connections WHERE session_id = @@SPID";
    assert.deepEqual(await rows(mine, connection), [
      [options.encrypt === false ? "FALSE" : "TRUE"],
    ]);
  });
}

const UUID = "6F9619FF-8B86-D011-B42D-00C04FC964FF";
// A type, a value, that value as T-SQL writes it, and any options.
const PARAMETERS = [
  ["Bit", true, "1"],
  ["TinyInt", 255, "255"],
  ["SmallInt", -32768, "-32768"],
  ["Int", -2147483648, "-2147483648"],
  ["BigInt", "-9223372036854775807", "-9223372036854775807"],
  ["Real", 1.5, "1.5"],
  ["Float", 1e300, "1e300"],
  ["Decimal", -12345.678, "-12345.678", { precision: 20, scale: 3 }],
  ["Numeric", 0.5, "0.5", { precision: 2, scale: 1 }],
  ["Money", -922337203.5807, "-922337203.5807"],
  ["SmallMoney", 214748.3647, "214748.3647"],
  ["Date", new Date("1000-01-01Z"), "'1000-01-01'"],
  ["Time", new Date("1970-01-01T23:59:59.999Z"), "'23:59:59.999'", { scale: 3 }],
  ["SmallDateTime", new Date("2079-06-06T23:59Z"), "'2079-06-06 23:59'"],
  ["DateTime", new Date("1753-01-01T12:00:00.010Z"), "'1753-01-01 12:00:00.010'"],
  ["DateTime2", new Date("9999-12-31T01:02:03.456Z"), "'9999-12-31 01:02:03.456'"],
  ["DateTimeOffset", new Date("2024-02-29T23:00Z"), "'2024-03-01 04:30 +05:30'"],
  ["UniqueIdentifier", UUID, `'${UUID}'`],
  ["Char", "abc", "'abc'"],
  ["VarChar", "é語😀", "'é語😀'", { length: 20 }],
  ["NChar", "é語", "N'é語'"],
  ["NVarChar", "it's 😀", "N'it''s 😀'"],
  ["NVarChar", LONG_TEXT, "(SELECT note FROM orders WHERE id = '1')"],
  ["Text", "é語", "'é語'"],
  ["NText", "é語", "N'é語'"],
  ["Binary", Buffer.from([0, 255]), "0x00FF", { length: 2 }],
  ["VarBinary", Buffer.alloc(0), "0x"],
  ["VarBinary", Buffer.alloc(9000, 1), `0x${"01".repeat(9000)}`],
  ["Image", Buffer.from([1]), "0x01"],
];

test("each type of parameter means what was sent, and comes back the same", async () => {
  for (const [type, value, literal, options] of PARAMETERS) {
    const query = `SELECT @v, @none, IIF(@v = ${literal}, 'same', 'other')`;
    const { sets } = await run(shared, "execSql", query, (request) => {
      request.addParameter("v", TYPES[type], value, options);
      request.addParameter("none", TYPES[type], null, options);
    });
    assert.deepEqual(sets, [[[value, null, "same"]]], type);
  }
});

test("a sql_variant keeps its type", async () => {
  const values = [
    "1",
    "N'é'",
    "2.5",
    "0x01",
    "CAST('2024-01-02' AS date)",
    `CAST(1 AS bit)`,
    "NULL",
  ];
  assert.deepEqual(await rows(`SELECT ${values.map((v) => `CAST(${v} AS sql_variant)`)}`), [
    [1, "é", 2.5, Buffer.from([1]), new Date("2024-01-02Z"), true, null],
  ]);
});

test("output parameters and a return status come back", async () => {
  const query = "SELECT @count = COUNT(*), @word = @word + N'語' FROM orders WHERE total > @least";
  const { outputs, status } = await run(shared, "execSql", query, (request) => {
    request.addParameter("least", TYPES.Int, 10);
    request.addOutputParameter("count", TYPES.Int);
    request.addOutputParameter("word", TYPES.NVarChar, "é", { length: 10 });
  });
  assert.deepEqual([outputs, status], [{ count: 2, word: "é語" }, 0]);
});

test("a procedure is called by name", async () => {
  const { sets } = await run(shared, "callProcedure", "sp_tables", (request) =>
    request.addParameter("table_name", TYPES.NVarChar, "ord%"),
  );
  assert.deepEqual(sets, [[["shop", "dbo", "orders", "TABLE", null]]]);
  await assert.rejects(run(shared, "callProcedure", "sp_missing"), { number: 2812 });
});

test("a prepared statement runs many times", async () => {
  const found = [];
  let finish;
  const request = new Request("SELECT id FROM orders WHERE total > @least", (e) => finish(e));
  request.addParameter("least", TYPES.Float);
  request.on("row", ([id]) => found.push(id.value));
  await wait((done) => shared.prepare(request.on("prepared", done).on("error", done)));
  for (const step of [{ least: 30 }, { least: 99 }, { least: 30 }, undefined]) {
    await wait((done) => {
      finish = done;
      step ? shared.execute(request, step) : shared.unprepare(request);
    });
  }
  assert.deepEqual(found, ["3", "3"]);
});

test("a batch gives its results, messages and errors in order", async () => {
  const connection = await connect();
  const heard = [];
  connection.on("infoMessage", ({ message }) => heard.push(message));
  connection.on("errorMessage", (error) => heard.push([error.number, error.lineNumber]));
  const batch = "SELECT 1; PRINT 'two'\nSELECT 3 / 0; SELECT 4";
  const listen = (request) => request.on("row", ([cell]) => heard.push(cell.value));
  await assert.rejects(run(connection, "execSqlBatch", batch, listen), { number: 8134 });
  assert.deepEqual(heard, [1, "two", [8134, 2], 4]);
  await assert.rejects(rows("SELECT nothing FROM orders"), { number: 207 });
  await assert.rejects(rows("SELECT * FROM nothing"), { number: 208 });
});

test("transactions are counted, and a reset forgets everything", async () => {
  const connection = await connect();
  await wait((done) => connection.beginTransaction(done));
  assert.deepEqual(
    [connection.inTransaction, await rows("SELECT @@TRANCOUNT", connection)],
    [true, [[1]]],
  );
  await wait((done) => connection.commitTransaction(done));
  assert.equal(connection.inTransaction, false);
  await rows("BEGIN TRANSACTION; USE master", connection);
  await wait((done) => connection.reset(done));
  assert.deepEqual(await rows("SELECT DB_NAME(), @@TRANCOUNT", connection), [["shop", 0]]);
});

test("a request that times out is cancelled", async () => {
  const endless = run(shared, "execSql", "WHILE 1 = 1 SET NOCOUNT OFF", (r) => r.setTimeout(50));
  await assert.rejects(endless, { code: "ETIMEOUT" });
  assert.deepEqual(await rows("SELECT 1"), [[1]]);
});

test("a login sees only what it was granted", async () => {
  await rows(
    "CREATE LOGIN ann WITH PASSWORD = 'Correct horse 1'",
    await connect({ database: "master" }),
  );
  await assert.rejects(connect({}, "ann", "wrong"), /ogin failed/);
  await assert.rejects(connect({}, "ann", "Correct horse 1"), /shop/);
  await rows("CREATE VIEW totals AS SELECT id, total FROM orders");
  await rows("CREATE USER ann FOR LOGIN ann; GRANT SELECT ON totals TO ann");
  const ann = await connect({}, "ann", "Correct horse 1");
  assert.deepEqual(await rows("SELECT COUNT(*) FROM totals", ann), [[3]]);
  const columns = "SELECT TABLE_NAME, COLUMN_NAME FROM INFORMATION_SCHEMA.COLUMNS ORDER BY 2";
  assert.deepEqual(await rows(columns, ann), [
    ["totals", "id"],
    ["totals", "total"],
  ]);
  const rights = `SELECT HAS_PERMS_BY_NAME('totals', 'OBJECT', 'SELECT'), COL_LENGTH('orders', 'id'),
    HAS_PERMS_BY_NAME('orders', 'OBJECT', 'SELECT'), IS_SRVROLEMEMBER('sysadmin'),
    (SELECT definition FROM sys.sql_modules), (SELECT COUNT(*) FROM sys.dm_exec_sessions)`;
  assert.deepEqual(await rows(rights, ann), [[1, null, 0, 0, null, 1]]);
});
