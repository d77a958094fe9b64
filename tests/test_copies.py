"""Copies into a container, and `parallax verify`. test_mirror_model.py has the random writes."""

import json

import pytest
from mirrors import Database, bag, eventually


@pytest.fixture
def db(server, database):
    return Database(server, database)


def order(name, pk, user, **properties):
    return {"id": name, "pk": pk, "user": user} | properties


def test_a_copy_takes_a_snapshot_and_follows(server, database, tmp_path):
    db = Database(server, database, analyticalStorageTtl=-1, defaultTtl=3600)
    server.load(database, "source", [order(str(n), n % 7, f"u{n % 5}") for n in range(1500)])
    target = {
        "database": f"{database}_new",
        "container": "byUser",
        "partitionKey": ["/user", "/id"],
    }
    job = {"kind": "copy", "name": database, "database": database, "container": "source"}
    (tmp_path / "copy.json").write_text(json.dumps(job | {"target": target}))
    assert server.run("apply", tmp_path / "copy.json").returncode == 0
    db.put(order("0", 0, "moved"), order("new", 0, "u1", exact=2**62 + 1))
    db.delete("1", 1)

    done = server.run("verify", database)
    counts = f"documents: 1500 in {database}/source, 1500 in {database}_new/byUser"
    assert (done.returncode, done.stdout) == (0, f"copy {database}: equal ({counts})\n")
    source = db.rows("source")
    db.name += "_new"
    assert db.rows("byUser") == source
    made = server.cosmos("GET", db.path("byUser")).json
    assert (made["partitionKey"]["paths"], made["defaultTtl"]) == (["/user", "/id"], 3600)
    assert server.sql(db.name, "SELECT COUNT(*), MAX(exact) FROM byUser") == [[1500, 2**62 + 1]]


def test_a_query_shapes_and_a_flag_deletes(db):
    name = db.copy(
        "large",
        "/customer",
        query="SELECT UPPER(c.user) AS customer, c.total FROM c WHERE c.total > 10",
        softDelete={"path": "/meta/state", "value": "gone"},
    )
    db.put(*(order(each, "p", "ann", total=20) for each in "abc"), order("d", "p", "ann", total=1))
    db.verify(name)
    assert db.rows("large") == bag({"id": each, "customer": "ANN", "total": 20} for each in "abc")
    db.put(order("a", "p", "ann", total=5), order("d", "p", "bo", total=11))
    db.put(order("b", "p", "ann", total=20, meta={"state": "gone"}))
    db.verify(name)
    assert {row["id"] for row in db.query("large")} == {"c", "d"}
    db.put(order("b", "p", "ann", total=20, meta={"state": "back"}))
    db.verify(name)
    assert {row["id"] for row in db.query("large")} == {"b", "c", "d"}


def test_a_collision_is_reported_and_the_key_passes_on_in_order(db):
    name = db.copy("target", "/user")

    def holder():
        db.check(name)
        return [(row["pk"], row.get("n")) for row in db.query("target") if row["user"] == "ann"]

    db.put(*(order("1", pk, "ann") for pk in "zyxw"))
    assert holder() == [("z", None)]
    assert db.check(name)["counts"]["leftOut"] == 3
    assert (
        'the document "1" in partition ["y"] is left out: it would be the document "1" in '
        'partition ["ann"], and collides with another row of the source'
    ) in db.job(name)["warnings"]

    db.put(order("1", "y", "ann", n=1))  # It keeps its place in the queue.
    db.delete("1", "x")
    assert holder() == [("z", None)]
    db.delete("1", "z")
    assert holder() == [("y", 1)]
    db.put(order("1", "y", "bo"))
    assert holder() == [("w", None)]
    db.verify(name)
    assert db.job(name)["warnings"] == []


