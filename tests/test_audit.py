"""The audit log's lines. test_access_walk.py checks which requests make one."""

import json
import signal
import urllib.parse
from datetime import UTC, datetime, timedelta

import pytest
from harness import Server
from mongo_harness import mongo_client
from pymongo.errors import OperationFailure
from tds_client import LOGIN, Client, login_message


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        yield running


def events(server, *options):
    done = server.run("audit", "--format", "json", "--last", 1000, *options)
    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return [line for line in lines if line["action"] != "GET /api/audit"]


def summary(event):
    return tuple(event.get(name) for name in ("who", "protocol", "action", "target", "outcome"))


def log_in(server, user, password):
    client = Client(server)
    client.greet()
    client.ask(LOGIN, login_message(user, password))
    return client


def test_a_line_says_who_did_what_and_outlasts_a_kill(server):
    server.load("d", "c", [{"id": "a"}])
    server.load("d", "c", [{"id": "b"}])
    server.cosmos("POST", "/dbs/d/users", {"id": "u"})
    grant = {"id": "p", "permissionMode": "Read", "resource": "dbs/d/colls/c"}
    token = server.cosmos("POST", "/dbs/d/users/u/permissions", grant).json["_token"]
    server.request("DELETE", "/dbs/d/colls/c", None, {"authorization": urllib.parse.quote(token)})
    server.cosmos("DELETE", "/dbs/missing")
    server.sql("d", "CREATE LOGIN ada WITH PASSWORD = 'long enough'")
    ada = log_in(server, "ada", "long enough")
    ada.run("DROP LOGIN ada")
    ada.close()
    session = server.request("POST", "/studio/session", {"key": server.key}).json["token"]
    command = {"db": "d", "csl": ".create function F() { print 1 }"}
    server.request("POST", "/v1/rest/mgmt", command, {"Authorization": f"Bearer {session}"})
    with mongo_client(server) as client:
        client.m.c.insert_one({})
        client.m.c.insert_one({})
    server.run("keys", "--regenerate", "secondary")
    server.stop(signal.SIGKILL)
    server.start().stop()
    lines = events(server.start())

    key, users, keys = "primary key", "/dbs/d/users", "/api/keys/secondary/regenerate"
    start, stop = (("server", None, action, None, "done") for action in ("start", "stop"))
    assert [summary(line) for line in lines] == [
        start,
        (key, "HTTP", "POST /api/import/*/*", "/api/import/d/c", "done"),
        (key, "Cosmos", "POST /dbs/*/users", users, "done"),
        (key, "Cosmos", "POST /dbs/*/users/*/permissions", f"{users}/u/permissions", "done"),
        ("token d/u/p", "Cosmos", "DELETE /dbs/*/colls/*", "/dbs/d/colls/c", "refused"),
        (key, "Cosmos", "DELETE /dbs/*", "/dbs/missing", "failed"),
        (key, "HTTP", "CREATE LOGIN", "ada", "done"),
        ("login ada", "TSQL", "DROP LOGIN", "ada", "refused"),
        (key, "HTTP", "sign in", "Studio", "done"),
        (f"Studio session of the {key}", "Kusto", ".create function", "F", "done"),
        (key, "MongoDB", "create", "m.c", "done"),
        ("local key", "HTTP", "POST /api/keys/*/regenerate", keys, "done"),
        start,
        stop,
        start,
    ]
    assert (lines[3]["details"], lines[5]["error"]) == (grant, "NotFound")
    assert {line["from"] for line in lines if line["who"] != "server"} == {"127.0.0.1"}
    assert abs(datetime.fromisoformat(lines[-1]["time"]) - datetime.now(UTC)) < timedelta(hours=1)
    assert "DROP LOGIN" in server.run("audit").stdout
    assert "from 1 to" in server.run("audit", "--last", 0).stderr
    folder = server.data / "audit"
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_failed_sign_ins_are_counted_past_a_rate_and_quote_nothing(server):
    log_in(server, "parallax", "mistyped").close()
    log_in(server, "mistyped", "mistyped").close()
    with mongo_client(server, "mistyped") as client, pytest.raises(OperationFailure):
        client.list_database_names()
    wrong = {"Authorization": "Bearer mistyped"}
    server.request("POST", "/studio/session", {"key": "mistyped"})
    server.request("POST", "/v1/rest/mgmt", {}, wrong)
    for _ in range(200):
        assert server.request("GET", "/dbs/mistyped", None, wrong).status == 401
    reader = server.sign("POST", "/dbs", key=server.read_only_key)
    server.request("POST", "/dbs", {"id": "d"}, reader)

    lines = events(server)
    refused = [line for line in lines if line["action"] == "sign in"]
    assert [line["protocol"] for line in refused[:6]] == [
        "TSQL",
        "TSQL",
        "MongoDB",
        "HTTP",
        "Kusto",
        "Cosmos",
    ]
    assert [line.get("target") for line in refused[:2]] == ["parallax", None]
    counted = sum(int(line.get("details", {}).get("count", 0)) for line in lines)
    assert (len(refused) <= 20, len(refused) + counted) == (True, 205)
    assert ("primary read-only key", "Cosmos", "POST /dbs", "/dbs", "refused") in map(
        summary, lines
    )
    assert "mistyped" not in str(lines)


def test_a_name_cannot_forge_a_line(server):
    name = 'x"}\n{"who":"server"}\r\x1b[2J\x85\u2028\u2029'
    server.cosmos("POST", "/dbs", {"id": name})
    server.cosmos("POST", "/dbs", {"id": "y" * 100_000})
    text = "".join(path.read_text() for path in (server.data / "audit").iterdir())
    assert (len(text.splitlines()), len(text) < 2000) == (3, True)
    assert {"id": name} in [line.get("details") for line in events(server)]
    assert "\x1b" not in server.run("audit").stdout


def test_successes_and_failures_keep_their_order_within_a_millisecond(server):
    server.sql("master", "CREATE DATABASE d")
    pair = "CREATE SCHEMA s{0}; BEGIN TRY EXEC('CREATE SCHEMA s{0}') END TRY BEGIN CATCH END CATCH;"
    server.sql("d", "".join(pair.format(number) for number in range(50)))
    lines = [line for line in events(server) if line["action"] == "CREATE SCHEMA"]
    assert [line["outcome"] for line in lines] == ["done", "failed"] * 50
    assert len({line["time"] for line in lines}) == 100


def test_the_files_are_bounded_and_survive_a_torn_line(server):
    server.stop()
    folder = server.data / "audit"
    line = json.dumps({"time": "2000-01-01T00:00:00.000000Z", "action": "x" * 1000}) + "\n"
    (folder / "actions.jsonl").write_text(line * (2**23 // len(line)) + line[:-9].ljust(len(line)))
    for age in range(1, 8):
        (folder / f"actions.{age}.jsonl").write_text(f"{age}\n")
    (folder / "failures.jsonl").write_text('{"time":"20')
    server.start().request("GET", "/dbs")
    assert [event["action"] for event in events(server)[-3:]] == ["x" * 1000, "start", "sign in"]
    assert len(list(folder.glob("actions*"))) == 8
    assert (folder / "actions.7.jsonl").read_text() == "6\n"


def test_a_log_that_cannot_be_written_stops_nothing(tmp_path, capfd):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/audit").touch()
    with Server(tmp_path) as server:
        assert server.cosmos("POST", "/dbs", {"id": "made"}).status == 201
    assert "POST /dbs" in capfd.readouterr().err
