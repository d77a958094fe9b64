"""MongoDB collections as SQL, KQL, Delta readers, jobs and the NoSQL API see them."""

import json
import random
import uuid
from datetime import datetime

import bson
import kql_client
import nosql_client
import pyarrow
import pytest
from bson import Binary, Code, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp
from bson.datetime_ms import DatetimeMS
from bson.raw_bson import RawBSONDocument
from deltalake import DeltaTable, QueryBuilder
from job_harness import SECRET, eventually
from lake_harness import table_call
from mongo_harness import mongo_client
from pymongo.errors import OperationFailure

OID = "0123456789abcdef01234567"
NOON = datetime(2030, 1, 2, 12, 0, 0, 5000)
ISO_NOON = "2030-01-02T12:00:00.005Z"

# Each value, with its suffix, what its field holds, and what only the residual holds.
VALUES = [
    (5, "int32", 5, None),
    (Int64(5), "int64", 5, None),
    (Int64(-(2**63)), "int64", -(2**63), None),
    (5.0, "float64", 5.0, None),
    (0.1 + 0.2, "float64", 0.1 + 0.2, None),
    (float("-inf"), "float64", None, {"$numberDouble": "-Infinity"}),
    (Decimal128("1.50"), "decimal128", "1.50", None),
    ("a\0é", "string", "a\0é", None),
    (False, "bool", False, None),
    (ObjectId(OID), "objectId", OID, None),
    (NOON, "date", ISO_NOON, None),
    (DatetimeMS(-1), "date", "1969-12-31T23:59:59.999Z", None),
    (DatetimeMS(2**62), "date", None, {"$date": {"$numberLong": str(2**62)}}),
    (b"\xff", "binary", "/w==", None),
    (Binary(b"\xff", 128), "binary", "/w==", {"$binary": {"base64": "/w==", "subType": "80"}}),
    (Timestamp(1, 2), "timestamp", 2**32 + 2, None),
    (Regex("^a"), "regex", "^a", None),
    (Regex("^a", "i"), "regex", "^a", {"$regularExpression": {"pattern": "^a", "options": "i"}}),
    (Code("f()"), "javascript", "f()", None),
    (MinKey(), "minKey", True, None),
    (MaxKey(), "maxKey", True, None),
]


@pytest.fixture
def things(server, database):
    with mongo_client(server) as client:
        create = {"customAction": "CreateCollection", "collection": "c", "analyticalStorageTtl": -1}
        client[database].command(create)
        yield client[database].c


def delta_rows(server, database):
    table = DeltaTable(server.flush(database, "c")["location"])
    rows = QueryBuilder().register("c", table).execute("SELECT * FROM c").read_all()
    return {row["_id"]["int32"]: row for row in pyarrow.table(rows).to_pylist()}


def test_each_type_has_a_field_of_its_own(server, database, things):
    things.insert_many({"_id": n, "v": each[0]} for n, each in enumerate(VALUES))
    suffixes = sorted({each[1] for each in VALUES})
    query = f"SELECT {', '.join(f'c.v.[{each}]' for each in suffixes)} FROM c ORDER BY c._id.int32"
    expected = [[held if s == suffix else None for s in suffixes] for _, suffix, held, _ in VALUES]
    assert server.sql(database, query) == expected
    rows = delta_rows(server, database)
    assert server.sql(database, query) == expected
    for n, (_, suffix, held, residual) in enumerate(VALUES):
        assert (rows[n]["v"] or {}).get(suffix) == held
        assert json.loads(rows[n]["_residual"] or "{}").get("v") == residual


def test_paths_read_alike_from_fields_and_past_the_column_limit(server, database, things):
    things.insert_one({"_id": -1, "m": {f"k{n}": n for n in range(1100)}})
    things.insert_many({"_id": n, "v": v[0], "m": {"k9999": v[0]}} for n, v in enumerate(VALUES))
    for suffix in ["", ".num", *{f".[{each[1]}]" for each in VALUES}]:
        query = f"SELECT c.v{suffix}, c.m.object.k9999{suffix} FROM c ORDER BY c._id.int32"
        from_field, from_residual = zip(*server.sql(database, query), strict=True)
        assert from_field == from_residual and any(each is not None for each in from_field)


def test_sql_as_synapse_writes_it(server, database, things):
    lines = [{"n": 2}, {"n": Int64(3)}]
    things.insert_many(
        [
            {"_id": ObjectId(OID), "price": 5, "at": NOON, "to": {"zip": 98052}, "lines": lines},
            {"_id": 2, "price": 2.5, "id": 7, "to": None},
            {"_id": 3, "price": Decimal128("0.25")},
            {"_id": 4, "price": "free"},
        ]
    )
    assert server.sql(database, "SELECT SUM(c.price.num), MAX(c.id.int32) FROM c") == [[7.75, 7]]
    columns = """oid varchar(24) '$._id.objectId', price float, at datetime2(3),
        zip int '$.to.object.zip.int32', n bigint '$.lines.array[1].object.n.int64',
        whole varchar(max) '$.to'"""
    source = f"OPENROWSET('CosmosDB', 'Account=a;Database={database};Key={server.key}', c)"
    rows = server.sql(database, f"SELECT * FROM {source} WITH ({columns}) AS r ORDER BY price DESC")
    assert rows[0] == [OID, 5, ISO_NOON[:-1], 98052, 3, '{"object":{"zip":{"int32":98052}}}']
    assert [row[1] for row in rows] == [5, 2.5, 0.25, None]


