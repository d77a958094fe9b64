"""Links to Cosmos DB, for which a second Parallax stands in."""

import http.client
import itertools
import json
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from harness import Server
from job_harness import Source, eventually
from link_harness import CosmosProxy, Link

QUICK = ["--poll-ms", 10]
both_feeds = pytest.mark.parametrize("all_versions", [True, False])


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("remote")) as running:
        yield running


@pytest.fixture
def source(server, remote, database):
    made = Source(remote, database)
    yield made
    made.server = server
    made.delete_jobs()


def connection(server):
    return f"AccountEndpoint={server.endpoint}/;AccountKey={server.read_only_key};"


def contents(side, container="c"):
    own = ("_rid", "_self", "_etag")
    rows = ({k: v for k, v in each.items() if k not in own} for each in side.documents(container))
    return sorted(rows, key=lambda each: (each["id"], json.dumps(each.get("pk"))))


def test_a_database_is_loaded_followed_verified_and_cut_over(server, remote, source, database):
    source.load({"id": f"{n}", "pk": n % 7, "big": 2**62 + n} for n in range(2500))
    source.load([{"id": "no key"}, {"id": "é ?#%", "pk": "𝄞\x7f"}, {"id": "..", "pk": None}])
    source.create(id="deep", partitionKey={"paths": ["/a/b", "/c"], "kind": "MultiHash"})
    remote.load(database, "deep", [{"id": "1", "a": {"b": 1}, "c": "x"}])
    time.sleep(1 - time.time() % 1)  # So that a `_ts` of the link's own would differ.
    link = Link(server, database, connection(remote), *QUICK)
    assert f"{database}/c: 2503 documents\n" in link.printed
    assert contents(link) == contents(source)
    assert max(link.column("_ts")) == max(each["_ts"] for each in source.documents())

    source.put("new")
    source.delete("3", pk=3)
    remote.cosmos("DELETE", f"/dbs/{database}/colls/deep/docs/1", partition=[1, "x"])
    source.create(id="later")
    assert "equal (documents: 2503 in" in link.verify()
    assert contents(link) == contents(source)
    assert link.documents("deep") == link.documents("later") == []

    source.put("last")
    done = server.run("job", "cutover", database)
    assert f"{database}/c: writable" in done.stdout, done.stderr
    assert contents(link) == contents(source)
    assert server.cosmos("POST", f"{source.path}/docs", {"id": "own", "pk": 1}).status == 201
    assert link.call("GET").status == 404


def test_nothing_else_writes_to_a_linked_container(server, remote, source, database):
    source.put("1")
    link = Link(server, database, connection(remote))
    docs, item = f"{source.path}/docs", {"id": "2", "pk": "p"}
    script = "function () { __.createDocument(__.getSelfLink(), {id: '2', pk: 'p'}); }"
    server.cosmos("POST", f"{source.path}/sprocs", {"id": "s", "body": script})
    server.load(database, "other", [item])
    definition = server.cosmos("GET", source.path).json
    assert server.cosmos("PUT", source.path, definition | {"indexingPolicy": {}}).status == 200
    batch = {"x-ms-cosmos-is-batch-request": "true", "x-ms-cosmos-batch-atomic": "true"}
    flow = "source(store:'cosmosDB', container:'other') ~> a\n"
    flow += "a sink(store:'cosmosDB', container:'c') ~> b"
    job = {"name": "writer", "database": database}
    create = [{"operationType": "Create", "resourceBody": item}]
    for reply in [
        server.cosmos("POST", docs, item),
        server.cosmos("DELETE", f"{docs}/1", partition=["p"]),
        server.cosmos("POST", docs, create, batch, ["p"]),
        server.cosmos("POST", f"{source.path}/sprocs/s", [], partition=["p"]),
        server.cosmos("PUT", source.path, definition | {"defaultTtl": 1}),
        server.api(f"import/{database}/c", item),
        server.api("jobs", job | {"kind": "flow", "script": flow}),
        server.api(
            "jobs", job | {"kind": "copy", "container": "other", "target": {"container": "c"}}
        ),
    ]:
        assert f"read-only until the cut-over of the link '{database}'" in reply.text
    assert link.column() == ["1"]


