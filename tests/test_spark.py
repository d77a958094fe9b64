"""Apache Spark with Delta reads the tables as they are, and agrees with `parallax sql`."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from awkward_documents import DOCUMENTS, WHOLE_TABLE, load_awkward, rebuild
from harness import TESTS
from lake_harness import SCENARIO_QUERIES, scenario

pytestmark = pytest.mark.slow

DEPS = TESTS.parent / ".deps"


@pytest.fixture(scope="module")
def read_spark(tmp_path_factory):
    """Gives the rows of a query of the table at some location, which it calls `c`."""
    python = DEPS / "spark-python/bin/python"
    environment = os.environ | {
        "JAVA_HOME": str(DEPS / "java/lib/jvm"),
        "PYSPARK_PYTHON": str(python),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
    }
    with subprocess.Popen(
        [python, TESTS / "spark/reader.py", DEPS / "spark-jars"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
        cwd=tmp_path_factory.mktemp("spark"),
    ) as spark:

        def read(location, query):
            print(json.dumps([location, query]), file=spark.stdin, flush=True)
            reply = json.loads(spark.stdout.readline())
            assert "error" not in reply, reply["error"]
            return reply["rows"]

        yield read


def test_spark_agrees_through_every_kind_of_change(server, database, read_spark):
    def check(location, queries):
        for query in queries:
            assert read_spark(location, query) == server.sql(database, query), query

    def change(*command):
        assert server.run("lake", command[0], f"{database}/c", *command[1:]).returncode == 0
        return server.flush(database, "c")["location"]

    whole, *others = SCENARIO_QUERIES
    for stage, (location, _) in enumerate(scenario(server, database)):
        check(location, [whole, others[stage % len(others)]])  # Each query takes Spark seconds.
    assert list(Path(location).glob("_delta_log/*.checkpoint.parquet"))

    server.load(database, "c", [{"id": "odd", "price": "free"}])
    check(
        change("retype", "/price", "string"), ["SELECT id, price, price__number FROM c ORDER BY id"]
    )
    query = "SELECT id, c.price.num, c.price.string, c.device.object.rev.num FROM c ORDER BY id"
    check(change("representation", "full-fidelity"), [query])


@pytest.mark.parametrize("representation", ["well-defined", "full-fidelity"])
def test_spark_gets_awkward_documents_whole(server, database, read_spark, representation):
    location = load_awkward(server, database, "c", representation)
    rows = read_spark(location, WHOLE_TABLE)
    assert rebuild(location, rows, representation) == {each["id"]: each for each in DOCUMENTS}


def test_spark_reads_each_encoding_of_a_long_segment(server, database, read_spark):
    documents = [
        {"id": f"{n * 7919:x}", "clock": 10**12 + 3 * n, "order": {"code": f"order-{n:08}"}}
        for n in range(10_000)
    ]
    server.load(database, "c", documents)
    query = "SELECT id, clock, c.order.code, _rid, _etag, _ts FROM c ORDER BY clock"
    assert read_spark(server.flush(database, "c")["location"], query) == server.sql(database, query)
