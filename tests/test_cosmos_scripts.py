"""Stored procedures, triggers and user-defined functions, through the Python SDK."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.core import MatchConditions
from azure.cosmos import exceptions
from harness import Server

# Lets a test's procedure say `await call("readDocument", link)`.
HELPERS = """
function call(method, ...values) {
  return new Promise((resolve, reject) => __[method](...values, (error, result, options) =>
    error ? reject(error) : resolve(Array.isArray(result) ? {rows: result, ...options} : result)));
}
function link(id) { return `${__.getAltLink()}/docs/${id}`; }
function create(id, more) {
  return call("createDocument", __.getSelfLink(), {id, pk: "p", ...more});
}
function query(text, options) { return call("queryDocuments", __.getSelfLink(), text, options); }
function spin(milliseconds) { for (const end = Date.now() + milliseconds; Date.now() < end; ); }
"""


@pytest.fixture
def define(things):
    """Stores statements as a procedure, and gives a function that runs it."""

    def store(statements, name="test"):
        body = (
            f"function (...args) {{ (async () => {{ {statements} }})().then(__.response.setBody) }}"
        )
        things.scripts.create_stored_procedure({"id": name, "body": body + HELPERS})
        return lambda *args, pk="p": things.scripts.execute_stored_procedure(name, pk, list(args))

    return store


@pytest.fixture
def coll(database, things):
    return f"/dbs/{database}/colls/things"


def trigger(things, name, kind, operation, statements):
    body = f"function () {{ {statements} }}"
    things.scripts.create_trigger(
        {"id": name, "triggerType": kind, "triggerOperation": operation, "body": body}
    )


def refused(status, cause):
    return pytest.raises(
        exceptions.CosmosHttpResponseError, match=cause, check=lambda e: e.status_code == status
    )


@pytest.mark.parametrize("kind", ["stored_procedure", "trigger", "user_defined_function"])
def test_scripts_are_created_listed_replaced_and_deleted(things, kind):
    create, get, replace, delete = (
        getattr(things.scripts, f"{verb}_{kind}") for verb in ["create", "get", "replace", "delete"]
    )
    extra = {"triggerType": "Pre", "triggerOperation": "All"} if kind == "trigger" else {}
    first, second = (create({"id": name, "body": "function () {}"} | extra) for name in "ab")
    assert get("a") == first
    assert list(getattr(things.scripts, f"list_{kind}s")(max_item_count=1)) == [first, second]
    assert list(getattr(things.scripts, f"query_{kind}s")("SELECT * FROM s WHERE s.id = 'b'")) == [
        second
    ]
    with refused(409, "already exists"):
        create(dict(first))
    with refused(400, r"SyntaxError.*line 2 of a"):
        replace("a", first | {"body": "function () {\n let 1 }"})
    replaced = replace("a", first | {"body": "() => 1"})
    assert (replaced["_rid"], replaced["body"]) == (first["_rid"], "() => 1")
    with refused(412, "has changed"):
        delete("a", etag=first["_etag"], match_condition=MatchConditions.IfNotModified)
    delete("a")
    with refused(404, "'a'"):
        get("a")


def test_scripts_survive_a_crash_and_go_with_their_container(tmp_path):
    container = {"id": "c", "partitionKey": {"paths": ["/pk"]}}
    procedure = {"id": "s", "body": "function () { __.response.setBody('still here') }"}
    with Server(tmp_path) as server:
        server.cosmos("POST", "/dbs", {"id": "d"})
        server.cosmos("POST", "/dbs/d/colls", container)
        made = server.cosmos("POST", "/dbs/d/colls/c/sprocs", procedure).json
        server.cosmos("POST", "/dbs/d/colls/c/sprocs", procedure | {"id": "deleted"})
        server.cosmos("DELETE", "/dbs/d/colls/c/sprocs/deleted")
        server.stop(signal.SIGKILL)
        server.start()
        assert server.cosmos("GET", "/dbs/d/colls/c/sprocs").json["StoredProcedures"] == [made]
        assert server.cosmos("POST", "/" + made["_self"][:-1], partition=[1]).json == "still here"
        server.cosmos("DELETE", "/dbs/d/colls/c")
        server.cosmos("POST", "/dbs/d/colls", container)
        assert server.cosmos("GET", "/dbs/d/colls/c/sprocs").json["_count"] == 0


def test_a_procedure_sees_its_own_writes_and_only_its_partition(things, define):
    for name, pk in [("a", "p"), ("c", "p"), ("e", "p"), ("far", "q")]:
        things.create_item({"id": name, "pk": pk, "n": 1})
    run = define("""
        const made = await create("b", {n: 2});
        await call("replaceDocument", made._self, {...made, n: 3}, {etag: made._etag});
        await call("upsertDocument", __.getAltLink(), {id: "e", pk: "p", n: 4});
        await create("z", {n: 5});
        const [c] = (await query({query: "SELECT * FROM c WHERE c.id = @id",
                                  parameters: [{name: "@id", value: args[0]}]})).rows;
        await call("deleteDocument", c._self);
        const pages = [];
        let continuation;
        do {
          const page = await call("readDocuments", __.getSelfLink(), {pageSize: 1, continuation});
          pages.push(...page.rows.map((each) => each.id + each.n));
          continuation = page.continuation;
        } while (continuation);
        const failures = await Promise.all([
          call("readDocument", c._self), call("readDocument", link("far")), create("a"),
          call("replaceDocument", made._self, made, {etag: made._etag}), create("x", {pk: "q"}),
          call("readDocument", "dbs/other/colls/things/docs/a"), query("SELECT FROM"),
        ].map((each) => each.catch((error) => error.number)));
        return {pages, failures, sum: (await query("SELECT VALUE SUM(c.n) FROM c")).rows};""")
    assert run("c") == {
        "pages": ["a1", "b3", "e4", "z5"],
        "failures": [404, 404, 409, 412, 400, 400, 400],
        "sum": [13],
    }


def test_rids_and_etags_seen_in_a_procedure_hold_afterwards(things, define):
    things.create_item({"id": "b", "pk": "p"})
    returned = define("""
        await call("deleteDocument", link("b"));
        await create("b");
        const made = await create("a");
        await create("audit", {copy: made, note: `was ${made._etag}`});
        return made;""")()
    stored, audit = (things.read_item(name, "p") for name in ["a", "audit"])
    for name in ["_rid", "_self", "_etag"]:
        assert returned[name] == audit["copy"][name] == stored[name]
    assert audit["note"] == f"was {stored['_etag']}"
    with refused(400, "an id made from the _rid"):
        define("await create((await create('x'))._rid)", "keyed")()


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("throw new Error('no')", r"stored procedure 'test': Error: no \(line 1 of test\)"),
        ("throw new Error(ErrorCodes.Conflict, 'mine')", "(?s)mine.*409|409.*mine"),
        ("__.createDocument(__.getSelfLink(), {id: 'new', pk: 'p'})", "already exists"),
        ("__.readDocument(link('new'), () => { throw 'in a callback' })", "in a callback"),
        ("try { getContext().abort(new Error('stop')) } catch {}", "stop"),
        ("__.filter(() => true)", "filter is not supported"),
        ("const f = () => f() + 1; f()", "stack overflow"),
        ("return 'x'.repeat(5e6)", "too large"),
        ("const all = []; for (;;) try { all.push(new Uint8Array(1e6)) } catch {}", "memory"),
    ],
    ids=range(9),
)
def test_a_failed_procedure_leaves_nothing(server, database, things, define, ending, cause):
    before = [things.create_item({"id": name, "pk": "p", "n": 1}) for name in ["gone", "kept"]]
    writes = """await create("new"); await call("deleteDocument", link("gone"));
        await call("replaceDocument", link("kept"), {id: "kept", pk: "p", n: 2});"""
    with refused(400, cause):
        define(" ".join(writes.split()) + ending)()
    assert list(things.read_all_items()) == before
    changes = things.query_items_change_feed(start_time="Beginning")
    assert [each["_etag"] for each in changes] == [each["_etag"] for each in before]
    assert server.sql(database, "SELECT id, n FROM things ORDER BY id") == [
        ["gone", 1],
        ["kept", 1],
    ]


def test_an_endless_procedure_is_stopped_and_holds_up_no_one(server, things, define, coll):
    define("await create('lost'); for (;;) try { for (;;); } catch {}", "endless")
    quick = define("return 'quick'")
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(server.cosmos, "POST", f"{coll}/sprocs/endless", partition=["p"])
        time.sleep(0.2)
        things.create_item({"id": "near", "pk": "p"})
        things.execute_item_batch([("create", ({"id": "far", "pk": "q"},))], "q")
        assert quick(pk="q") == "quick"
        assert not endless.done()
        assert endless.result().status == 408
    assert sorted(each["id"] for each in things.read_all_items()) == ["far", "near"]


def test_a_large_procedure_is_told_to_wind_up_and_commits(server, database, things, define):
    made = define("""
        let count = 0;
        const text = "x".repeat(1e6);
        while (__.createDocument(__.getSelfLink(), {pk: "p", text})) count++;
        return count;""")()
    assert 0 < made < 40
    assert server.sql(database, "SELECT COUNT(DISTINCT id) FROM things") == [[made]]


def test_concurrent_increments_lose_no_update(server, database, things, define, coll):
    things.create_item({"id": "a", "pk": "p", "n": 0})
    define("""
        const counter = args[0] ? (await query("SELECT * FROM c")).rows[0]
                                : await call("readDocument", link("a"));
        return call("replaceDocument", counter._self, {...counter, n: counter.n + 1});""")

    def increment(turn):
        if turn % 3 == 2:
            patch = [{"op": "incr", "path": "/n", "value": 1}]
            return server.cosmos("PATCH", f"{coll}/docs/a", patch, partition=["p"]).json["n"]
        return server.cosmos("POST", f"{coll}/sprocs/test", [turn % 3], partition=["p"]).json["n"]

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(increment, range(600))) == list(range(1, 601))
    assert server.sql(database, "SELECT n FROM things") == [[600]]


def test_a_slow_procedure_meets_no_phantom_and_is_not_starved(server, things, define, coll):
    count = define("""
        const [seen] = (await query("SELECT VALUE COUNT(1) FROM c")).rows;
        spin(150);
        return create("count", {seen});""")
    written = []
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(count)
        while not counting.done():
            body = {"id": f"{len(written)}", "pk": "p"}
            written.append(server.cosmos("POST", f"{coll}/docs", body, partition=["p"]).json)
    # Etags ascend in the order of commits.
    result = counting.result()
    assert result["seen"] == sum(each["_etag"] < result["_etag"] for each in written) > 0


def test_a_procedure_that_bulk_writes_keep_undoing_is_told_to_retry(server, things, define, coll):
    define("await query('SELECT TOP 1 * FROM c'); spin(1500); await create('never')")
    bulk = {"x-ms-cosmos-is-batch-request": "true", "x-ms-cosmos-batch-atomic": "false"}
    upsert = [{"operationType": "Upsert", "resourceBody": {"id": "busy", "pk": "p"}}]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(server.cosmos, "POST", f"{coll}/sprocs/test", partition=["p"])
        while not running.done():
            assert server.cosmos("POST", f"{coll}/docs", upsert, bulk).status == 200
            time.sleep(0.02)
    assert running.result().status == 449
    assert [each["id"] for each in things.read_all_items()] == ["busy"]


def test_triggers_run_in_the_writes_transaction(server, database, things):
    stamp = "__.request.setBody({...__.request.getBody(), by: __.request.getOperationType()})"
    trigger(things, "stamp", "Pre", "All", stamp)
    audit = """const d = __.response.getBody();
        __.createDocument(__.getSelfLink(), {id: "log " + d.n, pk: "p", of: d._etag});
        if (d.n < 0) throw new Error("negative");"""
    trigger(things, "audit", "Post", "All", audit)
    trigger(things, "keep", "Pre", "Delete", "throw new Error('kept')")
    both = {"pre_trigger_include": "stamp", "post_trigger_include": "audit"}

    made = things.create_item({"id": "a", "pk": "p", "n": 1}, **both)
    assert made == things.read_item("a", "p") and made["by"] == "Create"
    assert things.read_item("log 1", "p")["of"] == made["_etag"]
    assert things.upsert_item({"id": "a", "pk": "p", "n": 2}, **both)["by"] == "Upsert"
    increment = [{"op": "incr", "path": "/n", "value": 1}]
    things.patch_item("a", "p", increment, post_trigger_include="audit")
    with refused(400, "trigger 'audit': Error: negative"):
        things.replace_item("a", {"id": "a", "pk": "p", "n": -1}, **both)
    with refused(409, "already exists"):
        things.create_item({"id": "a", "pk": "p", "n": 9}, **both)
    with refused(400, "kept"):
        things.delete_item("a", "p", pre_trigger_include="keep")
    rows = server.sql(database, "SELECT id, n FROM things ORDER BY id")
    assert rows == [["a", 3], ["log 1", None], ["log 2", None], ["log 3", None]]


def test_triggers_must_fit_the_request(things):
    trigger(things, "after", "Post", "All", "")
    trigger(things, "deleting", "Pre", "Delete", "")
    trigger(things, "moving", "Pre", "Create", "__.request.getBody().pk = 'q'")
    for name, cause in [
        ("absent", "no trigger 'absent'"),
        ("after", "is a post-trigger"),
        ("deleting", "for delete"),
        ("moving", "partition key"),
    ]:
        with refused(400, cause):
            things.create_item({"id": "a", "pk": "p"}, pre_trigger_include=name)
    assert things.create_item({"id": "a", "pk": "p"})["pk"] == "p"
    things.delete_item("a", "p", pre_trigger_include="deleting", post_trigger_include="after")
    assert list(things.read_all_items()) == []


def test_a_trigger_that_only_looks_rounds_no_number(things):
    trigger(things, "look", "Pre", "All", "__.request.setBody(__.request.getBody())")
    made = things.create_item({"id": "a", "pk": "p", "n": 2**53 + 1}, pre_trigger_include="look")
    assert made["n"] == 2**53 + 1


def test_functions_run_in_queries_and_in_procedures(things, define):
    for name, body in [("tax", "n => n && n * 0.25"), ("bad", "() => { throw Error('no') }")]:
        things.scripts.create_user_defined_function({"id": name, "body": body})
    for name, more in [("a", {"n": 8}), ("b", {"n": 40}), ("c", {})]:
        things.create_item({"id": name, "pk": "p"} | more)

    def query(text):
        return list(things.query_items(text, enable_cross_partition_query=True))

    assert query("SELECT VALUE udf.tax(c.n) FROM c ORDER BY c.id") == [2, 10]
    assert query("SELECT VALUE c.id FROM c WHERE udf.tax(c.n) > 5") == ["b"]
    assert define("return (await query('SELECT VALUE udf.tax(c.n) FROM c')).rows")() == [2, 10]
    for name, cause in [("bad", "function 'bad': Error: no"), ("nil", "no user-defined function")]:
        with refused(400, cause):
            query(f"SELECT VALUE udf.{name}(c.n) FROM c")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("await new Promise(() => {})", "nothing will settle"),
        ("__.readDocument(__.getSelfLink(), {accessCondition: {}})", "accessCondition"),
    ],
)
def test_a_procedure_that_cannot_do_as_it_says_commits_nothing(things, statement, cause):
    create = '__.createDocument(__.getSelfLink(), {id: "1", pk: "p"})'
    body = f"async function () {{ {create}; {statement}; }}"
    things.scripts.create_stored_procedure({"id": "half", "body": body})
    with refused(400, cause):
        things.scripts.execute_stored_procedure("half", "p")
    assert list(things.read_all_items()) == []
