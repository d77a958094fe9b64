"""OPENROWSET('CosmosDB', ...), as scripts for Synapse Link write it."""

import base64
import random
from pathlib import Path

import pytest
from harness import Server
from lake_harness import table_call

ORDERS = [
    {
        "id": "1",
        "price": 5,
        "zip": "98052",
        "paid": True,
        "at": "2030-01-02T03:04:05Z",
        "customer": {"name": "Zoë", "Name": "other", "odd key": 1},
        "lines": [{"sku": "a", "count": 2}, {"sku": "b", "count": 3}],
    },
    {"id": "2", "price": "free", "zip": 10115, "paid": "no", "customer": "walk-in", "lines": []},
    {"id": "3", "price": 7.5, "zip": "n/a", "customer": {"name": "ZOË"}},
]
WRONG_KEY = base64.b64encode(b"not the key" * 5).decode()


@pytest.fixture(scope="module", autouse=True)
def shop(server):
    for container in ("my-orders", "full"):
        server.load("shop", container, ORDERS)
    plain = {"id": "no_store", "partitionKey": {"paths": ["/id"], "kind": "Hash"}}
    assert server.cosmos("POST", "/dbs/shop/colls", plain).status == 201
    body = {"representation": "full-fidelity"}
    assert table_call(server, "PUT", "shop/full/representation", body).status == 200


def rowset(server, columns="", container="[my-orders]", key=None):
    connection = f"Account=any;Database=shop;region=westus2;Key={key or server.key}"
    columns = f"WITH ({columns})" if columns else ""
    return f"OPENROWSET('CosmosDB', N'{connection}', {container}) {columns} AS rows"


def column(server, definition, container="[my-orders]"):
    source = rowset(server, f"id varchar(9), {definition}", container)
    return [row[1] for row in server.sql("master", f"SELECT * FROM {source} ORDER BY id")]


def failure(server, query):
    reply = server.api("sql", {"query": query})
    assert reply.status != 200, reply.text
    assert server.key[:20] not in reply.text and WRONG_KEY[:20] not in reply.text
    return reply.json["error"]


def test_with_no_clause_it_is_the_container(server):
    expected = server.sql("shop", "SELECT * FROM [my-orders] ORDER BY id")
    assert server.sql("master", f"SELECT * FROM {rowset(server)} ORDER BY id") == expected
    query = f"SELECT rows.customer.name FROM {rowset(server)} WHERE id = '1'"
    assert server.sql("master", query) == [["Zoë"]]


@pytest.mark.parametrize(
    ("definition", "values"),
    [
        ("price float", [5, None, 7.5]),
        ("price decimal(5, 1)", [5, None, 7.5]),
        ("price varchar(9)", ["5", "free", "7.5"]),
        ("zip int", [98052, 10115, None]),
        ("zip char(6)", ["98052 ", "10115 ", "n/a   "]),
        ("paid bit", [True, None, None]),
        ("at datetime2(0)", ["2030-01-02T03:04:05", None, None]),
        ("PRICE float", [None] * 3),
        ("missing int", [None] * 3),
        ("x nvarchar(5) '$.customer.name'", ["Zoë", None, "ZOË"]),
        ("x varchar(5) '$.customer.Name'", ["other", None, None]),
        ("x varchar(5) '$.customer.NAME'", [None] * 3),
        ("""x tinyint 'lax $.customer."odd key"'""", [1, None, None]),
        ("x int '$.lines[1].count'", [3, None, None]),
        ("x varchar(max) '$.lines[0]'", ['{"sku":"a","count":2}', None, None]),
        ("x varchar(9) '$.lines.sku'", [None] * 3),
        ("x varchar(9) '$.price[0]'", [None] * 3),
    ],
)
def test_a_column_takes_the_values_that_suit_its_type(server, definition, values):
    assert column(server, definition) == values


@pytest.mark.parametrize(
    ("definition", "values"),
    [
        ("x int '$.price.int32'", [5, None, None]),
        ("x float '$.price.float64'", [None, None, 7.5]),
        ("x varchar(9) '$.price.string'", [None, "free", None]),
        ("x varchar(9) '$.price.int32'", ["5", None, None]),
        ("x varchar(9) '$.price.objectId'", [None] * 3),
        ("price float", [5, None, 7.5]),
        ("paid varchar(max)", ['{"bool":true}', '{"string":"no"}', None]),
        ("x varchar(9) '$.customer.object.name.string'", ["Zoë", None, "ZOË"]),
        ("x int '$.lines.array[1].object.count.int32'", [3, None, None]),
    ],
)
def test_full_fidelity_takes_suffixes(server, definition, values):
    assert column(server, definition, "[full]") == values


@pytest.mark.parametrize("representation", ["well-defined", "full-fidelity"])
def test_a_strict_path_tells_a_null_from_a_miss_in_each_row(server, representation):
    documents = [
        {"id": "value", "a": 1, "o": {"b": 1}, "l": [1]},
        {"id": "null", "a": None, "o": {"b": None}, "l": [None]},
        {"id": "other", "a": "x", "o": {"b": {}}, "l": [None, 1]},
        {"id": "miss", "o": {}},
    ]
    server.load("shop", representation, documents)
    body = {"representation": representation}
    assert table_call(server, "PUT", f"shop/{representation}/representation", body).status == 200
    paths = ["a", "o.b", "l[0]"] if representation == "well-defined" else ["a", "o.object.b"]
    for _ in ("in memory", "in files"):
        for path in paths:
            source = rowset(
                server, f"id varchar(9), x int 'strict $.{path}'", f"[{representation}]"
            )
            query = f"SELECT x FROM {source} WHERE id <> 'miss' ORDER BY id"
            assert server.sql("master", query) == [[None], [None], [1]], path
            assert failure(server, f"SELECT x FROM {source}")["number"] == 13608, path
        server.flush("shop", representation)


