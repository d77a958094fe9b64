"""Materialized views, one behaviour at a time. test_mirror_model.py has the random writes."""

import math
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.cosmos import CosmosClient, GlobalSecondaryIndexDefinition, PartitionKey, exceptions
from harness import Server
from java_harness import java_command
from mirrors import BATCH, EVENTUAL, Database, bag, eventually
from nosql_client import documents_read

TOTALS = "SELECT c.userId, COUNT(1) AS total FROM c GROUP BY c.userId"
STATISTICS = """SELECT c.g, COUNT(c.v) AS n, SUM(c.v) AS sum, AVG(c.v) AS mean, MIN(c.v) AS least,
                MAX(c.v) AS most FROM c GROUP BY c.g"""


@pytest.fixture
def db(server, database):
    return Database(server, database)


def thing(name, pk="p", /, **properties):
    return {"id": name, "pk": pk} | properties


def test_the_python_sdk_makes_and_reads_a_view(server, database, things):
    things.create_item(thing("1", "east", email="a@example.org", name="Ann", secret=1))
    definition = GlobalSecondaryIndexDefinition("things", "SELECT c.email, c.name FROM c")
    with CosmosClient(server.endpoint, server.key) as client:
        made = client.get_database_client(database)
        view = made.create_container(
            "byEmail", PartitionKey("/email"), global_secondary_index=definition
        )
        things.create_item(thing("1", "west", email="a@example.org", name="Al"))
        rows = list(view.query_items("SELECT * FROM c", partition_key="a@example.org"))
        expected = [{"_id": "1", "email": "a@example.org", "name": n} for n in ("Ann", "Al")]
        assert bag(rows, ["id"]) == bag(expected)
        assert view.read_item(rows[0]["id"], "a@example.org") == rows[0]

        properties = view.read()
        assert properties["globalSecondaryIndexDefinition"] == {
            "sourceCollectionId": "things",
            "sourceCollectionRid": things.read()["_rid"],
            "definition": definition.definition,
            "status": "Active",
        }
        assert things.read()["materializedViews"] == [{"id": "byEmail", "_rid": properties["_rid"]}]
        made.replace_container(view, PartitionKey("/email"), analytical_storage_ttl=-1)
        with pytest.raises(exceptions.CosmosHttpResponseError, match="materialized view"):
            view.upsert_item(rows[0])
        assert server.sql(database, "SELECT name FROM byEmail ORDER BY name") == [["Al"], ["Ann"]]


@pytest.mark.slow
def test_the_java_sdk_makes_and_reads_a_view(server, tmp_path):
    command = java_command("ViewScenario", server, tmp_path)
    output = subprocess.check_output(command, text=True, env=server.environment, timeout=300)
    seen = [line.removeprefix("saw ") for line in output.splitlines() if line.startswith("saw ")]
    assert seen == [*map(str, range(1, 13)), "403", "source Active"]


def test_a_read_sees_every_write_before_it(db):
    db.view("totals", TOTALS, "/userId")
    db.view("grand", "SELECT SUM(c.total) AS total FROM c", source="totals")

    def subscribe(user):
        for n in range(1, 26):
            write = db.server.cosmos(
                "POST", f"{db.path('source')}/docs", thing(f"{user}{n}", str(n), userId=user)
            )
            token = {"x-ms-session-token": write.headers["x-ms-session-token"]}
            path = f"{db.path('totals')}/docs/{user}"
            headers = [{}, token, token | EVENTUAL][n % 3]
            assert db.server.cosmos("GET", path, None, headers, [user]).json["total"] == n

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(subscribe, "abcd"))
    for n in range(101, 111):
        db.put(thing(str(n), userId="a"))
        assert db.query("grand")[0]["total"] == n


def test_a_paused_view_gives_a_stale_answer_only_when_asked_to(db):
    db.view("totals", TOTALS, "/userId")
    db.put(thing("1", userId="a"))
    assert db.query("totals")[0]["total"] == 1
    db.job(f"{db.name}/totals", "pause")
    db.put(thing("2", userId="a"))
    reply = db.server.cosmos("GET", f"{db.path('totals')}/docs")
    assert (reply.status, "is paused" in reply.text) == (503, True)
    assert db.query("totals", headers=EVENTUAL)[0]["total"] == 1
    db.job(f"{db.name}/totals", "resume")
    assert db.query("totals")[0]["total"] == 2