def test_documents_that_others_wrote_are_kept_unless_it_may_overwrite(db):
    db.create("target", "/user")
    theirs = [order("same", "p", "ann"), order("other", "p", "ann", theirs=True)]
    db.put(*theirs, container="target")
    db.put(order("same", "p", "ann"), order("other", "p", "ann"))
    name = db.copy("target")
    assert "the copy did not write" in db.check(name)["examples"][0]
    db.delete("other", "p")
    assert db.check(name)["counts"]["extra"] == 1
    assert db.rows("target") == bag(theirs)

    db.put(order("other", "p", "ann"))
    assert db.check(name)["counts"]["leftOut"] == 1
    db.copy("target", overwrite=True)
    eventually(lambda: db.verify(name))
    assert db.rows("target") == db.rows("source")


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_new_copy_passes_over_history(db, overwrite):
    db.create("target", "/pk")
    theirs = [order("same", "p", "ann"), order("other", "p", "ann", theirs=True)]
    db.put(*theirs, container="target")
    db.put(*(order(name, "p", "ann") for name in ("same", "other", "kept")))
    db.put(order("kept", "p", "bo"))
    db.delete("same", "p")
    db.delete("other", "p")
    name = db.copy("target", overwrite=overwrite)
    for _ in range(2):
        assert db.check(name)["counts"]["extra"] == 2
        assert db.rows("target") == bag([*theirs, order("kept", "p", "bo")])
        db.job(name, "replay")


def test_what_a_client_changed_in_the_target_is_kept_and_reported(db):
    db.put(*(order(name, "p", "ann") for name in ("deleted", "replaced", "moved")))
    name = db.copy("target", "/user")
    db.verify(name)
    theirs = [order(each, "p", "ann", theirs=True) for each in ("deleted", "replaced", "moved")]
    db.put(*theirs, container="target")
    db.delete("deleted", "p")
    db.put(order("replaced", "p", "ann", n=1), order("moved", "p", "bo"))
    check = db.check(name)
    assert (check["ok"], check["counts"]["leftOut"], check["counts"]["extra"]) == (False, 1, 3)
    assert db.rows("target") == bag([*theirs, order("moved", "p", "bo")])


def test_unique_keys_of_the_target(db):
    db.create("target", "/user", uniqueKeyPolicy={"uniqueKeys": [{"paths": ["/seat"]}]})
    name = db.copy("target")
    db.put(order("a", "p", "ann", seat=1), order("b", "p", "ann", seat=2))
    db.verify(name)
    swapped = [order("a", "p", "ann", seat=2), order("b", "p", "ann", seat=1)]
    db.batch("p", [{"operationType": "Upsert", "resourceBody": each} for each in swapped])
    db.verify(name)
    assert db.rows("target") == bag(swapped)
    db.put(order("c", "q", "ann", seat=1))
    assert "Unique index constraint violation" in db.check(name)["examples"][0]
    db.delete("b", "p")
    db.verify(name)


def test_verify_names_each_kind_of_difference_and_a_replay_mends_them(db):
    db.put(*(order(name, "p", "ann") for name in "abcd"))
    name = db.copy("target", "/user")
    db.verify(name)
    db.delete("a", "ann", container="target")
    db.put(order("b", "p", "ann", n=1), order("\x1b[2J", "p", "bo"), container="target")

    done = db.server.run("verify", name)
    verdict, *examples = done.stdout.splitlines()
    assert (done.returncode, "1 of 1 checks failed" in done.stderr) == (1, True)
    assert "DIFFERS: 1 missing, 1 different, 1 extra" in verdict
    assert examples == [
        '  the document "a" in partition ["p"] is missing',
        '  the document "b" in partition ["p"] differs from the document "b" in partition ["ann"]'
        " of the target",
        '  the document "\\u001b[2J" in partition ["bo"] is in the target only',
    ]
    assert "and 2 more" in db.server.run("verify", name, "--examples", 1).stdout

    db.delete("\x1b[2J", "bo", container="target")
    db.job(name, "replay")
    assert db.check(name)["counts"]["leftOut"] == 1
    db.copy("target", "/user", overwrite=True)
    eventually(lambda: db.verify(name))


