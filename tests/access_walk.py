"""A request for every route and command of every protocol, and who may make it.

test_access_walk.py checks that these lists match the server's own tables, so a new route needs a
line here. The owner makes all the requests in order, so each must leave what later ones need.
"""

import re
from dataclasses import dataclass, field

from harness import TESTS
from nosql_client import QUERY


@dataclass(frozen=True)
class Access:
    callers: str  # Beside the owner.
    is_audited: bool = False


ANYONE = Access("nobody reader partition container analyst")
CONNECT = Access("reader partition container")
DESCRIBE = Access("reader partition")  # The token is for another partition of the same container.
GRANTED = Access("reader analyst")
READ = Access("reader")
WRITE = Access("")
ADMIN = Access("", is_audited=True)


@dataclass
class Step:
    name: str  # As the server's table has it.
    access: Access
    request: object = None
    path: str = ""
    headers: dict = field(default_factory=dict)
    fails: bool = False  # Even for those who are let in, for want of something to work on.


def source(*patterns):
    return "".join(path.read_text() for each in patterns for path in (TESTS.parent).glob(each))


def rows(text, kind):
    """The leading strings of each row of the C++ tables of this kind."""
    tables = re.findall(rf"to_array<{kind}>\(\s*\{{(.*?\}}),?\s*\}}\);", text, re.DOTALL)
    found = [row for table in tables for row in re.findall(r'\{((?:"[^"]*",\s*)+)', table)]
    assert found, f"there is no table of {kind}"
    return [re.findall(r'"([^"]*)"', row) for row in found]


# What only keys may read: it is in the partition `yours` of shop/orders, and in the KQL table T.
UNGRANTED = "Zebedee"
# What nobody is shown.
SECRET = "hush-hush-and-long-enough"
PASSWORD = "correct horse"

SCRIPT = "function () {}"
CONTAINER = {"partitionKey": {"paths": ["/pk"]}, "analyticalStorageTtl": -1}
CHILDREN = {
    "sprocs": {"body": SCRIPT},
    "triggers": {"body": SCRIPT, "triggerType": "Pre", "triggerOperation": "All"},
    "udfs": {"body": SCRIPT},
}
PERMISSION = {"permissionMode": "Read", "resource": "dbs/shop/colls/orders"}
FLOW = {
    "kind": "flow",
    "database": "shop",
    "run": "manual",
    "script": [
        "source(output(id as string, who as string), store: 'cosmosDB', container: 'orders') ~> s",
        "s sink(format: 'delta', folderPath: 'marts') ~> lake",
    ],
}


def cosmos_names():
    return {" ".join(row[:2]) for row in rows(source("src/api/cosmos/cosmos_api.cc"), "Route")}


