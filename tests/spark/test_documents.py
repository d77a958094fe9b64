"""cosmos.oltp and the change feed."""

import json
import shutil
from datetime import date

import pytest

from .cluster import Container, rows


def test_reading_infers_converts_and_filters(c):
    c.create()
    c.load(
        {"id": "a", "n": 2**60 + 1, "x": 1, "code": 7, "o": {'we"ird': [1]}, "day": "2030-01-02"},
        {"id": "b", "n": 2, "x": 1.5, "code": "7", "day": 3},
        {"id": "c", "n": None, "x": -1, "code": "it's"},
    )
    frame = c.read("oltp", {"read.maxItemCount": 1})
    assert dict(frame.dtypes) == dict(
        id="string", n="bigint", x="double", code="string", day="string"
    ) | {"o": 'struct<we"ird:array<bigint>>'}
    for condition, ids in [
        ("code = '7'", "ab"),
        ('code = "it\'s" OR x > 1', "bc"),
        (f"n >= {2**60 + 1} AND id IN ('a', 'c')", "a"),
    ]:
        assert sorted(row.id for row in frame.where(condition).collect()) == list(ids), condition
    assert 'WHERE c["x"] >= 1.0' in frame.where("x > 1")._jdf.queryExecution().toString()

    schema = "id STRING, n INT, day DATE, o MAP<STRING, ARRAY<BYTE>>"
    assert sorted(rows(c.read("oltp", schema=schema)))[:2] == [
        ["a", None, date(2030, 1, 2), {'we"ird': [1]}],
        ["b", 2, date(1970, 1, 4), None],
    ]
    with pytest.raises(Exception, match="of 'n' is not of type int"):
        c.read("oltp", {"read.schemaConversionMode": "Strict"}, schema).collect()
    total = {"read.customQuery": "SELECT SUM(c.x) AS total, COUNT(1) AS n FROM c"}
    assert rows(c.read("oltp", total)) == [[1.5, 3]]

    copy = Container(c.spark, c.server, c.database, "ü copy")
    copy.create()
    copy.write(c.read("oltp", {"read.inferSchema.enabled": False}))
    assert copy.documents() == c.documents()


def test_values_are_encoded_as_synapse_does(c):
    c.create()
    query = """SELECT 1 AS id, DATE'1970-01-03' AS d, TIMESTAMP'1970-01-01 00:00:01.5' AS t,
        X'0102' AS b, 1.10BD AS m, 0.1F AS f, MAP('k', ARRAY(NULL, 1)) AS o, '' AS e, 0 AS z,
        NAMED_STRUCT('a', CAST(NULL AS int), 'b', '<é>') AS s"""
    same = {"b": "AQI=", "m": 1.1, "f": 0.1, "o": {"k": [None, 1]}}
    c.write(query)
    assert c.documents()["1"] == same | dict(d=2, t=1_500_000, e="", z=0, s={"a": None, "b": "<é>"})
    spark2 = {"write.upsertEnabled": True, "serialization.inclusionMode": "NonDefault"}
    c.write(query, spark2, mode="overwrite")
    assert c.documents()["1"] == same | dict(d=172_800_000, t=1500, s={"b": "<é>"})
    for value, message in [("DOUBLE('NaN')", "JSON cannot hold"), ("INTERVAL 1 DAY", "cast it")]:
        with pytest.raises(Exception, match=message):
            c.write(f"SELECT 'x' AS id, {value} AS v")


def test_a_table_of_documents_takes_inserts(spark, database, c):
    c.create()
    spark.sql(f"""CREATE TABLE documents (id string, n int) USING cosmos.oltp
        OPTIONS (spark.synapse.linkedService '{database}', spark.cosmos.container 'c')""")
    spark.sql("INSERT INTO documents VALUES ('a', 1)")
    spark.sql("INSERT INTO documents (n, id) SELECT n + 1, 'b' FROM documents WHERE id = 'a'")
    assert c.documents() == {"a": {"n": 1}, "b": {"n": 2}}


def test_write_strategies(c):
    def write(strategy, values, columns="id, pk, n", **options):
        query = f"SELECT /*+ COALESCE(1) */ * FROM VALUES {values} AS t({columns})"
        patch = {f"write.patch.{name}": value for name, value in options.items()}
        c.write(query, {"write.strategy": strategy} | patch)
        return {name: each.get("n") for name, each in c.documents().items()}

    def etag(name):
        return c.server.cosmos("GET", f"{c.path}/docs/{name}", partition=[1]).json["_etag"]

    c.create("/pk")
    assert write("ItemOverwrite", "('a', 1, 1), ('b', 1, 1)") == {"a": 1, "b": 1}
    assert write("itemappend", "('a', 1, 2), ('c', 1, 2)") == {"a": 1, "b": 1, "c": 2}
    tagged = f"('a', 1, 3, '{etag('a')}'), ('b', 1, 3, '{etag('c')}')"
    assert write("ItemOverwriteIfNotModified", tagged, "id, pk, n, _etag") == dict(a=3, b=1, c=2)
    tagged = f"('a', 1, '{etag('b')}'), ('b', 1, '{etag('b')}')"
    assert write("ItemDeleteIfNotModified", tagged, "id, pk, _etag") == {"a": 3, "c": 2}
    assert write(
        "ItemPatchIfExists",
        "('a', 1, 10), ('c', 1, 10), ('z', 1, 10)",
        "id, pk, more",
        columnConfigs="[col(more).path(/n).op(increment)]",
        filter="FROM c WHERE c.n = 3",
    ) == {"a": 13, "c": 2}
    with pytest.raises(Exception, match=r'cannot write the document "z".*404'):
        write("ItemPatch", "('z', 1, 0)")
    wide = ", ".join(map(str, range(12)))
    columns = "id, pk, " + ", ".join(f"p{n}" for n in range(12))
    assert write("ItemBulkUpdate", f"('a', 1, {wide}), ('d', 1, {wide})", columns)["a"] == 13
    assert c.documents()["d"] == {"pk": 1} | {f"p{n}": n for n in range(12)}
    assert write("ItemDelete", "('a', 1), ('d', 1), ('z', 1)", "id, pk") == {"c": 2}

    inserts = {"write.upsertEnabled": False}
    c.write("SELECT 'c' AS id, 1 AS pk, 2 AS n", inserts)
    with pytest.raises(Exception, match="409"):
        c.write("SELECT 'c' AS id, 1 AS pk, 5 AS n", inserts)


