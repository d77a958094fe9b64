"""Read regions. test_region_consistency.py has the five levels."""

import json
import random
import shutil
import signal
import subprocess

import pytest
from azure.cosmos import CosmosClient, PartitionKey
from bson import Timestamp
from harness import BINARY, FREE_PORTS, Server
from job_harness import Source, eventually
from kusto_harness import Kusto
from lake_harness import read_delta
from mirrors import BATCH, UPSERT, Database
from mongo_harness import mongo_client
from pymongo.errors import NotPrimaryError, OperationFailure
from region_harness import Region, call, describe

FEED = {"A-IM": "Incremental Feed"}


@pytest.fixture(scope="module")
def region(server, tmp_path_factory):
    with Region(tmp_path_factory.mktemp("region"), server) as running:
        yield running


def documents(server, source):
    reply = server.cosmos("GET", f"{source.path}/docs", headers={"x-ms-max-item-count": "-1"})
    return reply.json["Documents"]


def changes(server, source, etag=None):
    headers = FEED | ({"If-None-Match": etag} if etag else {})
    page = server.cosmos("GET", f"{source.path}/docs", headers=headers, partition=["p"])
    assert page.status in (200, 304), page.text
    return (page.json["Documents"] if page.status == 200 else []), page.headers["etag"]


def locations(server):
    account = server.cosmos("GET", "/").json
    return [
        [each["name"] for each in account[f"{kind}Locations"]] for kind in ("writable", "readable")
    ]


