"""KQL's own tables: commands, ingestion and connections."""

import json
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from deltalake import DeltaTable, QueryBuilder
from harness import Server
from job_harness import Source, eventually, write_through_crashes
from kql_client import ask
from kusto_harness import Kusto

# Named as the lake's and the store's own properties are, and in two cases.
AWKWARD = """datatable(id: long, ttl: int, _ts: real, r: real, R: decimal, ['a b']: string,
    _rid: datetime, span: timespan, _sequence: guid, d: dynamic, b: bool) [
  9223372036854775807, int(1), 1.0, real(nan), decimal(0.1234567890123456789012345678), 'é\\n"',
    datetime(9999-12-31 23:59:59.9999999), time(-1.02:03:04.0000005),
    guid(74be27de-1e4e-49d9-b579-fe0b331d3642), dynamic({'a': [1, null, {}], 'A': 'x'}), true,
  long(-9223372036854775807), int(-2147483648), 1e300, real(-inf), decimal(-5), '',
    datetime(0001-01-01), 0s, guid(null), dynamic('text'), false,
  long(null), int(null), real(null), 0.1, decimal(null), '',
    datetime(null), time(null), guid(null), dynamic(null), bool(null)]"""


@pytest.fixture
def kusto(server, database):
    return Kusto(server, database).create()


def mapping(kusto, table, rules, kind="json"):
    kusto(f".create-or-alter table {table} ingestion {kind} mapping 'M' ```{json.dumps(rules)}```")


def test_every_type_comes_back_exactly_even_after_a_crash(tmp_path):
    with Server(tmp_path) as server:
        kusto = Kusto(server, "d").create()
        kusto(f".set T <| {AWKWARD}")
        location = server.flush("d", "T")["location"]
        outside = QueryBuilder().register("t", DeltaTable(location)).execute("SELECT b FROM t")
        assert outside.read_all()["b"].to_pylist() == [True, False, None]
        kusto(".alter-merge table T policy retention softdelete = 36500d")
        kusto(f".append T <| {AWKWARD}")
        server.stop(signal.SIGKILL)
        server.start()
        kusto.connect()
        assert kusto("T | getschema") == kusto(f"{AWKWARD} | getschema")
        assert sorted(kusto("T"), key=str) == sorted(kusto(AWKWARD) * 2, key=str)


def test_changing_columns(kusto):
    def schema():
        return kusto(".show table T cslschema")[0][1]

    kusto(".create table T (a: long, b: string) with (folder='f', docstring='words')")
    kusto(".create table T (other: long)")
    kusto(".ingest inline into table T <|\n1,x")
    kusto(".create-merge table T (b: string, c: real)")
    kusto(".alter-merge table T (['d e']: bool)")
    assert schema() == "a:long,b:string,c:real,['d e']:bool"
    assert "of the type long, not string" in kusto.error(".alter table T (a: string)")
    mapping(kusto, "T", [{"column": "a", "path": "$.p"}, {"column": "b", "path": "$.q"}])
    kusto(".rename column T.a to n")
    kusto(".alter table T (c: real, n: long)")
    kusto(".alter-merge table T (b: string, a: long)")
    kusto.ingest("T", '{"p": 2, "q": "y"}', mapping="M")
    assert kusto("T | sort by n asc") == [[None, 1, "", None], [None, 2, "", None]]
    kusto(".alter column T.n type=string")
    kusto(".drop column T.c")
    kusto(".drop table T columns (a)")
    assert schema() == "n:string,b:string" and kusto("T") == [["", ""]] * 2
    assert "needs a column" in kusto.error(".drop table T columns (n, b)")

    kusto(".create tables t (a: long), U (a: long)")
    kusto(".rename table T to V")
    assert "already has a table 'U'" in kusto.error(".rename table V to U")
    assert "no table 'T'" in kusto.error(".drop tables (U, T)")
    assert kusto(".show tables | where Folder != ''") == [["V", kusto.database, "f", "words"]]
    assert kusto.column(".drop tables (U, T) ifexists") == ["V", "t"]
    kusto(".clear table V data")
    assert kusto("V | count") == [[0]] and len(kusto(".show table V ingestion json mappings")) == 1