def test_a_retried_task_makes_no_duplicates(spark, c):
    def numbers(_):
        from pyspark import TaskContext

        if TaskContext.get().attemptNumber() > 0:
            yield from ((n % 7, n // 2) for n in reversed(range(2500)))
        else:
            yield from ((n % 7, n // 2) for n in range(2400))
            raise OSError("the first attempt fails once it has written some")

    c.create("/pk")
    source = spark.sparkContext.parallelize([0], 1).mapPartitions(numbers)
    c.write(spark.createDataFrame(source, "pk LONG, n LONG"))
    written = sorted((each["pk"], each["n"]) for each in c.documents().values())
    assert written == sorted((n % 7, n // 2) for n in range(2500))


def test_a_stream_resumes_and_writes_each_change_once(c, tmp_path):
    def run():
        changes = c.stream("oltp.changeFeed", {"changeFeed.itemCountPerTriggerHint": 8})
        writer = changes.drop("id").writeStream.trigger(availableNow=True)
        query = writer.start(
            format="cosmos.oltp", checkpointLocation=str(tmp_path), **target.options({})
        )
        query.awaitTermination()
        return [each["numInputRows"] for each in query.recentProgress if each["numInputRows"]]

    target = Container(c.spark, c.server, c.database, "target")
    c.create()
    target.create()
    for n in range(12):
        c.load({"id": str(n), "n": n})
    batches = run()
    assert sum(batches) == 12 and max(batches) <= 8
    c.load({"id": "3", "n": 12})
    assert run() == [1]
    assert sorted(each["n"] for each in target.documents().values()) == list(range(13))

    c.server.cosmos("DELETE", c.path)
    c.create()
    c.load({"id": "new", "n": 0})
    with pytest.raises(Exception, match="start again with a new checkpoint"):
        run()


def test_a_batch_that_is_run_again_with_fewer_rows_leaves_no_duplicate(c, tmp_path):
    def run():
        writer = c.stream("oltp.changeFeed").select("n").coalesce(1).writeStream
        writer.trigger(availableNow=True).start(
            format="cosmos.oltp", checkpointLocation=str(tmp_path), **target.options({})
        ).awaitTermination()
        return sorted(each["n"] for each in target.documents().values())

    target = Container(c.spark, c.server, c.database, "target")
    c.create("/pk")
    target.create()
    c.load(*({"id": str(n), "pk": 1, "n": n} for n in range(4)))
    assert run() == [0, 1, 2, 3]
    shutil.rmtree(tmp_path / "commits")  # As if Spark had died before it could record the batch.
    c.load({"id": "0", "pk": 1, "n": 4}, {"id": "1", "pk": 1, "n": 5})
    assert run() == [2, 3, 4, 5]


def test_spark_2s_own_checkpoint_is_enough_to_resume(c, tmp_path):
    def run(once=False):
        options = {"readEnabled": True, "checkpointLocation": str(tmp_path), "queryName": "q: 1"}
        changes = c.stream("oltp", {f"changeFeed.{k}": v for k, v in options.items()})
        writer = changes.writeStream.trigger(once=True) if once else changes.writeStream
        query = writer.start(format="memory", queryName="seen")
        (query.awaitTermination if once else query.processAllAvailable)()
        query.stop()
        return rows(c.spark.table("seen").select("id"))

    c.create()
    c.load({"id": "before"})
    assert run() == []
    c.load({"id": "meanwhile"})
    assert run() == [["meanwhile"]]
    c.load({"id": "later"})
    assert run(once=True) == [["later"]]
    assert run() == []


def test_the_feed_as_a_batch(c, tmp_path):
    def ids(options):
        return sorted(row.id for row in c.read("oltp.changeFeed", options).collect())

    c.create()
    c.load({"id": "a", "n": 1})
    c.load({"id": "a", "n": 2})
    c.delete("a")
    c.load({"id": "b"})
    changes = c.read("oltp.changeFeed", {"changeFeed.mode": "AllVersionsAndDeletes"})
    assert [
        [row.operationType, *(text and json.loads(text)["n"] for text in (row[0], row.previous))]
        for row in changes.where("id = 'a'").collect()
    ] == [["create", 1, None], ["replace", 2, 1], ["delete", None, 2]]
    assert ids({"changeFeed.startFrom": "2020-02-10T14:15:03"}) == ["b"]
    assert ids({"changeFeed.startFrom": "2999-01-01"}) == []

    place = {"changeFeed.batchCheckpointLocation": str(tmp_path)}
    assert ids(place) == ["b"]
    c.load({"id": "c"})
    (tmp_path / "latestOffset").rename(tmp_path / "startOffset")
    assert ids(place) == ["c"]
