"""Flows as jobs: their runs, sources, sinks and refusals."""

import csv
import gzip
import json
import signal
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest
from deltalake import DeltaTable, write_deltalake
from flow_harness import Flows, unordered, without_nulls
from harness import Server
from job_harness import eventually
from kusto_harness import Kusto
from mongo_harness import mongo_client

SOURCE = "source(store: 'cosmosDB', container: 'c') ~> c\n"
FEED = "source(store: 'cosmosDB', container: 'c', enableChangeFeed: true) ~> c\n"
CAPTURE = """source(output(id as string, n as long), allowSchemaDrift: true, store: 'cosmosDB',
    container: 'c', storeType: 'olap', systemColumns: false, enableChangeFeed: true,
    captureUserDeletes: true, captureIntermediateUpdate: {}) ~> c\n"""
TO_JSON = "c sink(format: 'json', folderPath: 'FOLDER/out') ~> out"
ALTERS = "keys: ['id'], updateable: true, upsertable: true, deletable: true"
AWKWARD = [
    {"id": "a", "pk": "p", "text": 'a,"b"\n\\', "n": 2**62, "at": {"x": 1.5, "tags": ["é"]}},
    {"id": "b", "pk": "q", "text": "", "flag": True, "lines": [{"sku": "s", "count": 2}]},
]


@pytest.fixture
def flows(server, database):
    made = Flows(server, database)
    yield made
    made.delete_jobs()