def cosmos_steps(world):
    """Each is for the partition `yours`."""
    query = {"query": "SELECT * FROM c"}

    def step(method, path, access, body=None, **options):
        kinds = path.split("/")
        kinds[2::2] = [name if name == "partitionkeydelete" else "*" for name in kinds[2::2]]
        body = query if method in ("QUERY", "PLAN") else body
        headers = {
            "QUERY": QUERY,
            "PLAN": {"x-ms-cosmos-is-query-plan-request": "True"},
            "BATCH": {"x-ms-cosmos-is-batch-request": "True", "x-ms-cosmos-batch-atomic": "True"},
            "CHANGES": {"A-IM": "Incremental Feed"},
        }.get(method, {})
        return Step(f"{method} {'/'.join(kinds)}", access, body, path, headers, **options)

    def family(feed, reads, writes, body, is_replaced=True):
        yield step("GET", feed, reads)
        yield step("QUERY", feed, reads)
        yield step("GET", f"{feed}/old", reads)
        yield step("POST", feed, writes, body | {"id": "new"})
        if is_replaced:
            yield step("PUT", f"{feed}/old", writes, body | {"id": "old"})
        yield step("DELETE", f"{feed}/old", writes)

    orders = "/dbs/shop/colls/orders"
    yield step("GET", "", CONNECT)
    yield step("GET", "/offers", READ)
    yield step("QUERY", "/offers", READ)
    yield step("GET", f"/offers/{world.offer['id']}", READ)
    offer = world.offer | {"content": {"offerThroughput": 900}}
    yield step("PUT", f"/offers/{offer['id']}", ADMIN, offer)
    yield from family("/dbs", READ, ADMIN, {}, is_replaced=False)
    yield from family("/dbs/shop/colls", READ, ADMIN, CONTAINER)
    yield step("GET", orders, DESCRIBE)
    yield step("GET", f"{orders}/pkranges", DESCRIBE)
    yield step("PLAN", f"{orders}/docs", DESCRIBE)
    yield step("CHANGES", f"{orders}/docs", READ)
    yield step("GET", f"{orders}/conflicts", READ)
    yield step("QUERY", f"{orders}/conflicts", READ)
    yield step("GET", f"{orders}/conflicts/old", READ, fails=True)
    yield step("DELETE", f"{orders}/conflicts/old", WRITE, fails=True)
    yield step("POST", f"{orders}/sprocs/old", WRITE, [])
    change = {"operations": [{"op": "set", "path": "/n", "value": 1}]}
    yield step("PATCH", f"{orders}/docs/old", WRITE, change)
    yield step("BATCH", f"{orders}/docs", WRITE, [{"operationType": "Read", "id": "old"}])
    yield from family(f"{orders}/docs", READ, WRITE, {"pk": "yours", "who": UNGRANTED})
    yield step("POST", "/dbs/shop/colls/spare/operations/partitionkeydelete", WRITE)
    for feed, body in CHILDREN.items():
        yield from family(f"{orders}/{feed}", READ, ADMIN, body)
    for each in family("/dbs/shop/users/old/permissions", ADMIN, ADMIN, PERMISSION):
        if each.name.startswith("POST"):
            each.request["resource"] = "dbs/shop/colls/spare"
        yield each
    yield from family("/dbs/shop/users", READ, ADMIN, {})


def http_names():
    admin = rows(source("src/api/admin/admin_api.cc"), "Route")
    studio = rows(source("src/api/studio/studio_api.cc"), "Route")
    dispatch = source("src/cli/server_apis.cc", "src/api/*/*_api.cc", "src/api/*/*_api.h")
    # Any other path that a request is compared with. Those left out only lead to a table.
    paths = set(re.findall(r'(?:path == |Path = |starts_with\()"(/[^"]*)"', dispatch))
    paths -= {"/api", "/api/", "/api/regions/", "/api/snapshots/", "/metrics"}
    paths -= {"/v1/rest/", "/v2/rest/"}
    return (
        {f"{row[0]} /{row[1]}" for row in admin}
        | {f"{row[0]} /api/studio/{row[1]}" for row in studio}
        | paths
    )