def test_a_linked_container_feeds_queries_and_jobs(server, remote, source, database):
    source.put("1", n=1)
    link = Link(server, database, connection(remote), *QUICK)
    link.apply(link.define("copy", name="copy", target={"container": "own"}))
    written = source.put("2", n=2)
    eventually(lambda: len(link.documents("own")) == 2)
    query = {"query": f"SELECT VALUE c.id FROM c WHERE c.n = 2 AND c._ts = {written['_ts']}"}
    headers = {"x-ms-documentdb-isquery": "true"}
    assert server.cosmos("POST", f"{source.path}/docs", query, headers).json["Documents"] == ["2"]
    assert server.api(f"import/{database}/own", {"id": "3", "pk": "p"}).status == 200
    assert server.flush(database, "c")["version"] >= 0


@pytest.mark.slow
@both_feeds
def test_expiry_archives_and_a_delete_does_not(server, source, database, all_versions):
    source.server.cosmos("DELETE", source.path)
    source.create(defaultTtl=-1)
    source.put("kept")
    source.put("deleted")
    with CosmosProxy(source, all_versions=all_versions) as proxy:
        link = Link(server, database, proxy.connection_string, *QUICK, "--reconcile-seconds", 1)
        assert ("found by reconciliation" in link.printed) != all_versions
        source.put("expired", ttl=1)
        source.delete("deleted")
        eventually(lambda: "expired" in link.column())
        link.await_ids("kept")
        assert link.column() == ["expired", "kept"]


def test_a_stale_holder_of_a_unique_key_gives_way(server, source, database):
    source.server.cosmos("DELETE", source.path)
    source.create(uniqueKeyPolicy={"uniqueKeys": [{"paths": ["/mail"]}]})
    source.put("old", mail="a")
    with CosmosProxy(source, all_versions=False) as proxy:
        link = Link(server, database, proxy.connection_string, *QUICK)
        source.delete("old")
        source.put("new", mail="a")
        link.await_ids("new")
        assert server.run("job", "cutover", database).returncode == 0
    twin = {"id": "twin", "pk": "p", "mail": "a"}
    assert server.cosmos("POST", f"{source.path}/docs", twin).status == 409


def test_a_lost_token_or_a_new_container_is_loaded_again(server, source, database):
    source.put("a")
    source.put("b")
    with CosmosProxy(source, all_versions=True) as proxy:
        link = Link(server, database, proxy.connection_string, *QUICK)
        [etag] = [each["_etag"] for each in link.documents() if each["id"] == "b"]
        link.control("pause")
        source.delete("a")
        source.put("c")
        refusals = [400]
        proxy.refuse = lambda headers: "if-none-match" in headers and refusals and refusals.pop()
        link.control("resume")
        link.await_ids("b", "c")
        assert etag in [each["_etag"] for each in link.documents()]

        source.server.cosmos("DELETE", source.path)
        source.create()
        source.put("d")
        link.await_ids("d")
        assert server.cosmos("DELETE", source.path).status == 204
        link.verify()
        assert link.column() == ["d"]


def test_verify_names_what_a_faulty_feed_has_lost(server, source, database):
    for key in ("changed", "gone", "same"):
        source.put(key)
    with CosmosProxy(source, all_versions=True) as proxy:
        link = Link(server, database, proxy.connection_string, *QUICK)
        link.control("pause")
        assert "is paused" in server.run("verify", database).stdout
        assert "is paused" in server.run("job", "cutover", database).stderr
        source.put("changed", n=1)
        source.delete("gone")
        source.put("é?", pk="𝄞")
        proxy.refuse = lambda headers: headers.update(
            {"if-none-match": "*"} if "a-im" in headers else {}
        )
        link.control("resume")
        done = server.run("verify", database)
        assert done.returncode == 1 and "1 missing, 1 different, 1 extra" in done.stdout
        assert f"{database}/c: 'é?' is missing" in done.stdout
        proxy.refuse = lambda _: None
        link.control("replay")
        link.verify()


def test_the_budget_and_retry_after_space_out_requests(server, source, database):
    with CosmosProxy(source, all_versions=True) as proxy:
        Link(server, database, proxy.connection_string, "--poll-ms", 1, "--request-units", 400)
        for status, least_gap in ((304, 10 / 400), (429, 0.02)):
            proxy.refuse = lambda _, status=status: status == 429 and 429
            proxy.log.clear()
            eventually(lambda status=status: proxy.count(status) > 5)
            times = [when for when, logged in proxy.log if logged == status]
            assert min(b - a for a, b in itertools.pairwise(times)) >= least_gap


def test_https_needs_a_certificate_that_is_trusted(server, remote, source, database):
    source.put("1")
    secure = connection(remote).replace("http:", "https:")
    assert "certificate" in server.run("link", secure, "-d", database).stderr
    link = Link(server, database, secure, "--certificate", remote.data / "certificate.pem")
    assert link.column() == ["1"]


