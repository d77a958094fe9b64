"""OPENROWSET(BULK ...) over Parquet and Delta, against what pyarrow and delta-rs wrote."""

import datetime
import json
import random
import struct
import uuid
from decimal import Decimal

import object_stores
import pyarrow
import pyarrow.parquet
import pytest
from deltalake import DeltaTable, write_deltalake
from file_harness import Files, bulk, delta_start, spoil_columns
from harness import Server
from lake_harness import read_delta

MOMENT = datetime.datetime(1969, 7, 20, 20, 17, 40, 123456)
ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")


@pytest.fixture
def files(server, database):
    return Files(server, database)


def test_each_type_is_inferred(files):
    samples = [
        (pyarrow.bool_(), True, "bit", True),
        (pyarrow.int8(), -128, "smallint", -128),
        (pyarrow.uint8(), 255, "tinyint", 255),
        (pyarrow.int32(), -5, "int", -5),
        (pyarrow.uint32(), 2**32 - 1, "bigint", 2**32 - 1),
        (pyarrow.uint64(), 2**64 - 1, "decimal(20,0)", 2**64 - 1),
        (pyarrow.float32(), 1.5, "real", 1.5),
        (pyarrow.float64(), 0.1, "float", 0.1),
        (pyarrow.decimal128(9, 2), Decimal("-1.25"), "decimal(9,2)", -1.25),
        (pyarrow.decimal256(50, 1), Decimal("1.5"), "varchar", "1.5"),
        (pyarrow.large_string(), "é", "varchar", "é"),
        (pyarrow.dictionary(pyarrow.int8(), pyarrow.string()), "a", "varchar", "a"),
        (pyarrow.binary(), b"\0\xff", "varbinary", "0x00FF"),
        (pyarrow.uuid(), ID.bytes, "uniqueidentifier", str(ID).upper()),
        (pyarrow.date32(), MOMENT.date(), "date", "1969-07-20"),
        (pyarrow.time64("us"), MOMENT.time(), "time", "20:17:40.1234560"),
        (pyarrow.timestamp("ns", "UTC"), MOMENT, "datetime2", "1969-07-20T20:17:40.1234560"),
        (pyarrow.list_(pyarrow.int32()), [1, None], "varchar", "[1,null]"),
        (pyarrow.struct({"a": pyarrow.string()}), {"a": "x"}, "varchar", '{"a":"x"}'),
        (pyarrow.null(), None, "varchar", None),
    ]
    columns = {
        f"c{i}": pyarrow.array([value, None], kind) for i, (kind, value, *_) in enumerate(samples)
    }
    files.parquet("a.parquet", columns)
    result = files.run(f"SELECT * FROM {bulk('a.parquet')} ORDER BY c0 DESC")
    for column, sample in zip(result["columns"], samples, strict=True):
        assert column["type"].startswith(sample[2])
    assert result["rows"] == [[sample[3] for sample in samples], [None] * len(samples)]


def test_with_binds_by_exact_name_and_by_path(files):
    nested = {"a": {"b": 1, "list": [{"c": "x"}]}, "text": '{"k": [5, 6]}'}
    files.parquet("a.parquet", {"n": [7], "s": [nested]})
    columns = """n varchar(5), big int '$.N', b int '$.s.a.b', [s.a.b] float,
                 c char(2) '$.s.a.list[0].c', a varchar(max) '$.s.a', k int '$.s.text.k[1]'"""
    assert files.rows(f"SELECT * FROM {bulk('a.parquet', columns=columns)}") == [
        ["7", None, 1, 1, "x ", '{"b":1,"list":[{"c":"x"}]}', 6]
    ]
    for column, cause in [("x int 'strict $.s.z'", "no column 's.z'"), ("s char(3)", "truncated")]:
        assert cause in files.error(f"SELECT * FROM {bulk('a.parquet', columns=column)}")