def http_steps(world):
    def step(name, access, body=None, *stars, query="", **options):
        path = name.split()[1]
        for star in stars:
            path = path.replace("*", star, 1)
        return Step(name, access, body, path + query, **options)

    def plain(name, access, method, body=None, rest="", **options):
        return Step(name, access, body, f"{method} {name}{rest}", **options)

    yield plain("/healthz", ANYONE, "GET")
    yield plain("/readyz", ANYONE, "GET")
    yield plain("/", ANYONE, "GET", headers={"sec-fetch-dest": "document"})
    yield plain("/studio", ANYONE, "GET")
    yield plain("/studio/session", Access("reader"), "POST", lambda caller: {"key": caller.secret})
    for version in (1, 2):
        yield plain(f"/v{version}/rest/query", READ, "POST", {"db": "shop", "csl": "orders"})
        drop = {"db": "shop", "csl": ".drop table T"}
        yield plain(f"/v{version}/rest/query", ADMIN, "POST", drop, fails=True)
    yield plain("/v1/rest/mgmt", READ, "POST", {"db": "shop", "csl": ".show tables"})
    yield plain("/v1/rest/ingest/", WRITE, "POST", "x\n", "shop/T?streamFormat=csv")

    for name in ("api/jobs", "api/queries", "api/status", "metrics", "api/spark/catalog"):
        yield step(f"GET /{name}", READ)
    yield step("GET /api/export/*/*", READ, None, "shop", "orders")
    yield step("POST /api/sql", READ, {"database": "shop", "query": "SELECT * FROM orders"})
    yield step("DELETE /api/sql/sessions/*", READ, None, "none", fails=True)
    yield step("DELETE /api/queries/*", ADMIN, None, "1", fails=True)
    yield step("POST /api/verify", READ, {})
    yield step("POST /api/snapshots", ADMIN, {})
    yield step("GET /api/snapshots/*/files/*/*", ADMIN, None, "none", "0", "0", fails=True)
    yield step("POST /api/snapshots/*/writes/*", ADMIN, None, "none", "0", fails=True)
    yield step("POST /api/snapshots/*/finish", ADMIN, None, "none", fails=True)
    yield step("DELETE /api/snapshots/*", ADMIN, None, "none", fails=True)
    yield step("POST /api/import/*/*", WRITE, {"id": "i", "pk": "yours"}, "shop", "orders")
    yield step("POST /api/import/*/*", ADMIN, {"id": UNGRANTED}, "shop", "imported")

    yield step("POST /api/flows/describe", READ, {"script": FLOW["script"]})
    yield step("POST /api/flows/preview", ADMIN, FLOW | {"name": "trial", "step": "s"})
    yield step("POST /api/jobs", ADMIN, world.trigger | {"name": "new"})
    yield step("GET /api/jobs/*", READ, None, "trigger")
    yield step("GET /api/jobs/*/runs", READ, None, "flow")
    yield step("POST /api/jobs/*/run", ADMIN, {}, "flow")
    yield step("POST /api/jobs/*/cutover", ADMIN, {}, "trigger", fails=True)
    for action in ("pause", "replay", "resume"):
        yield step(f"POST /api/jobs/*/{action}", ADMIN, {}, "trigger")
    yield step("DELETE /api/jobs/*", ADMIN, None, "trigger")

    yield step("GET /api/lake/*/*", READ, None, "shop", "orders")
    yield step("GET /api/lake/*/*/schema", READ, None, "shop", "orders")
    for method, action, body in (
        ("POST", "flush", None),
        ("PUT", "type", {"path": "/n", "type": "string"}),
        ("PUT", "partitioning", {"partitionBy": ["/pk"]}),
        ("PUT", "representation", {"representation": "full-fidelity"}),
        ("POST", "purge", {"where": f"id = '{UNGRANTED}'", "confirm": True}),
        ("PUT", "ttl", {"ttl": 100_000, "discardArchive": True}),
    ):
        yield step(f"{method} /api/lake/*/*/{action}", ADMIN, body, "shop", "tuned")

    yield step("POST /api/spark/snapshot", READ, {"database": "shop", "container": "orders"})
    yield step("POST /api/spark/plan", READ, world.scan)
    yield step("POST /api/spark/rows", READ, world.scan | {"piece": world.piece})
    yield step("PUT /api/spark/catalog/*/*", ADMIN, world.spark_table, "marts", "new")
    yield step("PUT /api/spark/catalog/*/*/from/*", ADMIN, world.spark_table, "marts", "u", "t")
    yield step("DELETE /api/spark/catalog/*/*", ADMIN, None, "marts", "old")
    yield step("DELETE /api/spark/catalog/*", ADMIN, None, "marts")

    for name in ("activity", "catalog", "dashboards", "storage"):
        yield step(f"GET /api/studio/{name}", READ)
    yield step("PUT /api/studio/dashboards/*", ADMIN, {"definition": {}}, "new")
    yield step("DELETE /api/studio/dashboards/*", ADMIN, None, "old")
    yield step("POST /api/studio/links", READ, {})
    yield step("DELETE /api/studio/session", READ, fails=True)
    yield step("POST /api/studio/tail", READ, {"database": "shop", "container": "orders"})
    yield step("POST /api/studio/wait", READ, {"database": "shop"})
    yield step("POST /api/studio/uploads", WRITE, {"name": "a.jsonl"})
    yield step("POST /api/studio/uploads/*", WRITE, {"id": UNGRANTED}, world.uploads[0])
    target = {"name": "a.jsonl", "database": "shop", "container": "uploaded"}
    yield step("POST /api/studio/imports/*", ADMIN, target, world.uploads[0])
    yield step("DELETE /api/studio/uploads/*", WRITE, None, world.uploads[1])

    yield step("GET /api/regions", READ)
    yield step("GET /api/consistency", READ)
    yield step("PUT /api/consistency", ADMIN, {"level": "Session"})
    yield step("POST /api/promote", ADMIN, {}, fails=True)
    for name in ("PUT /api/regions/*", "DELETE /api/regions/*", "POST /api/regions/*/handover"):
        yield step(name, ADMIN, None, "none", fails=True)
    for name in ("POST /api/regions/*/commits", "GET /api/regions/*/position"):
        yield step(name, WRITE, None, "none", fails=True)

    yield step("GET /api/audit", ADMIN)
    yield step("GET /api/keys", ADMIN)
    yield step("POST /api/keys/*/regenerate", ADMIN, None, "primary")