@pytest.mark.slow
def test_a_view_that_is_far_behind_holds_up_nothing_else(tmp_path):
    with ThreadPoolExecutor(41) as pool, Server(tmp_path) as server:
        db = Database(server, "d")
        triples = "SELECT VALUE COUNT(1) FROM x IN c.list JOIN y IN c.list JOIN z IN c.list"
        db.view("slow", f"SELECT ({triples}) AS triples FROM c")
        db.view("totals", TOTALS)
        db.put(thing("1", userId="a", list=list(range(5000))))
        verify = pool.submit(server.run, "verify", "d/slow")
        held = [pool.submit(server.cosmos, "GET", f"{db.path('slow')}/docs") for _ in range(40)]
        time.sleep(0.5)
        db.put(thing("2", userId="a"))
        assert db.query("totals")[0]["total"] == 2
        assert db.query("slow", headers=EVENTUAL) == []
        assert not any(each.done() for each in held)
        assert {each.result().status for each in held} == {429}
        stopping = time.monotonic()
    assert time.monotonic() - stopping < 30
    assert verify.result().returncode == 1


def test_analytics_on_a_view_is_never_stale(db):
    db.view("totals", TOTALS, analyticalStorageTtl=-1)
    query = "SELECT SUM(total) FROM totals"
    for n in range(1, 21):
        db.put(thing(str(n), userId=f"user {n % 3}"))
        assert db.server.sql(db.name, query) == [[n]]
    db.job(f"{db.name}/totals", "pause")
    db.delete("1", "p")
    reply = db.server.api("sql", {"database": db.name, "query": query})
    assert (reply.status, "is paused" in reply.text) == (503, True)


def test_sums_are_exact(db):
    db.view("view", STATISTICS)
    small = [0.1, 0.2, 0.3, 1e-9, 7]
    db.put(*(thing(str(n), g="g", v=v) for n, v in enumerate(small)))
    for huge in (1e300, -1e17, 1.7e308):
        db.put(thing("huge", g="g", v=huge))
        assert db.query("view")[0]["sum"] == math.fsum([*small, huge])
        db.delete("huge", "p")
        row = db.query("view")[0]
        assert (row["sum"], row["mean"]) == (math.fsum(small), math.fsum(small) / len(small))


def test_aggregates_follow_undefined_and_mixed_types(db):
    db.view("view", STATISTICS)

    def expect(**row):
        assert db.rows("view", ["id"]) == bag([row]) == bag(db.query("source", STATISTICS))

    db.put(thing("none"))
    expect(n=0, sum=0)
    db.put(thing("two", v=2), thing("also", v=2.0), thing("nine", v=9))
    expect(n=3, sum=13, mean=13 / 3, least=2, most=9)
    db.put(thing("text", v="é"), thing("null", v=None))
    expect(n=5, least=None, most="é")
    db.put(thing("array", v=[1]))
    expect(n=6)
    for name in ("array", "text", "null", "two", "nine"):
        db.delete(name, "p")
    expect(n=1, sum=2, mean=2, least=2, most=2)
    db.put(thing("long", v=2**62 + 1))
    assert db.query("view")[0]["most"] == 2**62 + 1
    for name in ("none", "also", "long"):
        db.delete(name, "p")
    assert db.query("view") == []


def test_every_key_has_a_group_and_an_id_of_its_own(db):
    keys = ["1", 1, True, None, "", "a/b", "..", "~", "x" * 2000, [1], {"a": 1}, "plain"]
    db.put(thing("undefined"), *(thing(str(n), userId=key) for n, key in enumerate(keys)))
    db.view("totals", TOTALS)
    rows = db.query("totals")
    assert bag(rows, ["id"]) == bag([{"total": 1}, *({"userId": k, "total": 1} for k in keys)])
    for row in rows:
        path = f"{db.path('totals')}/docs/{row['id']}"
        assert db.server.cosmos("GET", path, partition=[row["id"]]).json == row
    assert {"1", "plain"} < {row["id"] for row in rows}


def test_aggregates_with_no_group_by_always_have_a_row(db):
    db.view("view", "SELECT COUNT(1) AS n, MAX(c.v) - MIN(c.v) AS spread FROM c")
    assert db.rows("view") == bag([{"id": "all", "n": 0}])
    db.put(thing("a", v=3), thing("b", v=10))
    assert db.rows("view") == bag([{"id": "all", "n": 2, "spread": 7}])


def test_ids_of_rows(db):
    db.put(thing("é" * 511, email="e"), thing("b", _id="own", email="f"))
    db.view("star", "SELECT * FROM c", "/email")
    db.view("named", "SELECT c.email AS id, c.id AS user, c._ts AS written FROM c")
    assert {(row["_id"], row["id"][:2]) for row in db.query("star")} == {
        ("é" * 511, "éé"),
        ("own", "b."),
    }
    assert {row["id"]: (row["user"], row["written"]) for row in db.query("named")} == {
        row["email"]: (row["id"], row["_ts"]) for row in db.query("source")
    }


