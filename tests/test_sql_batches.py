"""Batches through /api/sql: the replies, kept sessions, errors, limits and cancelling."""

import http.client
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import TESTS, Server
from test_sql_cases import read_file

ENDLESS = {
    "loop": "WHILE 1 = 1 BEGIN TRY WAITFOR DELAY '00:00:00.001' END TRY BEGIN CATCH END CATCH",
    "wait": "WAITFOR DELAY '00:05'",
    "query": "SELECT MAX(a.value * b.value % 7) FROM GENERATE_SERIES(1, 999) a, "
    "GENERATE_SERIES(CAST(1 AS bigint), 99999999999) b",
}


def ask(server, query, **options):
    return server.api("sql", {"query": query, **options})


def stream(server, query, **options):
    reply = ask(server, query, stream=True, **options)
    assert reply.status == 200, reply.text
    return [json.loads(line) for line in reply.text.splitlines()]


def send(server, method, path, body=None, key=None):
    return server.request(method, path, body, {"Authorization": f"Bearer {key or server.key}"})


def await_queries(server, count):
    deadline = time.monotonic() + 30
    while len(queries := send(server, "GET", "/api/queries").json["queries"]) != count:
        assert time.monotonic() < deadline, queries
        time.sleep(0.005)
    return queries


def test_further_results_and_messages_follow_the_first(server):
    column = {"name": "n", "type": "int"}
    assert ask(server, "SELECT 1 n PRINT 'é' SELECT 2 n WHERE 1 = 0 SELECT 3 n").json == {
        "columns": [column],
        "rows": [[1]],
        "more": [{"columns": [column], "rows": []}, {"columns": [column], "rows": [[3]]}],
        "messages": [{"message": "é", "severity": 0, "state": 1, "line": 1}],
    }
    assert ask(server, "-- Nothing.").json == {"columns": [], "rows": []}


def test_a_script_stops_at_its_first_error(server):
    reply = ask(server, "CREATE DATABASE before SELECT 1 / 0\nGO\nCREATE DATABASE after")
    assert (reply.status, reply.json["error"]["number"]) == (400, 8134)
    assert server.sql("", "SELECT SIGN(DB_ID('before')), DB_ID('after')") == [[1, None]]


@pytest.mark.parametrize(
    ("statement", "heard"),
    [
        ("SELECT 1 / 0", "first 8134 inner outer next"),
        ("RAISERROR('x', 16, 1)", "first 50000 inner outer next"),
        ("COMMIT", "first 3902 inner outer next"),
        ("EXEC none", "first 2812 inner outer next"),
        ("SELECT * FROM none", "first 208 outer next"),
        ("SELECT none", "first 207 outer next"),
        ("SELECT FROM", "102 outer next"),
        ("PRINT @none", "137 outer next"),
        ("SELECT CAST('x' AS int)", "first 245 next"),
        ("THROW 50001, 'x', 1", "first 50001 next"),
        ("SET XACT_ABORT ON SELECT 1 / 0", "first 8134 next"),
        ("SET ANSI_NULLS OFF", "first NotSupported next"),
    ],
)
def test_an_error_ends_its_statement_its_call_or_its_batch(server, statement, heard):
    inner = f"PRINT 'first'; {statement}; PRINT 'inner'".replace("'", "''")
    script = f"EXEC ('{inner}') PRINT 'outer'\nGO\nPRINT 'next'"
    messages = ask(server, script, continueOnError=True).json["messages"]
    assert " ".join(str(m.get("number", m.get("code", m["message"]))) for m in messages) == heard


def test_a_stream_has_a_line_for_each_thing(server):
    script = "USE master SELECT 1 n UNION ALL SELECT 1\nPRINT 'p'\n  SELECT none\nGO\nPRINT 'never'"
    *lines, error, end = stream(server, script)
    assert lines == [
        {"database": "master"},
        {"columns": [{"name": "n", "type": "int"}]},
        [1],
        [1],
        {"done": {"rows": 2, "failed": False}},
        {"message": {"message": "p", "severity": 0, "state": 1, "line": 2}},
    ]
    assert [error["error"][key] for key in ("number", "line", "column")] == [207, 3, 10]
    assert end == {"end": True}
    assert len(stream(server, "SELECT value FROM GENERATE_SERIES(1, 50000)")) == 50_003


def test_parameters_stay_values(server):
    given = {"s": "'; SELECT 1 --", "@i": 2**62, "f": 0.5, "b": True, "z": None, "o": {"k": [7]}}
    query = "SELECT @s, @i + 1, @f, @b, @z, JSON_VALUE(@o, '$.k[0]')"
    rows = [[given["s"], 2**62 + 1, 0.5, True, None, "7"]]
    assert ask(server, query, parameters=given).json["rows"] == rows
    for name in ("a int, @b", "a --", "", "@a int = (SELECT 1) --"):
        assert "cannot name a parameter" in ask(server, "SELECT 1", parameters={name: 1}).text


