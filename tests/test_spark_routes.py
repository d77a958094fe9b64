"""The connector's routes, without Spark."""

import json
import urllib.request

import pyarrow
import pytest
from harness import Server


def call(server, method, route, body, key=None):
    headers = {"Authorization": f"Bearer {key or server.key}"}
    return server.request(method, f"/api/spark/{route}", body, headers)


def scan_of(server, database, *names):
    snapshot = server.api("spark/snapshot", {"database": database, "container": "c"}).json
    fields = [field for field in snapshot["schema"]["fields"] if field["name"] in names]
    return {"token": snapshot["token"], "columns": {"fields": fields}, "taskBytes": 2**30}


def pages(server, scan):
    for task in server.api("spark/plan", scan).json["tasks"]:
        for piece in task:
            while piece["from"] < piece["to"]:
                request = urllib.request.Request(
                    f"{server.endpoint}/api/spark/rows",
                    json.dumps(scan | {"piece": piece}).encode(),
                    {"Authorization": f"Bearer {server.read_only_key}"},
                )
                with urllib.request.urlopen(request) as reply:
                    page = pyarrow.ipc.open_stream(reply.read()).read_all()
                piece["from"] = int(page.schema.metadata[b"next"])
                yield page


def test_a_snapshot_outlasts_a_restart(tmp_path):
    with Server(tmp_path) as server:
        server.load("d", "c", [{"id": "a", "n": 1}])
        scan = scan_of(server, "d", "n")
        server.load("d", "c", [{"id": "a", "n": 2.5}])
    with server:
        assert [page.to_pylist() for page in pages(server, scan)] == [[{"n": 1}]]
        server.cosmos("DELETE", "/dbs/d/colls/c")
        server.load("d", "c", [{"id": "a", "n": 3}])
        assert "has been deleted" in server.api("spark/plan", scan).text


def test_long_rows_come_in_pages(server, database):
    for first in range(0, 24, 6):
        server.load(
            database, "c", [{"id": str(n), "s": "x" * 2**20} for n in range(first, first + 6)]
        )
    read = list(pages(server, scan_of(server, database, "id", "s")))
    assert max(page.nbytes for page in read) <= 16 * 2**20
    assert sorted(int(name) for page in read for name in page["id"].to_pylist()) == list(range(24))


@pytest.mark.parametrize(
    "change",
    [
        {"token": None},
        {"columns": {"fields": [{"name": "absent"}]}},
        {"columns": {"fields": [{"name": "id"}, {"name": "id"}]}},
        {"piece": {"part": -1}},
        {"piece": {"part": 0, "from": 0, "firstSequence": 0}},
    ],
)
def test_a_malformed_scan_is_refused(server, change):
    server.load("malformed", "c", [{"id": "a"}])
    scan = scan_of(server, "malformed", "id")
    [[piece]] = server.api("spark/plan", scan).json["tasks"]
    assert server.api("spark/rows", scan | {"piece": piece} | change).status in range(400, 500)


def test_a_condition_that_is_not_understood_skips_nothing(server, database):
    server.load(database, "c", [{"id": "a"}])
    odd = [
        {"op": "not", "of": [{"op": "in", "path": ["id"], "values": [1]}]},
        {"op": "<", "path": ["id"], "values": []},
        {"op": "and", "of": []},
        {"op": "isNull", "path": ["id", "deeper"]},
    ]
    scan = scan_of(server, database, "id")
    assert server.api("spark/plan", scan | {"filters": odd}).json["rows"] == 1
    later = {"op": ">", "path": ["id"], "values": ["a"]}
    assert server.api("spark/plan", scan | {"filters": [*odd, later]}).json["rows"] == 0


def test_a_table_needs_the_account_key_and_an_allowed_place(server):
    warehouse = call(server, "GET", "catalog", None).json["warehouse"]
    schema = {"fields": [{"name": "n", "type": "long"}]}
    table = {"location": f"{warehouse}/t", "format": "parquet", "schema": schema}
    assert call(server, "PUT", "catalog/made/t", table, server.read_only_key).status == 403
    assert (
        call(server, "PUT", "catalog/made/t", table | {"location": str(server.data)}).status == 403
    )
    assert call(server, "PUT", "catalog/made/t", table | {"partitionedBy": ["x"]}).status == 400
    assert call(server, "PUT", "catalog/made/a%20b", table).status == 400
    assert call(server, "GET", "catalog", None).json["tables"] == []
    assert call(server, "PUT", "catalog/made/t", table).status == 200
    assert server.sql("made", "SELECT COUNT(n) FROM t") == [[0]]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("-t, u/from/t, t", [["u", "DENY"], ["u", "GRANT"]]),
        ("-t, t/from/t", [["t", "DENY"], ["t", "GRANT"]]),
        ("-t, u, t", [["t", "DENY"]]),
        ("-t, v, -v, v/from/v, t", [["t", "DENY"]]),
        ("-t, v, -v, t/from/v", [["t", "DENY"]]),
        ("-, t", [["t", "DENY"]]),
    ],
)
def test_no_other_table_gets_a_grant_and_no_denial_is_lost(server, database, calls, expected):
    """`-t` drops a table, `-` the database, and anything else is put."""
    warehouse = call(server, "GET", "catalog", None).json["warehouse"]
    schema = {"fields": [{"name": "n", "type": "long"}]}
    table = {"location": f"{warehouse}/t", "format": "parquet", "schema": schema}
    name = database[-40:]
    server.load(name, "c", [{"id": "1"}])
    call(server, "PUT", f"catalog/{name}/t", table)
    server.sql(name, "CREATE ROLE r; GRANT SELECT ON t TO r; DENY SELECT ON t TO public")
    for step in calls.split(", "):
        method, body = ("DELETE", None) if step.startswith("-") else ("PUT", table)
        route = f"catalog/{name}/{step.lstrip('-')}".rstrip("/")
        assert call(server, method, route, body).status == 200
    listed = "SELECT OBJECT_NAME(major_id), state_desc FROM sys.database_permissions"
    assert server.sql(name, f"{listed} WHERE major_id <> 0 ORDER BY 1, 2") == expected