def start_failure(data, *options):
    command = [BINARY, "serve", "--data", data, *FREE_PORTS, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    return done.stderr


def test_a_region_has_the_same_documents_feed_and_columns(server, region, database):
    source = Source(server, database, analyticalStorageTtl=-1)
    for n in range(20):
        source.put(str(n % 7), n=n)
    source.delete("3")
    region.catch_up()
    assert region.key == server.key
    assert documents(region, source) == documents(server, source) != []
    assert changes(region, source) == changes(server, source)
    query = "SELECT id, n, _rid, _etag FROM c ORDER BY id"
    assert region.sql(database, query) == server.sql(database, query)
    assert Kusto(region, database)("c | summarize sum(n)") == [[sum(range(13, 20)) - 17]]
    location = region.flush(database, "c")["location"]
    assert location.startswith(str(region.data))
    assert len(read_delta(location, "SELECT id FROM c")) == 6

    server.cosmos("DELETE", source.path)
    source.create()
    source.put("again")
    region.catch_up()
    assert [each["id"] for each in documents(region, source)] == ["again"]


def test_views_collections_and_kql_tables_reach_a_region(server, region, database):
    db = Database(server, database)
    db.view("totals", "SELECT c.pk, COUNT(1) AS n FROM c GROUP BY c.pk")
    db.put(*({"id": str(n), "pk": "p"} for n in range(5)))
    kusto = Kusto(server, database)
    kusto(".set events <| range n from 1 to 4 step 1")
    with mongo_client(server) as primary, mongo_client(region) as secondary:
        primary[database].people.create_index("name", unique=True)
        primary[database].people.insert_one({"_id": 1, "name": "Ann"})
        region.catch_up()
        assert secondary[database].people.find_one({"name": "Ann"})["_id"] == 1
    db.server = region
    assert [row["n"] for row in db.query("totals")] == [5]
    assert Kusto(region, database)("events | summarize sum(n)") == [[10]]


def test_a_region_refuses_every_write(server, region, database):
    source = Source(server, database, analyticalStorageTtl=-1)
    source.put("a", n=1)
    region.catch_up()
    docs = f"{source.path}/docs"
    for method, path, body in [
        ("POST", docs, {"id": "a", "pk": "p"}),  # On the primary, these two would be 409.
        ("POST", "/dbs", {"id": database}),
        ("DELETE", f"{docs}/a", None),
        ("DELETE", source.path, None),
        ("POST", f"{source.path}/sprocs", {"id": "s", "body": "function () {}"}),
    ]:
        reply = region.cosmos(method, path, body, partition=["p"])
        assert (reply.status, reply.headers["x-ms-substatus"]) == (403, "3"), path

    lake = f"lake/{database}/c"
    for method, path, body in [
        ("POST", f"import/{database}/c", '{"id": "b", "pk": "p"}'),
        ("POST", "jobs", source.define_trigger(server.endpoint)),
        ("POST", f"{lake}/purge", {"where": "n = 1", "confirm": True}),
        ("PUT", f"{lake}/type", {"path": "/n", "type": "string"}),
        ("PUT", f"{lake}/representation", {"representation": "full-fidelity"}),
        ("PUT", f"{lake}/ttl", {"ttl": 0}),
        ("PUT", "consistency", {"level": "Strong"}),
        ("POST", "keys/secondary/regenerate", None),
        ("POST", "sql", {"database": database, "query": "CREATE VIEW v AS SELECT 1 AS one"}),
    ]:
        reply = call(region, method, path, body)
        assert reply.status == 403 and "read region" in reply.text, (path, reply.text)
    for command in (".create table t (n: int)", ".set t <| print 1"):
        reply = region.request(
            "POST",
            "/v1/rest/mgmt",
            {"db": database, "csl": command},
            {"Authorization": f"Bearer {region.key}"},
        )
        assert reply.status == 403 and "read region" in reply.text, reply.text

    with mongo_client(region) as client:
        hello = client.admin.command("hello")
        assert (hello["isWritablePrimary"], hello["readOnly"]) == (False, True)
        people = client[database].people
        with pytest.raises(NotPrimaryError):
            people.insert_one({})
        ahead = {"afterClusterTime": Timestamp(1, describe(server)["sequence"] + 1000)}
        with pytest.raises(OperationFailure, match="session's writes"):
            client[database].command("find", "people", readConcern=ahead)
        with pytest.raises(NotPrimaryError):
            client[database].command("find", "people", readConcern={"level": "linearizable"})
    assert region.sql(database, "SELECT n FROM c") == [[1]]


def test_the_python_sdk_reads_from_its_preferred_region(server, region, database):
    assert locations(server) == locations(region) == [["Local"], ["Local", "West"]]
    asked = []

    def note(request):
        if "/docs" in request.http_request.url:
            asked.append((request.http_request.method, request.http_request.url.split("/dbs")[0]))

    options = {"preferred_locations": ["West", "Local"], "raw_request_hook": note}
    with CosmosClient(server.endpoint, server.key, **options) as client:
        things = client.create_database(database).create_container("c", PartitionKey("/id"))
        for n in range(20):
            things.upsert_item({"id": "a", "n": n})
            assert things.read_item("a", "a")["n"] == n
        assert set(asked) == {("POST", server.endpoint), ("GET", region.endpoint)}

        region.wire.cut()
        try:
            things.upsert_item({"id": "a", "n": "later"})
            assert things.read_item("a", "a")["n"] == "later"
            assert asked[-1] == ("GET", server.endpoint) and ("GET", region.endpoint) in asked[-3:]
        finally:
            region.wire.mend()


def test_a_region_reports_where_it_is(server, region):
    region.catch_up()
    assert "State: following" in region.run("status").stdout
    eventually(
        lambda: f"West ({region.endpoint}/): connected, 0 ch" in server.run("regions").stdout
    )
    key = {"Authorization": f"Bearer {server.key}"}
    assert 'region_connected{region="West"} 1' in server.request("GET", "/metrics", None, key).text
    assert (
        "\nparallax_region_staleness_seconds " in region.request("GET", "/metrics", None, key).text
    )


def test_bad_ways_to_start_a_region_are_refused(server, region, tmp_path):
    follow = ("--follow", server.endpoint, "--follow-key", server.key)
    for options, cause in [
        (("--follow", server.endpoint), "--follow-key"),
        (("--follow", server.endpoint, "--follow-key", server.read_only_key), "account key"),
        (("--follow", region.endpoint, "--follow-key", server.key), "follow its primary"),
        (
            ("--follow", f"https://127.0.0.1:{server.port}", "--follow-key", server.key),
            "certificate",
        ),
        ((*follow, "--region", "local"), "the primary's name"),
        ((*follow, "--region", "a/b"), "letters, digits"),
        ((*follow, "--lake", tmp_path / "lake"), "--lake"),
    ]:
        assert cause in start_failure(tmp_path / "data", *options)
    (tmp_path / "used/lake").mkdir(parents=True)
    assert "would replace" in start_failure(tmp_path / "used", *follow)
    assert [each["name"] for each in describe(server)["regions"]] == ["West"]


@pytest.mark.slow
def test_a_planned_promotion_loses_nothing(tmp_path, endpoint):
    with Server(tmp_path / "east") as east, Region(tmp_path / "west", east) as west:
        source = Source(east, "d", analyticalStorageTtl=-1)
        source.trigger(endpoint.url)
        saved_by_spark = east.data / "lake/warehouse/t/rows.csv"
        saved_by_spark.parent.mkdir(parents=True)
        saved_by_spark.touch()
        west.wire.delay = 0.05
        source.put("last")
        assert "with every write" in west.promote()
        source.server = west
        source.put("first")
        assert west.sql("d", "SELECT id FROM c ORDER BY id") == [["first"], ["last"]]
        eventually(lambda: set(endpoint.ids()) == {"first", "last"})

        eventually(lambda: describe(east).get("state") == "detached")
        assert east.cosmos("POST", f"{source.path}/docs", {"id": "x"}, UPSERT).status == 403
        assert locations(east) == [["West"], ["West"]]
        assert "already" in west.run("promote").stderr

        east.stop()
        east.options = ("--follow", west.endpoint)
        east.start()
        eventually(lambda: describe(east).get("state") == "following")
        assert documents(east, source) == documents(west, source) and saved_by_spark.exists()


@pytest.mark.slow
def test_a_new_region_gets_the_archive_and_repeats_a_purge(tmp_path):
    with Server(tmp_path / "east") as east:
        source = Source(east, "d", analyticalStorageTtl=-1, defaultTtl=-1)
        source.put("archived", ttl=1, n=1, secret="SECRET-OF-THE-ARCHIVE")
        source.put("live", n="one")
        eventually(lambda: len(source.documents()) == 1)
        assert east.api("lake/d/c/purge", {"confirm": True}).status == 200  # The log forgets it.
        tls = ("--follow", f"https://127.0.0.1:{east.port}", "--follow-key", east.key)
        with Server(
            tmp_path / "west", *tls, "--follow-cert", east.data / "certificate.pem"
        ) as west:
            assert west.sql("d", "SELECT id FROM c ORDER BY id") == [["archived"], ["live"]]
            source.put("brief", secret="SECRET-OF-THE-LOG")
            assert east.run("purge", "d/c", "--where", "id <> 'live'", "--yes").returncode == 0
            assert east.run("lake", "retype", "d/c", "/n", "string").returncode == 0
            eventually(lambda: west.sql("d", "SELECT n FROM c") == [["one"]])
        for file in tmp_path.rglob("*"):
            assert not file.is_file() or b"SECRET-OF" not in file.read_bytes(), file


@pytest.mark.slow
def test_a_purge_that_is_killed_late_still_reaches_a_region(tmp_path):
    with Server(tmp_path / "east") as east, Region(tmp_path / "west", east) as west:
        source = Source(east, "d", analyticalStorageTtl=-1, defaultTtl=1)
        source.put("archived")
        east.flush("d", "c")
        eventually(lambda: not source.documents())
        west.catch_up()
        assert east.api("snapshots", {}).status == 200  # The purge waits for its files.
        purge = [BINARY, "purge", "d/c", "--where", "id = 'archived'", "--yes"]
        with subprocess.Popen(purge, env=east.environment, stderr=subprocess.DEVNULL):
            eventually(lambda: not east.sql("d", "SELECT id FROM c"))
            east.stop(signal.SIGKILL)
        east.start()
        eventually(lambda: not west.sql("d", "SELECT id FROM c"))


@pytest.mark.slow
def test_a_primary_that_is_put_back_from_a_copy_is_never_followed(tmp_path):
    with Server(tmp_path / "east") as east, Region(tmp_path / "west", east) as west:
        source = Source(east, "d")
        east.stop()
        shutil.copytree(east.data, tmp_path / "copy")
        east.start()
        source.put("undone")
        west.catch_up()
        west.wire.cut()
        east.stop()
        shutil.rmtree(east.data)
        (tmp_path / "copy").rename(east.data)
        east.start()
        for n in range(5):
            source.put(str(n))
        west.wire.mend()
        assert "another fork" in west.await_state("diverged")["error"]
        assert [each["id"] for each in documents(west, source)] == ["undone"]


@pytest.mark.slow
def test_a_commit_larger_than_any_reply_may_be_reaches_a_region(tmp_path):
    with (
        Server(tmp_path / "east", "--memory", "256MB") as east,
        Region(tmp_path / "west", east) as west,
    ):
        source, dice = Source(east, "d", indexingPolicy={"indexingMode": "none"}), random.Random(1)
        for n in range(10):
            source.put(str(n), text=dice.randbytes(900_000).hex())
        patch = {"operations": [{"op": "set", "path": "/n", "value": 1}]}
        batch = [{"operationType": "Patch", "id": str(n), "resourceBody": patch} for n in range(10)]
        quietly = BATCH | {"Prefer": "return=minimal"}
        reply = east.cosmos("POST", f"{source.path}/docs", batch, quietly, ["p"])
        assert reply.status == 200, reply.text[:500]
        west.catch_up()


@pytest.mark.slow
def test_a_backlog_that_is_dropped_leaves_the_disk(tmp_path):
    dice = random.Random(1)
    with Server(tmp_path / "east") as east, Region(tmp_path / "west", east) as west:
        west.wire.cut()
        for n in range(10):
            east.load("d", "c", [{"id": str(n), "text": dice.randbytes(500_000).hex()}])
        eventually(lambda: describe(east)["backlogBytes"] > 20_000_000)

        def store_bytes():
            snapshot = east.api("snapshots", {}).json
            call(east, "DELETE", f"snapshots/{snapshot['id']}")
            return sum(f["bytes"] for f in snapshot["files"] if f["path"].startswith("store/"))

        before = store_bytes()
        assert east.run("regions", "--remove", "West").returncode == 0
        eventually(lambda: store_bytes() < before - 15_000_000)


@pytest.mark.slow
def test_a_region_goes_on_after_crashes_and_is_copied_again_when_too_far_behind(tmp_path):
    backlog = ("--region-backlog", "200KB")
    with Server(tmp_path / "east", *backlog) as east, Region(tmp_path / "west", east) as west:
        source = Source(east, "d", analyticalStorageTtl=-1)
        own_file = west.data / "lake/witness"
        own_file.touch()
        for victim in (west, east, west):
            source.load({"id": f"{n}", "pk": "p", "by": victim.port} for n in range(50))
            victim.stop(signal.SIGKILL)
            victim.start()
        west.catch_up()
        assert documents(west, source) == documents(east, source) and own_file.exists()

        west.wire.cut()
        source.load({"id": f"{n}", "pk": "p", "text": "x" * 1000} for n in range(500))
        source.put("after")
        eventually(lambda: describe(east)["backlogBytes"] == 0)  # The rest would be of no use.
        eventually(lambda: describe(east)["regions"][0]["changesBehind"] > 500)
        west.wire.mend()
        west.catch_up()
        west.await_state("following")
        assert documents(west, source) == documents(east, source) and not own_file.exists()
        assert west.sql("d", "SELECT COUNT(*) FROM c") == [[501]]

        regenerated = east.api("keys/primary/regenerate")
        assert regenerated.status == 200, regenerated.text
        east.key = west.key = (east.data / "key").read_text().strip()
        west.await_state("following")


@pytest.mark.slow
def test_a_forced_promotion_loses_only_the_tail_and_strands_no_token(tmp_path):
    with (
        Server(tmp_path / "east") as east,
        Region(tmp_path / "west", east) as west,
        Region(tmp_path / "ahead", east, "Ahead") as ahead,
        Region(tmp_path / "behind", east, "Behind") as behind,
    ):
        source = Source(east, "d", analyticalStorageTtl=-1)
        behind.catch_up()
        behind.wire.cut()
        source.put("kept")
        west.catch_up()
        west.wire.cut()
        lost = [source.put(f"lost{n}") for n in range(3)]
        _, token = changes(east, source)
        ahead.catch_up()
        assert changes(west, source, token) == ([], token)
        assert "--force" in west.run("promote").stderr
        east.stop(signal.SIGKILL)

        assert "is not here" in west.promote("--force")
        source.server = west
        new = source.put("new")
        assert not any(new[name] == old[name] for old in lost for name in ("_rid", "_etag"))
        assert [each["id"] for each in changes(west, source, token)[0]] == ["new"]
        assert west.sql("d", "SELECT id FROM c ORDER BY id") == [["kept"], ["new"]]
        query = {"query": "SELECT VALUE c.id FROM c WHERE c.id > 'l'"}
        headers = {"Content-Type": "application/query+json", "x-ms-documentdb-isquery": "true"}
        found = west.cosmos("POST", f"{source.path}/docs", json.dumps(query), headers, ["p"])
        assert found.json["Documents"] == ["new"]

        for sibling in (ahead, behind):
            sibling.wire.target = west
            sibling.wire.mend()
        assert "that the primary has lost" in ahead.await_state("diverged")["error"]
        assert len(documents(ahead, source)) == 4
        behind.catch_up()
        assert documents(behind, source) == documents(west, source)
        follow = ("--follow", west.endpoint, "--follow-key", west.key)
        assert "a primary's data folder" in start_failure(east.data, *follow)
        east.start()


@pytest.mark.slow
def test_a_region_that_has_gone_breaks_no_client(tmp_path):
    with Server(tmp_path / "east") as east:
        with Region(tmp_path / "west", east):
            client = CosmosClient(east.endpoint, east.key, preferred_locations=["West", "Local"])
            things = client.create_database("d").create_container("c", PartitionKey("/id"))
            things.create_item({"id": "a"})
        with client:
            assert things.read_item("a", "a")["id"] == "a"
        assert "West" not in east.run("regions", "--remove", "West").stdout
        assert locations(east) == [["Local"], ["Local"]]
        eventually(lambda: describe(east)["backlogBytes"] == 0)