def test_a_kept_session_has_its_state_and_its_key(server):
    token = ask(server, "CREATE TABLE #t (n int) SET DATEFIRST 2", session="").json["session"]
    assert ask(server, "SELECT 1 / 0", session=token).status == 400
    query = {"query": "SELECT COUNT(*), @@DATEFIRST FROM #t", "session": token}
    assert server.api("sql", query).json["rows"] == [[0, 2]]
    assert send(server, "POST", "/api/sql", query, server.read_only_key).status == 404
    assert send(server, "DELETE", f"/api/sql/sessions/{token}").status == 200
    assert server.api("sql", query).status == 404


def test_the_least_used_session_makes_way(server):
    old, used, *_ = (ask(server, "", session="").json["session"] for _ in range(100))
    assert ask(server, "", session=used).status == 200
    for _ in range(2):
        ask(server, "", session="")
    assert [ask(server, "", session=token).status for token in (old, used)] == [404, 200]


def test_a_reader_cannot_crowd_out_the_owners_sessions(server):
    token = ask(server, "", session="").json["session"]
    for _ in range(101):
        send(server, "POST", "/api/sql", {"query": "", "session": ""}, server.read_only_key)
    assert ask(server, "", session=token).status == 200


def test_a_long_list_of_constants_keeps_its_values(server):
    columns = "b bit, i bigint, d decimal(38, 2), f float, s nvarchar(9), y varbinary(9), "
    columns += "z datetimeoffset, u uniqueidentifier"
    row = f"1, -5, -{'9' * 36}.25, 1e300, N'é x', 0x00ff, '2030-01-02 03:04 -05:00', 0x{'ab' * 16}"
    start = f"DECLARE @t TABLE ({columns}) INSERT @t VALUES ({row}), ({', '.join(['NULL'] * 8)})"
    few = server.sql("", f"{start} SELECT * FROM @t")
    more = "INSERT @t SELECT * FROM @t " * 11
    assert server.sql("", f"{start} {more} SELECT * FROM @t") == few * 2**11


def test_a_result_is_described_without_being_run(server, database):
    server.load(database, "c", [{"id": "a", "n": 1}])
    text = "CREATE DATABASE described SELECT TOP (@top) id, n / 0 AS q, 1.50 FROM c"
    call = f"EXEC sp_describe_first_result_set N'SET FMTONLY OFF {text}', N'@top int'"
    assert [row[1:3] + row[4:9] for row in server.sql(database, call)] == [
        [1, "id", 167, "varchar(max)", -1, 0, 0],
        [2, "q", 127, "bigint", 8, 19, 0],
        [3, None, 108, "numeric(3,2)", 5, 3, 2],
    ]
    assert server.sql("", "SELECT DB_ID('described')") == [[None]]


def test_parameters_take_the_types_that_they_meet(server, database):
    server.load(database, "c", [{"id": "a", "x": 0.5}])
    text = "SELECT TOP (@t) @any, CAST(@d AS date) FROM c WHERE @x < x AND id IN (@id, @known)"
    rows = server.sql(database, f"sp_describe_undeclared_parameters N'{text}', N'@known char'")
    assert [(row[1], row[3]) for row in rows] == [
        ("@t", "bigint"),
        ("@any", "nvarchar(4000)"),
        ("@d", "date"),
        ("@x", "float"),
        ("@id", "varchar(max)"),
    ]


def test_mutated_batches_run_or_are_refused(server, database):
    containers, cases = read_file(TESTS / "queries/tsql/batches.test", database)
    server.load(database, "orders", containers["orders"])
    seeds = [case.query.split(" ") for case in cases if "WHILE" not in case.query]
    chance = random.Random(1)
    for _ in range(1000):
        words = [*chance.choice(seeds), *chance.choice(seeds)]
        words[chance.randrange(len(words))] = chance.choice(chance.choice(seeds))
        reply = ask(server, " ".join(words), database=database, continueOnError=True)
        assert reply.status == 200 and '"code":"Internal' not in reply.text, " ".join(words)


