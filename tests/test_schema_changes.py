"""The schema report, and changing a table's plain types and representation while it is in use."""

import json
import signal
import threading

import pytest
from harness import Server
from lake_harness import read_delta, table_call, wait_until


def lake(server, command, *arguments):
    done = server.run("lake", command, *arguments)
    assert done.returncode == 0, done.stderr


def report(server, database):
    """Each type's entry, by path and type."""
    paths = table_call(server, "GET", f"{database}/c/schema").json["paths"]
    return {(path["path"], each.pop("type")): each for path in paths for each in path["types"]}


@pytest.mark.parametrize("representation", ["well-defined", "full-fidelity"])
def test_the_report_counts_live_rows_and_names_a_row_of_each_conflict(
    server, database, representation
):
    documents = [
        {"id": "a", "price": 0.5, "tags": ["x", "y"], "a/b": {"n": None}},
        {"id": "replaced", "price": True},
        {"id": "b", "price": 2**60 + 1, "tags": ["x", 1]},
        {"id": "c", "price": "free", "m": {f"k{n}": n for n in range(1100)}},
    ]
    server.load(database, "c", documents)
    lake(server, "representation", f"{database}/c", representation)
    server.flush(database, "c")
    server.load(database, "c", [{"id": "replaced", "price": None}])

    found = report(server, database)
    counts = {key: (each["rows"], each.get("exampleId")) for key, each in found.items()}
    assert counts["/price", "number"] == counts["/tags/[]", "string"] == (2, "a")
    assert counts["/price", "boolean"] == (0, None)
    assert counts["/price", "null"] == (1, "replaced")
    assert counts['/"a/b"/n', "null"] == (1, "a")
    assert counts["/m/*", "number"] == (1, "c")
    assert found["/m/*", "number"]["storedAs"] == "residual"
    assert found["/price", "number"]["rounded"] == {"rows": 1, "exampleId": "b"}
    conflicts = {key: each["exampleId"] for key, each in found.items() if each["conflict"]}
    assert conflicts == {("/price", "string"): "c", ("/tags/[]", "number"): "b"}
    column = ".".join(found["/price", "string"]["column"])
    assert server.sql(database, f"SELECT MAX({column}) FROM c") == [["free"]]

    lines = server.run("schema", f"{database}/c").stdout.splitlines()
    assert lines[0] == f"4 documents, in the {representation} representation"
    assert any(column in line and 'conflict, as in "c"' in line for line in lines)
    printed = server.run("schema", f"{database}/c", "--format", "json").stdout
    assert json.loads(printed) == table_call(server, "GET", f"{database}/c/schema").json


def test_a_new_plain_type_covers_the_archive_and_outlasts_a_crash(tmp_path):
    query = "SELECT id, code, code__number FROM c ORDER BY id"
    expected = [
        ["archived", "A1", None],
        ["bad", None, 7],
        ["later", None, 8],
        ["live", "B2", None],
    ]
    with Server(tmp_path) as server:
        server.cosmos("POST", "/dbs", {"id": "d"})
        settings = {
            "partitionKey": {"paths": ["/id"]},
            "defaultTtl": -1,
            "analyticalStorageTtl": -1,
        }
        server.cosmos("POST", "/dbs/d/colls", {"id": "c"} | settings)
        server.load("d", "c", [{"id": "bad", "code": 7}])
        server.load(
            "d", "c", [{"id": "archived", "code": "A1", "ttl": 1}, {"id": "live", "code": "B2"}]
        )
        archived = "/dbs/d/colls/c/docs/archived"
        wait_until(lambda: server.cosmos("GET", archived, partition=["archived"]).status == 404)
        lake(server, "retype", "d/c", "/code", "string")
        server.load("d", "c", [{"id": "later", "code": 8}])
        assert server.sql("d", query) == expected
        server.stop(signal.SIGKILL)
        server.start()
        assert server.sql("d", query) == expected
        assert server.sql("d", "SELECT MAX(code__string) FROM c") == [["B2"]]
        assert read_delta(server.flush("d", "c")["location"], query) == expected


