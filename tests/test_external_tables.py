"""External tables, and CREATE EXTERNAL TABLE AS SELECT."""

import csv
import gzip
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet
import pytest
from file_harness import Files
from harness import Server

TEXT = "FORMAT_TYPE = DELIMITEDTEXT"
GZIP = "DATA_COMPRESSION = 'org.apache.hadoop.io.compress.GzipCodec'"
VALUES = {
    "bit": "1",
    "tinyint": "255",
    "smallint": "-5",
    "int": "-2147483647",
    "bigint": "9007199254740993",
    "decimal(38, 10)": "-1234567890123456789012345678.0123456789",
    "money": "1.2345",
    "real": "0.1",
    "float": "0.1e0 + 0.2e0",
    "char(3)": "'a'",
    "nvarchar(max)": "N' é|,\"' + CHAR(13) + CHAR(10) + '=1'",
    "varchar(5)": "''",
    "varbinary(4)": "0x00FF",
    "uniqueidentifier": "'00112233-4455-6677-8899-AABBCCDDEEFF'",
    "date": "'0001-01-01'",
    "time(7)": "'23:59:59.9999999'",
    "smalldatetime": "'2030-01-02 03:04'",
    "datetime": "'1753-01-02 03:04:05.997'",
    "datetime2(6)": "'9999-12-31 23:59:59.999999'",
    "datetimeoffset(7)": "'2030-01-02 03:04:05.1234567 +05:30'",
}


@pytest.fixture
def files(server, database):
    return Files(server, database[:60])


def export(name, query, location="out/", form="parquet"):
    options = f"LOCATION = '{location}', DATA_SOURCE = here, FILE_FORMAT = {form}"
    return f"CREATE EXTERNAL TABLE {name} WITH ({options}) AS {query}"


@pytest.mark.parametrize(
    "form",
    [
        "FORMAT_TYPE = PARQUET",
        f"FORMAT_TYPE = PARQUET, {GZIP}",
        TEXT,
        f"{TEXT}, FORMAT_OPTIONS (FIELD_TERMINATOR = ',', FIRST_ROW = 2), {GZIP}",
        f"{TEXT}, FORMAT_OPTIONS (STRING_DELIMITER = '0x27', ENCODING = 'UTF16')",
    ],
    ids=range(5),
)
def test_every_type_comes_back(files, form):
    items = [f"CAST({value} AS {kind}) AS c{i}" for i, (kind, value) in enumerate(VALUES.items())]
    nulls = [f"CAST(NULL AS {kind})" for kind in VALUES]
    query = f"SELECT {', '.join(items)} UNION ALL SELECT {', '.join(nulls)}"
    files.run(f"CREATE EXTERNAL FILE FORMAT f WITH ({form})")
    files.run(export("t", query, form="f"))
    assert files.call("SELECT * FROM t ORDER BY 1").text == files.call(f"{query} ORDER BY 1").text


def test_other_programs_read_what_is_written(server, files):
    server.load("shop", "c", [{"id": str(n), "tags": [n]} for n in range(3)])
    query = "SELECT id, tags FROM shop.dbo.c ORDER BY id"
    expected = [[str(n), f"[{n}]"] for n in range(3)]
    files.run(export("p (a, b)", query, "/a/b"))
    table = pyarrow.parquet.read_table(files.folder / "a/b")
    assert table.to_pylist() == [{"a": a, "b": b} for a, b in expected]
    options = "FORMAT_OPTIONS (FIELD_TERMINATOR = ',', FIRST_ROW = 2, USE_TYPE_DEFAULT = FALSE)"
    files.run(f"CREATE EXTERNAL FILE FORMAT f WITH ({TEXT}, {options}, {GZIP})")
    files.run(export("t", query, "text", "f"))
    [file] = (files.folder / "text").iterdir()
    with gzip.open(file, "rt") as lines:
        assert list(csv.reader(lines)) == [["id", "tags"], *expected]
    files.run(export("empty", "SELECT 1 AS n WHERE 1 = 0"))
    assert files.rows("SELECT * FROM empty") == []