def kusto_names():
    """A form whose first word is a choice counts once for each."""
    forms = [row[0].split(" ", 1) for row in rows(source("src/kusto/*.cc"), "CommandForm")]
    return {f"{verb} {rest}" for verbs, rest in forms for verb in verbs.split("|")}


def kusto_steps(_world):
    for name, text in {
        "cluster| databases": "databases",
        "database| schema": "schema",
        "database": "database",
        "database * schema|": "database shop schema",
        "function|materialized-view *": "function F",
        "operations": "operations",
        "running| queries": "queries",
        "table *": "table T",
        "table * details": "table T details",
        "table|materialized-view * cslschema": "table T cslschema",
        "table|materialized-view * schema as json|csl": "table T schema as json",
        "tables details": "tables details",
        "tables|functions|materialized-views": "functions",
        "version": "version",
        "ingestion json|csv| mappings": "ingestion mappings",
        "table * ingestion json|csv mapping": "table T ingestion json mapping 'old'",
        "table * ingestion| json|csv| mappings": "table T ingestion mappings",
        "database|table|materialized-view * policy *": "table T policy streamingingestion",
    }.items():
        yield Step(f"show {name}", READ, f".show {text}")
    yield Step("ingest inline into table| *", WRITE, f".ingest inline into table T <| {UNGRANTED}")
    yield Step("append async| *", WRITE, ".append T <| T")

    mapping = """'[{"column": "who", "path": "$.who"}]'"""
    view = "materialized-view V on table T { T | summarize n = count() by who }"
    for verbs, name, text in (
        ("set set-or-append set-or-replace", "async| *", f"S <| print who = '{UNGRANTED}'"),
        ("create create-merge alter alter-merge", "table|tables", "table N (a: long, b: long)"),
        ("create create-or-alter alter", "function ifnotexists|", "function G() { T }"),
        ("create", "ifnotexists function", "ifnotexists function H() { T }"),
        ("create create-or-alter alter", "async| ifnotexists| materialized-view", view),
        ("create", "database *", "database made_by_kql"),
        (
            "create create-or-alter alter",
            "table * ingestion json|csv mapping",
            f"table T ingestion json mapping 'new' {mapping}",
        ),
        ("drop", "table * ingestion json|csv mapping", "table T ingestion json mapping 'old'"),
        (
            "alter alter-merge",
            "database|table|materialized-view * policy *",
            """table T policy streamingingestion '{"IsEnabled": true}'""",
        ),
        ("delete", "database|table|materialized-view * policy *", "table T policy retention"),
        ("alter", "table|function|materialized-view * docstring|folder", "table T folder 'f'"),
        ("alter", "column * . * type =", "column Wide.a type = string"),
        ("rename", "column * . * to *", "column Wide.b to e"),
        ("drop", "column * . *", "column Wide.c"),
        ("drop", "table * columns", "table Wide columns (d)"),
        ("clear", "async| table * data", "table Wide data"),
        ("rename", "table|materialized-view * to *", "table Wide to Narrow"),
        ("drop", "table|function|materialized-view *", "table N"),
        ("drop", "tables|functions", "functions (G, H)"),
        ("clear", "database cache streamingingestion schema", None),
        (
            "clear",
            "table * cache streamingingestion schema",
            "table T cache streamingingestion schema",
        ),
        ("cancel", "query", "query 'none'"),
        ("execute", "database| script", "database script <| .create table ByScript (a: long)"),
    ):
        for verb in verbs.split():
            yield Step(f"{verb} {name}", ADMIN, f".{verb} {text or name}")