def test_document_clients_cannot_reach_tables(server, kusto):
    kusto(".set T <| print a=1")
    server.load(kusto.database, "c", [{"id": "1"}])
    path = f"/dbs/{kusto.database}/colls"
    assert [each["id"] for each in server.cosmos("GET", path).json["DocumentCollections"]] == ["c"]
    assert server.cosmos("DELETE", f"{path}/T").status == 404
    assert kusto.column(".show tables") == ["T", "c"]
    for command in (".drop table c", ".append c <| T", ".create table c (a: long)"):
        assert "container" in kusto.error(command)
    [[*_, location]] = kusto(".show table T details")
    assert server.flush(kusto.database, "T")["location"] == location
    assert server.cosmos("DELETE", f"/dbs/{kusto.database}").status == 204
    eventually(lambda: not DeltaTable.is_deltatable(location))


def test_mappings_in_each_spelling(kusto):
    kusto(
        ".create table T (city: string, n: long, first: dynamic, tags: string, at: datetime,"
        " fixed: string, merged: dynamic, rest: dynamic, line: long)"
    )
    kusto(""".create table T ingestion json mapping "M"
      '[{"Column": "city", "Properties": {"Path": "$.venue.city"}},'
      ' {"column": "n", "Properties": {"path": "$.[\\'a b\\']"}},'
      " {'column': 'first', 'path': '$.tags[0]', 'datatype': '', 'transform': null},"
      ' {"column": "tags", "path": "$.tags"}, {"column": "fixed", "path": "plain"},'
      ' {"column": "at", "path": "$.ms", "transform": "DateTimeFromUnixMilliseconds"},'
      ' {"column": "merged", "path": "$.bags", "transform": "PropertyBagArrayToDictionary"},'
      ' {"column": "rest", "Properties": {"Path": "$", "Transform": "DropMappedFields"}},'
      ' {"column": "line", "Properties": {"Transform": "SourceLineNumber"}},]'""")
    record = {"venue": {"city": "Köln", "zip": 5}, "a b": "7", "tags": ["x", 1], "ms": 1500}
    record["bags"] = [{"a": 1}, {"b": 2}]
    kusto.ingest("T", f"[{json.dumps(record, indent=2)}]\n{{}}", mapping="M")
    at, rest = "1970-01-01T00:00:01.5Z", {"venue": {"zip": 5}}
    assert kusto("T | sort by line asc") == [
        ["Köln", 7, "x", '["x",1]', at, "plain", {"a": 1, "b": 2}, rest, 1],
        ["", None, None, "", None, "plain", None, {}, 2],
    ]
    assert "already has a mapping" in kusto.error(".create table T ingestion json mapping 'M' '[]'")
    for rule, words in [
        ({"column": "absent", "path": "$.a"}, "no column 'absent'"),
        ({"column": "n", "path": "$.a[*]"}, "wildcards"),
        ({"column": "n"}, "needs either a Path"),
        ({"column": "n", "path": "$.a", "transform": "Shout"}, "'Shout' is not supported"),
    ]:
        assert words in kusto.error(f".alter table T ingestion json mapping 'M' ```{[rule]}```")
    kusto(".drop table T ingestion json mapping 'M'")
    assert kusto(".show ingestion mappings") == []


def test_delimited_text(kusto):
    kusto(".create table T (s: string, n: long, d: dynamic)")
    kusto(
        ".ingest inline into table T with (ignoreFirstRecord=true) <|\n"
        's,n,d\n"a,""<|\nb", 1 ,"{""k"":1}"\n\n#,+2'
    )
    kusto.ingest("T", "\ufeff'c\t3.0\tword\r\n", "tsv")
    mapping(kusto, "T", [{"Column": "n", "Properties": {"Ordinal": "1"}}], "csv")
    kusto.ingest("T", "x,4", "csv", "M")
    kusto(""".ingest inline into table ['T'] [<|,5,"[1]"] [it's,6]""")
    assert "has no ]" in kusto.error(".ingest inline into table T [x,7] [y")
    assert kusto("T | sort by n asc") == [
        ['a,"<|\nb', 1, {"k": 1}],
        ["#", 2, None],
        ["'c", 3, "word"],
        ["", 4, None],
        ["<|", 5, [1]],
        ["it's", 6, None],
    ]