def test_a_failed_export_leaves_nothing(server, files):
    late = "SELECT 1 / (200000 - value) AS n FROM GENERATE_SERIES(1, 200000)"
    files.run("CREATE EXTERNAL FILE FORMAT d WITH (FORMAT_TYPE = DELTA)")
    files.run("CREATE VIEW taken AS SELECT 1 AS n")
    for statement, cause in [
        (export("t", late), "by zero"),
        (export("t", "SELECT CAST('2030-01-01 00:00:00.1234567' AS datetime2) x"), "seventh"),
        (export("t", "SELECT 1"), "needs a name"),
        (export("t", "SELECT 1 AS a, 2 AS A"), "two columns"),
        (export("t (a, b)", "SELECT 1"), "2 names"),
        (export("t", "SELECT 1 AS n", form="d"), "Delta table is not supported"),
        (export("t", "SELECT 1 AS n", "o*"), "no wildcards"),
        (export("taken", late), "is taken"),
        (export("nowhere.t", late), "no schema"),
    ]:
        assert cause in files.error(statement)
    assert list(files.folder.iterdir()) == list((server.data / "drafts").iterdir()) == []
    assert "invalid object name" in files.error("SELECT * FROM t")


def test_a_location_is_written_once(files):
    files.write("used/deep/_SUCCESS", "")
    for location in ("used", "used/deep/_SUCCESS", "/"):
        refusal = files.error(export("t", "SELECT 1 AS n", location))
        assert "has files already, such as 'used/deep/_SUCCESS'" in refusal
    query = "SELECT value FROM GENERATE_SERIES(1, 20000)"
    with ThreadPoolExecutor() as threads:
        replies = list(threads.map(files.call, [export(f"t{n}", query) for n in range(4)]))
    [winner] = [n for n, reply in enumerate(replies) if reply.status == 200]
    assert files.rows(f"SELECT COUNT(*) FROM t{winner}") == [[20000]]
    files.run(f"DROP EXTERNAL TABLE t{winner}")
    assert len(list((files.folder / "out").iterdir())) == 1


def test_a_declared_table_reads_what_is_there_now_and_survives_a_restart(tmp_path):
    with Server(tmp_path) as server:
        files = Files(server, "d")
        files.run("""CREATE EXTERNAL TABLE t (n int, s varchar(5) COLLATE Latin1_General_100_BIN2,
                     x int '$.o.x') WITH (LOCATION = 'in/**', DATA_SOURCE = here,
                     FILE_FORMAT = parquet)""")
        assert "no file matches" in files.error("SELECT * FROM t")
        files.parquet("in/a.parquet", {"s": ["a", "A"], "n": [1, 2], "o": [{"x": 5}, None]})
        assert files.rows("SELECT n, x FROM t WHERE s = 'a'") == [[1, 5]]
    files.parquet("in/more/b.parquet", {"n": [3]})
    with server:
        assert files.rows("SELECT SUM(n) FROM d.dbo.t") == [[6]]
        assert files.rows("SELECT n FROM t WHERE t.filename() = 'b.parquet'") == [[3]]


def test_a_definition_is_checked_when_it_is_made(files):
    table = "CREATE EXTERNAL TABLE t {} WITH (LOCATION = 'a', DATA_SOURCE = here, {})"
    for statement, cause in [
        ("CREATE EXTERNAL FILE FORMAT f WITH (FORMAT_TYPE = ORC)", "'ORC' is not supported"),
        (
            f"CREATE EXTERNAL FILE FORMAT f WITH ({TEXT}, FORMAT_OPTIONS (DATE_FORMAT = 'd'))",
            "DATE_FORMAT is not supported",
        ),
        ("CREATE EXTERNAL DATA SOURCE s WITH (LOCATION = 'a', TYPE = RDBMS)", "TYPE"),
        (table.format("(n int)", "FILE_FORMAT = parquet, REJECT_TYPE = PERCENTAGE"), "PERCENTAGE"),
        (table.format("", "FILE_FORMAT = parquet"), "needs columns"),
        (table.format("(n int, N int)", "FILE_FORMAT = parquet"), "two columns"),
    ]:
        assert cause in files.error(statement)
