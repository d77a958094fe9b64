"""`parallax import`, through the real binary and server."""

import datetime as dt
import gzip
import io
import json
import os
import pty
import subprocess
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import BINARY, memory_bytes

PEOPLE = [{"id": "a", "name": "Zoë", "age": 31}, {"id": "b", "name": "Bo, Jr", "age": 4}]


def lines(documents):
    return "".join(json.dumps(document) + "\n" for document in documents).encode()


def parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


FORMS = {
    "lines.jsonl": lines(PEOPLE),
    "array.json": json.dumps(PEOPLE, indent=2).encode("utf-8-sig"),
    "pretty.json": "".join(json.dumps(person, indent=2) for person in PEOPLE).encode(),
    "feed.json": json.dumps(
        {
            "_rid": "AAAA",
            "Documents": [
                person | {"_rid": "x", "_self": "y", "_etag": '"z"', "_ts": 1, "_lsn": 7}
                for person in PEOPLE
            ],
            "_count": 2,
        }
    ).encode(),
    "excel.CSV": 'id,name,age\r\na,Zoë,31\r\nb,"Bo, Jr",4\r\n'.encode("utf-8-sig"),
    "tabs.tsv": "id\tname\tage\na\tZoë\t31\nb\tBo, Jr\t4\n".encode(),
    "table.parquet": parquet(pa.Table.from_pylist(PEOPLE)),
}


class Target:
    """A container to import into."""

    def __init__(self, server, database, folder):
        self.server, self.database, self.folder = server, database, folder

    def pipe(self, content, *options):
        return self.server.run("import", f"{self.database}/c", *options, stdin=content)

    def file(self, name, content, *options):
        (self.folder / name).write_bytes(content)
        return self.pipe(b"", *options, self.folder / name)

    def exists(self):
        return self.server.cosmos("GET", f"/dbs/{self.database}/colls/c").status == 200

    def documents(self):
        """What the container holds, by id, less system properties. Fractions are exact."""
        found, headers = [], {"x-ms-max-item-count": "-1"}
        while True:
            page = self.server.cosmos("GET", f"/dbs/{self.database}/colls/c/docs", headers=headers)
            found += json.loads(page.text, parse_float=Decimal)["Documents"]
            if "x-ms-continuation" not in page.headers:
                break
            headers["x-ms-continuation"] = page.headers["x-ms-continuation"]
        system = {"_rid", "_self", "_etag", "_attachments", "_ts"}
        plain = [{k: v for k, v in document.items() if k not in system} for document in found]
        return sorted(plain, key=lambda document: document["id"])

    def ids(self):
        return [document["id"] for document in self.documents()]


@pytest.fixture
def target(server, database, tmp_path):
    return Target(server, database, tmp_path)


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("way", ["file", "gzip file", "pipe", "gzip pipe"])
def test_every_form_gives_the_same_documents(target, name, way):
    content = FORMS[name]
    if "gzip" in way:
        name, content = f"{name}.gz", gzip.compress(content[:9]) + gzip.compress(content[9:])
    done = target.pipe(content) if "pipe" in way else target.file(name, content)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"Imported 2 documents into {target.database}/c")
    assert target.documents() == PEOPLE


def test_bad_records_are_named_in_order_and_the_rest_go_in(target):
    content = b'{"id":"a"}\n{"id":"b",}\n\n{"id":"c\n{"id":"a"}\n\x1b[2J\n{"id":"d"}\n'
    done = target.file("in.jsonl", content)
    *problems, verdict = done.stderr.splitlines()
    assert done.returncode == 1
    assert [line.split(": ")[0] for line in problems] == [
        f"{target.folder}/in.jsonl:{line}" for line in (2, 4, 5, 6)
    ]
    assert problems[3].endswith("found \\x1B[2J")
    assert "rejected 4 records" in verdict and "--overwrite" in verdict
    assert target.ids() == ["a", "d"]