def test_verify_says_when_it_cannot_check(db):
    name = db.copy("target")
    db.job(name, "pause")
    db.put(order("a", "p", "ann"))
    done = db.server.run("verify", name)
    assert (done.returncode, "NOT CHECKED" in done.stdout) == (1, True)
    assert "is paused" in done.stdout
    done = db.server.run("verify", "absent")
    assert (done.returncode, "no job 'absent'" in done.stderr) == (1, True)


def test_a_target_outlives_its_job_and_a_new_job_takes_it_over(db):
    db.put(order("a", "p", "ann"), order("a", "p", "bo"), order("b", "p", "ann"))
    name = db.copy("target", "/user")
    db.verify(name)
    before = db.rows("target")
    db.job(name, method="DELETE")
    assert db.rows("target") == before
    db.verify(db.copy("target"))


@pytest.mark.parametrize("remedy", ["create", "apply", "replay"])
def test_a_deleted_target_is_reported_and_refilled_once_it_is_back(db, remedy):
    name = db.copy("target", "/user")
    db.put(order("a", "p", "ann"))
    db.verify(name)
    assert db.server.cosmos("DELETE", db.path("target")).status == 204

    def is_retrying():
        assert db.job(name)["state"] == "retrying"

    def is_refilled():
        assert db.rows("target") == db.rows("source")

    eventually(is_retrying)
    assert "has been deleted" in db.check(name)["error"]
    if remedy == "create":
        db.create("target", "/user")
    elif remedy == "apply":
        db.copy("target", "/user")
    else:
        db.job(name, "replay")
    eventually(is_refilled)


def test_a_purge_names_the_outputs_that_it_does_not_reach(server, database):
    db = Database(server, database, analyticalStorageTtl=-1)
    db.view("view", "SELECT * FROM c")
    db.copy("second", source="view")
    trigger = {"kind": "trigger", "name": database, "database": database, "container": "second"}
    trigger |= {"url": server.endpoint, "secret": "s", "deadLetter": {"container": "dead"}}
    assert server.api("jobs", trigger).status == 200
    done = server.run("purge", f"{database}/source", "--yes")
    outputs = ["view (view)", "second (copy)", "dead (dead letters)"]
    assert done.stdout.splitlines()[2:] == [f"  {database}/{each}" for each in outputs]


def test_cycles_and_bad_definitions_are_refused(db):
    db.view("view", "SELECT * FROM c")
    db.copy("second", source="view")
    for target, options, cause in [
        ("source", {}, "cycle"),
        ("source", {"source": "second"}, "/source -> {0}/view -> {0}/second -> {0}/source"),
        ("second", {"name": "another"}, "already the target of the copy"),
        ("new", {"source": "absent"}, "no container 'absent'"),
        ("new", {"key": "user"}, "not a partition key path"),
        ("new", {"key": 5}, "'partitionKey' must be a path"),
        ("new", {"query": "SELECT c.a FROM c"}, "'pk', which the query does not select"),
        ("new", {"query": "SELECT c.pk, COUNT(1) AS n FROM c GROUP BY c.pk"}, "GROUP BY"),
        ("new", {"query": "SELECT c.pk, RAND() AS r FROM c"}, "RAND"),
        ("new", {"softDelete": {"path": "deleted"}}, "softDelete needs a path"),
        ("new", {"filter": "c.a = 1"}, "filter"),
        ("new", {"source": "second", "overwrite": "yes"}, "overwrite"),
    ]:
        reply = db.try_copy(target, **options)
        assert reply.status >= 400 and cause.format(db.name) in reply.text, reply.text
    assert db.server.cosmos("GET", db.path("new")).status == 404
    db.create("keyed", "/a")
    assert "exists with the partition key /a" in db.try_copy("keyed", "/b").text