def test_retyping_reaches_elements_integers_and_properties_with_no_column(server, database):
    documents = [
        {"id": "bad", "tags": [1], "n": 0.5, "m": {f"k{n}": n for n in range(1100)}},
        {"id": "good", "tags": ["a"], "n": 2**60 + 1, "m": {"late": {"n": 2}}},
    ]
    server.load(database, "c", documents)
    assert "has a fraction" in server.run("lake", "retype", f"{database}/c", "/n", "integer").stderr
    server.load(database, "c", [{"id": "bad", "tags": [1]}])
    for path, kind in (("/tags/[]", "string"), ("/n", "integer"), ("/m/late/n", "double")):
        lake(server, "retype", f"{database}/c", path, kind)

    query = "SELECT tags, n, c.m.late.n / 4 FROM c ORDER BY id"
    assert server.sql(database, query) == [["[1]", None, None], ['["a"]', 2**60 + 1, 0.5]]
    location = server.flush(database, "c")["location"]
    assert read_delta(location, query) == [[None, None, None], [["a"], 2**60 + 1, 0.5]]


def test_writes_and_queries_go_on_while_the_schema_changes(server, database):
    server.load(database, "c", [{"id": str(n), "v": n} for n in range(2000)])
    changes = [
        ("retype", "/v", "string"),
        ("representation", "full-fidelity"),
        ("representation", "well-defined"),
        ("retype", "/v", "number"),
    ]
    outcomes = []

    def change():
        for command, *arguments in changes:
            outcomes.append(server.run("lake", command, f"{database}/c", *arguments).stderr)

    changer = threading.Thread(target=change)
    changer.start()
    written = 0
    while changer.is_alive():
        server.load(database, "c", [{"id": str(written), "v": "text", f"new{written % 50}": 1}])
        written += 1
        query = f"SELECT COUNT(v__text), MAX(new{(written - 1) % 50}__text) FROM c"
        assert server.sql(database, query) == [[max(written, 2000), "1"]]
    assert outcomes == [""] * len(changes)
    assert server.sql(database, "SELECT COUNT(v), COUNT(v__string) FROM c") == [
        [max(2000 - written, 0), written]
    ]


def test_a_containers_choice_outlasts_its_table_and_overrides_the_servers(tmp_path):
    with Server(tmp_path, "--schema", "full-fidelity") as server:
        for name in ("default", "chosen"):
            server.load("d", name, [{"id": "1", "n": 1}])
        lake(server, "ttl", "d/chosen", "off")
        lake(server, "representation", "d/chosen", "well-defined")
        lake(server, "ttl", "d/chosen", "forever")
        query = "SELECT a.n, b.n FROM [default] a, chosen b"
        assert server.sql("d", query) == [['{"num":1}', 1]]
        assert "no plain types" in server.run("lake", "retype", "d/default", "/n", "string").stderr
    with Server(tmp_path) as server:
        assert server.sql("d", query) == [['{"num":1}', 1]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("retype", "/Price", "string"), "no document has had /Price"),
        (("retype", "/price/net", "string"), "no document has had"),
        (("retype", "price", "string"), "is not the path of one column"),
        (("retype", "/price/*", "string"), "is not the path of one column"),
        (("retype", "/id", "number"), "the type of id is fixed"),
        (("retype", "/price", "date"), "'date' is not a type"),
        (("retype", "/price" * 30, "string"), "at most 24 steps"),
        (("representation", "loose"), "well-defined or full-fidelity"),
    ],
)
def test_a_change_that_makes_no_sense_is_refused(server, arguments, cause):
    server.load("refusals", "c", [{"id": "1", "price": 1}])
    done = server.run("lake", arguments[0], "refusals/c", *arguments[1:])
    assert done.returncode == 1 and cause in done.stderr