def test_only_the_named_fields_are_read(files):
    files.parquet("a.parquet", {"n": [1, 2], "s": [{"a": 3, "b": 4}, None]})
    spoil_columns(files.path("a.parquet"), {"s.a"})
    source = bulk("a.parquet", columns="n int, a int '$.s.a', b int '$.s.b'")
    assert files.rows(f"SELECT COUNT(*), SUM(a) FROM {source}") == [[2, 3]]
    assert "a.parquet" in files.error(f"SELECT SUM(b) FROM {source}")


def test_files_may_differ_where_no_value_changes(files):
    files.parquet("1.parquet", {"n": pyarrow.array([1], pyarrow.int32())})
    files.parquet("2.parquet", {"extra": ["x"], "n": [2.5]})
    assert "2.parquet" in files.error(f"SELECT * FROM {bulk('*.parquet')}")
    source = bulk("*.parquet", columns="n float, extra varchar(9)")
    assert files.rows(f"SELECT * FROM {source} ORDER BY n") == [[1, None], [2.5, "x"]]
    files.parquet("3.parquet", {"n": [float("nan")]})
    assert "SQL has no NaN" in files.error(f"SELECT * FROM {source}")


def test_every_row_group_is_read_once(files):
    for file in range(3):
        numbers = range(file * 50_000, (file + 1) * 50_000)
        files.parquet(f"{file}.parquet", {"n": numbers}, row_group_size=9_000)
    query = f"SELECT COUNT(DISTINCT n), COUNT(*), MAX(n) FROM {bulk('/')}"
    assert files.rows(query) == [[150_000, 150_000, 149_999]]


def test_wildcards_and_folders(files):
    names = ["t/y=1/a-1.pq", "t/y=1/b-2.pq", "t/y=2/a-3.pq", "t/y=2/deep/c-4.pq", "t/top.pq"]
    for name in [*names, "t/y=1/_SUCCESS", "t/y=1/.a.crc", "t/_temporary/d-5.pq"]:
        files.parquet(name, {"n": [1]})

    def found(path, items="r.filepath()"):
        return [row[0] for row in files.rows(f"SELECT {items} FROM {bulk(path)} ORDER BY 1")]

    assert found("t") == found("/t/") == found("t//*") == ["t/top.pq"]
    assert found("t/*/") == found("t/y=*/*-*.pq") == names[:3]
    assert found("t/**") == sorted(names)
    assert found("t/**", "r.filename()")[0] == "a-1.pq"
    parts = "CONCAT(r.filepath(1), FILEPATH(3), r.filepath(2))"
    assert found("t/y=*/*-*.pq", parts) == ["11a", "12b", "23a"]
    assert found("t/y=2/**", "r.filepath(1)") == ["a-3.pq", "deep/c-4.pq"]
    both = "OPENROWSET(BULK ('t/y=1', 't/top.pq'), DATA_SOURCE = 'here', FORMAT = 'parquet') x(m)"
    assert files.rows(f"SELECT SUM(m) FROM {both}") == [[3]]
    assert "no file matches 't/*.csv'" in files.error(f"SELECT * FROM {bulk('t/*.csv')}")
    assert "whole last step" in files.error(f"SELECT * FROM {bulk('**/a')}")
    assert "filepath(2)" in files.error(f"SELECT r.filepath(2) FROM {bulk('t/*')}")


def test_conditions_on_the_path_skip_files(files):
    for year in (2028, 2029):
        files.parquet(f"year={year}/a.parquet", {"n": [year]})
    files.write("year=2030/a.parquet", "no query below may open this")
    source = bulk("year=*/*.parquet")
    files.run(f"CREATE VIEW v AS SELECT n, CAST(r.filepath(1) AS int) AS year FROM {source}")
    for query, total, read in [
        (f"SELECT SUM(n) FROM {source} WHERE r.filepath(1) = '2029' AND n > 0", 2029, 1),
        (f"SELECT SUM(n) FROM {source} WHERE r.filepath() LIKE 'YEAR=202[89]%'", 4057, 2),
        ("SELECT SUM(n) FROM v WHERE year % 10 IN (8, 9)", 4057, 2),
        ("SELECT SUM(n) FROM v JOIN (VALUES (2028)) w(x) ON n = x AND year < 2029", 2028, 1),
        ("SELECT SUM(n) FROM v WHERE year = 1", None, 0),
    ]:
        assert files.rows(query) == [[total]]
        assert files.rows(f"EXPLAIN {query}")[0][1:3] == [read, 3 - read]
    assert "year=2030" in files.error("SELECT SUM(n) FROM v WHERE year = 2029 OR n = 1")