def test_kql_needs_no_suffixes(server, database, things):
    things.insert_many(
        [
            {"_id": ObjectId(OID), "n": 1, "price": 5, "at": NOON, "a": [{"l": Int64(2**60 + 1)}]},
            {"_id": ObjectId(), "n": Int64(2**40), "price": 2.5, "d": Decimal128("0.1")},
        ]
    )

    def rows(query):
        return kql_client.rows(server, database, query)

    assert rows("c | summarize sum(n), sum(price), sum(d)") == [[2**40 + 1, 7.5, "0.1"]]
    assert rows("c | where at > datetime(2030-01-01) | project _id, tolong(a[0].l)") == [
        [OID, 2**60 + 1]
    ]
    types = dict(rows("c | getschema | project ColumnName, ColumnType"))
    assert [types[name] for name in ("n", "price", "at")] == ["long", "real", "datetime"]
    things.insert_one({"price": "free"})
    assert rows("c | summarize sum(price), max(price__string)") == [[7.5, "free"]]


def test_names_that_could_mislead_are_escaped(server, database, things):
    things.insert_one({"_id": 1, "_ts": "mine", "a": {"$oid": "no", "$id": 2, "$1:b": 3}})
    twice = b"".join(bson.encode(each)[4:-1] for each in ({"_id": 2}, {"b": 1}, {"b": 2}))
    things.insert_one(RawBSONDocument((len(twice) + 5).to_bytes(4, "little") + twice + b"\0"))
    query = "SELECT c.[$1:_ts].string, a__text, c.b.int32, c.[$2:b].int32 FROM c ORDER BY _id__text"
    assert server.sql(database, query) == [
        ["mine", '{"$1:$oid":"no","$id":2,"$1:$1:b":3}', None, None],
        [None, None, 1, 2],
    ]


def test_the_table_follows_writes_and_is_built_from_earlier_ones(server, database):
    dice = random.Random(1)
    with mongo_client(server) as client:
        things = client[database].c
        for turn in range(4):
            things.insert_many({"_id": turn * 50 + n, "n": n} for n in range(50))
            things.update_many({"n": {"$gt": dice.randrange(50)}}, {"$inc": {"n": 0.5}})
            things.delete_many({"n": {"$lt": dice.randrange(10)}})
            if turn == 0:
                turn_on = {"collection": "c", "analyticalStorageTtl": -1}
                client[database].command({"customAction": "UpdateCollection"} | turn_on)
                eventually(
                    lambda: (
                        table_call(server, "GET", f"{database}/c").json.get("version") is not None
                    )
                )
            server.flush(database, "c")
            expected = [[each["_id"], each["n"]] for each in things.find()]
            assert server.sql(database, "SELECT c._id.int32, c.n.num FROM c ORDER BY 1") == expected


def test_the_report_names_types_and_the_form_is_fixed(server, database, things):
    things.insert_many([{"_id": 1, "v": NOON}, {"_id": 2, "v": Int64(1)}, {"_id": 3, "v": None}])
    paths = table_call(server, "GET", f"{database}/c/schema").json["paths"]
    found = {(p["path"], t["type"]): t["rows"] for p in paths for t in p["types"]}
    assert {key: rows for key, rows in found.items() if key[0].startswith("/v")} == {
        ("/v", "date"): 1,
        ("/v", "int64"): 1,
        ("/v", "NULL"): 1,
    }
    done = server.run("lake", "representation", f"{database}/c", "well-defined")
    assert "always in full fidelity" in done.stderr


def test_expiry_leaves_an_archive_and_a_purge_erases_it(server, database, things):
    things.create_index("at", expireAfterSeconds=60)
    things.create_index("email", unique=True)
    things.insert_many([{"_id": 1, "email": "a", "at": DatetimeMS(0)}, {"_id": 2, "email": "b"}])
    eventually(lambda: things.count_documents({}) == 1)
    assert server.sql(database, "SELECT COUNT(*) FROM c") == [[2]]
    done = server.run("purge", f"{database}/c", "--yes", "--where", "c.email.string < 'c'")
    assert done.stdout.startswith("Erased 2 rows"), done.stderr
    things.insert_many([{"email": "a"}, {"email": "b"}])
    assert server.sql(database, "SELECT COUNT(*), COUNT(c._id.int32) FROM c") == [[2, 0]]


