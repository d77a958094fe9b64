"""Data flow scripts against the equivalent T-SQL, past their limits, and with mangled text."""

import random
import re

import pytest
from dataflow_client import COLUMNS, DOCUMENTS, preview
from harness import TESTS
from test_sql_cases import read_file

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
            "o": {"n": draw.choice([None, *range(6)])},
            "a": [draw.randrange(9) for _ in range(draw.randrange(3))],
        }
        return {"id": f"{number:03}"} | {k: v for k, v in fields.items() if draw.random() < 0.9}

    server.load("flows", "events", map(document, range(100)))
    server.flush("flows", "events")
    server.load("flows", "events", map(document, range(80, 200)))
    server.load("flows", "one", [{"id": "1"}])
    return server


def condition(draw, depth=2):
    if depth and draw.random() < 0.5:
        (a, b), (c, d) = condition(draw, depth - 1), condition(draw, depth - 1)
        both = [(f"({a} && {c})", f"({b} AND {d})"), (f"({a} || {c})", f"({b} OR {d})")]
        return draw.choice([*both, (f"!({a})", f"NOT ({b})")])
    number, word, bound = draw.choice(["n", "o.n"]), draw.choice(WORDS[:-1]), draw.randrange(1, 8)
    return draw.choice(
        [
            (f"s == '{word}'", f"s = '{word}'"),
            (f"s <=> '{word}'", f"LOWER(s) = LOWER('{word}')"),
            ("like(s, '%re_')", "s LIKE '%re_'"),
            ("in(['green', 'Red'], s)", "s IN ('green', 'Red')"),
            (f"{number} % {bound} != 1", f"{number} % {bound} <> 1"),
            (f"{number} * x < {bound}", f"{number} * x < {bound}"),
            (f"between(x, -{bound}, {bound})", f"x BETWEEN -{bound} AND {bound}"),
            (f"isNull({number})", f"{number} IS NULL"),
            (f"iif(n > {bound}, length(s), o.n) > 2", f"IIF(n > {bound}, LEN(s), o.n) > 2"),
        ]
    )


OTHER = "events select(mapColumn(other = id, m = n, y = x)) ~> others\n"
# What follows the filtered stream f, and what follows T-SQL's common table of that name.
SHAPES = [
    (
        "f aggregate(groupBy(s), a = count(), b = sum(n), c = avg(x), "
        "d = countDistinct(o.n)) ~> out",
        "SELECT s, COUNT(*), SUM(n), AVG(x), COUNT(DISTINCT k) FROM f GROUP BY s",
    ),
    (
        "f window(over(s), desc(n, false), a = rank(), b = sum(x), c = lag(id)) ~> w\n"
        "w select(mapColumn(id, a, b, c)) ~> out",
        "SELECT id, RANK() OVER (PARTITION BY s ORDER BY n DESC), "
        "SUM(x) OVER (PARTITION BY s ORDER BY n DESC), "
        "LAG(id) OVER (PARTITION BY s ORDER BY n DESC, id) FROM f",
    ),
    *(
        (
            f"{OTHER}f, others join(o.n == m && x < y, joinType: '{kind}') ~> j\n"
            "j select(mapColumn(id, other)) ~> out",
            f"SELECT f.id, e.id FROM f {sql} JOIN events AS e ON f.k = e.n AND f.x < e.x",
        )
        for kind, sql in [("inner", ""), ("left", "LEFT"), ("right", "RIGHT"), ("outer", "FULL")]
    ),
    *(
        (
            f"{OTHER}f, others lookup(n {test} m, multiple: false, pickup: 'first', "
            "asc(y, true)) ~> l\nl select(mapColumn(id, other)) ~> out",
            f"SELECT id, (SELECT TOP 1 e.id FROM events AS e WHERE f.n {test[0]} e.n "
            "ORDER BY e.x, e.id) FROM f",
        )
        for test in ["==", ">"]
    ),
    (
        f"{OTHER}f, others exists(n == m + 15, negate: true) ~> e\ne select(mapColumn(id)) ~> out",
        "SELECT id FROM f WHERE NOT EXISTS (SELECT 1 FROM events AS e WHERE f.n = e.n + 15)",
    ),
    (
        "f foldDown(unroll(a), mapColumn(id, a)) ~> out",
        "SELECT id, CAST(j.value AS int) FROM f OUTER APPLY OPENJSON(f.a) AS j",
    ),
    (
        "f pivot(groupBy(s), pivotBy(o.n, [1, 2]), v = sum(n)) ~> out",
        "SELECT s, SUM(IIF(k = 1, n, NULL)), SUM(IIF(k = 2, n, NULL)) FROM f GROUP BY s",
    ),
    (
        "f sort(asc(s, true)) ~> t\nt keyGenerate(output(k as long), startAt: 1L) ~> u\n"
        "u select(mapColumn(id, k)) ~> out",
        "SELECT id, ROW_NUMBER() OVER (ORDER BY s, id) FROM f",
    ),
]


