"""Groups and distinct counts that go by codes of text, against a model."""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Server
from kql_client import ask_as_sql

WORDS = [None, "", "é", "Word", "word ", "a text too long to lie in place", "\0"]
COLUMNS = ["word", "many", "at.tag", "few", "wide", "flag"]
CODED = "parallax_columns_coded_total"


class Table:
    def __init__(self, server, database, seed):
        self.server, self.database, self.dice = server, database, random.Random(seed)
        self.rows = {}

    def write(self, numbers, *, kinds=300):
        choose, below = self.dice.choice, self.dice.randrange
        rows = [
            {
                "id": str(n),
                "n": n,
                "word": choose(WORDS),
                "many": f"one of {below(kinds)}",
                "at": {"tag": choose([None, "x", f"t{n // 700}"])},
                "few": choose([None, -2, -1, 0, 7]),
                "wide": choose([-(2**63), 0, 2**63 - 1]),
                "flag": choose([None, True, False]),
            }
            for n in numbers
        ]
        self.server.load(self.database, "c", rows)
        self.rows |= {row["n"]: row | {"at.tag": row["at"]["tag"]} for row in rows}

    def check(self, keys, counted, least=None):
        groups = defaultdict(list, {} if keys else {(): []})
        for n, row in self.rows.items():
            if least is None or n >= least:
                groups[tuple(row[key] for key in keys)].append(row[counted])
        expected = [[*key, len(each), len(set(each) - {None})] for key, each in groups.items()]
        query = f"SELECT {', '.join([*keys, 'COUNT(*)'])}, COUNT(DISTINCT {counted}) FROM c"
        query += "" if least is None else f" WHERE n >= {least}"
        query += f" GROUP BY {', '.join(keys)}" if keys else ""
        found = self.server.sql(self.database, query)
        assert sorted(found, key=repr) == sorted(expected, key=repr), query

    def check_at_random(self):
        keys = self.dice.sample(COLUMNS, self.dice.randrange(4))
        least = self.dice.choice([None, None, self.dice.randrange(len(self.rows)), 10**9])
        self.check(keys, self.dice.choice(COLUMNS), least)

    def codes_for(self, *arguments):
        before = self.server.metrics()[CODED]
        self.check(*arguments)
        return self.server.metrics()[CODED] > before


@pytest.fixture
def table(server, database):
    return Table(server, database, 1)


def test_answers_agree_with_a_model_through_every_kind_of_change(table):
    server, database = table.server, table.database
    for turn in range(8):
        table.write(range(turn * 1100, (turn + 2) * 1100), kinds=40 * 2**turn)
        table.write(table.dice.sample(list(table.rows), 200))
        gone = str(table.rows.pop(table.dice.choice(list(table.rows)))["n"])
        server.cosmos("DELETE", f"/dbs/{database}/colls/c/docs/{gone}", partition=[gone])
        if turn % 3:
            server.flush(database, "c")
        for _ in range(12):
            table.check_at_random()
        assert table.codes_for(["many"], "word")


def test_queries_share_a_book_while_it_grows(table):
    table.write(range(3000), kinds=10**6)
    query = "SELECT many, COUNT(*) FROM c WHERE n < 3000 GROUP BY many ORDER BY many"
    expected = table.server.sql(table.database, query)
    with ThreadPoolExecutor(3) as readers:
        answers = [readers.submit(table.server.sql, table.database, query) for _ in range(30)]
        for first in range(3000, 9000, 500):
            table.write(range(first, first + 500), kinds=10**6)
    assert all(answer.result() == expected for answer in answers)


def test_kql_takes_null_for_the_empty_text(table):
    table.write(range(2500))
    table.check(["word"], "many")
    reply = ask_as_sql(table.server, table.database, "c | summarize count() by word")
    words = [row["word"] or "" for row in table.rows.values()]
    assert dict(reply.json["rows"]) == {word: words.count(word) for word in words}


def test_a_column_is_coded_only_once_queries_have_grouped_enough_rows(table):
    table.write(range(12_000))
    assert not any(table.codes_for(["many"], "n", 11_990) for _ in range(5))
    assert [table.codes_for(["many"], "n", 6000) for _ in range(2)] == [False, True]
    assert table.codes_for(["many"], "n", 11_990)


def test_text_that_would_fill_the_cache_is_grouped_as_text(tmp_path):
    with Server(tmp_path, "--memory", "256MB") as server:
        long = [{"id": str(n), "text": f"{n // 2:04}" * 2500} for n in range(2400)]
        for first in range(0, len(long), 200):
            server.load("d", "c", long[first : first + 200])
        for _ in range(2):
            assert server.sql("d", "SELECT COUNT(DISTINCT text) FROM c") == [[1200]]
        assert server.metrics()[CODED] == 0


@pytest.mark.parametrize("count", [2, 7, 3000])
def test_a_list_of_choices_keeps_just_its_rows(table, count):
    table.write(range(9000))
    table.server.flush(table.database, "c")
    wanted = {f"one of {n}" for n in range(0, 2 * count, 2)}
    choices = ", ".join(f"'{each}'" for each in sorted(wanted))
    query = f"SELECT n FROM c WHERE many IN ({choices}) AND (few = 7 OR few IS NULL) ORDER BY n"
    rows = [row for row in table.rows.values() if row["many"] in wanted and row["few"] in (7, None)]
    assert table.server.sql(table.database, query) == [[row["n"]] for row in rows]