def test_a_bad_record_ingests_nothing(kusto):
    kusto(".create table T (n: int, at: datetime)")
    for data, form, words in [
        ('{"n": 1}\n\n{"n": "x"}', "json", "record 2, at line 3: column 'n': 'x' is not"),
        ('{"n": 1}\n{"n": 1.5}', "json", "'1.5' is not a value of the type int"),
        ('{"n": 2147483648}', "json", "type int"),
        ('{"at": 1700000000}', "json", "DateTimeFromUnixSeconds"),
        ('{"n": 1}\n{"n": \n{"n": 3}', "json", "record 2, at line 2"),
        ('{"n": 1} 7', "json", "expected a JSON object"),
        ('{"N": 1}', "json", "exact name of a column"),
        ("1\n2,2024-02-30", "csv", "column 'at'"),
        ("1,,3", "csv", "3 fields"),
        ('1\n"2', "csv", "never closed"),
    ]:
        assert words in kusto.ingest_error("T", data, form)
    assert kusto("T | count") == [[0]]


def test_ingesting_from_queries(kusto):
    assert "no table 'T'" in kusto.error(".append T <| print a=1")
    kusto(".set-or-append T <| print a=1")
    assert "already has a table" in kusto.error(".set T <| print a=1")
    kusto(".set-or-append T <| T | project other=a + 1")
    assert "of the type string" in kusto.error(".append T <| print a='x'")
    assert "has 2 columns" in kusto.error(".append T <| print a=3, b='x'")
    kusto(".append T with (extend_schema=true) <| print a=3, b='x'")
    assert kusto("T | sort by a asc") == [[1, ""], [2, ""], [3, "x"]]
    assert "near '|'" in kusto.error(".set-or-replace T <| T | | take 1")
    [[operation]] = kusto(".set-or-replace async T <| T | where a > 2")
    assert kusto(f".show operations {operation} | project State") == [["Completed"]]
    assert kusto("T") == [[3, "x"]]
    kusto(".set-or-replace T with (recreate_schema=true) <| .show tables | project a=TableName")
    assert kusto("T") == [["T"]]


def test_a_replacement_is_seen_whole(server, kusto):
    kusto(".set T <| range x from 1 to 50 step 1")

    def replace():
        writer = Kusto(server, kusto.database)
        for _ in range(5):
            writer(".set-or-replace T <| T | extend x = x + 1")

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(replace)
        while not writing.done():
            assert kusto("T | summarize count(), max(x) - min(x)") == [[50, 49]]
        writing.result()


def test_replacing_a_table_from_itself_loses_no_row_that_came_meanwhile(server, kusto):
    kusto(".set T <| range x from 1 to 5000 step 1")
    replace = ".set-or-replace T <| T | where x > 0"

    def append():
        writer = Kusto(server, kusto.database)
        for _ in range(40):
            writer(".ingest inline into table T <| 1")

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(append)
        while not writing.done():
            reply = ask(server, kusto.database, replace, route="/v1/rest/mgmt")
            assert reply.status == 200 or "was written meanwhile" in reply.text, reply.text
        writing.result()
    kusto(replace)
    assert kusto("T | count") == [[5040]]


@pytest.mark.slow
def test_only_an_empty_table_takes_more_than_one_transaction(kusto):
    load = ".append T <| range x from 1 to 140 step 1 | project strrep(strrep('a', 1000), 1000)"
    kusto(".create table T (s: string)")
    kusto(load)
    assert "128 MiB can be appended at once" in kusto.error(load)
    assert kusto("T | count") == [[140]]


