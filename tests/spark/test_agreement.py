"""Spark agrees with T-SQL: through Delta alone, and through the connector by both of its ways."""

from pathlib import Path

import pytest
from awkward_documents import DOCUMENTS, WHOLE_TABLE, load_awkward, rebuild
from lake_harness import SCENARIO_QUERIES, scenario

from .cluster import rows

THROUGH_SERVER = {"spark.parallax.lake": "none"}


@pytest.fixture
def read_spark(spark):
    """Gives the rows of a query of a frame, or of the table at a location, which it calls `c`."""

    def read(source, query):
        # Delta's many small queries of its log take longer to compile than to interpret.
        is_delta = isinstance(source, str)
        spark.conf.set("spark.sql.codegen.wholeStage", not is_delta)
        spark.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN" if is_delta else "FALLBACK")
        frame = spark.read.format("delta").load(source) if is_delta else source
        frame.createOrReplaceTempView("c")
        return rows(spark.sql(query))

    yield read
    for setting in ("wholeStage", "factoryMode"):
        spark.conf.unset(f"spark.sql.codegen.{setting}")
    spark.catalog.dropTempView("c")


def test_spark_agrees_through_every_kind_of_change(server, database, c, read_spark):
    def check(location, queries):
        for query in queries:
            for source in (c.read("olap"), c.read("olap", THROUGH_SERVER)):
                assert read_spark(source, query) == server.sql(database, query), query
        # Each query takes Delta seconds.
        assert read_spark(location, queries[-1]) == server.sql(database, queries[-1])

    def change(*command):
        assert server.run("lake", command[0], f"{database}/c", *command[1:]).returncode == 0
        return server.flush(database, "c")["location"]

    whole, *others = SCENARIO_QUERIES
    for stage, (location, _) in enumerate(scenario(server, database)):
        other = others[stage % len(others)]
        check(location, [whole, other] if stage % 2 else [other, whole])
    assert list(Path(location).glob("_delta_log/*.checkpoint.parquet"))

    server.load(database, "c", [{"id": "odd", "price": "free"}])
    check(
        change("retype", "/price", "string"), ["SELECT id, price, price__number FROM c ORDER BY id"]
    )
    query = "SELECT id, c.price.num, c.price.string, c.device.object.rev.num FROM c ORDER BY id"
    check(change("representation", "full-fidelity"), [query])


@pytest.mark.parametrize("representation", ["well-defined", "full-fidelity"])
def test_spark_gets_awkward_documents_whole(server, database, c, read_spark, representation):
    location = load_awkward(server, database, "c", representation)
    stored = read_spark(location, WHOLE_TABLE)
    assert rebuild(location, stored, representation) == {each["id"]: each for each in DOCUMENTS}
    direct, served = (
        rows(c.read("olap", options).orderBy("id")) for options in ((), THROUGH_SERVER)
    )
    assert len(direct) == len(DOCUMENTS) and direct == served


def test_spark_reads_each_encoding_of_a_long_segment(server, database, read_spark):
    documents = [
        {"id": f"{n * 7919:x}", "clock": 10**12 + 3 * n, "order": {"code": f"order-{n:08}"}}
        for n in range(10_000)
    ]
    server.load(database, "c", documents)
    query = "SELECT id, clock, c.order.code, _rid, _etag, _ts FROM c ORDER BY clock"
    assert read_spark(server.flush(database, "c")["location"], query) == server.sql(database, query)