def test_a_delta_table_is_as_delta_rs_reads_it(files):
    location = str(files.path("t"))
    dice = random.Random(1)
    for turn in range(6):
        rows = [
            {"n": turn * 100 + n, "city": dice.choice(["a/b=%41", "é +", None])}
            | {"day": datetime.date(2030, 1, 1 + n % 2), "s": {"x": n}}
            | ({"late": 0.5} if turn > 3 else {})
            for n in range(20)
        ]
        options = {"mode": "append", "schema_mode": "merge", "partition_by": ["city", "day"]}
        write_deltalake(location, pyarrow.Table.from_pylist(rows), **options)
        if turn % 2:
            DeltaTable(location).delete("n % 3 = 0")
        if turn == 3:
            DeltaTable(location).create_checkpoint()
            for commit in files.path("t/_delta_log").glob("*[0-3].json"):
                commit.unlink()
    items = "n, city, CAST(day AS varchar(10)), late"
    assert files.rows(f"SELECT {items} FROM {bulk('t', 'DELTA')} ORDER BY n") == read_delta(
        location, f"SELECT {items} FROM c ORDER BY n"
    )
    source = bulk("t/", "DELTA", columns="day date, city varchar(9), x int '$.s.x'")
    query = f"SELECT MIN(x) FROM {source} WHERE DAY(day) = 2 AND city IS NOT NULL"
    [[_, read, skipped, *_]] = files.rows(f"EXPLAIN {query}")
    assert files.rows(query) == [[1]] and 0 < read < skipped


def test_the_lake_is_read_with_its_deletion_vectors(server, files):
    server.load("shop", "c", [{"id": str(n), "n": n} for n in range(3000)])
    server.flush("shop", "c")
    server.load("shop", "c", [{"id": str(n), "n": -n} for n in range(0, 3000, 50)])
    location = server.flush("shop", "c")["location"]
    assert "deletionVectors" in DeltaTable(location).protocol().reader_features
    for items in ("COUNT(*), SUM(n)", "COUNT(*)"):
        for path in (location, "lake://shop/c"):
            query = f"SELECT {items} FROM OPENROWSET(BULK '{path}', FORMAT = 'DELTA') AS r"
            assert files.rows(query) == server.sql("shop", f"SELECT {items} FROM c")


