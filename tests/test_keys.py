"""The primary and secondary keys on every protocol, and what ends when one is regenerated."""

import contextlib
import json
import signal
import threading
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Server
from job_harness import eventually
from mongo_harness import mongo_client
from pymongo.errors import OperationFailure, PyMongoError
from region_harness import Region
from tds_client import LOGIN, Client, error_of, login_message

PROTOCOLS = {"cosmos", "api", "kusto", "spark", "studio", "tds", "openrowset", "mongo"}


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        running.load("d", "c", [{"id": "a"}])
        yield running


def keys(server, *options):
    done = server.run("keys", "--format", "json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def bearer(server, token, method="GET", path="/api/status", body=None):
    return server.request(method, path, body, {"Authorization": f"Bearer {token}"})


def log_in(server, key):
    client = Client(server)
    client.greet()
    if error_of(client.ask(LOGIN, login_message("parallax", key))) is None:
        return client
    client.close()
    return None


def opened_by(server, key):
    query = {"db": "d", "csl": "c"}
    statuses = {
        "cosmos": server.request("GET", "/dbs", None, server.sign("GET", "/dbs", key=key)),
        "api": bearer(server, key),
        "kusto": bearer(server, key, "POST", "/v2/rest/query", query),
        "spark": bearer(server, key, "GET", "/api/spark/catalog"),
        "studio": server.request("POST", "/studio/session", {"key": key}),
    }
    opened = {name for name, reply in statuses.items() if reply.status == 200}
    if client := log_in(server, key):
        client.close()
        opened.add("tds")
    rows = f"SELECT * FROM OPENROWSET('CosmosDB', 'account=a;database=d;key={key}', c) AS r"
    if server.run("sql", rows).returncode == 0:
        opened.add("openrowset")
    with mongo_client(server, key) as client, contextlib.suppress(OperationFailure):
        client.list_database_names()
        opened.add("mongo")
    return opened


def test_regenerating_a_key_changes_it_and_its_reader_alone_and_for_good(server):
    old = keys(server)
    assert (old["primary"], old["primaryReadOnly"]) == (server.key, server.read_only_key)
    assert len(set(old.values())) == 4
    assert [opened_by(server, key) for key in old.values()] == [PROTOCOLS] * 4
    new = keys(server, "--regenerate", "primary")
    assert {name for name in old if old[name] != new[name]} == {"primary", "primaryReadOnly"}
    assert [opened_by(server, key) for key in new.values()] == [PROTOCOLS] * 4
    assert opened_by(server, old["primary"]) == opened_by(server, old["primaryReadOnly"]) == set()

    newer = keys(server, "--regenerate", "secondary")
    server.stop(signal.SIGKILL)
    server.start()
    assert keys(server) == newer
    assert server.key == new["primary"] == (server.data / "key").read_text().strip()
    assert opened_by(server, old["secondary"]) == set()
    assert (server.data / "secondary-key").stat().st_mode & 0o777 == 0o600
    assert f"secondary          {newer['secondary']}\n" in server.run("keys").stdout


class Holdings:
    """Everything that can be had from a key."""

    def __init__(self, server, key, stack):
        self.server = server
        path = "/dbs/d/users/u/permissions/p"
        permission = server.request("GET", path, None, server.sign("GET", path, key=key))
        self.token = urllib.parse.quote(permission.json["_token"])
        self.session = server.request("POST", "/studio/session", {"key": key}).json["token"]
        self.code = bearer(server, key, "POST", "/api/studio/links").json["link"].split("=")[1]
        kept = bearer(server, key, "POST", "/api/sql", {"query": "SELECT 1", "session": ""})
        self.sql_session = kept.json["session"]
        self.tds = stack.enter_context(contextlib.closing(log_in(server, key)))
        self.mongo = stack.enter_context(mongo_client(server, key))
        self.mongo.m.c.insert_one({})

    def alive(self, good_key):
        server = self.server
        query = {"query": "SELECT 1", "session": self.sql_session}
        replies = {
            "token": server.request("GET", "/dbs/d/colls/c", None, {"authorization": self.token}),
            "session": bearer(server, self.session),
            "session on Cosmos": bearer(server, self.session, "GET", "/dbs"),
            "link": server.request("POST", "/studio/session", {"code": self.code}),
            "SQL session": bearer(server, good_key, "POST", "/api/sql", query),
        }
        alive = {name for name, reply in replies.items() if reply.status == 200}
        with contextlib.suppress(ConnectionError):
            alive |= {"tds"} if error_of(self.tds.run("SELECT 1")) is None else set()
        with contextlib.suppress(PyMongoError):
            alive |= {"mongo"} if self.mongo.m.c.find_one() else set()
        return alive


def test_what_came_from_a_key_ends_with_it(server):
    server.cosmos("POST", "/dbs/d/users", {"id": "u"})
    permission = {"id": "p", "permissionMode": "All", "resource": "dbs/d/colls/c"}
    server.cosmos("POST", "/dbs/d/users/u/permissions", permission)
    both = keys(server)
    with contextlib.ExitStack() as stack:
        doomed, spared = (Holdings(server, both[name], stack) for name in ("secondary", "primary"))
        keys(server, "--regenerate", "secondary")
        assert doomed.alive(server.key) == set()
        assert len(spared.alive(server.key)) == 7


def test_work_under_way_ends_with_its_key_and_local_commands_go_on(server):
    wait = "WAITFOR DELAY '00:05:00'"
    with ThreadPoolExecutor() as pool, Client(server) as idle, Client(server) as busy:
        busy.start(wait)
        over_http = pool.submit(server.api, "sql", {"query": wait})
        local = pool.submit(server.run, "sql", wait)
        with mongo_client(server) as client:
            client.m.c.insert_one({})
            stream = pool.submit(next, client.m.c.watch(max_await_time_ms=300_000))
            eventually(
                lambda: len(bearer(server, server.key, path="/api/queries").json["queries"]) == 3
            )
            new = keys(server, "--regenerate", "primary")["primary"]
            assert isinstance(stream.exception(30), PyMongoError)
        assert idle.is_closed()
        busy.input.read()
        assert "regenerated" in over_http.result(30).text

        def running():
            return bearer(server, new, path="/api/queries").json["queries"]

        eventually(lambda: len(running()) == 1)
        assert not local.done()
        assert server.run("queries", "--cancel", running()[0]["id"]).returncode == 0
        assert "cancelled" in local.result(30).stderr


def test_no_request_fails_while_the_other_key_is_regenerated(server):
    key, done = keys(server)["secondary"], threading.Event()

    def write():
        statuses = []
        while not done.is_set() or not statuses:
            headers = server.sign("PUT", "/dbs/d/colls/c/docs/a", key=key)
            headers["x-ms-documentdb-partitionkey"] = '["a"]'
            statuses += [
                server.request("PUT", "/dbs/d/colls/c/docs/a", {"id": "a"}, headers).status
            ]
        return set(statuses)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write) for _ in range(2)]
        replies = [bearer(server, key, "POST", "/api/keys/primary/regenerate") for _ in range(20)]
        done.set()
        assert [writer.result() for writer in writers] == [{200}] * 2
    assert len({reply.json["primary"] for reply in replies}) == 20
    assert bearer(server, key, "POST", "/api/keys/primaryReadOnly/regenerate").status == 400