@pytest.mark.parametrize("options, winner", [([], 0), (["--overwrite"], 39)])
def test_file_order_settles_repeated_ids_across_batches(target, options, winner):
    done = target.pipe(
        lines({"id": "a", "n": n, "pad": "x" * 100_000} for n in range(40)), *options
    )
    assert [document["n"] for document in target.documents()] == [winner]
    if options:
        assert done.returncode == 0 and "Replaced 39 documents" in done.stdout
    else:
        assert done.returncode == 1 and "stdin:40: " in done.stderr


def test_the_summary_says_what_was_changed(target):
    content = lines([{"id": 7, "city": "Oslo"}, {"city": "Rome"}, {"id": "x"}])
    done = target.pipe(content, "--partition-key", "/city")
    assert done.returncode == 0
    assert "Generated 1 id" in done.stdout and "Converted 1 numeric id" in done.stdout
    assert "1 document had no value at the partition key path /city" in done.stderr

    other = target.pipe(lines([{"id": "y"}]), "--partition-key", "/town")
    assert other.returncode == 1 and "/city" in other.stderr
    assert len(target.ids()) == 3


@pytest.mark.parametrize("header, row", [("", '{{"id":"{0}","n":{0}}}\n'), ("id,n\n", "{0},{0}\n")])
def test_truncated_gzip_keeps_whole_records_and_fails(target, header, row):
    content = gzip.compress((header + "".join(map(row.format, range(5000)))).encode())
    done = target.pipe(content[: len(content) // 2])
    assert done.returncode == 1 and "gzip data is truncated" in done.stderr
    documents = target.documents()
    assert len(documents) > 1000
    assert all(document["id"] == str(document["n"]) for document in documents)


@pytest.mark.parametrize(
    "content, message",
    [
        pytest.param("a,b\n1,2\n".encode("utf-16"), "UTF-16", id="utf16"),
        pytest.param(b"PK\x03\x04...", "workbook", id="workbook"),
        pytest.param(FORMS["table.parquet"][:-20], "damaged or truncated", id="parquet"),
        pytest.param(b"a;b\nx;1.234\n", "'1.234' in column 'b' on line 2", id="decimal"),
        pytest.param(b"Ann,31\nBo,4\n", "--columns", id="headless"),
    ],
)
def test_a_refused_file_changes_nothing(target, content, message):
    done = target.pipe(content)
    assert done.returncode == 1 and message in done.stderr
    assert not target.exists()


def test_a_missing_file_is_found_before_anything_is_imported(target):
    done = target.pipe(lines(PEOPLE), "-", target.folder / "absent.json")
    assert done.returncode == 1 and "absent.json: No such file" in done.stderr
    assert not target.exists()


def test_an_empty_file_makes_an_empty_container(target):
    done = target.file("empty.csv", b"")
    assert done.returncode == 0 and "holds no records" in done.stderr
    assert target.documents() == []


def test_csv_options_settle_what_the_file_cannot(target):
    options = "--format csv --separator pipe --decimal comma --pad-rows --header-line 1"
    options += " --type zip=text --columns id,price,zip"
    done = target.file("in.json", b"A|B|C\na|1.234|90210\nb|2\n", *options.split())
    assert (done.returncode, done.stderr) == (0, "")
    assert target.documents() == [
        {"id": "a", "price": 1234, "zip": "90210"},
        {"id": "b", "price": 2, "zip": None},
    ]


def test_parquet_types_keep_their_values(target):
    moment = dt.datetime(1969, 12, 31, 23, 59, 58, 250_000)
    exact = Decimal("-12345678901234567890.123456789")
    key = uuid.UUID(int=0x0123456789ABCDEF << 32)
    cases = {
        "int": (pa.int64(), -(2**63), -(2**63)),
        "unsigned": (pa.uint64(), 2**64 - 1, 2**64 - 1),
        "float": (pa.float32(), 0.1, Decimal("0.1")),
        "decimal": (pa.decimal128(38, 9), exact, exact),
        "zero": (pa.decimal256(50, 10), Decimal(0), 0),
        "text": (pa.large_string(), 'a\n"é"', 'a\n"é"'),
        "category": (pa.dictionary(pa.int8(), pa.string()), "red", "red"),
        "bytes": (pa.binary(), b"\x00\xff", "AP8="),
        "date": (pa.date32(), dt.date(1, 2, 3), "0001-02-03"),
        "time": (pa.time64("us"), moment.time(), "23:59:58.250000"),
        "local": (pa.timestamp("ms"), moment, "1969-12-31T23:59:58.250"),
        "instant": (pa.timestamp("ns", "Asia/Tokyo"), 1, "1970-01-01T00:00:00.000000001Z"),
        "duration": (pa.duration("ms"), -1500, "-PT1.500S"),
        "uuid": (pa.uuid(), key.bytes, str(key)),
        "json": (pa.json_(), '{\n"a": [1]}', {"a": [1]}),
        "nested": (
            pa.list_(pa.struct({"a": pa.bool_()})),
            [{"a": True}, None],
            [{"a": True}, None],
        ),
        "pairs": (pa.list_(pa.list_(pa.int8(), 2)), [[1, 2]], [[1, 2]]),
        "map": (pa.map_(pa.string(), pa.int8()), [("k", 1)], {"k": 1}),
        "int_map": (pa.map_(pa.int8(), pa.string()), [(1, "v")], [{"key": 1, "value": "v"}]),
        "nothing": (pa.null(), None, None),
    }
    columns = {name: pa.array([None, value], kind) for name, (kind, value, _) in cases.items()}
    done = target.file("types.parquet", parquet(pa.table({"id": ["a", "b"]} | columns)))
    assert (done.returncode, done.stderr) == (0, "")
    assert target.documents() == [
        {"id": "a"} | dict.fromkeys(cases),
        {"id": "b"} | {name: expected for name, (_, _, expected) in cases.items()},
    ]


def test_parquet_values_that_json_lacks_are_never_changed_silently(target):
    content = parquet(pa.table({"id": ["a", "b", "c"], "x": [1.0, float("nan"), float("inf")]}))
    done = target.pipe(content)
    assert done.returncode == 1 and "stdin:2: in 'x': JSON has no NaN" in done.stderr
    assert target.ids() == ["a"]
    assert target.pipe(content, "--nan-as-null", "--overwrite").returncode == 0
    assert [document["x"] for document in target.documents()] == [1, None, None]

    path = target.folder / "interval.parquet"
    duckdb.sql("SELECT INTERVAL 1 MONTH AS gap").write_parquet(str(path))
    assert "column 'gap' has the Parquet type Interval" in target.pipe(b"", path).stderr


def test_a_huge_record_is_reported_without_being_held(server, target):
    command = [BINARY, "import", f"{target.database}/c"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=server.environment, **pipes) as process:
        process.stdin.write(b'[{"id":"a"},\n{"id":"b","text":"')
        for _ in range(300):
            process.stdin.write(b"x" * 2**20)
        peak = memory_bytes(process, "VmHWM")
        _, errors = process.communicate(b'"},\n{"id":"c"}]')
    assert peak < 150 << 20
    assert b"stdin:2: the record is larger than the 2 MB" in errors
    assert target.ids() == ["a", "c"]


def test_a_terminal_gets_a_progress_bar(server, target):
    path = target.folder / "people.jsonl"
    path.write_bytes(lines(PEOPLE))
    screen, terminal = pty.openpty()
    command = [BINARY, "import", f"{target.database}/c", path]
    subprocess.run(command, env=server.environment, stderr=terminal, check=True)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert "###] 100%" in shown and "Importing people.jsonl" in shown
    assert shown.endswith("\r\x1b[K")
