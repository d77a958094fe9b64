"""A continuous flow against a batch run of the same script, and PostgreSQL as a sink."""

import json
import random
import signal
import time

import object_stores
import pytest
from deltalake import DeltaTable
from flow_harness import PASSWORD, Flows, postgres, read_table, unordered
from harness import Server
from job_harness import eventually
from kusto_harness import Kusto
from mongo_harness import mongo_client

FEED = "source(store: 'cosmosDB', container: 'c', enableChangeFeed: true) ~> c\n"
DECLARED = """source(output(id as string, tag as string, n as long, lines as (sku as string)[]),
    allowSchemaDrift: false, store: 'cosmosDB', container: 'c', {}) ~> c\n"""
ORDERS = DECLARED.format("enableChangeFeed: true")
DRIFT = [{"extra": 1}, {"extra": 1.5}, {"extra": "a"}, {"inner": {"a": [1]}}]
UPSERT = ", upsertable: true, keys: ['{}']"
# The steps up to the stream `s`, and the options of its sinks.
SCRIPTS = {
    "filter": (ORDERS + "c filter(n > 3) ~> s", UPSERT.format("id")),
    "flatten": (
        ORDERS + "c foldDown(unroll(lines), mapColumn(tag, sku = lines.sku)) ~> s",
        "",
    ),
    "latest": (ORDERS + "c select(mapColumn(tag, n)) ~> s", UPSERT.format("tag")),
    "totals": (ORDERS + "c aggregate(groupBy(tag), total = sum(n)) ~> s", UPSERT.format("tag")),
    "drift": (FEED + "c filter(id != '') ~> s", ""),
    "columns": (DECLARED.format("storeType: 'olap'") + "c filter(n > 3) ~> s", ""),
    "capture": (
        DECLARED.format("storeType: 'olap', enableChangeFeed: true, captureUserDeletes: true")
        + "c filter(n > 3) ~> s",
        UPSERT.format("id") + ", deletable: true",
    ),
}


@pytest.fixture(scope="module")
def pg():
    with postgres() as running:
        yield running


@pytest.fixture
def flows(server, database):
    made = Flows(server, database)
    yield made
    made.delete_jobs()


def change_at_random(flows, dice, live, count):
    for _ in range(count):
        key = str(dice.randrange(16))
        if key in live and len(live) > 1 and dice.random() < 0.3:
            flows.delete(key)
            live.remove(key)
            continue
        lines = [{"sku": dice.choice("ab")} for _ in range(dice.randrange(3))]
        drift = dice.choice([{}] * 12 + DRIFT)
        tag = dice.choice(["x", "y\t\\", None])
        flows.put(key, tag=tag, n=dice.randrange(10), lines=lines, **drift)
        live.add(key)


def sinks_of(name, place, pg):
    steps, options = SCRIPTS[name]
    sinks = [
        f"format: 'delta', folderPath: 'FOLDER/{place}'",
        f"container: '{place}', store: 'cosmosDB'",
    ]
    sinks += [f"store: 'postgres', tableName: '{place}'"] if pg else []
    return steps + "".join(f"\ns sink({sink}{options}) ~> s{i}" for i, sink in enumerate(sinks))


def outputs(flows, name, place, pg):
    items = flows.items(place)
    if name == "flatten":  # A run makes up its ids.
        items = [item | {"id": None} for item in items]
    return [unordered(rows) for rows in (flows.delta(place), items, pg.rows(place) if pg else [])]


def compare_with_batch_runs(flows, names, turn, pg=None):
    for name in names:
        flows.catch_up(name)
        batch = f"{name}_{turn}"
        flows.run(sinks_of(name, batch, pg), name=batch, linkedServices=pg and [pg.service()])
        assert outputs(flows, name, name, pg) == outputs(flows, name, batch, pg), (name, turn)


def test_a_mirror_follows_at_the_cost_of_the_change(flows):
    dice, live, names = random.Random(1), set(), ["filter", "columns"]
    for number, drift in enumerate(DRIFT):
        flows.put(f"first{number}", tag="x", n=9, lines=[{"sku": "a"}], **drift)
    for name in names:
        flows.start(sinks_of(name, name, None), name=name, run="continuous")
    for _ in range(3):
        sinks = [sink for name in names for sink in flows.catch_up(name).values()]
        change_at_random(flows, dice, live, 15)
    assert {(sink["rebuilds"], sink["commits"] > 2) for sink in sinks} == {(1, True)}
    compare_with_batch_runs(flows, names, 0)


