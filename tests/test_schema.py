"""What SQL makes of documents that do not agree on a schema."""

import itertools
import json

import pytest
from awkward_documents import DOCUMENTS, NAMES, WHOLE_TABLE, load_awkward, rebuild
from harness import Server
from lake_harness import read_delta, sql_error, table_call

each_representation = pytest.mark.parametrize("representation", ["well-defined", "full-fidelity"])


def quoted(name):
    return f"[{name.replace(']', ']]')}]"


def every_path(value, path=()):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (*path, key), inner
        yield from every_path(inner, (*path, key))


@each_representation
def test_awkward_documents_reach_sql_and_an_outside_reader_whole(server, database, representation):
    location = load_awkward(server, database, "c", representation)
    rows = read_delta(location, WHOLE_TABLE)
    assert rebuild(location, rows, representation) == {each["id"]: each for each in DOCUMENTS}

    dot = ".object." if representation == "full-fidelity" else "."
    for document in DOCUMENTS[1:6]:
        paths = dict(every_path(document))
        columns = ", ".join(f"c.{dot.join(path)}__text" for path in paths)
        [texts] = server.sql(database, f"SELECT {columns} FROM c WHERE id = '{document['id']}'")
        for text, value in zip(texts, paths.values(), strict=True):
            assert value == (text if isinstance(value, str | None) else json.loads(text))

    suffix = ".num" if representation == "full-fidelity" else ""
    columns = ", ".join(f"c.{quoted(name or '_')}{suffix}" for name in NAMES)
    query = f"SELECT {columns} FROM c WHERE id = 'names'"
    done = server.run("sql", "-d", database, "--format", "json", "-", stdin=query.encode())
    assert done.returncode == 0, done.stderr
    assert [list(row.values()) for row in json.loads(done.stdout)] == [[*range(len(NAMES))]]

    deepest = dot.join(["deep", *"d" * 128]) + suffix
    assert server.sql(database, f"SELECT MAX(CAST({deepest} AS int)) FROM c") == [[1]]


@pytest.mark.parametrize("flushed", [False, True])
def test_full_fidelity_has_synapses_suffixes(server, database, flushed):
    server.load(database, "c", [])
    table_call(server, "PUT", f"{database}/c/representation", {"representation": "FullFidelity"})
    values = [
        7,
        2**31,
        2**60 + 1,
        0.5,
        "7",
        True,
        None,
        [1, "a", None, {}],
        {"zip": 98052, "e": []},
    ]
    server.load(database, "c", [{"id": str(n), "v": value} for n, value in enumerate(values)])
    if flushed:
        server.flush(database, "c")

    def column(path):
        query = f"SELECT {path} FROM c WHERE {path} IS NOT NULL ORDER BY id"
        return [value for [value] in server.sql(database, query)]

    assert column("v.num") == [7, 2**31, float(2**60), 0.5]
    assert column("v.int32") == [7]
    assert column("v.int64") == [2**31, 2**60 + 1]
    assert column("v.float64") == [0.5]
    assert column("V.STRING") == ["7"]
    assert column("v.bool") == [True]
    assert column("v.NULL") == column("v.objectId") == column("v.object.zip.string") == []
    assert column("v.object.zip.int32") == [98052]
    array = '[{"num":1},{"string":"a"},{"NULL":null},{"object":{}}]'
    inner = '{"zip":{"num":98052},"e":{"array":[]}}'
    assert (column("v.array"), column("v.object")) == ([array], [inner])
    assert column("v")[2:] == [
        *['{"num":1152921504606846977}', '{"num":0.5}', '{"string":"7"}', '{"bool":true}'],
        *[f'{{"array":{array}}}', f'{{"object":{inner}}}'],
    ]
    wrapped = "SELECT SUM(v.int32) + SUM(v.float64) FROM (SELECT * FROM c) x"
    assert server.sql(database, wrapped) == [[7.5]]
    assert "followed by its type" in sql_error(server, database, "SELECT v.zip FROM c")


def test_in_full_fidelity_a_property_with_no_column_still_has_a_type(server, database):
    server.load(database, "c", [{"id": "1", "m": {f"k{n}": n for n in range(1100)}}])
    server.load(database, "c", [{"id": "2", "m": {"k1099": "a", "deep": {"flag": True}}}])
    assert server.run("lake", "representation", f"{database}/c", "full-fidelity").returncode == 0
    query = """SELECT m.object.k1099.num + 1, m.object.k1099.string, m.object.k1099,
                      m.object.deep.object, m.object.deep.object.flag.bool FROM c ORDER BY id"""
    assert server.sql(database, query) == [
        [1100, None, '{"num":1099}', None, None],
        [None, "a", '{"string":"a"}', '{"flag":{"bool":true}}', True],
    ]


@pytest.mark.parametrize(
    "maps",
    [
        {f"m{m}": {f"k{n}": n for n in range(1200)} for m in range(30)},
        {"body": {name: {f"{name}{n}": {"a": n, "b": [n]} for n in range(900)} for name in "xyz"}},
        {f"user{n}": {f"seen{n}": n} for n in range(3000)},
        {"words": {"".join(letters): 1 for letters in itertools.product("abcdefgh", repeat=4)}},
    ],
    ids=["many", "of objects", "at the top", "of words"],
)
def test_no_kind_of_map_takes_the_columns_of_later_properties(server, database, maps):
    later = {"id": "later", "qty": 2, "body": {"line1": 3, "size": {"cm": 4}}}
    server.load(database, "c", [{"id": "maps"} | maps, later])
    assert server.sql(database, "SELECT MAX(qty + body.line1 + body.size.cm) FROM c") == [[9]]