def test_an_unfit_document_is_reported_and_blocks_nothing(db):
    db.view("view", "SELECT c.k, c.text AS a, c.text AS b, 1 / c.n AS inverse FROM c", "/k")
    name = f"{db.name}/view"
    db.put(thing("array", k="fit at first"))
    assert len(db.query("view")) == 1
    unfit = [
        thing("array", k=[1]),
        thing("large", text="x" * 1_100_000),
        thing("long", k="k" * 3000),
        thing("zero", n=0),
    ]
    db.put(*unfit, thing("fine", k="k"))
    assert [row["_id"] for row in db.query("view")] == ["fine"]
    assert db.job(name)["warnings"][-1].startswith("4 rows in all are left out")
    done = db.server.run("verify", name)
    assert (done.returncode, "DIFFERS: 4 left out" in done.stdout) == (1, True)
    for cause in ("must be a string, a number", "the limit is", "longer than", "an infinity"):
        assert cause in done.stdout
    assert 'the document "zero" in partition ["p"] is left out' in done.stdout

    db.put(*(thing(each["id"]) for each in unfit[1:]))
    db.delete("array", "p")
    assert len(db.query("view")) == 4
    assert db.job(name)["warnings"] == []
    assert db.server.run("verify", name).returncode == 0


def test_an_unfit_group_is_reported_and_recovers(db):
    db.view("view", "SELECT c.g, SUM(c.v / c.d) AS sum FROM c GROUP BY c.g", "/g")
    db.put(*(thing(name, g="over", v=1.5e308, d=1) for name in "ab"))
    db.put(thing("c", g="fine", v=1, d=2), thing("d", g="fine", v=1, d=0))
    assert db.rows("view", ["id"]) == bag([{"g": "fine", "sum": 0.5}])
    document, group = db.check(f"{db.name}/view")["examples"]
    assert document.startswith('the document "d"') and group.startswith('the group ["over"]')
    db.delete("a", "p")
    db.delete("d", "p")
    assert {row["sum"] for row in db.query("view")} == {0.5, 1.5e308}
    db.verify(f"{db.name}/view")


def test_expiry_reaches_a_view(server, database):
    db = Database(server, database, defaultTtl=-1)
    db.view("totals", TOTALS)
    db.put(thing("stays", userId="a"), thing("goes", userId="a", ttl=1))

    def has_expired():
        db.verify(f"{db.name}/totals")
        assert db.query("totals")[0]["total"] == 1

    eventually(has_expired)
    assert db.job(f"{db.name}/totals")["changes"] == 3


def test_a_view_changes_only_when_its_row_does(db):
    db.view("view", "SELECT c.a FROM c")
    db.put(thing("1", a=1, b=1))
    before = db.query("view")
    db.put(thing("1", a=1, b=2))
    assert db.query("view") == before
    db.put(thing("1", a=2))
    changes = {"a-im": "Incremental feed"}
    feed = db.server.cosmos("GET", f"{db.path('view')}/docs", None, changes, [before[0]["id"]])
    assert [row["a"] for row in feed.json["Documents"]] == [2]


def test_a_view_keeps_the_computed_properties_that_it_was_made_with(server, database):
    def scaled(by):
        return [{"name": "scaled", "query": f"SELECT VALUE c.n * {by} FROM c"}]

    db = Database(server, database, computedProperties=scaled(2))
    db.view("view", "SELECT c.scaled FROM c")
    db.query("view")
    source = server.cosmos("GET", db.path("source")).json | {"computedProperties": scaled(3)}
    assert server.cosmos("PUT", db.path("source"), source).status == 200
    db.put(thing("1", n=5))
    db.job(f"{db.name}/view", "replay")
    assert db.query("view")[0]["scaled"] == 10
    db.verify(f"{db.name}/view")