def test_arrays_are_flattened_with_openjson(server):
    query = f"""SELECT id, sku FROM {rowset(server, "id int, lines varchar(max)")}
                CROSS APPLY OPENJSON(lines) WITH (sku varchar(9)) ORDER BY sku"""
    assert server.sql("master", query) == [[1, "a"], [1, "b"]]


def test_text_has_the_collation_of_the_database_or_of_its_column(server):
    def count(database, collation=""):
        source = rowset(server, f"name varchar(9) {collation} '$.customer.name'")
        return server.sql(database, f"SELECT COUNT(*) FROM {source} WHERE name = N'Zoë'")[0][0]

    assert (count("master"), count("shop")) == (2, 1)
    assert count("master", "COLLATE Latin1_General_100_BIN2_UTF8") == 1
    query = f"SELECT COUNT(*) FROM {rowset(server)} WHERE customer.name = N'zoë'"
    assert server.sql("master", query) == [[2]]


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ("zip varchar(4)", "'zip' would be truncated"),
        ("x varchar(4) '$.lines[0]'", "'x' would be truncated"),
        ("x int 'strict $.nothing'", "nothing is at"),
        ("x int 'strict $.lines[5]'", "[5]"),
        ("x int '$.a..b'", "path"),
        ("x int 2", "no ordinals"),
        ("x int, X int", "two columns"),
        ("x tinyint '$.zip'", "overflow"),
    ],
)
def test_a_column_that_cannot_be_read_fails(server, definition, cause):
    assert cause in failure(server, f"SELECT * FROM {rowset(server, definition)}")["message"]


def test_the_named_form_takes_a_credential_or_the_callers_rights(server):
    secret = f"WITH IDENTITY = 'SHARED ACCESS SIGNATURE', SECRET = '{server.read_only_key}'"
    setup = f"CREATE CREDENTIAL c {secret}; CREATE DATABASE SCOPED CREDENTIAL d {secret}"
    assert server.api("sql", {"database": "shop", "query": setup}).status == 200
    for last in (", SERVER_CREDENTIAL = 'c'", ", CREDENTIAL = 'd'", ""):
        query = f"""SELECT COUNT(*) FROM OPENROWSET(PROVIDER = 'CosmosDB', OBJECT = 'my-orders',
                    CONNECTION = 'account=a;database=shop;'{last}) AS file"""
        assert server.sql("shop", query) == [[3]]


@pytest.mark.parametrize(
    ("arguments", "number"),
    [
        ("'CosmosDB', 'account=a;database=shop;key={wrong}', [full]", 15893),
        ("'CosmosDB', 'account=a;database=nowhere;key={key}', [full]", 15893),
        ("'CosmosDB', 'account=a;database=shop;key={key}', nothing", 15893),
        ("'CosmosDB', 'account=a;database=shop;key={key}', no_store", 15893),
        ("'CosmosDB', 'account=a;key={key}', [full]", 15894),
        ("'CosmosDB', 'account=a;database=shop;{key}', [full]", 15894),
        ("'CosmosDB', 'database=shop;key={key};key={key}', [full]", 15894),
        ("'CosmosDB' 'database=shop;key={key}', [full]", 102),
        ("'CosmosDB', [full], 'database=shop;key={key}'", 102),
        ("'CosmosDB', \"database=shop;key={key}\", [full]", 102),
        ("'CosmosDB', 'database=shop;key={key}', 'full'", 102),
    ],
)
def test_no_error_shows_the_key(server, arguments, number):
    arguments = arguments.format(key=server.key, wrong=WRONG_KEY)
    assert failure(server, f"SELECT * FROM OPENROWSET({arguments}) AS r")["number"] == number


def test_a_running_query_does_not_show_its_key(server):
    query = f"""SELECT TOP 1 r.text FROM {rowset(server)}, sys.dm_exec_requests r
                WHERE r.session_id = @@SPID"""
    [[text]] = server.sql("master", query)
    assert "OPENROWSET" in text and server.key[:20] not in text


def test_a_path_reads_only_its_own_column(tmp_path):
    with Server(tmp_path) as own:
        bulky = {"id": "4", "customer": {"Name": random.Random(1).randbytes(200_000).hex()}}
        own.load("shop", "my-orders", [*ORDERS, bulky])
        [file] = Path(own.flush("shop", "my-orders")["location"]).glob("*.parquet")
    contents = bytearray(file.read_bytes())
    contents[len(contents) // 2] ^= 1  # It is within the bulky value.
    file.write_bytes(contents)
    with own:
        assert column(own, "x varchar(9) '$.customer.name'") == ["Zoë", None, "ZOË", None]
        source = rowset(own, "x varchar(9) '$.customer.name', y varchar(9) '$.customer.Name'")
        assert own.sql("master", f"SELECT COUNT(x) FROM {source}") == [[2]]
        failure(own, f"SELECT COUNT(y) FROM {source}")