def json_lines(folder):
    files = sorted(folder.glob("*.json"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def counts(run):
    return {sink["name"]: sink["rows"] for sink in run["sinks"]}


def test_every_sink_keeps_awkward_values(flows):
    flows.load(AWKWARD)
    run = flows.run(
        SOURCE
        + """c sink(store: 'cosmosDB', container: 'copy', partitionKey: ['/pk']) ~> container
        c sink(format: 'delta', folderPath: 'FOLDER/delta') ~> delta
        c sink(format: 'parquet', folderPath: 'FOLDER/parquet') ~> parquet
        c sink(format: 'delimited', folderPath: 'FOLDER/csv', partitionFileNames: ['a.csv']) ~> csv
        c sink(store: 'azuredataexplorer', tableName: 'T') ~> kql
        """
        + TO_JSON
    )
    assert run["sources"] == [{"name": "c", "rows": 2}]
    assert set(counts(run).values()) == {2} and len(counts(run)) == 6
    parquet = without_nulls(pyarrow.parquet.read_table(flows.folder / "parquet").to_pylist())
    for rows in (
        flows.items("copy"),
        flows.delta("delta"),
        parquet,
        json_lines(flows.folder / "out"),
    ):
        assert unordered(rows) == unordered(AWKWARD)
    with (flows.folder / "csv/a.csv").open(newline="") as file:
        first = min(csv.DictReader(file), key=lambda row: row["id"])
    assert (first["text"], json.loads(first["at"])) == (AWKWARD[0]["text"], AWKWARD[0]["at"])
    query = "T | where id == 'a' | project text, n, at.tags[0]"
    assert Kusto(flows.server, flows.database)(query) == [[AWKWARD[0]["text"], 2**62, "é"]]


def test_delta_has_the_scripts_types_and_a_flow_reads_them_back(flows):
    flows.put("a")
    flows.run(
        SOURCE
        + """c select(mapColumn(id)) ~> s
        s derive(day = toDate('2030-01-02'), at = toTimestamp('2030-01-02 03:04:05'),
            price = toDecimal('1.25', 10, 2), small = toByte(3)) ~> d
        d derive(inner = @(day = day, at = at, price = price)) ~> e
        e sink(format: 'delta', folderPath: 'FOLDER/first') ~> out"""
    )
    flows.run(
        """source(format: 'delta', folderPath: 'FOLDER/first') ~> d
        d select(mapColumn(id, day, at, price, small)) ~> s
        s sink(format: 'delta', folderPath: 'FOLDER/second') ~> out"""
    )
    values = {"day": date(2030, 1, 2), "at": datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)}
    values["price"] = Decimal("1.25")
    assert flows.delta("first") == [{"id": "a", "small": 3, "inner": values} | values]
    assert flows.delta("second") == [{"id": "a", "small": 3} | values]


def test_files_are_sources(flows):
    (flows.folder / "in").mkdir(parents=True)
    (flows.folder / "in/a.csv").write_text('Exported today\n\nk;n\n"x;y";1\n')
    (flows.folder / "in/b.json.gz").write_bytes(gzip.compress(b'[{"k": "j",\n "n": 2}]'))
    pyarrow.parquet.write_table(
        pyarrow.table({"k": ["p"], "n": [3]}), flows.folder / "in/c.parquet"
    )
    flows.load([{"id": "a", "pk": "p", "k": "lake", "n": 4}])
    flows.server.flush(flows.database, "c")
    columns = "output(k as string, n as long), allowSchemaDrift: false"
    flows.run(
        f"""source({columns}, format: 'delimited', wildcardPaths: ['FOLDER/in/*.csv']) ~> a
        source({columns}, format: 'json', folderPath: 'FOLDER/in', fileName: 'b.json.gz') ~> b
        source({columns}, format: 'parquet', wildcardPaths: ['FOLDER/in/*.parquet']) ~> p
        source({columns}, format: 'delta', folderPath: 'lake://FOLDER/c') ~> d
        source({columns}, format: 'parquet', folderPath: 'absent', ignoreNoFilesFound: true) ~> e
        a, b, p, d, e union(byName: true) ~> c
        {TO_JSON}"""
    )
    found = {row["k"]: row["n"] for row in json_lines(flows.folder / "out")}
    assert found == {"x;y": 1, "j": 2, "p": 3, "lake": 4}
    (flows.folder / "in/bad.json").write_text('{"k": "a"}\n{"k": oops}\n')
    bad = "source(format: 'json', wildcardPaths: ['FOLDER/in/*.json']) ~> c\n"
    error = flows.attempt(bad + TO_JSON)["error"]
    assert "bad.json" in error and "line 2" in error


def test_an_exported_resource_runs_unchanged(flows):
    def resource(name, kind, service=None, **properties):
        link = {"linkedServiceName": {"referenceName": service}} if service else {}
        return {"name": name, "properties": {"type": kind, "typeProperties": properties} | link}

    flows.put("a", n=1)
    flows.put("b", n=5)
    lines = [
        "parameters{ least as integer (0) }",
        "source(output(id as string, n as integer), allowSchemaDrift: false,",
        "     format: 'documentQuery', query: 'SELECT c.id, c.n * 2 AS n FROM c') ~> orders",
        "orders filter(n >= $least) ~> large",
        "large sink(allowSchemaDrift: true, validateSchema: false, umask: 0022, preCommands: [],",
        "     postCommands: [], truncate: true, skipDuplicateMapInputs: true,",
        "     partitionBy('hash', 1)) ~> report",
    ]
    flow = resource(
        "report",
        "MappingDataFlow",
        sources=[{"name": "orders", "dataset": {"referenceName": "Orders"}}],
        sinks=[{"name": "report", "dataset": {"referenceName": "Report"}}],
        scriptLines=lines,
    )
    account = f"AccountEndpoint=https://shop.example/;AccountKey=hush;Database={flows.database}"
    location = {"type": "AzureBlobFSLocation", "fileSystem": "reports", "fileName": "r.csv"}
    datasets = [
        resource("Orders", "CosmosDbSqlApiCollection", "Cosmos", collectionName="c"),
        resource("Report", "DelimitedText", "Lake", location=location, firstRowAsHeader=True),
    ]
    definition = {"kind": "flow", "name": flows.database, "flow": flow, "datasets": datasets}
    services = [
        resource("Cosmos", "CosmosDb", connectionString=account),
        resource("Lake", "Files", location=flows.database),
    ]
    job = flows.apply(definition | {"linkedServices": services, "parameters": {"least": 3}})
    assert "hush" not in json.dumps(job)
    assert flows.await_run(1)["trigger"] == "apply"
    assert (flows.folder / "reports/r.csv").read_text() == "id,n\nb,10\n"
    assert flows.apply(job["definition"])["outcome"] == "unchanged"

    done = flows.server.run("job", "run", flows.database, "--parameter", "least=99")
    assert "succeeded" in done.stdout and "orders: 2 read" in done.stdout
    assert (flows.folder / "reports/r.csv").read_text() == "id,n\n"
    assert "report: 1 inserted" in flows.server.run("job", "runs", flows.database).stdout
    assert flows.wait_for(lambda job: job["state"] == "idle")["target"] == "reports"
    assert "no parameter 'x'" in flows.call("POST", "run", {"parameters": {"x": 1}}).text


def test_each_run_of_a_feed_takes_what_is_new(flows):
    flows.put("old")
    from_now = FEED.replace("true", "true, changeFeedStartFromTheBeginning: false")
    dated = "c sink(format: 'json', folderPath: 'FOLDER/' + $day) ~> out"
    script = "parameters{ day as string }\n" + from_now + dated
    assert counts(flows.run(script, parameters={"day": "1"})) == {"out": 0}
    flows.put("a", n=1)
    flows.put("a", n=2)
    flows.run()
    flows.put("b")
    flows.run(script, parameters={"day": "2"})
    assert json_lines(flows.folder / "1") == [{"id": "a", "pk": "p", "n": 2}]
    assert json_lines(flows.folder / "2") == [{"id": "b", "pk": "p"}]
    flows.control("replay")
    assert counts(flows.run()) == {"out": 3}


@pytest.mark.parametrize("run", ["manual", "continuous"])
def test_each_captured_change_is_recorded_once(flows, run):
    catch_up = flows.run if run == "manual" else flows.catch_up
    flows.put("a", n=0)
    flows.put("a", n=1)
    flows.start(CAPTURE.format("true") + TO_JSON, run=run)
    catch_up()
    flows.put("a", n=2)
    flows.put("a", n=3)
    flows.delete("a")
    catch_up()
    catch_up()
    changes = [(row["__usr_opType"], row["n"]) for row in json_lines(flows.folder / "out")]
    assert changes == [(2, 1), (1, 2), (1, 3), (3, 3)]
    flows.put("b")
    flows.start(FEED + TO_JSON, run="continuous")  # A mirror would replace the record.
    assert "has rows already" in flows.wait_for(lambda job: job["errors"])["lastError"]["message"]


def test_captured_changes_are_applied_by_key(flows):
    for key in "abc":
        flows.put(key, n=0)
    flows.run(
        CAPTURE.format("false")
        + f"""c select(mapColumn(id, n)) ~> s
        s sink(format: 'delta', folderPath: 'FOLDER/t', {ALTERS}) ~> delta
        s sink(store: 'cosmosDB', container: 'copy', {ALTERS}) ~> container"""
    )
    flows.put("a", n=1)
    flows.delete("b")
    flows.delete("c")
    flows.put("c", n=2)
    sink = flows.run()["sinks"][0]
    assert (sink["upserted"], sink["deleted"]) == (2, 2)
    expected = unordered([{"id": "a", "n": 1}, {"id": "c", "n": 2}])
    assert unordered(flows.delta("t")) == unordered(flows.items("copy")) == expected


def test_captured_changes_keep_their_order_through_a_join(flows):
    names = [{"id": str(n), "number": 2 * n} for n in range(1, 500)]  # The larger side is streamed.
    flows.server.load(flows.database, "names", names)
    flows.put("a", n=0)
    script = f"""{CAPTURE.format("true")}source(store: 'cosmosDB', container: 'names') ~> names
        names, c join(n == number, joinType: 'right') ~> named
        named select(mapColumn(id = c@id, n)) ~> s
        s sink(format: 'delta', folderPath: 'FOLDER/t', {ALTERS}) ~> out
        c aggregate(groupBy(id), seen = collect(n)) ~> history
        history sink(format: 'json', folderPath: 'FOLDER/out', truncate: true) ~> log"""
    flows.run(script)
    flows.delete("a")
    for key, n in zip("aaabbb", (3, 1, 2, 2, 1, 3), strict=True):
        flows.put(key, n=n)
    flows.run()
    assert {row["id"]: row["n"] for row in flows.delta("t")} == {"a": 2, "b": 3}
    seen = {row["id"]: row["seen"] for row in json_lines(flows.folder / "out")}
    assert seen == {"a": [0, 3, 1, 2], "b": [2, 1, 3]}


def test_a_file_sink_does_not_truncate_a_delta_table(flows):
    flows.put("a", n=1)
    source = "source(store: 'cosmosDB', container: 'c') ~> c c select(mapColumn(n)) ~> s "
    flows.run(source + "s sink(format: 'delta', folderPath: 'FOLDER/t') ~> out")
    sink = "s sink(format: 'parquet', folderPath: 'FOLDER/t', truncate: true) ~> out"
    assert "is a Delta table" in flows.attempt(source + sink)["error"]
    assert flows.delta("t") == [{"n": 1}]


def test_the_analytical_store_gives_parquet_arrays_of_mixed_values(flows):
    flows.put("a", prices=[1], grid=[[1]])
    flows.put("b", prices=[1.5], grid=[["x"]])
    source = "source(store: 'cosmosDB', container: 'c', storeType: 'olap') ~> c\n"
    flows.run(source + "c sink(format: 'delta', folderPath: 'FOLDER/t') ~> out")
    rows = sorted((row["prices"], row["grid"]) for row in flows.delta("t"))
    assert rows == [([1], [["1"]]), ([1.5], [["x"]])]


@pytest.mark.parametrize("store", ["olap", "oltp"])
def test_declared_arrays(flows, store):
    flows.put("a", lines=[{"sku": "s"}], sizes=[1, "x"])

    def rows(declared, drifts, steps):
        script = f"""source(output(id as string, {declared}), allowSchemaDrift: {drifts},
            store: 'cosmosDB', container: 'c', storeType: '{store}') ~> c {steps} ~> s"""
        return flows.server.api("flows/preview", flows.define_flow(script, step="s")).json["rows"]

    unroll = "c foldDown(unroll(lines), mapColumn(sku = lines.SKU))"
    assert rows("lines as (SKU as string)[]", "false", unroll) == [["s"]]
    assert rows("sizes as long[]", "true", "c select(mapColumn(sizes))") == [[[1, None]]]
    unmatched = """c select(mapColumn(other = 'b', made = [1] ? long[])) ~> r
        c, r join(id == other, joinType: 'left') ~> j j foldDown(unroll(made), mapColumn(made))"""
    assert rows("sizes as long[]", "false", unmatched) == [[None]]


@pytest.mark.parametrize("how", ["'olap'", "'oltp'", "'olap', enableChangeFeed: true"])
def test_bson_is_plain(server, database, how):
    with mongo_client(server) as client:
        made = {"customAction": "CreateCollection", "collection": "m", "analyticalStorageTtl": -1}
        client[database].command(made)
        client[database].m.insert_one({"_id": 2**40, "id": "own", "at": datetime(2020, 1, 2)})
    script = f"""source(store: 'cosmosDB', container: 'm', storeType: {how}) ~> m
        m select(mapColumn({{_id}}, id, at)) ~> s"""
    shown = server.api("flows/preview", {"database": database, "script": script, "step": "s"})
    assert shown.json["rows"] == [[2**40, "own", "2020-01-02T00:00:00.000Z"]]


def test_a_run_waits_for_room_on_the_disk(tmp_path):
    with Server(tmp_path) as server:
        flows = Flows(server, "d")
        flows.put("a")
        flows.start(SOURCE + "c sink(store: 'cosmosDB', container: 'copy') ~> out", run="manual")
        server.stop()
        server.options = ("--min-free-disk", "1000000GB")
        server.start()
        flows.control("run")
        assert "disk has less" in eventually(lambda: flows.runs()[0]["error"])
        server.stop()
        server.options = ()
        server.start()
        assert flows.await_run(1)["state"] == "succeeded"
        assert flows.items("copy") == [{"id": "a", "pk": "p"}]


def test_a_token_in_a_location_is_never_shown(flows):
    uri = {"type": "SecureString", "value": f"lake://{flows.database}?sig=SECRET"}
    properties = {"type": "AzureBlobStorage", "typeProperties": {"sasUri": uri}}
    flows.put("a")
    flows.server.flush(flows.database, "c")
    run = flows.run(
        f"source(format: 'delta', linkedService: 'l', folderPath: 'c') ~> c {TO_JSON}",
        linkedServices=[{"name": "l", "properties": properties}],
    )
    reader = {"Authorization": f"Bearer {flows.server.read_only_key}"}
    assert counts(run) == {"out": 1}
    assert "SECRET" not in flows.server.request("GET", "/api/jobs", headers=reader).text


def test_markers_change_a_table_that_another_program_made(flows):
    table = pyarrow.table({"id": ["keep", "update", "delete"], "n": [0, 0, 0]})
    write_deltalake(flows.folder / "t", table)
    DeltaTable(flows.folder / "t").create_checkpoint()
    flows.load({"id": key, "pk": "p", "n": 1.5} for key in ("update", "delete", "new", "update2"))
    script = f"""{SOURCE} c alterRow(updateIf(startsWith(id, 'update')), deleteIf(id == 'delete'),
        upsertIf(true())) ~> marked
        marked sink(format: 'delta', folderPath: 'FOLDER/t', {ALTERS}) ~> out"""
    refused = flows.attempt(script.replace("deletable: true", "deletable: false"))
    assert "marked for a delete, and the sink is not deletable" in refused["error"]
    assert DeltaTable(flows.folder / "t").version() == 0
    assert flows.wait_for(lambda job: job["state"] == "failed")["errors"] == 1
    flows.start(script, run="manual")
    for _ in range(21):  # Past a checkpoint.
        flows.run()
    found = {row["id"]: row["n"] for row in flows.delta("t")}
    assert found == {"keep": 0, "update": 1.5, "new": 1.5}
    write_deltalake(
        flows.folder / "t", pyarrow.table({"id": ["late"]}), mode="append", schema_mode="merge"
    )
    flows.run()
    assert len(flows.delta("t")) == 4


def test_an_insert_replaces_no_document(flows):
    flows.put("a", n=1)
    flows.server.load(flows.database, "copy", [{"id": "a", "mine": True}, {"id": "b"}])
    script = SOURCE + "c sink(store: 'cosmosDB', container: 'copy'{}) ~> out"
    assert "has a document 'a' already" in flows.attempt(script.format(""))["error"]
    assert {"id": "a", "mine": True} in flows.items("copy")
    flows.run(script.format(", recreate: true"))
    assert flows.items("copy") == [{"id": "a", "pk": "p", "n": 1}]


def test_a_schedule_and_the_history_outlast_a_crash(flows):
    flows.put("a")
    flows.start(FEED + TO_JSON, run={"everySeconds": 1})
    assert flows.await_run(1)["trigger"] == "schedule"
    flows.server.stop(signal.SIGKILL)
    flows.server.start()
    flows.put("b")
    eventually(lambda: sum(sum(counts(run).values()) for run in flows.runs() if run["ended"]) == 2)
    assert [row["id"] for row in json_lines(flows.folder / "out")] == ["a", "b"]
    flows.start(FEED + TO_JSON, run={"everySeconds": 60, "startTime": "2999-01-01T00:00:00Z"})
    flows.wait_for(lambda job: job["state"] == "idle")
    flows.control("pause")
    assert "is paused" in flows.call("POST", "run").text


def test_a_preview_shows_any_step_and_writes_nothing(flows, tmp_path):
    flows.load({"id": str(n), "pk": "p", "n": n} for n in range(5))
    script = f"""{SOURCE}c sort(desc(n, true)) ~> sorted
        sorted split(n > 1, disjoint: false) ~> size@(large, small)
        size@small alterRow(deleteIf(n == 0)) ~> marked
        marked sink(format: 'delta', folderPath: 'FOLDER/t', {ALTERS}) ~> out"""

    def preview(step, text=script, **more):
        return flows.server.api("flows/preview", flows.define_flow(text, step=step, **more)).json

    shown = preview("sorted", rows=2)
    assert shown["columns"][2] == {"name": "n", "type": "long"}
    assert (shown["rows"], shown["isTruncated"]) == ([["4", "p", 4], ["3", "p", 3]], True)
    assert len(preview("size@large")["rows"]) == 3
    assert sorted(preview("out")["markers"]) == ["delete", "insert"]
    assert "(line 2, column" in preview("sorted", script.replace("(n,", "(m,"))["error"]["message"]
    assert "no stream 'x'" in preview("x")["error"]["message"]
    assert not flows.folder.exists()

    (tmp_path / "flow.json").write_text(json.dumps(flows.define_flow(script)))
    assert "4" in flows.server.run("job", "preview", tmp_path / "flow.json", "sorted").stdout
    reader = {"Authorization": f"Bearer {flows.server.read_only_key}"}
    assert flows.server.request("POST", "/api/flows/preview", {}, reader).status == 403
    described = flows.server.request("POST", "/api/flows/describe", {"script": script}, reader)
    assert [step["name"] for step in described.json["steps"]][-1] == "out"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("format: 'avro', folderPath: 'a'", "the format 'avro' is not supported"),
        ("store: 'snowflake', format: 'table'", "the store 'snowflake' is not supported"),
        ("format: 'json', folderPath: 'a', trunkate: true", "'trunkate' is not supported"),
        ("format: 'json', folderPath: 'a', truncate: 'yes'", "'truncate' must be true or false"),
        ("format: 'json', folderPath: 'a', upsertable: true", "'upsertable' is not supported"),
        ("format: 'json', truncate: true", "needs a 'folderPath'"),
        ("format: 'json', folderPath: '../store'", "start with a dot"),
        ("format: 'json', folderPath: '/not/allowed'", "outside the lake"),
        ("format: 'delta', folderPath: 'lake://FOLDER/c'", "cannot write to the lake"),
        ("format: 'delta', folderPath: 'a', deletable: true", "needs 'keys'"),
        ("store: 'postgres', tableName: 't'", "one linked service for PostgreSQL"),
        ("dataset: 'absent'", "'datasets' has no 'absent'"),
        ("store: 'cosmosDB', container: 'c'", "which it reads"),
    ],
)
def test_a_bad_sink_is_refused_by_name(server, options, message, request):
    flows = Flows(server, f"bad{request.node.callspec.indices['options']}")
    refusal = flows.refusal(f"{SOURCE}c sink({options}) ~> out", run="continuous")
    assert message in refusal and refusal.endswith("(line 2, column 1)")