def test_every_write_is_refused(db):
    db.put(thing("1", userId="a"))
    db.view("totals", TOTALS, "/userId")
    view = db.path("totals")
    before = db.query("totals")
    row = {"id": "a", "userId": "a"}
    patch = {"operations": [{"op": "set", "path": "/total", "value": 9}]}
    delete = [{"operationType": "Delete", "id": "a"}]
    script = """function () {
        __.upsertDocument(__.getSelfLink(), {id: "a", userId: "a"}, (error) => {
          getContext().getResponse().setBody(error.number);
        });
    }"""
    assert db.server.cosmos("POST", f"{view}/sprocs", {"id": "s", "body": script}).status == 201
    assert db.server.cosmos("POST", f"{view}/sprocs/s", [], partition=["a"]).json == 403
    for method, path, body, headers in [
        ("POST", "docs", row, {}),
        ("POST", "docs", row, {"x-ms-documentdb-is-upsert": "true"}),
        ("PUT", "docs/a", row, {}),
        ("PATCH", "docs/a", patch, {}),
        ("DELETE", "docs/a", None, {}),
        ("DELETE", "docs/absent", None, {}),
        ("POST", "operations/partitionkeydelete", None, {}),
    ]:
        reply = db.server.cosmos(method, f"{view}/{path}", body, headers, ["a"])
        assert (reply.status, "materialized view" in reply.text) == (403, True), (method, path)
    assert (
        db.server.cosmos("POST", f"{view}/docs", delete, BATCH, ["a"]).json[0]["statusCode"] == 403
    )
    done = db.server.run("import", f"{db.name}/totals", "-", stdin=b'{"id": "a", "userId": "a"}')
    assert (done.returncode, "materialized view" in done.stderr) == (1, True)
    assert "is a view" in db.try_copy("totals").text
    assert db.query("totals") == before


REFUSED = {
    "SELECT t FROM c JOIN t IN c.tags": "JOIN",
    "SELECT t FROM t IN c.tags": "FROM ... IN",
    "SELECT x.a FROM (SELECT c.a FROM c) x": "a subquery in FROM",
    "SELECT DISTINCT c.a FROM c": "DISTINCT",
    "SELECT TOP 5 c.a FROM c": "TOP",
    "SELECT c.a FROM c OFFSET 1 LIMIT 1": "OFFSET",
    "SELECT c.a FROM c ORDER BY c.a": "ORDER BY",
    "SELECT 1 AS one": "no FROM",
    "SELECT RAND() AS r FROM c": "non-deterministic function RAND",
    "SELECT c.a FROM c WHERE EXISTS(SELECT 1 WHERE c.t < GetCurrentTicks())": "GetCurrentTicks",
    "SELECT udf.tax(c.a) AS tax FROM c": "udf.tax",
    "SELECT MAKELIST(c.a) AS list FROM c": "MakeList",
    "SELECT VALUE COUNT(1) FROM c": "SELECT VALUE",
    "SELECT c.a, c._ts FROM c": "_ts of its own",
    "SELECT c.a FROM c WHERE c.a = @a": "@a",
    "SELECT c.a, COUNT(1) AS n FROM c": "outside both",
    "SELECT FROM": "line 1",
}


def test_what_cannot_be_maintained_is_refused_by_name(db):
    for query, cause in REFUSED.items():
        reply = db.try_view("view", query)
        assert (reply.status, cause in reply.text) == (400, True), reply.text
    for options, cause in [
        ({"key": "/other"}, "'other', which the query does not select"),
        ({"source": "absent"}, "no container 'absent'"),
        ({"defaultTtl": 60}, "defaultTtl"),
        ({"uniqueKeyPolicy": {"uniqueKeys": [{"paths": ["/total"]}]}}, "uniqueKeyPolicy"),
    ]:
        reply = db.try_view("view", TOTALS, **options)
        assert (reply.status, cause in reply.text) == (400, True), reply.text
    assert db.server.cosmos("GET", db.path("view")).status == 404


def test_a_definition_is_fixed_and_a_source_outlives_its_views(db):
    db.view("totals", TOTALS)
    view = db.server.cosmos("GET", db.path("totals")).json
    assert db.server.cosmos("PUT", db.path("totals"), view).status == 200
    view["materializedViewDefinition"]["definition"] = "SELECT * FROM c"
    assert "disagree" in db.server.cosmos("PUT", db.path("totals"), view).text
    del view["globalSecondaryIndexDefinition"]
    assert "is fixed" in db.server.cosmos("PUT", db.path("totals"), view).text

    reply = db.server.cosmos("DELETE", db.path("source"))
    assert (reply.status, "'totals'" in reply.text) == (400, True)
    assert db.server.cosmos("DELETE", db.path("totals")).status == 204
    assert f"{db.name}/totals" not in db.server.run("status").stdout
    db.view("totals", "SELECT * FROM c")
    assert db.server.cosmos("DELETE", f"/dbs/{db.name}").status == 204
    assert f"{db.name}/totals" not in db.server.run("status").stdout


def test_a_query_on_a_view_uses_its_index(db):
    db.view("view", "SELECT c.id, c.n FROM c")
    db.server.load(db.name, "source", [thing(str(n), n=n) for n in range(1000)])
    db.verify(f"{db.name}/view")

    def reads_one():
        assert documents_read(db.server, db.path("view"), "SELECT * FROM c WHERE c.n = 7") == 1

    eventually(reads_one)