def test_mistakes_are_named_and_secrets_never_shown(server, remote, source, database):
    good, secret = connection(remote), remote.read_only_key
    server.load(f"{database}2", "c", [{"id": "own"}])
    remote.load(f"{database}2", "c", [{"id": "theirs"}])
    for text, fields, cause in [
        (secret, {}, "must be AccountEndpoint"),
        (f"AccountEndpoint={remote.endpoint};AccountKey=!{secret}", {}, "AccountKey in base64"),
        (f"AccountEndpoint=ftp://127.0.0.1;AccountKey={secret}", {}, "http:// or https://"),
        (good.replace(secret, server.key), {}, "the AccountKey or this machine's clock"),
        (good, {"database": "absent"}, "404"),
        (good, {"database": database, "container": "absent"}, "has nothing at"),
        (good, {"container": "c"}, "needs its 'database'"),
        (good, {"database": f"{database}2"}, "exists here already"),
        (f"mongodb://me:{secret}@@127.0.0.1/", {}, "not a valid MongoDB URI"),
        ("mongodb://127.0.0.1:1/", {"pollMilliseconds": 1}, "only for a link to Cosmos DB"),
    ]:
        job = {"kind": "link", "name": "bad", "connectionString": text}
        reply = server.api("jobs", job | fields)
        assert reply.status >= 400 and cause in reply.text, reply.text
        assert secret not in reply.text and server.key not in reply.text

    done = server.run("link", "-", stdin=f" {good}Database={database}\r\n".encode())
    assert done.returncode == 0, done.stderr
    assert "the job 'link' exists" in server.run("link", good).stderr
    assert secret not in done.stdout + server.run("status", "--format", "json").stdout
    change = {"kind": "link", "name": "link", "pollMilliseconds": 5}
    assert server.api("jobs", change).json["outcome"] == "updated"
    other = change | {"connectionString": f"{good}Database={database}2"}
    assert "cannot be changed" in server.api("jobs", other).text

    assert server.run("job", "delete", "link").returncode == 0
    assert server.cosmos("POST", f"{source.path}/docs", {"id": "1"}).status == 403
    assert "writable" in server.run("job", "cutover", "link").stdout
    assert "there is no link" in server.run("job", "cutover", "link").stderr


def write_at_random(source, dice, done):
    while not done.is_set():
        key = dice.randrange(4000 if dice.random() < 0.5 else 20)
        path = f"{source.path}/docs"
        try:
            if dice.random() < 0.3:
                source.server.cosmos("DELETE", f"{path}/{key}", partition=[key % 50])
            else:
                source.put(str(key), pk=key % 50, value=dice.random())
        except (OSError, http.client.HTTPException):
            vars(source.server.connections).clear()
        time.sleep(0.002)


@pytest.mark.slow
@both_feeds
def test_it_ends_equal_through_splits_faults_and_crashes(tmp_path, all_versions, capfd):
    dice, done = random.Random(all_versions), Event()
    with Server(tmp_path / "here") as here, Server(tmp_path / "there") as there:
        source = Source(there, "db")
        source.load({"id": str(n), "pk": n % 50} for n in range(6000))
        with CosmosProxy(source, all_versions=all_versions) as proxy, ThreadPoolExecutor() as pool:
            proxy.fault_rate = 0.15
            job = {"kind": "link", "name": "db", "connectionString": proxy.connection_string}
            assert (
                here.api("jobs", job | {"pollMilliseconds": 20, "reconcileSeconds": 1}).status
                == 200
            )
            writer = pool.submit(write_at_random, source, random.Random(1), done)
            try:
                for turn in range(12):
                    time.sleep(dice.choice([0.05, 0.2, 0.6]))
                    proxy.merge() if turn % 4 == 3 else proxy.split()
                    if victim := [here, None, there, None][turn % 4]:
                        victim.stop(signal.SIGKILL)
                        victim.start()
                proxy.fault_rate = 0.02
                check = here.run("verify")
                assert check.returncode == 0, check.stdout
            finally:
                done.set()
            writer.result()
            assert here.run("job", "cutover", "db").returncode == 0
            assert proxy.count(410) and proxy.count(429)
        expected = contents(source)
        source.server = here
        assert contents(source) == expected
        rows = here.sql("db", "SELECT id, value, _ts FROM c ORDER BY id")
        assert rows == [[each["id"], each.get("value"), each["_ts"]] for each in expected]
        assert there.read_only_key not in capfd.readouterr().err
