"""Kusto's REST protocol, and `parallax kql`."""

import gzip
import http.client
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from azure.kusto.data import ClientRequestProperties
from job_harness import eventually
from kusto_harness import Kusto

ENDLESS = "range x from 1 to 1000000000000 step 1 | where x % 7 == 9 or x < 0 | count"


@pytest.fixture
def kusto(server, database):
    return Kusto(server, database).create()


def post(server, path, body, key=None):
    return server.request("POST", path, body, {"Authorization": f"Bearer {key or server.key}"})


def test_sdk_reads_each_type_and_each_result(kusto):
    reply = kusto.run(
        "print a=true, b=int(1), c=2, d=1.5, e='é', f=datetime(2024-01-02 03:04:05), g=1.5h,"
        " h=dynamic({'k': [1]}); range x from 1 to 2 step 1 | render piechart"
    )
    first, second = reply.primary_results
    when = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert first[0].to_list() == [True, 1, 2, 1.5, "é", when, timedelta(hours=1.5), {"k": [1]}]
    assert second.raw_rows == [[1], [2]]
    [[table, key, value]] = reply["@ExtendedProperties"].raw_rows
    assert (table, key, json.loads(value)["Visualization"]) == (2, "Visualization", "piechart")

    streamed = kusto.client.execute_streaming_query(kusto.database, "range x from 1 to 3 step 1")
    assert [row["x"] for row in next(streamed.iter_primary_results())] == [1, 2, 3]


def test_version_1_as_grafana_uses_it(server, kusto):
    kusto(".create table T (a: bool)")

    def ask(text):
        body = {"db": kusto.database, "csl": text, "properties": {"options": {}}}
        return post(server, "/v1/rest/query", body)

    *_, contents = tables = ask("print a=true").json["Tables"]
    assert tables[0]["Columns"] == [{"ColumnName": "a", "DataType": "SByte", "ColumnType": "bool"}]
    assert [row[1] for row in contents["Rows"]] == ["QueryResult", "QueryProperties", "QueryStatus"]
    assert [kusto.database, "T", "a"] in [
        row[:3] for row in ask(".show databases schema").json["Tables"][0]["Rows"]
    ]
    cut = ask("set truncationmaxrecords=2; range x from 1 to 3 step 1").json
    assert cut["Tables"][0]["Rows"] == [[1], [2]] and "limit of 2 records" in cut["Exceptions"][0]
    assert "/v1/rest/mgmt" in ask(".drop table T").json["error"]["@message"]


def test_keys(server, kusto):
    kusto(".set T <| print a=1")
    assert server.request("GET", "/v1/rest/auth/metadata").status == 404
    for path in ("v2/rest/query", "v1/rest/mgmt", f"v1/rest/ingest/{kusto.database}/T"):
        assert server.request("POST", f"/{path}", {"csl": "print 1"}).status == 401
        assert post(server, f"/{path}", {"csl": "print 1"}, key="wrong").status == 401

    reader = Kusto(server, kusto.database, server.read_only_key)
    assert reader("T") == [[1]] and reader.column(".show tables") == ["T"]
    for command in (".drop table T", ".append T <| T", ".execute script <| .drop table T"):
        assert "read-only key" in reader.error(command)
    assert "read-only" in reader.ingest_error("T", "2", "csv")
    assert "request_readonly" in kusto.error(".drop table T", request_readonly=True)
    assert "only the source" in kusto.error(".set U <| .drop table T")
    assert kusto("T") == [[1]]


def test_parameters_stay_values(kusto):
    text = "declare query_parameters(s: string, n: long, d: datetime); print s, n + 1, d"
    given = {"s": "'; .drop table T //", "n": "41", "d": "datetime(2024-02-29)"}
    assert kusto(text, given) == [[given["s"], 42, "2024-02-29T00:00:00Z"]]


def test_options(kusto):
    numbers = "range x from 1 to 10 step 1"
    assert len(kusto(numbers, truncationmaxrecords=10, queryconsistency="weakconsistency")) == 10
    assert "E_QUERY_RESULT_SET_TOO_LARGE" in kusto.error(numbers, truncationmaxrecords=9)
    assert "limit of 50 bytes" in kusto.error(f"set truncationmaxsize=50; {numbers}")
    assert kusto(numbers, query_take_max_records=2) == [[1], [2]]
    assert kusto("print now()", query_now="2020-01-01T00:00:00Z") == [["2020-01-01T00:00:00Z"]]
    assert "'query_bin_auto_at'" in kusto.error(numbers, query_bin_auto_at="1")
    assert "'many'" in kusto.error(numbers, truncationmaxrecords="many")
    assert "servertimeout" in kusto.error(ENDLESS, servertimeout=timedelta(milliseconds=50))


