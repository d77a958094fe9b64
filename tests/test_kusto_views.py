"""KQL's materialized views, whether they are stored or computed when read."""

import json
import random
import signal

import pytest
from harness import Server
from job_harness import eventually
from kusto_harness import Kusto

SCHEMA = "(id: string, at: long, n: int, r: real, m: decimal, t: datetime, g: guid, d: dynamic)"
# Reals are multiples of a quarter, so their sums do not depend on order.
STORED = [
    "T | summarize arg_max(at, *) by id",
    "T | where n > 2 | project-away d | summarize (first, ['its n'])=arg_min(at, n), count() by g;",
    "T | summarize arg_max(at, d), min(id)",
    "T | where false | summarize count(), min(id), avg(n)",
    "T | summarize sum(m), avg(r), avgif(d.x, n > 3 or n < 1), countif(n > 4) by id, bin(t, 1d)",
    "['T'] | summarize max(t), minif(n, r > 0), maxif(id, n == 1), sum(n * 1s) by r",
    "T | mv-expand tag=d.tags to typeof(long) // a | b\n| summarize binary_all_xor(at) by tag, m",
    "T | extend even=n % 2 == 0 | summarize by even, id",
    "T | extend twice=strcat(id, id) | summarize take_any(twice) by id",
]
COMPUTED = [
    "T | summarize dcount(n), percentile(at, 50) by id",
    "T | summarize sum(n) / count() by id",
    "T | summarize minif(id, n == 1), avg(t - t) by g",
    "T | where t < now() | summarize count()",
    "T | where id in (Chosen) | summarize count()",
    "T | summarize total=sum(n) by id | summarize max(total)",
    "T | top 5 by at | summarize sum(n)",
]


@pytest.fixture
def kusto(server, database):
    return Kusto(server, database).create()


def create(kusto, name, query):
    kusto(f".create-or-alter materialized-view with (backfill=true) {name} on table T {{{query}}}")


def await_stored(kusto, names):
    """Until exactly these views are stored, with every row of their source."""
    ask = ".show materialized-views | where MaterializedTo == now() | project Name"
    eventually(lambda: set(kusto.column(ask)) == set(names))


def random_rows(dice, count):
    def row():
        values = {
            "id": dice.choice(["a", "b", "c", "", "é"]),
            "n": dice.randrange(9),
            "r": dice.choice([0.0, -0.0, 0.25, -7.5, "NaN", "Infinity"]),
            "m": dice.choice(["1.10", "1.1", "0.000000000000000000000000001"]),
            "t": f"2024-01-0{dice.randint(1, 3)}T01:02:03.000000{dice.randrange(9)}Z",
            "g": f"74be27de-1e4e-49d9-b579-fe0b331d364{dice.randrange(2)}",
            "d": dice.choice(["text", {"x": dice.randrange(9), "tags": [1, dice.randrange(4)]}]),
        }
        present = {key: value for key, value in values.items() if dice.random() < 0.85}
        return json.dumps({"at": dice.getrandbits(50), **present})

    return "\n".join(row() for _ in range(count))


def assert_agree(kusto, views):
    for name, query in views.items():
        shown, wanted = kusto.run(f"{name}; {query}").primary_results
        assert shown.raw_columns == wanted.raw_columns, query
        assert sorted(shown.raw_rows, key=str) == sorted(wanted.raw_rows, key=str), query


def test_views_equal_their_queries_through_writes_and_a_crash(tmp_path):
    dice = random.Random(1)
    views = {f"V{number}": query for number, query in enumerate(STORED + COMPUTED)}
    stored = list(views)[: len(STORED)]
    with Server(tmp_path) as server:
        kusto = Kusto(server, "d").create()
        kusto(f".create table T {SCHEMA}")
        kusto(".set Chosen <| print id='a'")
        kusto.ingest("T", random_rows(dice, 20))
        for name, query in views.items():
            create(kusto, name, query)
        await_stored(kusto, stored)
        kusto.ingest("T", random_rows(dice, 200))
        assert_agree(kusto, views)
        kusto.ingest("T", random_rows(dice, 200))
        server.stop(signal.SIGKILL)
        server.start()
        kusto.connect()
        await_stored(kusto, stored)
        assert_agree(kusto, views)


@pytest.mark.slow
def test_a_view_is_built_again_when_its_meaning_changes(kusto):
    views = {"V": "T | summarize arg_max(at, *) by id"}
    kusto(f".create table T {SCHEMA}")
    create(kusto, "V", views["V"])
    await_stored(kusto, views)
    kusto(
        ".append T <| range at from 1 to 50000 step 1 | project id=tostring(at % 20000), at,"
        " n=toint(at), r=0.5, m=decimal(1), t=now(), g=guid(null), d=dynamic([])"
    )
    for change in (
        ".drop column T.d",
        ".alter-merge table T (d: string)",
        ".rename column T.n to k",
    ):
        await_stored(kusto, views)
        assert_agree(kusto, views)
        kusto(change)
        assert_agree(kusto, views)
    views["V"] = "T | summarize sum(k) by id"
    create(kusto, "V", views["V"])
    assert_agree(kusto, views)
    await_stored(kusto, views)
    assert_agree(kusto, views)


@pytest.mark.slow
def test_a_stored_view_forgets_rows_past_its_retention(kusto):
    kusto(".set T <| print n=1")
    create(kusto, "V", "T | summarize sum(n)")
    kusto(".alter-merge materialized-view V policy retention softdelete = 8s")
    await_stored(kusto, ["V"])
    assert kusto("V") == [[1]]
    eventually(lambda: kusto("V") == [[0]])


def test_views_agree_with_a_model(kusto):
    dice, rows = random.Random(1), [["old", 0, 5]]
    kusto(".set T <| print id='old', at=0, n=5")
    kusto(
        ".create async materialized-view with (backfill=true) Latest on table T"
        " { T | summarize arg_max(at, *) by id }"
    )
    kusto(".create materialized-view Sums on table T { T | summarize count(), sum(n) by id }")
    for _ in range(5):
        batch = [[dice.choice("abc"), dice.getrandbits(50), dice.randrange(9)] for _ in range(4)]
        kusto.ingest("T", "\n".join(",".join(map(str, row)) for row in batch), "csv")
        rows += batch
        groups = {key: [row for row in rows if row[0] == key] for key, *_ in sorted(rows)}
        assert kusto("Latest | sort by id asc") == [max(group) for group in groups.values()]
        del groups["old"]
        assert kusto("materialized_view('Sums') | sort by id asc") == [
            [key, len(group), sum(row[2] for row in group)] for key, group in groups.items()
        ]
    for command in (".drop table T", ".clear table T data", ".set-or-replace T <| T"):
        assert "source of the materialized view" in kusto.error(command)
    assert "must summarize" in kusto.error(".create materialized-view V on table T { T }")
    assert "nope" in kusto.error(
        ".alter materialized-view Sums on table T { T | summarize by nope }"
    )


@pytest.mark.slow
def test_retention_spares_what_a_view_shows(kusto):
    kusto(".set T <| print n=1")
    kusto(".create materialized-view with (backfill=true) V on table T { T | summarize sum(n) }")
    kusto(f".alter-merge database {kusto.database} policy retention softdelete = 1s")
    kusto(".alter-merge materialized-view V policy retention softdelete = 1d")
    kusto(".set U <| print n=1")
    eventually(lambda: kusto("union T, U | count") == [[0]])
    eventually(lambda: kusto(".show table U details | project TotalRowCount") == [[0]])
    assert kusto("V") == [[1]]
    assert "'soon'" in kusto.error(".alter-merge table T policy retention softdelete = soon")