def test_flows_agree_with_tsql(events):
    draw, found = random.Random(1), 0
    for steps, sql in SHAPES * 4:
        test, sql_test = condition(draw)
        script = f"events filter({test}) ~> f\n{steps}"
        store = draw.choice([COLUMNS, DOCUMENTS])
        reply = preview(events, "flows", script, store)
        assert reply.status == 200, (script, reply.text)
        common = f"WITH f AS (SELECT id, s, n, x, a, o.n AS k FROM events WHERE {sql_test})"
        expected = events.sql("flows", f"{common} {sql}")

        def order(row):
            return [f"{cell:.9f}" if isinstance(cell, int | float) else repr(cell) for cell in row]

        assert sorted(map(order, reply.json["rows"])) == sorted(map(order, expected)), script
        found += len(expected)
    assert found > 3000


def test_parameters_stay_values(events):
    script = """parameters{ s as string, d as date, n as integer (1), a as long[] }
one select(mapColumn(s = $s, d = $d + $n, a = $a[2])) ~> out"""
    given = {"s": "' + id + '{id}", "d": "2024-02-28", "a": [1, 2**60 + 1]}
    reply = preview(events, "flows", script, parameters=given)
    assert reply.json["rows"] == [[given["s"], "2024-02-29", 2**60 + 1]]
    for wrong, words in [
        ({"n": "many"}, "'n' is of the type integer"),
        ({"n": 1.5}, "which 1.5 is not"),
        ({"m": 1}, "no parameter 'm'"),
    ]:
        reply = preview(events, "flows", script, parameters=given | wrong)
        assert reply.status == 400 and words in reply.text, reply.text


@pytest.mark.parametrize("representation", ["well-defined", "full-fidelity"])
def test_every_value_is_reached_past_the_limit_on_columns(server, representation):
    wide = {f"k{number}": number for number in range(1100)} | {"late": {"in": ["5"]}}
    name = representation.replace("-", "_")
    server.load("flows", name, [{"id": "1", "v": 1, "map": wide} | wide, {"id": "2", "v": "b"}])
    assert server.run("lake", "representation", f"flows/{name}", representation).returncode == 0
    script = (
        f"{name} sort(asc(id)) ~> a\na select(mapColumn(v, k1099, late.in, map.late, map.k3)) ~> b"
    )
    reply = preview(server, "flows", script)
    assert reply.json.get("rows") == [[1, 1099, ["5"], {"in": ["5"]}, 3], ["b", *[None] * 4]], (
        reply.text
    )


CELLS = {
    "b": ("boolean", True),
    "i": ("integer", -3),
    "l": ("long", 2**63 - 1),
    "f": ("float", 0.1),
    "x": ("double", "NaN"),
    "m": ("decimal(38,10)", -2.5),
    "s": ("string", "é,1"),
    "y": ("binary", "/w=="),
    "d": ("date", "9999-12-31"),
    "t": ("timestamp", "0001-01-01T00:00:00Z"),
    "a": ("string[]", ["b", None]),
    "k": ("[string,long]", {"a": 1}),
    "o": ("(n as long)", {"n": 1}),
    "v": ("any", [1, "a"]),
}