def test_the_nosql_api_reads_a_collection_and_cannot_write_it(server, database, things):
    things.create_index("n")
    things.insert_many([{"_id": ObjectId(OID), "n": Int64(2), "id": "own"}, {"_id": "b", "n": 1}])
    path = f"/dbs/{database}/colls/c"

    def query(text):
        return nosql_client.page(server, path, text).json["Documents"]

    assert query("SELECT VALUE c.id FROM c ORDER BY c.n") == ["b", OID]
    (found,) = query(f"SELECT * FROM c WHERE c.id = '{OID}' AND c.n = 2")
    assert (found["_id"], found["$1:id"]) == ({"$oid": OID}, "own")
    feed = server.cosmos(
        "GET",
        f"{path}/docs",
        headers={"a-im": "Incremental feed", "x-ms-documentdb-partitionkeyrangeid": "0"},
    )
    assert [each["id"] for each in feed.json["Documents"]] == [OID, "b"]

    definition = server.cosmos("GET", path).json
    for refused in (
        server.cosmos("POST", f"{path}/docs", {"id": "x"}),
        server.cosmos("DELETE", f"{path}/docs/b", partition=["b"]),
        server.cosmos("GET", f"{path}/docs/b", partition=["b"]),
        server.cosmos("PUT", path, definition | {"defaultTtl": 1}),
        server.api(f"import/{database}/c", '{"id": "x"}'),
    ):
        assert refused.status >= 400 and "is a MongoDB collection" in refused.text
    assert things.count_documents({}) == 2


def test_triggers_and_copies_get_json(server, database, things, endpoint):
    things.insert_many([{"_id": ObjectId(OID), "at": NOON}, {"_id": 7, "n": 1.0}])
    job = {"database": database, "container": "c"}
    trigger = {"url": endpoint.url, "secret": SECRET, "mode": "allVersionsAndDeletes"}
    copy = job | {
        "kind": "copy",
        "name": "copy",
        "target": {"database": database, "container": "j"},
    }
    for definition in (job | trigger | {"kind": "trigger", "name": "trigger"}, copy):
        assert (reply := server.api("jobs", definition)).status == 200, reply.text
    things.delete_one({"_id": 7})
    (change,) = eventually(endpoint.accepted)
    assert (change["metadata"]["operationType"], change["metadata"]["id"]) == ("delete", "7")
    assert server.run("verify", "copy").returncode == 0
    copied = server.cosmos("GET", f"/dbs/{database}/colls/j/docs/{OID}", partition=[OID])
    assert copied.json["at"] == {"$date": ISO_NOON}

    things.database.create_collection("a")
    into = copy | {"name": "into", "target": {"database": database, "container": "a"}}
    assert "is a MongoDB collection" in server.api("jobs", into).text


def test_a_view_follows_a_collection_and_bars_its_drop(server, database, things):
    things.database.create_collection("a")
    view = {
        "sourceCollectionId": "c",
        "definition": "SELECT c.g, SUM(c.n) AS n FROM c GROUP BY c.g",
    }
    key = {"paths": ["/id"], "kind": "Hash"}
    body = {"id": "v", "partitionKey": key, "materializedViewDefinition": view}
    assert server.cosmos("POST", f"/dbs/{database}/colls", body).status == 201
    things.insert_many([{"g": 1, "n": Int64(2)}, {"g": 1, "n": 0.5}])
    path, query = f"/dbs/{database}/colls/v", "SELECT VALUE c.n FROM c"
    eventually(lambda: nosql_client.page(server, path, query).json.get("Documents") == [2.5])
    with pytest.raises(OperationFailure, match="materialized view 'v'"):
        things.database.client.drop_database(database)
    assert sorted(things.database.list_collection_names()) == ["a", "c"]


def test_a_data_connection_fills_typed_columns(server, database, things):
    guid = uuid.uuid4()
    typed = {"at": NOON, "d": Decimal128("1.5"), "g": Binary.from_uuid(guid), "any": NOON}
    things.insert_one({"_id": ObjectId(OID)} | typed)
    create = ".create table T (['_id']: string, at: datetime, d: decimal, g: guid, any: dynamic)"
    assert kql_client.ask(server, database, create, route="/v1/rest/mgmt").status == 200
    job = {"kind": "kustoConnection", "name": "typed", "database": database, "container": "c"}
    assert server.api("jobs", job | {"table": "T", "retrievalStartDate": "beginning"}).status == 200
    query = f"T | extend at = at == datetime({ISO_NOON})"
    rows = eventually(lambda: kql_client.rows(server, database, query))
    assert rows == [[OID, True, "1.5", str(guid), {"$date": ISO_NOON}]]


def test_a_copy_to_files_tells_ids_of_two_types_apart(server, database, things):
    things.insert_many([{"_id": 1, "at": NOON}, {"_id": "1"}])
    job = {"kind": "copy", "name": "files", "database": database, "container": "c"}
    assert server.api("jobs", job | {"target": {"folder": "f", "intervalSeconds": 1}}).status == 200

    def rows():
        files = sorted((server.data / "copies/f").glob("*.jsonl"))
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]

    eventually(rows)
    things.delete_one({"_id": "1"})
    eventually(lambda: len(rows()) == 3)
    last = {json.dumps([row["id"], row["partitionKey"]]): row["document"] for row in rows()}
    assert list(last.values()) == [{"id": "1", "_id": 1, "at": {"$date": ISO_NOON}}, None]