@pytest.mark.slow
def test_a_replacement_that_a_crash_cuts_short_leaves_nothing(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor() as pool:
        kusto, folders = Kusto(server, "d").create(), server.data / "lake/containers"
        kusto(".set T <| print s='kept'")
        server.flush("d", "T")
        wide = "range x from 1 to 100000 step 1 | project strrep(strrep('a', 100), 100)"
        pool.submit(kusto, f".set-or-replace T <| {wide}")
        eventually(lambda: len(list(folders.iterdir())) == 2)
        server.stop(signal.SIGKILL)
        server.start()
        kusto.connect()
        assert kusto("T") == [["kept"]]
        eventually(lambda: len(list(folders.iterdir())) == 1)


def test_functions(kusto):
    kusto(".set T <| range x from 1 to 3 step 1")
    kusto(".create function with (docstring='d') Above(n: long = 1) {\n T | where x > n }")
    kusto(".create function Two() { 2 }")
    assert kusto("Above(Two())") == [[3]]
    assert "already has a function" in kusto.error(".create function Two() { 3 }")
    kusto(".create function ifnotexists Two() { 3 }")
    assert kusto("print Two()") == [[2]]
    assert "Absent" in kusto.error(".create-or-alter function Two() { Absent | count }")
    kusto(".alter function with (skipvalidation=true) Two() { Absent | count }")
    assert kusto(".drop function Two") == [
        ["Above", "(n: long = 1)", "{\n T | where x > n }", "", "d"]
    ]


def test_scripts_and_the_schema_as_one(server, kusto):
    script = """.execute database script <|
      // A comment.
      .create-merge table T (id: string, n: long)
      .alter table T policy streamingingestion enable
      .alter table T policy ingestionbatching @'{"MaximumBatchingTimeSpan": "00:00:30"}'
      .alter table T policy retention ```
        {"SoftDeletePeriod": "10.00:00:00", "Recoverability": "Disabled"}```
      .create table T ingestion json mapping "M" '[{"column": "id", "path": "$.id"}]'
      .create function F(t: (n: long), k: long) { t | where n > k }
      .create materialized-view V on table T { T | summarize max(n) by id }
      .alter table T policy update '[]'
      .drop table T"""
    results = kusto(script)
    assert [row[3] for row in results] == ["Completed"] * 7 + ["Failed", "Skipped"]
    assert "'update' is not supported" in results[7][4]
    assert "no table 'X'" in kusto.error(
        ".execute script with (ThrowOnErrors=true) <| .drop table X"
    )

    copy = Kusto(server, f"{kusto.database}_copy").create()
    commands = kusto.column(".show database schema as csl script")
    copy(".execute database script with (ThrowOnErrors=true) <|\n" + "\n".join(commands))
    assert copy.column(".show database schema as csl script") == commands
    [[text]] = copy(f".show databases (['{copy.database}']) schema as json")
    schema = json.loads(text)["Databases"][copy.database]
    assert [each["Name"] for each in schema["Functions"]["F"]["InputParameters"]] == ["t", "k"]
    assert schema["MaterializedViews"]["V"]["OrderedColumns"][1]["CslType"] == "long"

    kusto(".alter table T policy streamingingestion disable")
    assert "disables streaming" in kusto.ingest_error("T", "a,1", "csv")


def connect(source, kusto, **fields):
    kusto(".create table T (id: string, value: long, _lsn: long, at: datetime)")
    rules = [{"column": name, "path": f"$.{name}"} for name in ("id", "value", "_lsn")]
    at = {"column": "at", "path": "$._ts", "transform": "DateTimeFromUnixSeconds"}
    mapping(kusto, "T", [*rules, at])
    source.apply(source.define("kustoConnection", table="T", mapping="M", **fields))


def test_connections(server, database):
    source, kusto = Source(server, database), Kusto(server, database)

    def rows():
        source.settle()
        return sorted(kusto("T | where at > ago(1h) | project id, value"), key=str)

    for key, value in [("a", 1), ("a", 2), ("gone", 3)]:
        source.put(key, value=value)
    source.delete("gone")
    connect(source, kusto, retrievalStartDate="2020-01-01T00:00:00Z")
    assert rows() == [["a", 2]]
    source.control("pause")
    for value in (4, "five"):
        source.put("a", value=value)
    source.delete("a")
    source.control("resume")
    assert rows() == [["a", 2], ["a", 4], ["a", None]]
    assert kusto("T | summarize arg_max(_lsn, value) by id | project value") == [[None]]
    assert "document 'a', column 'value': 'five'" in source.status()["warnings"][0]

    kusto(".clear table T data")
    source.put("b", value=6)
    assert rows() == [["b", 6]]
    assert source.status()["warnings"], "its place in the table was not handed over"
    for fields, words in [
        ({"table": "U"}, "no table 'U'"),
        ({"table": "T", "mapping": "N"}, "no JSON mapping 'N'"),
        ({"table": "T", "retrievalStartDate": "soon"}, "'retrievalStartDate' must be"),
    ]:
        assert (
            words in server.api("jobs", source.define("kustoConnection", name="x", **fields)).text
        )
    source.delete_jobs()
    connect(source, kusto)
    source.put("c", value=7)
    assert rows() == [["b", 6], ["c", 7]]


@pytest.mark.slow
def test_a_connection_takes_each_write_once_through_crashes(tmp_path):
    with Server(tmp_path) as server:
        source, kusto = Source(server, "d"), Kusto(server, "d")
        connect(source, kusto)
        log = write_through_crashes(source, seed=1, cycles=6)
        source.settle()
        kusto.connect()
        rows = Counter(map(tuple, kusto("T | project id, value")))
        assert set(rows.values()) == {1}
        acknowledged = {entry for entry in log if entry[1] is not None}
        assert acknowledged <= set(rows) and len(rows) <= len(acknowledged) + 3 * 6