@pytest.mark.parametrize("rounds", [1, pytest.param(8, marks=pytest.mark.slow)])
def test_every_documented_function_takes_or_refuses_any_arguments(server, rounds):
    row = {name: value for name, (_, value) in CELLS.items()}
    server.load("flows", "cells", [row | {"id": "1"}, {"id": "2"}])
    declared = ", ".join(f"{name} as {kind}" for name, (kind, _) in CELLS.items())
    source = f"source(output({declared}), container: 'cells') ~> cells"
    table = (TESTS.parent / "docs/data-flow-functions.md").read_text().split("Refused")[0]
    draw, answered = random.Random(rounds), 0
    for name in re.findall(r"`(\w+)`", table) * rounds:
        pool = [*CELLS, *"sssiia", "null()", "2", "'a'", "#item", "columns()"]
        call = f"{name}({', '.join(draw.choices(pool, k=draw.choice([1, 1, 2, 2, 3])))})"
        step = draw.choice([f"aggregate(r = first({call}))", f"aggregate(r = {call})"])
        step = draw.choice([step, f"window(asc(i), r = {call})"])
        reply = preview(server, "flows", f"{source}\ncells {step} ~> out")
        assert reply.status < 500 and not re.search("has a form|is unknown", reply.text), step
        answered += reply.status == 200 and len(reply.json["rows"]) > 0
    assert answered > 15 * rounds


def chain(step, count):
    steps = "".join(f"{step.replace('$', f's{i}')} ~> s{i + 1}\n" for i in range(count))
    return f"one filter(true()) ~> s0\n{steps}"


@pytest.mark.parametrize(
    "script",
    [
        "(" * 5000 + "1" + ")" * 5000,
        "[" * 5000 + "]" * 5000,
        "1" + " + 1" * 5000,
        "null() ? string" + "[]" * 5000,
        "between(" * 60 + "true()" + ", true(), true())" * 60,
        "reduce([1], 0, " * 40 + "0.5" + ", #result)" * 40,
        "parameters{ p as string ('expr($p)') }\none derive(a = expr($p)) ~> out",
        "parameters{ p as string ($p) }\none derive(a = $p) ~> out",
        chain("$ filter(true())", 900),
        chain("$ filter(true())", 5000),
        chain("$, $ union()", 60),
        chain("$, one exists(true())", 100),
        chain("$ select(mapColumn(each(match(true()), name + 'a' = 1, name + 'b' = 1)))", 60),
        chain("$ derive(id = @(a = id, b = id))", 60),
        chain(f"$ derive(id = {'[' * 100}id{']' * 100})", 100),
        chain(f"$ derive(id = {' + '.join(['unfold([1])'] * 100)})", 5),
    ],
    ids=range(16),
)
def test_a_script_past_a_limit_is_refused(events, script):
    reply = preview(events, "flows", script)
    assert 400 <= reply.status < 500 and "more than" in reply.text, reply.text[:300]


@pytest.mark.parametrize("rounds", [400, pytest.param(3000, marks=pytest.mark.slow)])
def test_mangled_scripts_are_answered_or_refused(events, rounds):
    """Splices the tokens of the cases. Nothing may be the server's own fault."""
    scripts = []
    for path in sorted(TESTS.glob("queries/dataflow/*.test")):
        containers, cases = read_file(path, "flows")
        for name, documents in containers.items():
            events.load("flows", name, documents)
        for case in cases:
            texts = [case.query] if "~>" in case.query else case.query.splitlines()
            scripts += [
                re.findall(r"\s*(?:'[^']*'|~> \w+|[\w.$#]+|[=<>!&|]+|\S)", t) for t in texts
            ]
    tokens = [token for script in scripts for token in script]
    draw, answered = random.Random(rounds), 0
    for _ in range(rounds):
        script = list(draw.choice(scripts))
        at = draw.randrange(len(script))
        alike = [
            each
            for each in draw.sample(tokens, 30)
            if each[-1].isalnum() == script[at][-1].isalnum()
        ]
        script[at : at + 1] = draw.choice([[], alike[:1], alike[:1], draw.choice(scripts)])
        reply = preview(events, "flows", "".join(script))
        assert reply.status < 500 and "has a form" not in reply.text, ("".join(script), reply.text)
        answered += reply.status == 200
    assert answered > rounds / 50
