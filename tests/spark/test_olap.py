"""cosmos.olap: snapshots, pruning, time travel, and what it refuses."""

import time
from datetime import UTC, datetime

import object_stores
import pytest
from bson import Int64, ObjectId
from harness import Server
from lake_harness import describe, table_call, wait_until
from mongo_harness import mongo_client

from .cluster import Container, pieces_read, rows, s3_settings

THROUGH_SERVER = {"spark.parallax.lake": "none"}


def moment():
    time.sleep(0.005)
    now = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
    time.sleep(0.005)
    return now


def test_a_frame_keeps_its_snapshot_and_a_table_does_not(spark, server, database, c):
    c.load({"id": "a", "n": 1}, {"id": "b", "n": 2})
    frame = c.read("olap").select("id", "n")
    spark.sql(f"""CREATE TABLE live USING cosmos.olap
        OPTIONS (spark.synapse.linkedService '{database}', spark.synapse.container 'c')""")
    c.delete("a")
    c.load({"id": "b", "n": 2.5, "new": True})
    assert rows(spark.sql("SELECT id, n, new FROM live")) == [["b", 2.5, True]]
    assert sorted(rows(frame)) == [["a", 1], ["b", 2]]

    assert server.run("purge", f"{database}/c", "--yes").returncode == 0
    with pytest.raises(Exception, match="load it again"):
        frame.count()


def test_columns_have_sqls_names_and_order(server, database, c):
    c.load(
        {"id": "1", "first name": "Ada", "Name": "x", "a.b": {"c d": 1}, "never": None, "p": 1},
        {"id": "2", "first_name": "Bo", "name": "y", "p": "one", "tags": ["a", 1]},
    )
    reply = server.api("sql", {"database": database, "query": "SELECT * FROM c"}).json
    for options in ((), THROUGH_SERVER):
        frame = c.read("olap", options)
        assert frame.columns == [column["name"] for column in reply["columns"]]
        ada = frame.where("`first name` = 'Ada'").select("`a.b`.`c d`", "never", "first_name")
        assert rows(ada) == [[1, None, None]]
        bo = frame.where("first_name = 'Bo'").select("name_2", "p", "p__string", "_residual")
        assert rows(bo) == [["y", None, "one", '{"tags":["a",1]}']]
    dropped = c.read("olap", {"dropColumn": "p;a.b", "dropMultiColumnSeparator": ";"})
    assert set(frame.columns) - set(dropped.columns) == {"p", "a.b"}


def test_large_files_are_shared_out_less_their_dead_rows(spark, server, database, c):
    count = 150_000
    for first in range(0, count, 15_000):
        c.load(*({"id": str(n), "o": {"n": n}, "l": [n]} for n in range(first, first + 15_000)))
    server.run("lake", "partition", f"{database}/c", "/absent")  # Rewrites them as one file.
    c.load(*({"id": str(n), "o": {"n": -n}, "l": [0]} for n in range(5, count, 17)))
    totals = "COUNT(*)", "SUM(o.n)", "SUM(l[0])", "SUM(IF(id = ABS(o.n), 1, 0))"
    changed = sum(range(5, count, 17))
    whole = sum(range(count))
    spark.conf.set("spark.sql.files.maxPartitionBytes", 1000)
    try:
        for options in ((), THROUGH_SERVER):
            frame = c.read("olap", options)
            assert rows(frame.selectExpr(*totals)) == [
                [count, whole - 2 * changed, whole - changed, count]
            ]
            assert frame.count() == count
            late = frame.where("o.n BETWEEN 149995 AND 149999").select("o.n")
            assert rows(late) == [[n] for n in range(149_995, count) if n % 17 != 5]
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