def test_top_level_properties_with_no_column_are_shown_and_hide_no_other_name(server, database):
    wide = {f"k{n}": n for n in range(1002)}
    server.load(database, "wide", [{"id": "1"} | wide, {"id": "2", "K1": "other"}])
    server.load(database, "narrow", [{"id": "1", "total": 5}])
    reply = server.api(
        "sql", {"database": database, "query": "SELECT * FROM wide ORDER BY id"}
    ).json
    at = [column["name"] for column in reply["columns"]].index("_overflow")
    assert [json.loads(row[at]) for row in reply["rows"]] == [
        {"k999": 999, "k1000": 1000, "k1001": 1001},
        {"K1": "other"},
    ]
    query = "SELECT k1, K1, K2, k1001 FROM wide ORDER BY id"
    assert server.sql(database, query) == [[1, None, 2, "1001"], [None, "other", None, None]]
    for query in (
        "SELECT total FROM narrow n JOIN wide w ON w.id = n.id",
        "SELECT (SELECT CAST(n.total AS int) + k0 FROM wide WHERE k0 = 0) FROM narrow n",
    ):
        assert server.sql(database, query) == [[5]]


@pytest.mark.slow
@each_representation
def test_a_million_distinct_keys_take_little_memory_or_disk(tmp_path, representation):
    with Server(tmp_path, "--memory", "512MB", "--schema", representation) as server:
        for first in range(0, 50_000, 10_000):
            documents = [
                {"id": str(n), "m": {f"k{20 * n + j}": j for j in range(20)}}
                for n in range(first, first + 10_000)
            ]
            server.load("d", "c", documents)
        server.flush("d", "c")
        path = "m.object.k999999.num" if representation == "full-fidelity" else "m.k999999"
        query = f"SELECT id, CAST({path} AS int) FROM c WHERE {path} IS NOT NULL"
        assert server.sql("d", query) == [["49999", 19]]
        assert len(table_call(server, "GET", "d/c/schema").json["paths"]) < 1010
        assert table_call(server, "GET", "d/c").json["bytes"] < 10_000_000
        assert server.memory_bytes("VmHWM") < 500 << 20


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
        ["z", None, None, None],
        ["a", None, None, 5],
    ]
    ordered = server.sql(database, f"SELECT * FROM {table} ORDER BY name")
    assert [row[0] for row in ordered] == ["0", "2", "1"]


def test_a_property_takes_its_name_from_a_column_that_was_given_it(server, database):
    server.load(
        database, "c", [{"id": "1", "p": 1}, {"id": "2", "p": "x", "name": "a", "Name": "b"}]
    )
    server.flush(database, "c")
    server.load(database, "c", [{"id": "3", "p__string": "real", "Name_2": "c"}])
    query = "SELECT MAX(p__string), MAX(p__string_2), MAX(Name), MAX(Name_2), MAX(name_2_2) FROM {}"
    for table in ("c", "(SELECT * FROM c) x"):
        assert server.sql(database, query.format(table)) == [["real", "x", "b", "c", "b"]]
        location = server.flush(database, "c")["location"]
    assert read_delta(location, "SELECT MAX(p__string), MAX(p__string_2) FROM c") == [["x", "real"]]


def test_a_property_that_has_only_been_null_fits_any_use(server, database):
    server.load(database, "c", [{"id": "1", "x": None}, {"id": "2"}])
    query = "SELECT x, ISNULL(x, 1) + ISNULL(x, 1), COALESCE(x, 'a'), NULLIF(x, 0), LEN(x) FROM c"
    assert server.sql(database, query) == [[None, 2, "a", None, None]] * 2
    assert server.sql(database, "SELECT SUM(x), MAX(x), COUNT(x) FROM c") == [[None, None, 0]]
    assert server.sql(database, "SELECT AVG(x) FROM c") == [[None]]
    assert server.sql(database, "SELECT x, COUNT(*) FROM c GROUP BY x ORDER BY x") == [[None, 2]]
    assert server.sql(database, "SELECT id FROM c WHERE x = 'a' OR x > 1 OR x LIKE '%'") == []


def test_sparse_arrays_take_little_memory(tmp_path):
    """Memory must not grow as elements times columns. The peak varies with which chores overlap, so
    its limit is what those cells alone would take."""
    narrow = [{"id": str(n), "items": [{"a": j} for j in range(10)]} for n in range(10_000)]
    wide = {"id": "wide", "items": [{f"k{n}": n for n in range(450)}]}
    sparse = [
        {"id": f"s{n}", "items": [{f"k{(n + j) % 450}": 1} for j in range(10)]}
        for n in range(10_000)
    ]
    with Server(tmp_path, "--memory", "512MB") as server:
        idle = server.memory_bytes("VmHWM")
        for documents in (narrow, [wide], sparse):
            server.load("d", "c", documents)
        location = server.flush("d", "c")["location"]
        in_residual = "SELECT COUNT(_residual) FROM c WHERE id LIKE 's%'"
        assert read_delta(location, in_residual) == [[len(sparse)]]
        rows = server.sql("d", "SELECT items FROM c WHERE id IN ('7', 's7') ORDER BY id")
        assert [json.loads(items) for [items] in rows] == [narrow[7]["items"], sparse[7]["items"]]
        cells = (len(narrow) + len(sparse)) * 10 * 450
        assert server.memory_bytes("VmHWM") - idle < cells * 8