def test_a_region_has_each_new_key_when_the_command_returns(server, tmp_path):
    old = keys(server)
    with Region(tmp_path / "west", server) as region:
        keys(server, "--regenerate", "secondary")
        new = keys(server, "--regenerate", "primary")
        assert keys(region) == new
        assert {bearer(region, key).status for key in old.values()} == {401}


def test_a_region_that_is_away_is_named_and_catches_up(server, tmp_path):
    with Region(tmp_path / "west", server) as region:
        region.wire.cut()
        server.stop()
        done = server.start().run("keys", "--regenerate", "primary")
        assert (done.returncode, "'West' honours the old key" in done.stderr) == (0, True)
        region.wire.mend()
        eventually(lambda: keys(region) == keys(server))


def test_a_given_key_is_the_only_one(server):
    stored = keys(server)
    server.stop()
    server.options = ("--key", "c2VjcmV0")
    server.start()
    assert keys(server)["secondary"] is None
    assert {bearer(server, key).status for key in stored.values()} == {401}
    for name in ("primary", "secondary"):
        assert "--key" in server.run("keys", "--regenerate", name).stderr
    assert (server.data / "key").read_text().strip() == stored["primary"]
    assert not any("c2VjcmV0" in path.read_text() for path in server.folder.glob("state/*/*"))


def test_a_key_that_cannot_be_stored_changes_nothing(server):
    before = keys(server)
    (server.data / ".key.draft").mkdir()
    assert server.run("keys", "--regenerate", "primary").returncode == 1
    assert keys(server) == before
    assert bearer(server, server.key).status == 200


def test_the_two_keys_must_differ(tmp_path):
    (tmp_path / "data").mkdir()
    for name in ("key", "secondary-key"):
        (tmp_path / "data" / name).write_text("c2VjcmV0\n")
    done = Server(tmp_path).run("serve", "--data", tmp_path / "data", "--port", 0)
    assert (done.returncode, "same as the primary" in done.stderr) == (1, True)
