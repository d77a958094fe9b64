"""Aggregates that reuse segments' shares, against a server that computes each from the rows."""

import random

import pytest
from harness import Server
from kql_client import ask_as_sql

ROWS = 9000  # Enough for a segment to have a share.
SHARED = [
    "SELECT COUNT(*), COUNT(few), SUM(big), AVG(real), AVG(few), MIN(word), MAX(flag + 0) FROM c",
    "SELECT COUNT(*), SUM(few), AVG(real), MAX(word) FROM c WHERE word + 'x' = 'none'",
    "SELECT few, COUNT(*), SUM(real), SUM(CAST(real AS decimal(20, 2))) FROM c GROUP BY few",
    "SELECT word, flag, MIN(at.x) FROM c WHERE few <> 2 GROUP BY word, flag HAVING COUNT(*) > 9",
    "SELECT COUNT(*), COUNT(DISTINCT word), SUM(DISTINCT few) FROM c WHERE real / 2 > 500",
    "SELECT flag, COUNT(DISTINCT word), AVG(real) FROM c GROUP BY flag",
    "SELECT DISTINCT few, flag FROM c",
    "SELECT UPPER(MAX(word COLLATE Latin1_General_CI_AS)) FROM c",
    "SELECT TOP 2 few, RANK() OVER (ORDER BY SUM(n)) FROM c GROUP BY few ORDER BY few DESC",
    "SELECT MAX(rows) FROM (SELECT COUNT(*) AS rows FROM c GROUP BY n / 1000) AS t",
    "SELECT few, (SELECT COUNT(*) FROM c AS o WHERE o.few < c.few) FROM c GROUP BY few",
    "SELECT few, SUM(12 / few) FROM c GROUP BY few HAVING few > 0",
    "c | summarize count(), avg(real), sum(few), countif(flag), dcount(word) by bin(n, 5000)",
    "c | extend y = tolong(at.x) * 2 | where y > 3 | summarize max(y), avg(y), min(word) by few",
]
UNSHARED = [
    "SELECT TOP 3 id, COUNT(*) FROM c GROUP BY id ORDER BY id",
    "SELECT SUM(100 / few) FROM c",
    "SELECT few, COUNT(*) FROM c GROUP BY ROLLUP (few)",
]


def documents(dice, numbers):
    return [
        {
            "id": str(n),
            "n": n,
            "few": dice.choice([None, *range(5)]),
            "real": dice.choice([None, dice.randrange(1000) / 4]),  # Sums are exact in any order.
            "big": 2**62 * (1 if n // ROWS % 2 else -1) if n < 2 * ROWS else 1,
            "word": dice.choice([None, "", "é", "Word", "word ", "zoo"]),
            "flag": dice.choice([None, True, False]),
            "at": {"x": dice.randrange(9)},
        }
        for n in numbers
    ]


def answer(server, database, query):
    if query.startswith("SELECT"):
        reply = server.api("sql", {"database": database, "query": query})
    else:
        reply = ask_as_sql(server, database, query)
    return sorted(reply.json["rows"], key=repr) if reply.status == 200 else reply.json


def reused(server):
    return server.metrics()["parallax_segments_reused_total"]


class Pair:
    def __init__(self, server, plain, database):
        self.server, self.plain, self.database = server, plain, database

    def load(self, rows, *, flush=True):
        for each in self.server, self.plain:
            each.load(self.database, "c", rows)
            if flush:
                each.flush(self.database, "c")

    def check(self, *queries):
        """Whether any of them took a share."""
        before = reused(self.server)
        for query in queries:
            expected = answer(self.plain, self.database, query)
            assert answer(self.server, self.database, query) == expected, query
        return reused(self.server) > before

    def await_reuse(self, make_query):
        """Compaction may replace a segment between two runs."""
        assert any(self.check(make_query(turn)) for turn in range(20)), make_query(0)


@pytest.fixture
def pair(server, database, tmp_path):
    with Server(tmp_path, "--no-reuse") as plain:
        yield Pair(server, plain, database)
        assert reused(plain) == 0


def test_answers_stay_the_same_through_every_kind_of_change(pair):
    dice = random.Random(5)
    pair.load(documents(dice, range(ROWS)))
    pair.check(*SHARED * 3)  # The sum of `big` overflows until the next segment comes.
    pair.load(documents(dice, range(ROWS, 3 * ROWS)))
    for query in SHARED[:-3] + SHARED[-2:]:
        assert isinstance(answer(pair.plain, pair.database, query), list), query
        pair.await_reuse(lambda _, query=query: query)
    assert not pair.check(*UNSHARED * 3)
    for rows in (
        documents(dice, range(3 * ROWS, 3 * ROWS + 50)),
        documents(dice, dice.sample(range(3 * ROWS), 50)),
        [{"id": "7", "few": 1.5, "word": 3, "new": 1}],
    ):
        pair.load(rows, flush=False)
        assert pair.check(*SHARED * 3)
    for each in pair.server, pair.plain:
        path = f"/dbs/{pair.database}/colls/c/docs/8"
        assert each.cosmos("DELETE", path, partition=["8"]).status == 204
    assert pair.check(*SHARED * 3)


def test_a_moving_window_reuses_the_segments_inside_it(pair):
    pair.load(documents(random.Random(6), range(1000, 1000 + ROWS)))
    count = "SELECT flag, COUNT(*) FROM c WHERE n >= {} AND few < {} GROUP BY flag"
    pair.await_reuse(lambda turn: count.format(turn, 5 + turn))
    assert not pair.check(*(count.format(1001 + turn, 5) for turn in range(4)))
    assert not pair.check(*(count.format(0, most) for most in (4, 3, "NULL")))


def test_chance_is_taken_anew(pair):
    pair.load(documents(random.Random(7), range(ROWS)))
    query = "c | summarize sum(rand())"
    assert len({answer(pair.server, pair.database, query)[0][0] for _ in range(4)}) == 4