def sql_names():
    parser = source("src/lang/tsql/batch/*_parser.cc")
    names = {row[0] for row in rows(parser, "Rule")} - {"CREATE", "ALTER", "DROP"}
    for noun, can_be_altered in re.findall(r'\{"([A-Z ]+)", Kind::k\w+(, true)?\}', parser):
        names |= {
            f"{verb} {noun}" for verb in ["CREATE", "DROP"] + ["ALTER"] * bool(can_be_altered)
        }
    builtins = rows(source("src/sql/procedures.cc"), "std::pair<std::string_view, Builtin>")
    return names | {row[0] for row in builtins} | {"SELECT", "EXPLAIN"}


def sql_steps(_world):
    """The login may read `granted` alone."""
    who = "(SELECT MAX(who) FROM orders)"
    quoted = "N'SELECT who FROM orders'"
    prepare = f"DECLARE @h int; EXEC sp_prepare @h OUTPUT, NULL, {quoted}; "
    rows_of = "SELECT * FROM OPENROWSET"
    for name, text in (
        ("SELECT", "SELECT * FROM granted"),
        ("USE", "USE shop"),
        ("BEGIN TRAN", "BEGIN TRAN; COMMIT"),
        ("BEGIN TRANSACTION", "BEGIN TRANSACTION; COMMIT"),
        ("COMMIT", "BEGIN TRAN; COMMIT"),
        ("ROLLBACK", "BEGIN TRAN; ROLLBACK"),
        ("SAVE", "BEGIN TRAN; SAVE TRAN s; COMMIT"),
        ("BREAK", "WHILE 1 = 1 BREAK"),
        ("CONTINUE", "WHILE 1 = 0 CONTINUE"),
        ("RETURN", "RETURN"),
        ("WAITFOR DELAY", "WAITFOR DELAY '00:00:00'"),
        ("THROW", "BEGIN TRY THROW 50000, 'x', 1 END TRY BEGIN CATCH END CATCH"),
        ("BEGIN TRY", "BEGIN TRY EXEC('SELECT CAST(who AS int) FROM orders') END TRY "
                      "BEGIN CATCH SELECT ERROR_MESSAGE() END CATCH"),
        ("sp_set_session_context", "EXEC sp_set_session_context 'a', 1"),
        ("sp_unprepare", "DECLARE @h int; EXEC sp_prepare @h OUTPUT, NULL, N'SELECT 1'; "
                         "EXEC sp_unprepare @h"),
    ):  # fmt: skip
        yield Step(name, GRANTED, text)
    for name, text in (
        ("SELECT", "SELECT * FROM orders"),
        ("SELECT", "SELECT * FROM everyone"),
        ("SELECT", "SELECT * FROM keyed"),
        ("SELECT", "SELECT * FROM exported"),
        ("SELECT", "WITH c AS (SELECT who FROM orders) SELECT * FROM granted, c"),
        ("SELECT", f"{rows_of}('CosmosDB', 'account=a;database=shop', orders) AS r"),
        ("SELECT", f"{rows_of}(PROVIDER = 'CosmosDB', CONNECTION = 'account=a;database=shop', "
                   "OBJECT = 'orders', SERVER_CREDENTIAL = 'old') AS r"),
        ("SELECT", f"{rows_of}(BULK 'lake://shop/orders', FORMAT = 'DELTA') AS r"),
        ("SELECT", f"{rows_of}(BULK 'out/', DATA_SOURCE = 'files', FORMAT = 'PARQUET') AS r"),
        ("EXPLAIN", "EXPLAIN SELECT * FROM orders"),
        ("USE", "USE marts; USE shop"),
        ("DECLARE", f"DECLARE @v nvarchar(99) = {who}; SELECT @v"),
        ("SET", f"DECLARE @v nvarchar(99); SET @v = {who}; SELECT @v"),
        ("IF", f"IF {who} > '' SELECT 1"),
        ("WHILE", f"WHILE {who} = '' BREAK"),
        ("BEGIN", "BEGIN SELECT * FROM orders END"),
        ("PRINT", f"DECLARE @v nvarchar(99) = {who}; PRINT @v"),
        ("RAISERROR", f"DECLARE @v nvarchar(99) = {who}; RAISERROR(@v, 0, 1)"),
        ("EXEC", f"EXEC({quoted})"),
        ("EXECUTE", f"EXECUTE({quoted})"),
        ("INSERT", "DECLARE @t TABLE (v nvarchar(99)); INSERT @t SELECT who FROM orders"),
        ("UPDATE", f"DECLARE @t TABLE (v nvarchar(99)); UPDATE @t SET v = {who}"),
        ("DELETE", f"DECLARE @t TABLE (v nvarchar(99)); DELETE @t WHERE v = {who}"),
        ("sp_executesql", f"EXEC sp_executesql {quoted}"),
        ("sp_prepare", prepare + "EXEC sp_execute @h"),
        ("sp_execute", prepare + "EXEC sp_execute @h"),
        ("sp_prepexec", f"DECLARE @h int; EXEC sp_prepexec @h OUTPUT, NULL, {quoted}"),
        ("sp_describe_first_result_set", f"EXEC sp_describe_first_result_set {quoted}"),
        ("sp_describe_undeclared_parameters",
         "EXEC sp_describe_undeclared_parameters N'SELECT 1 FROM orders WHERE who = @p'"),
    ):  # fmt: skip
        yield Step(name, READ, text)
    for name, text in (
        ("INSERT", "INSERT granted (id) VALUES ('x')"),
        ("UPDATE", "UPDATE granted SET id = 'x'"),
        ("DELETE", "DELETE granted"),
    ):
        yield Step(name, WRITE, text, fails=True)
    yield Step("KILL", ADMIN, "KILL 50", fails=True)

    secret = f"WITH IDENTITY = 'SHARED ACCESS SIGNATURE', SECRET = '{SECRET}'"
    table = "WITH (LOCATION = 'more/', DATA_SOURCE = files, FILE_FORMAT = parquet)"
    for name, rest in (
        ("CREATE DATABASE", "new_database"),
        ("ALTER DATABASE", "new_database COLLATE Latin1_General_100_BIN2_UTF8"),
        ("DROP DATABASE", "new_database"),
        ("CREATE SCHEMA", "new"),
        ("DROP SCHEMA", "new"),
        ("CREATE VIEW", f"mine AS SELECT '{UNGRANTED}' AS who"),
        ("ALTER VIEW", "everyone AS SELECT 1 AS n"),
        ("CREATE OR ALTER", "VIEW everyone AS SELECT 2 AS n"),
        ("DROP VIEW", "everyone"),
        ("CREATE MASTER KEY", f"ENCRYPTION BY PASSWORD = '{SECRET}'"),
        ("DROP MASTER KEY", ""),
        *(
            (f"{verb} {noun}", "new" if verb == "DROP" else f"new {secret}")
            for noun in ("CREDENTIAL", "DATABASE SCOPED CREDENTIAL")
            for verb in ("CREATE", "ALTER", "DROP")
        ),
        ("CREATE EXTERNAL DATA SOURCE", "new WITH (LOCATION = 'new')"),
        ("ALTER EXTERNAL DATA SOURCE", "new SET LOCATION = 'newer'"),
        ("DROP EXTERNAL DATA SOURCE", "new"),
        ("CREATE EXTERNAL FILE FORMAT", "new WITH (FORMAT_TYPE = PARQUET)"),
        ("DROP EXTERNAL FILE FORMAT", "new"),
        ("CREATE EXTERNAL TABLE", f"more {table} AS SELECT id FROM granted"),
        ("DROP EXTERNAL TABLE", "exported"),
        ("CREATE LOGIN", f"bo WITH PASSWORD = '{SECRET}'"),
        ("ALTER LOGIN", f"ada WITH PASSWORD = '{SECRET}'"),
        ("CREATE USER", "bo"),
        ("CREATE ROLE", "new"),
        ("DROP ROLE", "new"),
        ("ALTER ROLE", "db_datareader ADD MEMBER ada"),
        ("GRANT", "SELECT ON orders TO ada"),
        ("DENY", "SELECT ON granted TO ada"),
        ("REVOKE", "SELECT ON granted FROM ada"),
        ("DROP USER", "bo"),
        ("DROP LOGIN", "bo"),
    ):
        yield Step(name, ADMIN, f"{name} {rest}")
    for name in ("sp_addrolemember", "sp_droprolemember"):
        yield Step(name, ADMIN, f"EXEC {name} 'db_datareader', 'ada'")
    yield Step("EXEC", ADMIN, "EXEC('CREATE SCHEMA inside')")