def test_files_and_kql_tables_are_appended_to_until_a_row_goes(flows):
    flows.put("a", n=1)
    flows.start(
        f"""{FEED}c sink(format: 'json', folderPath: 'FOLDER/out') ~> files
        c sink(store: 'azuredataexplorer', tableName: 'T') ~> table""",
        run="continuous",
    )
    kusto = Kusto(flows.server, flows.database)

    def check(rebuilds, expected):
        assert [sink["rebuilds"] for sink in flows.catch_up().values()] == [rebuilds] * 2
        lines = "".join(file.read_text() for file in (flows.folder / "out").iterdir())
        assert sorted(json.loads(line)["n"] for line in lines.splitlines()) == expected
        assert kusto.column("T | project n | sort by n asc") == expected

    check(1, [1])
    flows.put("b", n=2)
    check(1, [1, 2])
    flows.put("a", n=2.5)
    check(2, [2, 2.5])
    flows.control("pause")
    flows.delete("a")
    flows.delete("b")
    flows.control("resume")
    check(3, [])


def test_a_row_that_the_time_let_in_is_still_taken_back(flows):
    flows.put("a", until=2**50)
    script = f"""{FEED}c derive(age = toLong(currentTimestamp()) - until) ~> aged
        aged filter(age < 0) ~> fresh
        fresh select(mapColumn(id)) ~> s
        s sink(store: 'cosmosDB', container: 'fresh') ~> out"""
    until = time.time() + 0.5
    flows.put("b", until=int(until * 1000))
    flows.start(script, run="continuous")
    flows.catch_up()
    time.sleep(max(0, until - time.time()))
    flows.delete("b")
    flows.catch_up()
    assert flows.items("fresh") == [{"id": "a"}]


def test_a_row_goes_with_the_last_document_that_had_a_property(flows):
    flows.put("a")
    flows.put("b", alarm=True)
    script = f"""{FEED}c filter(toBoolean(byName('alarm'))) ~> alarms
        alarms sink(store: 'cosmosDB', container: 'alarms', mapColumn(id)) ~> out"""
    flows.start(script, run="continuous")
    flows.catch_up()
    flows.delete("b")
    flows.catch_up()
    assert flows.items("alarms") == []


def test_a_mirror_removes_no_rows_of_others(flows):
    flows.put("a")
    flows.server.load(flows.database, "shared", [{"id": "theirs"}])
    to_delta = FEED + "c sink(format: 'delta', folderPath: 'FOLDER/t') ~> delta\n"
    flows.run(to_delta, name="earlier")
    flows.start(to_delta + "c sink(store: 'cosmosDB', container: 'shared') ~> c2", run="continuous")
    assert (
        "has rows already" in flows.wait_for(lambda job: job["lastError"])["lastError"]["message"]
    )
    eventually(lambda: len(flows.items("shared")) == 2)
    flows.delete("a")
    flows.control("resume")
    eventually(lambda: flows.items("shared") == [{"id": "theirs"}])
    assert len(flows.delta("t")) == 1


def test_a_join_follows_both_sides_and_a_collection(flows):
    flows.put("a", tag="x")
    with mongo_client(flows.server) as client:
        tags = client[flows.database].tags
        tags.insert_one({"_id": "x", "label": "old"})
        flows.start(
            f"""{FEED}source(store: 'cosmosDB', container: 'tags') ~> tags
            c, tags join(tag == {{_id}}, joinType: 'inner') ~> j
            j select(mapColumn(tag, label)) ~> s
            s sink(format: 'delta', folderPath: 'FOLDER/t') ~> out""",
            run="continuous",
        )
        flows.catch_up()
        tags.update_one({"_id": "x"}, {"$set": {"label": "new"}})
    eventually(lambda: flows.delta("t") == [{"tag": "x", "label": "new"}])


