"""Well-formed samples of the wire formats for which tests/queries has no cases."""

import base64
import json
import struct
import uuid

import bson
from tds_client import BATCH, CALL, LOGIN, NO_HEADERS, PRELOGIN, login_message

# --- HTTP. The target adds the authorization, and takes all after the headers for the body.


def http(line, body="", **headers):
    """In a header's name, x_ stands for x-ms- and db_ for x-ms-documentdb-."""
    text = f"{line} HTTP/1.1\r\n"
    for name, value in headers.items():
        name = name.replace("x_", "x-ms-", name.startswith("x_")).replace("db_", "x-ms-documentdb-")
        text += f"{name.replace('_', '-')}: {value}\r\n"
    return f"{text}\r\n{body if isinstance(body, str) else json.dumps(body)}"


C = "/dbs/d/colls/c"
IN_A = {"db_partitionkey": '["a"]'}
ITEM = {"id": "1", "pk": "a", "n": 1, "tags": ["x", "y"], "o": {"t": "2024-01-02"}, "ttl": -1}
CONTAINER = {"id": "c", "partitionKey": {"paths": ["/pk"]}, "analyticalStorageTtl": -1}
POLICY = {
    "indexingMode": "consistent",
    "includedPaths": [{"path": "/*"}],
    "excludedPaths": [{"path": '/o/"t"/?'}, {"path": "/tags/[]/*"}],
    "compositeIndexes": [[{"path": "/n", "order": "descending"}, {"path": "/pk"}]],
}
OTHER = {
    "id": "other",
    "partitionKey": {"paths": ["/pk", "/o/t"], "kind": "MultiHash", "version": 2},
    "indexingPolicy": POLICY,
    "defaultTtl": 5,
    "uniqueKeyPolicy": {"uniqueKeys": [{"paths": ["/n"]}]},
    "computedProperties": [{"name": "twice", "query": "SELECT VALUE c.n * 2 FROM c"}],
}
PATCH = {
    "condition": "FROM c WHERE c.n > 0",
    "operations": [
        {"op": "incr", "path": "/n", "value": 2},
        {"op": "add", "path": "/tags/1", "value": {"a": 1}},
        {"op": "move", "from": "/tags/0", "path": "/o/a~1b"},
        {"op": "remove", "path": "/o/a~1b"},
    ],
}
BATCH_OPERATIONS = [
    {"operationType": "Upsert", "resourceBody": ITEM},
    {"operationType": "Patch", "id": "1", "resourceBody": PATCH, "ifMatch": "*"},
    {"operationType": "Read", "id": "1"},
]
QUERY = {
    "query": "SELECT TOP @n c.id FROM c WHERE c.n > 0 ORDER BY c.n",
    "parameters": [{"name": "@n", "value": 2}],
}
AS_QUERY = {"db_isquery": "true", "content_type": "application/query+json"}
PERMISSION = {"id": "p", "permissionMode": "All", "resource": C[1:], "resourcePartitionKey": ["a"]}
JOB = {"name": "j", "database": "d", "container": "c"}
TOKEN = "type%3Dresource%26ver%3D1%26sig%3D" + base64.b64encode(bytes(96)).decode()


def kusto(command):
    return http("POST /v1/rest/mgmt", {"db": "d", "csl": command})


