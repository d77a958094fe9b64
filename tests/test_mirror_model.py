"""Views and copies under random writes, batches, expiry, replays and kill -9."""

import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from harness import CUT_OFF, Server
from mirrors import EVENTUAL, UPSERT, Database, bag, eventually

AGGREGATES = "COUNT(1) AS n, COUNT(c.v) AS defined, SUM(c.v) AS sum, AVG(c.v) AS mean, "
AGGREGATES += "MIN(c.v) AS least, MAX(c.v) AS most"
# By name: the source, the partition key and the query.
VIEWS = {
    "whole": ("source", "/user", "SELECT * FROM c"),
    "shaped": ("source", "/user", "SELECT c.user, c.v * 2 AS w FROM c WHERE c.v > 0"),
    "by_user": ("source", "/user", f"SELECT c.user, {AGGREGATES} FROM c GROUP BY c.user"),
    "by_value": ("source", "/id", "SELECT c.v, c.pk, COUNT(1) AS n FROM c GROUP BY c.v, c.pk"),
    "numbers": ("source", "/id", f"SELECT {AGGREGATES} FROM c WHERE IS_NUMBER(c.v)"),
    "of_view": ("by_user", "/n", "SELECT c.n, MAX(c.most) AS most FROM c GROUP BY c.n"),
    "balance": ("source", "/id", "SELECT SUM(c.amount) AS balance FROM c"),
}
ODD_VALUES = [None, True, False, "", "text", [1], {"a": 1}, 1, 1.0, 0.1, 1e300, -1e300, 2**53]


def random_document(dice, partition):
    document = {"id": str(dice.randrange(40)), "pk": partition}
    if dice.random() < 0.9:
        document["user"] = dice.choice([None, 1, "1", *(f"u{n}" for n in range(20))])
    if dice.random() < 0.9:
        spread = dice.uniform(-1, 1) * 10 ** dice.randrange(-5, 18)
        document["v"] = dice.choice(ODD_VALUES) if dice.random() < 0.15 else spread
    if dice.random() < 0.05:
        document["ttl"] = 1
    if dice.random() < 0.1:
        document["deleted"] = dice.random() < 0.7
    return document


def write(db, dice):
    partition = dice.choice("abcdef")
    documents = [random_document(dice, partition) for _ in range(dice.randrange(1, 6))]
    docs = f"{db.path('source')}/docs"
    choice = dice.random()
    if choice < 0.4:
        return db.server.cosmos("POST", docs, documents[0], UPSERT)
    if choice < 0.75:
        return db.server.cosmos("DELETE", f"{docs}/{documents[0]['id']}", partition=[partition])
    amount = dice.random()
    documents.append({"id": "debit", "pk": partition, "user": partition, "amount": -amount})
    documents.append({"id": "credit", "pk": partition, "user": partition, "amount": amount})
    return db.batch(partition, [{"operationType": "Upsert", "resourceBody": d} for d in documents])


def write_until_cut_off(db, seed):
    dice = random.Random(seed)
    with suppress(*CUT_OFF):
        while (reply := write(db, dice)).status != 503:
            assert reply.status < 300 or reply.status == 404, reply.text


def watch_until_cut_off(db, seed):
    """While the writes go on, no batch is seen in part, and verify finds no difference."""
    dice = random.Random(seed)
    with suppress(*CUT_OFF):
        while True:
            reply = db.server.cosmos("GET", f"{db.path('balance')}/docs", headers=EVENTUAL)
            assert all(row["balance"] == 0 for row in reply.json.get("Documents", []))
            name = dice.choice(["d-by_key", *(f"d/{view}" for view in VIEWS)])
            for check in db.server.api("verify", {"names": [name]}).json.get("checks", []):
                assert check["ok"] or "error" in check, check


def compare(db):
    for name, (source, _, query) in VIEWS.items():
        assert db.rows(name, ["id", "_id"]) == bag(db.query(source, query), ["id"]), name
    source = db.query("source")
    assert db.rows("by_key") == bag(each for each in source if each.get("deleted") is not True)

    # Keyed by user, ids collide. Each key that is wanted must be held by one who wants it.
    def keys(rows):
        return Counter(repr((row["id"], row.get("user", ()))) for row in rows)

    colliding = db.query("colliding")
    assert set(keys(colliding)) == set(keys(source))
    assert bag(colliding) <= bag(source)
    counts = db.check("d-colliding")["counts"]
    assert counts["leftOut"] == len(source) - len(colliding)
    assert counts["missing"] == counts["different"] == counts["extra"] == 0


def run_cycles(folder, seed, cycles):
    dice = random.Random(seed)
    server = Server(folder).start()
    try:
        db = Database(server, "d", defaultTtl=-1)
        for _ in range(60):
            write(db, dice)
        for name, (source, key, query) in VIEWS.items():
            db.view(name, query, key, source)
        jobs = [f"d/{name}" for name in VIEWS]
        jobs.append(db.copy("by_key", ["/pk", "/user"], softDelete={"path": "/deleted"}))
        jobs.append(db.copy("colliding", "/user"))
        for cycle in range(1, cycles + 1):
            if cycle % 3 == 0:
                db.job(dice.choice([job for job in jobs if job != "d/balance"]), "replay")
            with ThreadPoolExecutor(4) as pool:
                work = [pool.submit(write_until_cut_off, db, dice.random()) for _ in range(3)]
                work.append(pool.submit(watch_until_cut_off, db, dice.random()))
                time.sleep(dice.uniform(0.05, 0.4))
                server.stop(signal.SIGKILL if dice.random() < 0.85 else signal.SIGTERM)
            server.start()
            for each in work:
                each.result()
            if cycle % 5 == 0:
                for job in jobs[:-1]:
                    db.verify(job)
                eventually(lambda: compare(db))  # What has just expired leaves a view when swept.
        assert len(db.query("source")) > 50
    finally:
        server.stop()


def test_views_and_copies_equal_their_sources(tmp_path):
    run_cycles(tmp_path, seed=1, cycles=5)


@pytest.mark.slow
def test_views_and_copies_equal_their_sources_over_many_crashes(tmp_path):
    run_cycles(tmp_path, seed=2, cycles=50)