def test_an_inline_deletion_vector(files):
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    # One bucket, with one array of the rows 0 and 2.
    bitmap = struct.pack("<IQIIIHHIHH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 0, 2)
    words = struct.unpack(">9I", bitmap)
    text = "".join(digits[word // 85**power % 85] for word in words for power in range(4, -1, -1))
    files.parquet("t/a", {"n": [10, 11, 12]})
    files.commit("t", 0, *delta_start("deletionVectors"), {"add": {"path": "a"}})
    vector = {"storageType": "i", "pathOrInlineDv": text}
    added = {"add": {"path": "a", "deletionVector": vector}}
    files.commit("t", 1, added, {"remove": {"path": "a"}})
    assert files.rows(f"SELECT * FROM {bulk('t', 'DELTA')}") == [[11]]


def test_what_a_delta_table_needs_is_refused_by_name(files):
    files.commit("a", 0, *delta_start("typeWidening"))
    files.commit("b", 0, *delta_start("columnMapping", **{"delta.columnMapping.mode": "name"}))
    files.commit("c", 0, *delta_start())
    files.commit("c", 2)
    files.write("d/_delta_log/00000000000000000000.json", json.dumps(delta_start()[0])[:-1])
    causes = ["typeWidening", "columnMapping", "lacks version 1", "0.json", "not a Delta table"]
    for table, cause in zip("abcde", causes, strict=True):
        assert cause in files.error(f"SELECT * FROM {bulk(table, 'DELTA')}")
    options = bulk("a", options="HEADER_ROW = TRUE")
    assert "HEADER_ROW is not supported for Parquet" in files.error(f"SELECT * FROM {options}")


def test_a_damaged_file_never_harms_the_server(files):
    rows = [{"n": n, "s": {"a": str(n), "b": [n]}, "t": MOMENT} for n in range(50)]
    write_deltalake(str(files.path("t")), pyarrow.Table.from_pylist(rows))
    DeltaTable(str(files.path("t"))).create_checkpoint()
    victims = sorted(files.path("t").rglob("*.parquet"), key=lambda path: len(path.parts))
    dice = random.Random(2)
    statuses = set()
    for victim in victims * 60:
        whole = victim.read_bytes()
        damaged = bytearray(whole)
        for _ in range(dice.randint(1, 3)):
            damaged[dice.randrange(len(damaged))] = dice.randrange(256)
        victim.write_bytes(damaged)
        statuses.add(files.call(f"SELECT * FROM {bulk('t', 'DELTA')}").status == 200)
        victim.write_bytes(whole)
    assert statuses == {True, False}
    assert files.rows(f"SELECT COUNT(*) FROM {bulk('t', 'DELTA')}") == [[50]]


@pytest.mark.slow
@pytest.mark.parametrize("service", ["seaweedfs", "azurite"])
def test_a_data_source_in_an_object_store(service, tmp_path):
    with getattr(object_stores, service)(tmp_path) as objects:
        root = f"{objects.scheme}://{object_stores.BUCKET}"
        server = Server(tmp_path, "--files", f"{root}/open", "--lake", f"{root}/ours")
        server.environment |= objects.environment
        for name in ("open/y=1/a b.parquet", "open/y=2/a.parquet", "opener/a.parquet"):
            path = f"{object_stores.BUCKET}/{name}"
            pyarrow.parquet.write_table(
                pyarrow.table({"n": [1, 2]}), path, filesystem=objects.files
            )
        with server:
            files = Files(server, "d", f"{root}/open")
            query = f"SELECT r.filepath(1), SUM(n) FROM {bulk('y=*/*')} GROUP BY r.filepath(1)"
            assert sorted(files.rows(query)) == [["1", 3], ["2", 3]]
            export = f"""CREATE EXTERNAL TABLE {{}} WITH (LOCATION = 'out', DATA_SOURCE = here,
                         FILE_FORMAT = parquet) AS SELECT * FROM {bulk("y=1/a b.parquet")}"""
            files.run(export.format("t"))
            assert "has files" in files.error(export.format("u"))
            assert files.rows(f"SELECT COUNT(*) FROM t, {bulk('**')}") == [[12]]

            server.load("shop", "c", [{"id": "1"}])
            whole = "SELECT COUNT(*) FROM OPENROWSET(BULK '{}', FORMAT = '{}') r"
            location = server.flush("shop", "c")["location"]
            assert files.rows(whole.format(location, "DELTA")) == [[1]]
            assert "outside" in files.error(whole.format(f"{root}/opener/a.parquet", "PARQUET"))
            if service == "azurite":
                url = f"abfss://{object_stores.BUCKET}@tester.dfs.core.windows.net/open/y=1"
                assert files.rows(whole.format(url, "PARQUET")) == [[2]]

            files.run("""CREATE DATABASE SCOPED CREDENTIAL c WITH IDENTITY = 'x', SECRET = 'no:pe';
                         ALTER EXTERNAL DATA SOURCE here SET CREDENTIAL = c""")
            refusal = files.error("SELECT * FROM t")
            assert "object store" in refusal and "no:pe" not in refusal