HTTP_SETUP = [
    http("POST /dbs", {"id": "d"}),
    http("POST /dbs/d/colls", CONTAINER, x_offer_throughput=1_000_000),
    http("POST /api/import/d/c", f"{json.dumps(ITEM)}\n{json.dumps(ITEM | {'id': '2'})}"),
    http("POST /dbs/d/users", {"id": "u"}),
    http(f"POST {C}/sprocs", {"id": "s", "body": "function (a) { console.log(a); }"}),
    kusto(".create table T (a:long, b:datetime, c:dynamic, d:decimal, e:timespan)"),
]
HTTP = [
    *HTTP_SETUP,
    http("GET /"),
    http("GET /offers"),
    http("GET /dbs", x_max_item_count=1, x_continuation="64"),
    http("POST /dbs/d/colls", OTHER, x_cosmos_offer_autopilot_settings='{"maxThroughput":4000}'),
    http("DELETE /dbs/d/colls/other"),
    http(f"PUT {C}", CONTAINER | {"indexingPolicy": POLICY}),
    http(f"GET {C}", db_populatequotainfo="true"),
    http(f"GET {C}/pkranges", if_none_match='"1"'),
    http(f"POST {C}/docs", ITEM, db_is_upsert="true", prefer="return=minimal", **IN_A),
    http(f"PUT {C}/docs/1", ITEM, if_match='"00000000-0000-0000-0000-000000000001"', **IN_A),
    http(f"PATCH {C}/docs/1", PATCH, **IN_A),
    http(f"GET {C}/docs/1", x_session_token="0:2#1,1:2#1", x_consistency_level="Session", **IN_A),
    http(f"GET {C}/docs/1", authorization=TOKEN, **IN_A),
    http(
        "GET /dbs",
        authorization="type%3Dmaster%26ver%3D1.0%26sig%3DAAAA",
        x_date="Thu, 29 Feb 2024 13:05:09 GMT",
    ),
    http(f"GET {C}/docs", x_max_item_count=1, db_partitionkeyrangeid=0, x_continuation="00"),
    http(f"GET {C}/docs", a_im="Incremental feed", if_none_match='"1"', **IN_A),
    http(f"GET {C}/docs", a_im="Full-Fidelity Feed", if_none_match="*", db_partitionkeyrangeid=1),
    http(
        f"GET {C}/docs",
        a_im="Incremental feed",
        if_modified_since="Thu, 29 Feb 2024 13:05:09 GMT",
        x_start_epk="00",
        x_end_epk="0F",
    ),
    http(f"POST {C}/docs", QUERY, x_max_item_count=1, db_populatequerymetrics="true", **AS_QUERY),
    http(f"POST {C}/docs", {"query": "SELECT * FROM c"}, x_continuation="k.0.1.1.AAAA", **AS_QUERY),
    http(f"POST {C}/docs", QUERY, x_cosmos_is_query_plan_request="true", **AS_QUERY),
    http(
        f"POST {C}/docs",
        BATCH_OPERATIONS,
        x_cosmos_is_batch_request="true",
        x_cosmos_batch_atomic="true",
        **IN_A,
    ),
    http(f"POST {C}/sprocs/s", [{"a": 1}], db_script_enable_logging="true", **IN_A),
    http("POST /dbs/d/users/u/permissions", PERMISSION, db_expiry_seconds=60, db_is_upsert="true"),
    http("POST /api/sql", transfer_encoding="chunked") + '14\r\n{"query":"SELECT 1"}\r\n0\r\n\r\n',
    http("POST /api/sql", "{}", content_length=2, expect="100-continue", host="127.0.0.1:1"),
    http("POST /api/import/d/c?overwrite=true&partitionKey=%2Fpk", ITEM),
    http("POST /api/jobs", JOB | {"kind": "trigger", "filter": "c.n > 0", "url": "http://[::1]:1"}),
    http("POST /api/jobs", JOB | {"kind": "copy", "target": {"folder": "f", "format": "parquet"}}),
    http("POST /api/jobs", JOB | {"kind": "kustoConnection", "table": "T"}),
    http("POST /api/spark/snapshot", {"database": "d", "container": "c"}),
    http("GET /api/lake/d/c/schema"),
    http("GET /studio/", host="127.0.0.1:1", origin="http://127.0.0.1:1"),
    http("POST /v1/rest/ingest/d/T?streamFormat=csv", '1,2024-02-29,"{""a"":1}",1.5,1.02:03:04\n'),
    http("POST /v1/rest/ingest/d/T?streamFormat=multijson", [{"a": 1, "b": 1709211909, "c": [1]}]),
    kusto(
        """.create-or-alter table T ingestion json mapping 'm' '[{"column":"a","path":"$.x[0]"}]'"""
    ),
]

# --- TDS.


def utf16(text):
    return text.encode("utf-16-le")


def packet(kind, body, is_last=True):
    return struct.pack(">BBH4x", kind, is_last, len(body) + 8) + body


def tds_login(key):
    greeting = packet(PRELOGIN, bytes([1, 0, 6, 0, 1, 0xFF, 2]))
    return greeting + packet(LOGIN, login_message("parallax", key))