BIG = "REPLICATE(CAST('x' AS varchar(max)), 15000000)"


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("BEGIN " * 10_000, "levels deep"),
        ("IF 1 = 1 " * 10_000 + "PRINT 1", "levels deep"),
        ("DECLARE " + ",".join(f"@v{n} int" for n in range(10_001)), "10000 variables"),
        (
            f"DECLARE @v varchar(max) = {BIG}"
            + "".join(f", @{n} varchar(max) = @v" for n in "abcd"),
            "limited to 64 MiB",
        ),
        (f"DECLARE @v varchar(max) = {BIG} SELECT " + "@v, " * 999 + "1", "more than 64 MiB"),
        (
            "DECLARE @t TABLE (n int) INSERT @t SELECT value FROM GENERATE_SERIES(1, 999999999)",
            "250000 values",
        ),
        (f"DECLARE @v varchar(max) = LEFT({BIG}, 2000000) EXEC (@v)", "the limit is 1048576"),
        (
            "DECLARE @s nvarchar(max) = 'EXEC sp_executesql @s, N''@s nvarchar(max)'', @s'"
            f"+ '--' + LEFT({BIG}, 900000) EXEC sp_executesql @s, N'@s nvarchar(max)', @s",
            "calls within calls have more than",
        ),
        ("WAITFOR DELAY '01:00'", "10 minutes"),
        pytest.param("--\nRETURN\nGO 1000001", "1000000 loop turns", marks=pytest.mark.slow),
    ],
    ids=[
        "blocks",
        "ifs",
        "names",
        "memory",
        "copies",
        "rows",
        "text",
        "nested text",
        "wait",
        "turns",
    ],
)
def test_limits(server, query, words):
    reply = ask(server, query)
    assert 400 <= reply.status < 500 and words in reply.json["error"]["message"]


@pytest.mark.parametrize("shape", ENDLESS)
def test_a_running_batch_is_listed_and_cancelled(server, shape):
    token = ask(server, "", session="").json["session"]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(ask, server, ENDLESS[shape], session=token)
        (query,) = await_queries(server, 1)
        assert (query["text"], query["login"]) == (ENDLESS[shape], "parallax")
        assert ENDLESS[shape][:20] in server.run("queries").stdout
        path = f"/api/queries/{query['id']}"
        assert send(server, "DELETE", path, key=server.read_only_key).status == 403
        assert server.run("queries", "--cancel", query["id"]).returncode == 0
        assert running.result().json["error"]["code"] == "Cancelled"
    assert send(server, "DELETE", path).status == 404
    assert ask(server, "SELECT @@SPID", session=token).json["rows"] == [[query["id"]]]


def test_kill_ends_the_session_too(server):
    token = ask(server, "", session="").json["session"]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(ask, server, ENDLESS["loop"], session=token)
        kill = f"KILL {await_queries(server, 1)[0]['id']}"
        assert send(server, "POST", "/api/sql", {"query": kill}, server.read_only_key).status == 403
        server.sql("", kill)
        assert running.result().json["error"]["number"] == 596
    assert ask(server, "", session=token).status == 404
    assert ask(server, kill).json["error"]["number"] == 6106


def start_unread_stream(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    body = {"query": "SELECT value FROM GENERATE_SERIES(1, 999999999)", "stream": True}
    connection.request(
        "POST", "/api/sql", json.dumps(body), {"Authorization": f"Bearer {server.key}"}
    )
    before, deadline = None, time.monotonic() + 30
    while (query := await_queries(server, 1)[0])["rows"] != before or not before:
        assert time.monotonic() < deadline
        before = query["rows"]
        time.sleep(0.05)
    return connection, query["id"]


def test_a_stream_waits_for_its_reader_and_still_stops(server):
    connection, _ = start_unread_stream(server)
    connection.close()
    await_queries(server, 0)
    connection, number = start_unread_stream(server)
    assert send(server, "DELETE", f"/api/queries/{number}").status == 200
    await_queries(server, 0)
    connection.close()


def test_the_server_stops_under_an_endless_batch(tmp_path):
    with ThreadPoolExecutor() as pool:
        with Server(tmp_path) as server:
            running = pool.submit(ask, server, ENDLESS["wait"])
            await_queries(server, 1)
        assert running.result().status == 503


@pytest.mark.parametrize(
    "text",
    [
        "CREATE LOGIN a WITH PASSWORD = 'hush-hush'",
        "CREATE CREDENTIAL a WITH IDENTITY = 'x', secret = N'hush-hush' -- hush",
        "DECLARE @p sysname = 'hush' EXEC ('ALTER LOGIN a WITH PASSWORD = ''' + @p + '''')",
        "PRINT 'Account=a; Key = hush=='",
    ],
)
def test_a_running_batch_shows_no_secret(server, text):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(ask, server, f"{ENDLESS['wait']} {text}")
        (query,) = await_queries(server, 1)
        send(server, "DELETE", f"/api/queries/{query['id']}")
        running.result()
    assert query["text"].startswith("WAITFOR") and "hush" not in query["text"]


@pytest.mark.parametrize(
    "text",
    [
        "CREATE LOGIN a WITH PASSWORD 'hush-hush'",
        'CREATE LOGIN a WITH PASSWORD = "hush-hush"',
        "CREATE LOGIN a WITH PASSWORD = hush",
        "CREATE CREDENTIAL a WITH IDENTITY = 'x' SECRET = 'hush'",
        "CREATE CREDENTIAL a WITH IDENTITY = 'x', SECRET = 'a' 'hush'",
    ],
)
def test_a_syntax_error_shows_no_secret(server, text):
    reply = ask(server, text)
    assert reply.status == 400 and "hush" not in reply.text
