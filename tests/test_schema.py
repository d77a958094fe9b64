"""What SQL makes of documents that do not agree on a schema."""

import json
import re
from pathlib import Path

import pytest
from harness import Server


@pytest.mark.parametrize("flushed", [False, True])
def test_every_value_can_be_read_back_by_path(server, database, flushed):
    server.load(
        database,
        "c",
        [
            {"id": "1", "n": 2**60 + 1, "tags": [], "device": {"model": "a", "note": None}},
            {"id": "2", "n": 0.5, "tags": ["x", 1], "device": "none", "Id": True, "a.b c": 1},
            {"id": "3", "n": "many", "tags": ["y", None], "device": {}, "never": None},
            {"id": "4", "map": {f"k{n}": n for n in range(1500)}},
        ],
    )
    if flushed:
        server.flush(database, "c")
    query = """SELECT n, n__string, tags, device, device.model, device__string, Id_2, [a.b c],
                      never, map.k3, map.k1499 FROM c ORDER BY id"""
    assert server.sql(database, query) == [
        [float(2**60), None, "[]", '{"model":"a","note":null}', "a", *[None] * 6],
        [0.5, None, '["x",1]', None, None, "none", True, 1, None, None, None],
        [None, "many", '["y",null]', "{}", *[None] * 7],
        [*[None] * 9, 3, "1499"],
    ]


def test_a_map_with_endless_keys_leaves_room_for_other_columns(server, database):
    server.load(database, "c", [{"id": "map", "m": {f"k{n}": n for n in range(1500)}}])
    server.load(database, "c", [{"id": str(n), "qty": n, "m": {"late": n}} for n in (9, 10, 100)])
    assert server.sql(database, "SELECT MAX(qty), MAX(CAST(m.late AS int)) FROM c") == [[100, 100]]
    assert server.sql(database, "SELECT COUNT(*) FROM c WHERE m.late IS NOT NULL") == [[3]]
    for query in (
        "SELECT MAX(m.late) FROM c",
        "SELECT m.late FROM c ORDER BY 1",
        "SELECT late + late FROM (SELECT m.late FROM c) x",
    ):
        reply = server.api("sql", {"database": database, "query": query})
        assert "give it one with CAST" in reply.json["error"]["message"]


@pytest.mark.parametrize("table", ["c", "(SELECT * FROM c) x"])
def test_a_name_means_the_same_however_the_table_is_wrapped(server, database, table):
    documents = [{"Name": "b", "n": 1}, {"name": "z", "n": "text"}, {"name": "a", "n__string": 5}]
    server.load(database, "c", [{"id": str(n)} | each for n, each in enumerate(documents)])
    assert server.sql(database, f"SELECT name, Name, NAME, n__string FROM {table} ORDER BY id") == [
        [None, "b", "b", None],
        ["z", None, None, "text"],
        ["a", None, None, None],
    ]
    ordered = server.sql(database, f"SELECT * FROM {table} ORDER BY name")
    assert [row[0] for row in ordered] == ["0", "2", "1"]


def test_a_property_that_has_only_been_null_fits_any_use(server, database):
    server.load(database, "c", [{"id": "1", "x": None}, {"id": "2"}])
    query = "SELECT x, ISNULL(x, 1) + ISNULL(x, 1), COALESCE(x, 'a'), NULLIF(x, 0), LEN(x) FROM c"
    assert server.sql(database, query) == [[None, 2, "a", None, None]] * 2
    assert server.sql(database, "SELECT SUM(x), MAX(x), COUNT(x) FROM c") == [[None, None, 0]]
    assert server.sql(database, "SELECT AVG(x) FROM c") == [[None]]
    assert server.sql(database, "SELECT x, COUNT(*) FROM c GROUP BY x ORDER BY x") == [[None, 2]]
    assert server.sql(database, "SELECT id FROM c WHERE x = 'a' OR x > 1 OR x LIKE '%'") == []


def test_sparse_arrays_take_little_memory(tmp_path):
    narrow = [{"id": str(n), "items": [{"a": j} for j in range(10)]} for n in range(10_000)]
    wide = {"id": "wide", "items": [{f"k{n}": n for n in range(450)}]}
    sparse = [
        {"id": f"s{n}", "items": [{f"k{(n + j) % 450}": 1} for j in range(10)]}
        for n in range(10_000)
    ]
    with Server(tmp_path, "--memory", "256MB") as server:
        for documents in (narrow, [wide], sparse):
            server.load("d", "c", documents)
        server.flush("d", "c")
        rows = server.sql("d", "SELECT items FROM c WHERE id IN ('7', 's7') ORDER BY id")
        assert [json.loads(items) for [items] in rows] == [narrow[7]["items"], sparse[7]["items"]]
        status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < 500_000