COLLATION = bytes.fromhex("0904d00034")
# Each is the type of a parameter, and its TYPE_INFO with a value.
TDS_VALUES = [
    ("bit", bytes.fromhex("68 01 01 01")),
    ("bigint", bytes.fromhex("26 08 08 0100000000000080")),
    ("float", bytes.fromhex("6d 08 08 000000000000f83f")),
    ("money", bytes.fromhex("6e 08 08 0000000010270000")),
    ("decimal(9,2)", bytes.fromhex("6a 05 09 02 05 01 39300000")),
    ("date", bytes.fromhex("28 03 80460b")),
    ("time", bytes.fromhex("29 07 05 0102030405")),
    ("datetime", bytes.fromhex("6f 08 08 01000000 2c010000")),
    ("datetime2", bytes.fromhex("2a 00 06 010000 80460b")),
    ("datetimeoffset", bytes.fromhex("2b 03 09 01000000 80460b 3c00")),
    ("uniqueidentifier", bytes.fromhex("24 10 10") + bytes(range(16))),
    ("varbinary(9)", bytes.fromhex("a5 0900 0200 fffe")),
    ("varchar(9)", bytes.fromhex("a7 0900") + COLLATION + b"\2\0a\xe9"),
    ("nvarchar(max)", b"\xe7\xff\xff" + COLLATION + struct.pack("<QI2sI", 2, 2, utf16("é"), 0)),
    ("nvarchar(max)", b"\x63\xff\xff\xff\x7f" + COLLATION + struct.pack("<I2s", 2, utf16("x"))),
    ("sql_variant", bytes.fromhex("62 491f0000 06000000 38 00 07000000")),
]


def text_parameter(text):
    return b"\0\0\xe7\x40\x1f" + COLLATION + struct.pack("<H", 2 * len(text)) + utf16(text)


def tds(key):
    batch = NO_HEADERS + utf16("PRINT 'a' SELECT 1")
    yield tds_login(key) + packet(BATCH, batch[:8], is_last=False) + packet(BATCH, batch[8:])
    yield bytes([BATCH]) + batch
    yield b"\x0e" + NO_HEADERS + bytes.fromhex("0500 02 00")
    yield b"\x0e" + NO_HEADERS + bytes.fromhex("0700 00 01 02 00")
    call = bytes([CALL]) + NO_HEADERS
    yield call + b"\x09\0" + utf16("sp_tables") + b"\0\0" + text_parameter("%")
    for kind, value in TDS_VALUES:
        query, declared = text_parameter("SELECT @p"), text_parameter(f"@p {kind} OUTPUT")
        parameter = b"\2" + utf16("@p") + b"\1" + value
        yield call + b"\xff\xff\x0a\0\0\0" + query + declared + parameter
    handle = b"\0\1\x26\4\0"
    prepare = b"\xff\xff\x0d\0\0\0" + handle + declared + query + parameter
    yield call + prepare + b"\xff" + b"\xff\xff\x0f\0\0\0" + b"\0\0\x26\4\4\1\0\0\0"


# --- MongoDB. The target fills in each message's length.


def op_msg(command, more=b""):
    return struct.pack("<5IB", 0, 1, 0, 2013, 0, 0) + bson.encode(command) + more


RARE_BSON = {
    "code": bson.Code("f", {"a": 1}),
    "uuid": bson.Binary.from_uuid(uuid.UUID(int=1)),
    "numbers": [bson.Decimal128("1E+400"), 1e300, bson.Int64(2**62), bson.Decimal128("-0.10")],
    "ends": [bson.MinKey(), bson.Timestamp(1, 2), bson.Regex("a", "i"), bson.MaxKey()],
}
SEQUENCE = b"documents\0" + bson.encode({"_id": 7}) + bson.encode(RARE_BSON)
LOG_IN = {"saslStart": 1, "mechanism": "SCRAM-SHA-256", "payload": b"n,,n=parallax,r=abc"}
WATCH = {"$changeStream": {"resumeAfter": {"_data": "00" * 24}}}
MONGO = [
    op_msg({"insert": "c", "$db": "d"}, struct.pack("<BI", 1, len(SEQUENCE) + 4) + SEQUENCE),
    op_msg({"hello": 1, "speculativeAuthenticate": LOG_IN, "$db": "admin"}),
    op_msg({"saslContinue": 1, "payload": b"c=biws,r=abc,p=AAAA", "$db": "admin"}),
    op_msg({"aggregate": "c", "pipeline": [WATCH], "cursor": {}, "$db": "d"}),
    struct.pack("<5I11s2I", 0, 1, 0, 2004, 0, b"admin.$cmd", 0, 1) + bson.encode({"isMaster": 1}),
]

# --- Delta.