@pytest.mark.slow
def test_continuous_equals_batch_through_updates_deletes_and_crashes(flows, pg):
    dice, live = random.Random(7), set()
    change_at_random(flows, dice, live, 10)
    for name in SCRIPTS:
        script = sinks_of(name, name, pg)
        flows.start(script, name=name, run="continuous", linkedServices=[pg.service()])
    for turn in range(3):
        for _ in range(3):
            for _ in range(3):
                change_at_random(flows, dice, live, 6)
                for name in SCRIPTS:
                    flows.call("POST", "resume", name=name)
                time.sleep(dice.choice([0, 0.01, 0.03, 0.1]))
            flows.server.stop(signal.SIGKILL)
            flows.server.start()
        compare_with_batch_runs(flows, SCRIPTS, turn, pg)


@pytest.mark.slow
def test_a_large_mirror_is_amended_in_place(flows, pg):
    flows.load({"id": str(n), "pk": "p", "n": n, "tag": None} for n in range(20_000))
    steps = ORDERS + "c select(mapColumn(n, tag)) ~> s\n"
    sinks = """s sink(format: 'delta', folderPath: 'FOLDER/t') ~> delta
        s sink(store: 'postgres', tableName: 'large') ~> pg"""
    flows.start(steps + sinks, run="continuous", linkedServices=[pg.service()])
    flows.catch_up()
    [first] = DeltaTable(flows.folder / "t").file_uris()
    for n in range(100, 124):  # Past a checkpoint, and a merge of short files.
        flows.put(str(n), n=-n, tag=None)
        flows.catch_up()
    flows.server.stop()
    flows.server.start()
    flows.delete("7")
    assert all(sink["rebuilds"] <= 1 for sink in flows.catch_up().values())
    expected = sorted(-n if 100 <= n < 124 else n for n in range(20_000) if n != 7)
    assert sorted(row["n"] for row in flows.delta("t")) == expected
    assert sorted(row["n"] for row in pg.rows("large")) == expected
    files = DeltaTable(flows.folder / "t").file_uris()
    assert first in files and len(files) <= 10
    count = f"SELECT COUNT(*) FROM OPENROWSET(BULK '{flows.folder}/t', FORMAT = 'DELTA') AS t"
    assert flows.server.sql(flows.database, count) == [[19_999]]


@pytest.mark.slow
def test_a_run_that_is_killed_writes_each_row_once(flows):
    flows.load({"id": str(n), "pk": "p", "text": "x" * 500} for n in range(12_000))
    flows.start(
        f"""{FEED}c select(mapColumn(number = id, text)) ~> s
        s sink(format: 'delta', folderPath: 'FOLDER/t', saveOrder: 1) ~> delta
        s sink(store: 'cosmosDB', container: 'copy', saveOrder: 2) ~> container"""
    )
    spools = flows.server.data / "flows"
    count = "SELECT COUNT(*), COUNT(DISTINCT number) FROM copy"
    usage = f"/dbs/{flows.database}/colls/copy/docs"
    one = {"x-ms-max-item-count": "1"}
    eventually(lambda: flows.server.cosmos("GET", usage, headers=one).json.get("Documents"), 60)
    flows.server.stop(signal.SIGKILL)
    flows.server.start()
    run = flows.await_run(1)
    assert [sink["rows"] for sink in run["sinks"]] == [12_000, 12_000]
    assert flows.server.sql(flows.database, count) == [[12_000, 12_000]]
    assert len(flows.delta("t")) == 12_000 and not list(spools.iterdir())


@pytest.mark.slow
def test_expiry_reaches_a_mirror_unless_the_analytical_store_keeps_the_row(server, database):
    flows = Flows(server, database, defaultTtl=-1)
    flows.put("stays", n=1)
    flows.put("expires", n=2, ttl=1)
    olap = "storeType: 'olap', enableChangeFeed: true"
    sources = {"feed": "enableChangeFeed: true", "archive": olap, "columns": "storeType: 'olap'"}
    sources["captured"] = olap + ", captureTxnTTLDeletes: true"
    for name, options in sources.items():
        sink = (
            f"c sink(format: 'delta', folderPath: 'FOLDER/{name}', keys: ['id'], deletable: true)"
        )
        flows.start(f"{DECLARED.format(options)}{sink} ~> out", name=name, run="continuous")
        flows.catch_up(name)
    eventually(lambda: len(flows.delta("feed")) == 1)
    for name, rows in {"archive": 2, "columns": 2, "captured": 1}.items():
        flows.catch_up(name)
        assert len(flows.delta(name)) == rows
        assert flows.run(name=name)["sinks"][0]["rebuilds"] == 1
        assert len(flows.delta(name)) == rows
    flows.delete_jobs()


