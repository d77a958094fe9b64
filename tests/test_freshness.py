"""Analytics is never stale, and never shows half a transaction."""

import random
import threading
import time

UPSERT = {"x-ms-documentdb-is-upsert": "true"}


def test_ten_thousand_rounds_of_write_then_query(server, database):
    server.load(database, "c", [{"id": "0", "value": 0}])
    path = f"/dbs/{database}/colls/c/docs"
    model = {"0": 0}
    dice = random.Random(2)
    stale_rounds = []
    for turn in range(10_000):
        key = str(dice.randrange(300))
        if key in model and dice.random() < 0.25:
            assert server.cosmos("DELETE", f"{path}/{key}", partition=[key]).status == 204
            del model[key]
        else:
            model[key] = dice.randrange(10**9)
            assert (
                server.cosmos("POST", path, {"id": key, "value": model[key]}, UPSERT).status < 300
            )
        if dice.random() < 0.02:
            server.flush(database, "c")
        answer = server.sql(database, "SELECT COUNT(*), SUM(value) FROM c")
        if answer != [[len(model), sum(model.values()) if model else None]]:
            stale_rounds.append(turn)
    assert stale_rounds == []
    assert server.flush(database, "c")["version"] > 100


def test_one_snapshot_spans_containers_and_whole_transactions(server, database):
    def write(turn):
        for container in ("first", "second"):
            server.load(database, container, [{"id": str(n), "turn": turn} for n in range(20)])
        if turn % 25 == 0:
            server.flush(database, "first")

    write(0)
    writer = threading.Thread(target=lambda: [write(turn) for turn in range(1, 300)])
    writer.start()
    seen = set()
    while writer.is_alive():
        [[first, second, count]] = server.sql(
            database,
            """SELECT a.turn, b.turn, COUNT(*) FROM first a JOIN second b ON a.id = b.id
               GROUP BY a.turn, b.turn""",
        )
        assert count == 20
        assert first - second in (0, 1)
        seen.add(first)
    assert len(seen) > 1


def test_the_analytical_store_can_be_turned_on_and_off(server, database):
    def set_ttl(ttl):
        replacement = definition | {"analyticalStorageTtl": ttl}
        assert server.cosmos("PUT", f"/dbs/{database}/colls/c", replacement).status == 200

    def count():
        return server.api("sql", {"database": database, "query": "SELECT COUNT(*) FROM c"}).json

    definition = {"id": "c", "partitionKey": {"paths": ["/id"]}}
    server.cosmos("POST", "/dbs", {"id": database})
    server.cosmos("POST", f"/dbs/{database}/colls", definition)
    server.load(database, "c", [{"id": str(n % 7)} for n in range(10)])
    for _ in range(2):
        assert "analyticalStorageTtl" in count()["error"]["message"]
        set_ttl(-1)
        assert count()["rows"] == [[7]]
        set_ttl(0)

    set_ttl(1)
    time.sleep(1.1)
    assert count()["rows"] == [[0]]
    set_ttl(-1)
    server.load(database, "c", [{"id": str(n)} for n in range(7)])  # Rows may have been dropped.
    assert count()["rows"] == [[7]]