def test_custom_partitioning_is_the_lakes_and_skips_files(server, database, c):
    c.load(*({"id": str(n), "Site": f"s{n % 3}x", "n": n} for n in range(30)))
    keys = {"asns.partition.keys": "site String", "asns.basePath": "/mnt/unused"}
    c.read("olap", keys | {"asns.execute.partitioning": True})
    assert describe(server, database)["partitionBy"] == ["/Site"]
    wait_until(lambda: describe(server, database)["filesToRepartition"] == 0)
    for condition, files, count in [
        ("Site = 's1x'", 1, 10),
        ("Site LIKE 's2%' OR Site IN ('s0x', 'z')", 2, 20),
        ("NOT (Site < 's2' OR n IS NULL)", 1, 10),
        ("n > 99", 0, 0),
    ]:
        frame = c.read("olap", keys).where(condition)
        assert (len(frame.collect()), pieces_read(frame)) == (count, (files, 0)), condition
    elsewhere = c.read("olap", {"spark.parallax.lake": str(server.folder / "not mounted")})
    assert (len(elsewhere.collect()), pieces_read(elsewhere)) == (30, (0, 3))


def test_long_and_deep_conditions(c):
    c.load(*({"id": str(n), "n": n} for n in range(3)))
    chain = " OR ".join(f"n = {n}" for n in range(2, 200))
    nest = "n = 2"
    for n in range(40):
        nest = f"n = {n + 10} OR id <> 'x{n}' AND ({nest})"
    for form in ("olap", "oltp"):
        frame = c.read(form).select("id", "n")
        assert rows(frame.where(chain).union(frame.where(nest))) == [["2", 2]] * 2


def test_options_outweigh_the_sessions_account(spark, c):
    c.load({"id": "a"})
    spark.conf.set("spark.cosmos.database", "another")
    try:
        assert rows(c.read("olap").select("id")) == [["a"]]
    finally:
        spark.conf.unset("spark.cosmos.database")


def test_time_travel_and_the_archive(notebook, spark, server, database, c):
    c.create(defaultTtl=-1, analyticalStorageTtl=-1)
    c.load({"id": "kept", "v": 1}, {"id": "gone", "v": 1}, {"id": "brief", "v": 1})
    c.load({"id": "brief", "v": 2, "ttl": 2})
    early = moment()
    c.load({"id": "kept", "v": 2}, {"id": "gone", "v": 2.5})
    c.delete("gone")
    wait_until(lambda: "brief" not in c.documents())
    late = moment()
    c.load({"id": "kept", "v": 3})

    def versions(frame):
        return " ".join(sorted(f"{name}{v:g}" for name, v in rows(frame.select("id", "v"))))

    def past(**options):
        return versions(c.read("olap", {f"timetravel.{k}": v for k, v in options.items()}))

    assert versions(c.read("olap")) == "brief2 kept3"
    assert past(timestampAsOf=early) == "brief2 gone1 kept1"
    assert past(timestampAsOf=late) == "kept2"
    assert past(timestampAsOf=late, fullFidelity=True) == "kept1 kept2"
    assert past(ignoreTransactionalUserDeletes=True) == "gone2.5 kept3"
    everything = dict.fromkeys(
        ["fullFidelity", "ignoreTransactionalUserDeletes", "ignoreTransactionalTTLDeletes"], True
    )
    assert past(**everything) == "brief1 brief2 gone1 gone2.5 kept1 kept2 kept3"
    assert past(**everything, startTimestamp=early, timestampAsOf=late) == "gone2.5 kept2"
    connector = notebook.sc._jvm.com.microsoft.azure.cosmos.analytics.spark.connector
    loaded = connector.datasource.CosmosOlapTimeTravel.load(c.options({}))
    assert versions(notebook.DataFrame(loaded, spark)) == "kept3"

    held = [c.read("olap"), c.read("olap", THROUGH_SERVER)]
    table_call(server, "PUT", f"{database}/c/ttl", {"ttl": 1, "discardArchive": True})
    wait_until(lambda: server.sql(database, "SELECT COUNT(*) FROM c") == [[0]])
    assert [frame.count() for frame in held] == [0, 0]


