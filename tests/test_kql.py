"""KQL against the equivalent T-SQL, on wide tables, past its limits, and with mangled text."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from harness import TESTS
from kql_client import ask, rows, tables

WORDS = ["red", "Red", "green", "dark red", "", None]


@pytest.fixture(scope="module")
def events(server):
    """Half in a file and half in the tail, with values that are missing, null and empty."""
    draw = random.Random(7)

    def document(number):
        fields = {
            "s": draw.choice(WORDS),
            "n": draw.choice([None, *range(-5, 20)]),
            "x": draw.randrange(-40, 40) / 4 + 0.125,
            "at": f"{datetime(2024, 1, 1) + timedelta(hours=draw.randrange(2900)):%FT%TZ}",
            "o": {"s": draw.choice(WORDS), "n": draw.choice([None, *range(6)])},
        }
        return {"id": f"{number:03}"} | {k: v for k, v in fields.items() if draw.random() < 0.9}

    server.load("kql", "events", map(document, range(150)))
    server.flush("kql", "events")
    server.load("kql", "events", map(document, range(120, 300)))
    return server


def condition(draw, depth=2):
    """The same in KQL and in T-SQL, where each null is spelled out."""
    if depth and draw.random() < 0.6:
        (a, b), (c, d) = condition(draw, depth - 1), condition(draw, depth - 1)
        word = draw.choice(["and", "or"])
        return draw.choice(
            [(f"({a} {word} {c})", f"({b} {word} {d})"), (f"not({a})", f"NOT ({b})")]
        )
    text, number = draw.choice(["s", "o.s"]), draw.choice(["n", "o.n"])
    word, bound = draw.choice(WORDS[:-1]), draw.randrange(8)
    filled = f"COALESCE({text}, '')"
    return draw.choice(
        [
            (f"tostring({text}) == '{word}'", f"{filled} = '{word}'"),
            (f"{text} != 'red'", f"{filled} <> 'red'"),
            (f"{text} in ('green', 'Red')", f"{filled} IN ('green', 'Red')"),
            (f"{text} has 'RED'", f"' ' + LOWER({filled}) + ' ' LIKE '% red %'"),
            (f"{text} !contains 're'", f"LOWER({filled}) NOT LIKE '%re%'"),
            (f"{number} == {bound}", f"COALESCE({number}, -99) = {bound}"),
            (f"{number} != {bound}", f"COALESCE({number}, -99) <> {bound}"),
            (f"{number} < {bound}", f"{number} < {bound}"),
            (f"x between (-{bound} .. {bound})", f"x BETWEEN -{bound} AND {bound}"),
            (f"isnull({number})", f"{number} IS NULL"),
            ("todatetime(at) >= datetime(2024-03-01)", "CAST([at] AS datetime2) >= '2024-03-01'"),
        ]
    )


def shape(draw):
    """What follows the filter in KQL, and the T-SQL around it. Both order their rows fully."""
    days, count = draw.choice([1, 2, 7, 10, 30]), draw.randrange(1, 20)
    day = "DATEDIFF(day, CAST('0001-01-01' AS date), CAST([at] AS datetime2))"
    key, sql_key = draw.choice(
        [
            ("s", "COALESCE(s, '')"),
            ("tostring(o.s)", "COALESCE(o.s, '')"),
            ("toint(o.n)", "o.n"),
            (
                f"(bin(todatetime(at), {days}d) - datetime(0001-01-01)) / 1d",
                f"{day} / {days} * {days}",
            ),
        ]
    )
    return draw.choice(
        [
            ("count", "SELECT COUNT(*) FROM events WHERE {}"),
            (
                f"summarize count(), sum(n), max(x), dcount(toint(o.n)) by k = {key}"
                "| sort by k asc",
                f"SELECT {sql_key} AS k, COUNT(*), COALESCE(SUM(n), 0), MAX(x), "
                f"COUNT(DISTINCT o.n) FROM events WHERE {{}} GROUP BY {sql_key} ORDER BY k",
            ),
            (
                f"sort by id asc | top {count} by n | project id, n",
                f"SELECT TOP {count} id, n FROM events WHERE {{}} ORDER BY n DESC, id",
            ),
            (
                "join kind=inner (events | summarize m = count() by n) on n"
                "| sort by id asc | project id, m",
                "SELECT id, (SELECT COUNT(*) FROM events AS e "
                "WHERE e.n IS NOT DISTINCT FROM events.n) FROM events WHERE {} ORDER BY id",
            ),
        ]
    )


def test_kql_agrees_with_tsql(events):
    draw, found = random.Random(1), 0
    for _ in range(120):
        (test, sql_test), (rest, sql) = condition(draw), shape(draw)
        query = f"events | where {test} | {rest}"
        expected = events.sql("kql", sql.format(sql_test))
        assert rows(events, "kql", query) == expected, query
        found += len(expected)
    assert found > 1000


def test_a_request_gives_several_results_and_a_chart(events):
    query = """print 1 | as First;
        events | summarize count() by s | render piechart with (title="It's", ycolumns=count_, s)"""
    reply = ask(events, "kql", query)
    assert [table["TableName"] for table in tables(reply)] == ["First", "PrimaryResult"]
    chart = tables(reply, "QueryProperties")[0]["Rows"][0][2]
    chart = json.loads(chart) if isinstance(chart, str) else chart
    assert (chart["Visualization"], chart["Title"]) == ("piechart", "It's")


def test_all_tables_are_read_at_one_moment(server):
    """Each row reaches `first` before `second`, which the query names last."""

    def write():
        for number in range(60):
            for name in ("first", "second"):
                server.load("kql_moment", name, [{"id": str(number)}])

    for name in ("first", "second"):
        server.load("kql_moment", name, [{"id": "0"}])
    query = "print toscalar(first | count) - toscalar(second | count)"
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        while not writing.done():
            assert rows(server, "kql_moment", query) in ([[0]], [[1]])
        writing.result()


def test_parameters_stay_values(events):
    query = "declare query_parameters(s: string, t: datetime, n: int, d: dynamic); print s, t, n, d"
    given = {"s": "'; events //", "t": "datetime(2020-01-02)", "n": "-3", "d": "dynamic([1])"}
    assert rows(events, "kql", query, given) == [["'; events //", "2020-01-02T00:00:00Z", -3, [1]]]
    reply = ask(events, "kql", query, given | {"n": "toscalar(events | count)"})
    assert reply.status == 400 and "the query parameter 'n'" in reply.text


@pytest.mark.parametrize("representation", ["well-defined", "full-fidelity"])
def test_every_value_is_reached_past_the_limit_on_columns(server, representation):
    wide = {f"k{number}": number for number in range(1100)}
    odd = {"late1": "5", "late2": 5, "late3": {"in": [True]}}
    documents = [{"id": "1", "v": 1, "map": wide | odd} | wide | odd, {"id": "2", "v": {"a": "b"}}]
    name = representation.replace("-", "_")
    server.load("kql_wide", name, documents)
    assert server.run("lake", "representation", f"kql_wide/{name}", representation).returncode == 0
    query = "sort by id asc | project v, v.a, late1, late2, late3.in, map.late1, map.late3, map.k3"
    assert rows(server, "kql_wide", f"{name} | {query}") == [
        [1, None, "5", 5, [True], "5", {"in": [True]}, 3],
        [{"a": "b"}, "b", None, None, None, None, None, None],
    ]


def doubling(first, step, last):
    lets = "".join(f"let a{i + 1} = {step.replace('$', f'a{i}')};" for i in range(60))
    return f"let a0 = {first}; {lets} {last}"


@pytest.mark.parametrize(
    "query",
    [
        "print " + "(" * 5000 + "1" + ")" * 5000,
        "print dynamic(" + "[" * 5000 + "]" * 5000 + ")",
        "print a = 1" + " | where a > 0" * 5000,
        "print a = dynamic([1])" + " | mv-apply a on (take 1" * 300 + ")" * 300,
        "events" + " | join events on id" * 100,
        "events | summarize by " + "1, " * 100_000 + "1",
        "let a = 1;" * 5000 + "print a",
        "let a = rand();" + "let a = a + 1;" * 4000 + "print a",
        doubling("rand()", "$ + $", "print a60"),
        doubling("print 1", "union $, $", "a60"),
        doubling("(x: long) { x }", "(x: long) { $(x) + $(x) }", "print a60(1)"),
        f"let t = '{'x' * 500_000}'; events | where " + " or ".join(["id == t"] * 10_000),
        "range x from 1 to 5000 step 1 | evaluate pivot(x)",
    ],
    ids=range(13),
)
def test_a_query_past_a_limit_is_refused(events, query):
    reply = ask(events, "kql", query)
    assert 400 <= reply.status < 500 and "more than" in reply.text, reply.text[:300]


def test_mangled_queries_are_answered_or_refused(events):
    """Splices the tokens of the query cases. Nothing may be the server's own fault."""
    text = (TESTS / "queries/kql/operators.test").read_text()
    queries = [
        re.findall(r"\"[^\"]*\"|[\w.]+|\S", " ".join(re.findall(r"(?m)^[^=~:!#].*", block)))
        for block in re.sub(r"// .*", "", text).split("\n\n")
    ]
    spaced = re.compile(r"(?<=[a-z]) - (?=[a-z])|(?<=[=!<>]) (?==)")
    tokens = [token for query in queries for token in query]
    draw, answered = random.Random(3), 0
    for _ in range(1200):
        query = list(draw.choice(queries))
        at = draw.randrange(len(query))
        other = draw.choice(queries)
        query[at : at + draw.randrange(3)] = draw.choice(
            [[], [draw.choice(tokens)], other[draw.randrange(len(other)) :]]
        )
        mangled = spaced.sub(lambda found: found[0].strip(), " ".join(query))
        reply = ask(events, "kql", mangled)
        assert reply.status in (200, 400) and "Internal" not in reply.text, (mangled, reply.text)
        answered += reply.status == 200
    assert answered > 30