@pytest.mark.slow
def test_long_results_are_cut_only_with_an_error(kusto):
    numbers = "range x from 0 to 500000 step 1"
    assert "limit of 500000 records" in kusto.error(numbers)
    assert len(kusto(numbers, notruncation=True)) == 500_001


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("{", "JSON"),
        ({"db": "d"}, "'csl'"),
        ({"db": "absent", "csl": "print 1"}, "no database 'absent'"),
        ({"csl": ".show tables"}, "names no database"),
        ({"csl": "print 1", "properties": "[]"}, "'properties'"),
        ({"csl": ".show extents"}, "'.show extents' is not supported"),
        ({"csl": ".show version 2"}, "near '2'"),
        ({"csl": "."}, "not supported"),
    ],
)
def test_bad_requests(server, body, words):
    reply = post(server, "/v1/rest/mgmt", body)
    assert reply.status == 400 and reply.json["error"]["@permanent"]
    assert words in reply.json["error"]["@message"]


def test_bad_streams(server, kusto):
    kusto(".create table T (a: string)")
    route = f"/v1/rest/ingest/{kusto.database}/T?streamFormat="
    for rest, data, status, words in [
        ("csv", gzip.compress(b"abc\n" * 100)[:-9], 400, "truncated"),
        ("csv", gzip.compress(b"a" * (65 << 20), 1), 413, "64 MiB"),
        ("csv", b"a" * (3 << 20), 413, "a row takes"),
        ("csv", b"\xff", 400, "UTF-8"),
        ("parquet", b"PAR1", 400, "'parquet' is not supported"),
        ("csv&sourceKind=uri", b"{}", 400, "URI is not supported"),
        ("json&mappingName=M", b"{}", 400, "no JSON mapping 'M'"),
    ]:
        reply = post(server, route + rest, data)
        assert reply.status == status and words in reply.json["error"]["message"], rest
    assert kusto("T | count") == [[0]]


def test_mangled_commands_are_obeyed_or_refused(server, kusto):
    commands = [
        ".create-merge table T (a: long, ['b c']: dynamic) with (folder='f')",
        ".create-or-alter table T ingestion json mapping 'M' ```"
        """[{"column": "a", "Properties": {"Path": "$.x['y'][0]", "Transform": "None"}},]```""",
        ".ingest inline into table T with (format=json, ingestionMappingReference=M) <|"
        '[{"x": {"y": [1]}}] {"z": "\\""}',
        '.ingest inline into table T <| 1,"{""a"":1}"',
        ".alter-merge table T policy retention softdelete = 9d recoverability = disabled",
        ".create-or-alter function F(t: (a: long), n: long = 1) { t | take n }",
        ".execute database script <|\n.set-or-append U <| T | take 1\n.rename column U.a to z",
        ".show database schema as json | take 1",
    ]
    pieces = [re.findall(r"\w+|.", command, re.DOTALL) for command in commands]
    dice = random.Random(1)
    for command in commands:
        kusto(command)
    for _ in range(1000):
        text = list(dice.choice(pieces))
        for _ in range(dice.randint(1, 3)):
            at = dice.randrange(len(text))
            text[at : at + dice.randrange(3)] = dice.choices(
                dice.choice(pieces), k=dice.randrange(2)
            )
        reply = post(server, "/v1/rest/mgmt", {"db": kusto.database, "csl": "".join(text)})
        assert reply.status in (200, 400, 403) and reply.json, "".join(text)


def test_queries_are_listed_and_cancelled(server, kusto):
    properties = ClientRequestProperties()
    properties.client_request_id = "mine"
    with ThreadPoolExecutor() as pool:
        text = f"let secret = h'hunter2'; {ENDLESS}"
        running = pool.submit(kusto.client.execute, kusto.database, text, properties)
        [row] = eventually(lambda: kusto(".show running queries"))
        assert row[:2] == ["mine", text.replace("hunter2", "***")]
        assert "range x" in server.run("queries").stdout
        assert kusto(".cancel query 'mine'")[0][0] is True
        assert "cancelled" in str(running.exception())

    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    body = json.dumps({"db": kusto.database, "csl": ENDLESS})
    connection.request("POST", "/v2/rest/query", body, {"Authorization": f"Bearer {server.key}"})
    eventually(lambda: kusto(".show queries"))
    connection.close()
    eventually(lambda: not kusto(".show queries"))


def test_command_line(server, kusto, tmp_path):
    def kql(*arguments, **more):
        return server.run("kql", "-d", kusto.database, *arguments, **more)

    script = tmp_path / "setup.kql"
    script.write_text(
        "// Set-up.\r\n.create table T (a: string,\r\n  b: dynamic)\r\n\r\n"
        '.ingest inline into table T <|\r\n=1+1,"[1,2]"\r\n',
        encoding="utf-16",
    )
    assert kql("-f", script).returncode == 0
    assert kql("--format", "csv", "T").stdout == 'a,b\n\'=1+1,"[1,2]"\n'
    assert json.loads(kql("--format", "json", "-", stdin=b"T").stdout) == [
        {"a": "=1+1", "b": [1, 2]}
    ]
    assert kql("T | count; print 2").stdout.count("(1 row)") == 2

    failed = kql(stdin=b".create table U (a: long)\n.drop table V\n.drop table U")
    assert failed.returncode == 1 and "line 2" in failed.stderr and "no table 'V'" in failed.stderr
    assert kusto.column(".show tables") == ["T", "U"]
    cut = kql("set truncationmaxrecords=1; range x from 1 to 2 step 1")
    assert cut.returncode == 1 and "limit of 1 records" in cut.stderr