def test_a_bad_definition_is_refused_by_name(flows):
    assert "has no sink" in flows.refusal(SOURCE)
    assert "'run' must be" in flows.refusal(SOURCE + TO_JSON, run="hourly")
    assert "'everySeconds'" in flows.refusal(SOURCE + TO_JSON, run={"everySeconds": 0})
    assert "source 'c'" in flows.refusal(SOURCE.replace("'c'", "'absent'") + TO_JSON)
    totals = "c aggregate(n = count()) ~> a\na sink(format: 'json', folderPath: 'a') ~> out"
    assert "row by row" in flows.refusal(CAPTURE.format("true") + totals, run="continuous")
    one_file = CAPTURE.format("true") + TO_JSON.replace("')", "', fileName: 'a.json')")
    assert "one named file" in flows.refusal(one_file, run="continuous")
    assert flows.call("GET", "runs").status == 404


def test_a_flow_outlives_its_source(flows):
    flows.put("a")
    flows.run(FEED + TO_JSON)
    flows.server.cosmos("DELETE", flows.path)
    assert "source 'c'" in flows.attempt()["error"]
    flows.create()
    flows.put("b")
    assert counts(flows.run()) == {"out": 1}
    flows.put("c")
    assert flows.status()["lag"]["transactions"] == 1