@pytest.mark.slow
def test_postgresql_takes_odd_names_types_and_markers(flows, pg):
    table = 'odd"; DROP TABLE x; --'
    flows.put("a", **{'we"ird name': "tab\there\\N\n", "n": 1, "inner": {"k": [1, "\\"]}})
    flows.run(
        f"""{FEED}c derive(day = toDate('2030-01-02'), at = toTimestamp('2030-01-02 03:04:05'),
            price = toDecimal('1.25', 10, 2), bytes = toBinary('hi'), flag = true()) ~> d
        d sink(store: 'postgres', tableName: '{table}') ~> out""",
        linkedServices=[pg.service()],
    )
    [row] = pg.rows(table)
    assert row.pop("at").startswith("2030-01-02T")
    typed = {"day": "2030-01-02", "price": 1.25, "bytes": "\\x6869", "flag": True}
    assert row == flows.items("c")[0] | typed

    pg.sql("CREATE TABLE own (id text PRIMARY KEY, total integer, note text DEFAULT 'kept')")
    pg.sql("INSERT INTO own VALUES ('a', 0, 'mine'), ('gone', 0, '')")
    flows.put("gone", n=0)
    flows.put("new", n=3)
    quoted = f'Server=127.0.0.1;Port={pg.port};Database=postgres;UID=flow;Password="{PASSWORD}"'
    service = pg.service()
    service["properties"]["typeProperties"] = {"connectionString": quoted}
    flows.run(
        f"""{FEED}c select(mapColumn(id, Total = n)) ~> s
        s alterRow(deleteIf(id == 'gone'), upsertIf(true())) ~> m
        m sink(store: 'postgres', tableName: 'own', keys: ['id'], upsertable: true,
            deletable: true, postSQLs: ['UPDATE own SET total = total * 10']) ~> marked""",
        linkedServices=[service],
    )
    assert pg.sql("SELECT * FROM own ORDER BY id") == "a|10|mine\nnew|30|kept\n"


@pytest.mark.slow
def test_a_flow_retries_until_postgresql_lets_it_in_and_shows_no_secret(flows, pg):
    flows.put("a")
    script = FEED + "c sink(store: 'postgres', tableName: 'retried') ~> out"
    flows.start(script, run="continuous", linkedServices=[pg.service("wrong hush")])
    job = flows.wait_for(lambda job: job["state"] == "retrying")
    assert "authentication failed" in job["lastError"]["message"]
    assert "hush" not in json.dumps([job, flows.runs()])
    flows.start(script, run="continuous", linkedServices=[pg.service()])
    flows.wait_for(lambda job: job["checkpoint"] > 0)
    pg.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'parallax'"
    )
    flows.put("b")
    eventually(lambda: len(pg.rows("retried")) == 2)


@pytest.mark.slow
def test_a_mirror_in_object_storage(tmp_path):
    (tmp_path / "s3").mkdir()
    root = f"s3://{object_stores.BUCKET}/marts"
    with object_stores.seaweedfs(tmp_path / "s3") as objects:
        server = Server(tmp_path, "--files", root)
        server.environment |= objects.environment
        with server:
            flows = Flows(server, "d")
            flows.put("a", n=1)
            sink = f"c sink(format: 'delta', folderPath: '{root}/t') ~> out"
            flows.start(FEED + sink, run="continuous")
            flows.catch_up()
            flows.put("a", n=2)
            assert flows.catch_up()["out"]["rebuilds"] == 1
        rows = read_table(f"{root}/t", storage_options=objects.reader_options)
        assert rows == [{"id": "a", "pk": "p", "n": 2}]