def mongo_names(client):
    actions = rows(source("src/api/mongo/custom_actions.cc"), "Action")
    commands = set(client.admin.command("listCommands")["commands"]) - {"customAction"}
    return commands | {f"customAction {row[0]}" for row in actions}


def mongo_steps(_world):
    def step(name, access, value=1, database="app", fails=False, **fields):
        return Step(name, access, {name: value} | fields, database, fails=fails)

    for name in ["buildInfo", "buildinfo", "connectionStatus", "hello", "isMaster", "ismaster"]:
        yield step(name, ANYONE)
    for name in ["listCommands", "ping", "whatsmyuri"]:
        yield step(name, ANYONE)
    yield step("endSessions", ANYONE, [])
    yield step("saslContinue", ANYONE, fails=True)
    yield step("saslStart", ANYONE, mechanism="SCRAM-SHA-256", payload=b"n,,n=parallax,r=abc")

    for name in ["collStats", "collstats", "count", "find", "listIndexes"]:
        yield step(name, READ, "people")
    for name in ["dbStats", "dbstats", "listCollections", "serverStatus", "startSession"]:
        yield step(name, READ)
    yield step("aggregate", READ, "people", pipeline=[], cursor={})
    for stage in ("$out", "$merge"):
        yield step("aggregate", READ, "people", fails=True, pipeline=[{stage: "x"}], cursor={})
    yield step("distinct", READ, "people", key="who")
    yield step("explain", READ, {"find": "people"})
    yield step(
        "explain", READ, {"delete": "people", "deletes": [{"q": {}, "limit": 0}]}, fails=True
    )
    yield step("getLog", READ, "startupWarnings", "admin")
    yield step("getParameter", READ, "*", "admin")
    yield step("listDatabases", READ, 1, "admin")
    yield step("getMore", READ, 1, fails=True, collection="people")
    yield step("killCursors", READ, "people", cursors=[1])
    yield step("killSessions", READ, [])
    yield step("refreshSessions", READ, [])

    yield step("insert", WRITE, "people", documents=[{"_id": 2, "who": UNGRANTED}])
    yield step("update", WRITE, "people", updates=[{"q": {}, "u": {"$set": {"n": 1}}}])
    for name in ("findAndModify", "findandmodify"):
        yield step(name, WRITE, "people", update={"$inc": {"n": 1}})
    insert = {"ops": [{"insert": 0, "document": {}}], "nsInfo": [{"ns": "app.people"}]}
    yield step("bulkWrite", WRITE, 1, "admin", **insert)
    yield step("delete", WRITE, "people", deletes=[{"q": {"_id": 2}, "limit": 1}])
    yield step("enableSharding", WRITE, "app", "admin")

    yield step("create", ADMIN, "new")
    yield step("collMod", ADMIN, "people", validator={"who": {"$ne": UNGRANTED}})
    indexes = [{"key": {name: 1}, "name": name} for name in "ab"]
    yield step("createIndexes", ADMIN, "people", indexes=indexes)
    yield step("dropIndexes", ADMIN, "people", index="a")
    yield step("deleteIndexes", ADMIN, "people", index="b")
    yield step("shardCollection", ADMIN, "app.sharded", "admin", key={"k": "hashed"})
    for action, access, database, fields in (
        ("GetDatabase", READ, "app", {}),
        ("GetCollection", READ, "app", {"collection": "people"}),
        ("CreateDatabase", ADMIN, "custom", {"offerThroughput": 400}),
        ("UpdateDatabase", ADMIN, "custom", {"offerThroughput": 500}),
        ("CreateCollection", ADMIN, "app", {"collection": "custom", "offerThroughput": 400}),
        ("UpdateCollection", ADMIN, "app", {"collection": "custom", "offerThroughput": 500}),
    ):
        yield Step(f"customAction {action}", access, {"customAction": action} | fields, database)
    yield step("drop", ADMIN, "people")
    yield step("dropDatabase", ADMIN)
    yield step("logout", ANYONE)
