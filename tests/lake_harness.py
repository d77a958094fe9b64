"""What the tests of tables and files share."""

import random
import time

import pyarrow
from deltalake import DeltaTable, QueryBuilder


def read_delta(location, query, **options):
    """The rows that delta-rs gives for a query of the table, which it calls `c`."""
    reader = QueryBuilder().register("c", DeltaTable(location, **options)).execute(query)
    return [list(row.values()) for row in pyarrow.table(reader.read_all()).to_pylist()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def table_call(server, method, route, body=None):
    """Calls /api/lake/`route`."""
    headers = {"Authorization": f"Bearer {server.key}"}
    return server.request(method, f"/api/lake/{route}", body, headers)


def describe(server, database, container="c"):
    return table_call(server, "GET", f"{database}/{container}").json


def partition(server, database, keys, container="c"):
    """Sets the partitioning, and waits for it."""
    reply = table_call(server, "PUT", f"{database}/{container}/partitioning", {"partitionBy": keys})
    assert reply.status == 200, reply.text
    wait_until(lambda: describe(server, database, container)["filesToRepartition"] == 0)


def sql_error(server, database, query):
    reply = server.api("sql", {"database": database, "query": query})
    assert reply.status != 200, reply.text
    return reply.json["error"]["message"]


# Queries that mean the same in T-SQL, DataFusion and Spark. The filters use the files' statistics.
SCENARIO_QUERIES = [
    "SELECT id, price, tenant, c.device.model, _etag, _rid, _ts FROM c ORDER BY id",
    "SELECT COUNT(*), MIN(price), MAX(price), MAX(id) FROM c",
    "SELECT id FROM c WHERE price > 90 ORDER BY id",
    "SELECT id FROM c WHERE tenant = 'a/b=%41' OR tenant IS NULL ORDER BY id",
    "SELECT id FROM c WHERE seen >= '2030-02' AND c.device.model = 'a' ORDER BY id",
]


def scenario(server, database):
    """Takes the container `c` through updates, deletes, new columns, widening, repartitioning,
    compaction and a checkpoint. After each stage, yields the location of its table and its
    documents by id; every reader must then agree on SCENARIO_QUERIES."""
    dice = random.Random(5)
    model = {}
    partitionings = {1: ["/tenant"], 2: ["month(/seen)", "/device/model"], 4: []}
    for stage in range(5):
        if stage in partitionings:
            partition(server, database, partitionings[stage])
        for _ in range(4):
            fresh = [
                {
                    "id": str(dice.randrange(600)),
                    "price": dice.randrange(100) + (0.5 if stage > 2 else 0),
                    "tenant": dice.choice(["a/b=%41", "", "é ü+", "..", None]),
                    "seen": f"2030-0{dice.randrange(1, 3)}-15T10:00:00Z",
                    "device": {"model": dice.choice("ab")} | ({"rev": stage} if stage > 1 else {}),
                    "lines": [{"sku": n} for n in range(dice.randrange(1, 4))],
                }
                for _ in range(80)
            ]
            server.load(database, "c", fresh)
            model |= {document["id"]: document for document in fresh}
            for key in dice.sample(sorted(model), 8):
                server.cosmos("DELETE", f"/dbs/{database}/colls/c/docs/{key}", partition=[key])
                del model[key]
            location = server.flush(database, "c")["location"]
        yield location, model