def delta_commits(bitmap):
    """One of the lake's, and one of another writer's."""
    fields = [("_rid", "string"), ("_ts", "integer"), ("_etag", "string"), ("n", "double")]
    children = [{"key": key, "type": kind} for key, kind in fields]
    children.append({"key": "a", "type": "array", "children": [{"key": "", "type": "string"}]})
    own_schema = {"key": "", "type": "object", "children": children}
    types = {"p": "decimal(5,2)", "t": "timestamp", "a": {"type": "array", "elementType": "long"}}
    columns = [{"name": name, "type": kind, "nullable": True} for name, kind in types.items()]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": ["deletionVectors"]}
    metadata = {
        "id": "1",
        "format": {"provider": "parquet"},
        "schemaString": json.dumps({"type": "struct", "fields": columns}),
        "partitionColumns": ["p", "t"],
        "configuration": {"parallax.schema": json.dumps(own_schema)},
    }
    add = {
        "path": "p%3D1/part-1.parquet",
        "size": 100,
        "partitionValues": {"p": "1.50", "t": "2024-02-29 13:05:09.5"},
        "tags": {
            "parallax.segment": json.dumps({"rows": 2, "firstSequence": 1, "lastSequence": 2})
        },
    }
    inline = base64.z85encode(bitmap + bytes(-len(bitmap) % 4)).decode()
    for kind, place in ("u", "0" * 20), ("i", inline):
        vector = {"storageType": kind, "pathOrInlineDv": place, "offset": 1}
        vector |= {"sizeInBytes": len(bitmap), "cardinality": 12}
        yield [
            {"protocol": protocol},
            {"metaData": metadata},
            {"remove": {"path": "part-0.parquet"}},
            {"add": add | {"deletionVector": vector}},
            {"txn": {"appId": "parallax", "version": 2, "lastUpdated": 1}},
        ]


# --- Regions and backups.


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def packed(*fields):
    """As base/packing.h has it."""
    return b"".join(varint(2 * f) if isinstance(f, int) else packed(len(f)) + f for f in fields)


def page(*writes):
    """Each write is RocksDB's tag for its kind, a column family, a key and perhaps a value."""
    writes += ((PUT, 0, b"sequence", struct.pack("<Q", 2)),)
    batch = struct.pack("<QI", 0, len(writes))
    for kind, family, *texts in writes:
        batch += bytes([kind, family]) + b"".join(varint(len(text)) + text for text in texts)
    return packed(b"parallax commits 1", b"west", 2, 0, packed(1, batch))


DELETE, PUT, DELETE_RANGE = 4, 5, 14
ONE = struct.pack(">I", 1)
STAMP = struct.pack("<4Q", 2, 2, 1, 0)
CHANGE = STAMP + struct.pack("<BI2Q2I", 0, 0, 0, 1, 2, 1) + b"kJ{}"
PIECES = [{"sha256": "00" * 32, "bytes": 1}]
MANIFEST = {
    "format": 1,
    "id": "00" * 16,
    "sequence": 2,
    "time": 1,
    "tables": {"t": 1},
    "files": [{"path": "lake/a%20b/c", "bytes": 1, "tag": "x", "pieces": PIECES}],
    "warehouse": "%2Fw",
    "writes": PIECES,
}
ENTRY = {"id": 1, "name": "c", "database": 1, "hash": 1, "paths": ["/a"], "uniqueKeys": [["/b"]]}
ENTRY |= {"defaultTtl": 1, "collection": {"indexes": [{"id": 1, "specification": "BQAAAAA="}]}}
COPIES = [
    page((PUT, 1, ONE + b"k", STAMP + b"J{}"), (PUT, 2, ONE + struct.pack(">BQ", 0, 2), CHANGE)),
    page((PUT, 0, b"log-end/" + ONE, bytes(112)), (PUT, 0, b"log-start/" + ONE, bytes(72))),
    page((DELETE, 0, b"container/" + ONE), (DELETE_RANGE, 1, ONE, ONE + b"z")),
    page((PUT, 0, b"note/local/a", b""), (PUT, 0, b"errand/" + bytes(8), b"x")),
    json.dumps(MANIFEST),
    json.dumps(ENTRY),
]

SETTINGS = [
    json.dumps(POLICY),
    "AccountEndpoint=https://127.0.0.1:1/;AccountKey=AAAA;Database=d;",
    "mongodb://ann:p%40ss@127.0.0.1:1,[::1]:2/d?tls=true&replicaSet=r",
    "Server=127.0.0.1;Port=1;UID='a''b';Password=\"x;y\";EncryptionMethod=1;sslMode=VerifyFull",
    "postgresql://ann:x@127.0.0.1:1/d?sslmode=require",
    "AccountName=a;AccountKey=AAAA;BlobEndpoint=http://127.0.0.1:1/a",
    "SELECT '/*' -- GO\nGO 2\nBEGIN /* a /* b */ */ SELECT [x]]] END;\ngo\n",
]