def test_a_mongodb_collection(spark, server, database, c):
    with mongo_client(server) as client:
        create = {"customAction": "CreateCollection", "collection": "c", "analyticalStorageTtl": -1}
        client[database].command(create)
        things = client[database]["c"]
        things.insert_many(
            [
                {"_id": ObjectId("ab" * 12), "price": 5, "at": {"city": "Oslo"}},
                {"_id": 2, "price": 2.5, "tags": ["a", Int64(1)]},
            ]
        )
        before = moment()
        things.update_one({"_id": 2}, {"$set": {"price": "free"}})
    columns = "_id.objectId, price.int32, price.string, at.object.city.string, tags.array[1].int64"
    for options in ((), THROUGH_SERVER):
        assert rows(c.read("olap", options).selectExpr(*columns.split(", ")).sort("objectId")) == [
            [None, None, "free", None, 1],
            ["ab" * 12, 5, None, "Oslo", None],
        ]
    for past in ({"timetravel.timestampAsOf": before}, {"timetravel.fullFidelity": True}):
        assert rows(c.read("olap", past).where("price.float64 > 2").select("_id.int32")) == [[2]]


def test_executors_read_a_lake_in_s3(spark, objects, tmp_path):
    other = Server(tmp_path, "--lake", f"s3://{object_stores.BUCKET}/direct")
    other.environment |= objects.environment
    with other:
        c = Container(spark, other, "d", "c")
        c.load({"id": "a"}, {"id": "b"})
        account = {
            "spark.parallax.linkedService.d": f"AccountEndpoint={other.endpoint};"
            f"AccountKey={other.read_only_key};Database=d"
        }
        served = c.read("olap", account).select("id")
        assert (rows(served), pieces_read(served)) == ([["a"], ["b"]], (0, 1))
        for name, value in s3_settings(objects).items():
            spark.conf.set(name, value)
        direct = c.read("olap", account).select("id")
        assert (rows(direct), pieces_read(direct)) == ([["a"], ["b"]], (1, 0))
        for name in s3_settings(objects):
            spark.conf.unset(name)


def test_keys_are_never_shown(spark, server, database, c):
    c.load({"id": "a"})
    options = {
        "spark.cosmos.accountEndpoint": server.endpoint.replace("http:", "https:"),
        "spark.cosmos.accountKey": server.key,
        "spark.cosmos.database": database,
        "spark.cosmos.container": "c",
    }
    frames = [spark.read.load(format=f"cosmos.{form}", **options) for form in ("olap", "oltp")]
    assert [frame.count() for frame in frames] == [1, 1]
    frames.append(spark.readStream.load(format="cosmos.oltp.changeFeed", **options))
    shown = [frame._jdf.queryExecution().toString() for frame in frames]
    listed = ", ".join(f"{name} '{value}'" for name, value in options.items())
    create = f"CREATE TABLE keyed USING cosmos.oltp OPTIONS ({listed})"
    for statement in (
        f"EXPLAIN EXTENDED {create}",
        create,
        "DESCRIBE EXTENDED keyed",
        "SHOW CREATE TABLE keyed",
        "EXPLAIN EXTENDED INSERT INTO keyed VALUES ('b')",
        "SET",
    ):
        shown.append(str(spark.sql(statement).collect()))
    assert [text for text in shown if server.key in text] == []


@pytest.mark.parametrize(
    "options, message",
    [
        ({"throughputControl.enabled": True}, "throughputcontrol.enabled is not supported"),
        ({"auth.type": "AccessToken"}, "must be one of MasterKey, not 'AccessToken'"),
        ({"container": "missing"}, "missing"),
        ({"container": "plain"}, "has no analytical store"),
        ({"container": ""}, "spark.cosmos.container is needed"),
        ({"timetravel.timestampAsOf": "last week"}, "must be a time"),
        ({"timetravel.timestampAsOf": "2001-01-01"}, "history starts at"),
        ({"timetravel.fullFidelity": "yes"}, "one of true, false, not 'yes'"),
        ({"asns.execute.partitioning": True, "asns.partition.keys": "x int"}, "'x', which is no"),
        ({"spark.parallax.linkedService.refusals": "AccountKey=c2VjcmV0"}, "no AccountEndpoint"),
    ],
)
def test_refusals(spark, server, options, message):
    c = Container(spark, server, "refusals", "c")
    c.load({"id": "a"})
    server.cosmos(
        "POST", "/dbs/refusals/colls", {"id": "plain", "partitionKey": {"paths": ["/id"]}}
    )
    with pytest.raises(Exception, match=f"(?i){message}"):
        c.read("olap", options)
