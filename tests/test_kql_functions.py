"""KQL works out constants itself, and leaves columns to the engine. Both must give one answer."""

import random

from test_kql import ask, rows

VALUES = {
    "long": ["0", "-1", "7", "-7", "3", "9223372036854775807", "long(null)"],
    "real": ["0.0", "-2.5", "7.0", "1e308", "real(nan)", "real(-inf)", "real(null)"],
    "decimal": ["decimal(0)", "decimal(-2.5)", "decimal(7)", "decimal(null)"],
    "bool": ["true", "false", "bool(null)"],
    "string": ['""', '"7"', '"Été_7"', '"été"', '"2024-02-29"', '"İß"'],
    "datetime": ["datetime(0001-01-01)", "datetime(2024-02-29 12:00)", "datetime(null)"],
    "timespan": ["0s", "-90m", "7d", "timespan(null)"],
    "dynamic": ["dynamic(7)", 'dynamic("7")', "dynamic(true)", "dynamic([7])", "dynamic(null)"],
}
OPERATORS = [
    "+",
    "-",
    "*",
    "/",
    "%",
    "==",
    "!=",
    "<",
    ">=",
    "=~",
    "has",
    "!contains",
    "startswith_cs",
    "and",
    "or",
]
FORMS = [
    *(f"{{a}} {operator} {{b}}" for operator in OPERATORS),
    *(
        f"{name}({{a}}, {{b}})"
        for name in ["bin", "coalesce", "min_of", "max_of", "strcat", "round"]
    ),
    *(f"to{name}({{a}})" for name in [*VALUES, "int", "upper", "lower"]),
    *(
        f"{name}({{a}})"
        for name in ["-", "abs", "ceiling", "isempty", "isnull", "endofweek", "strlen"]
    ),
    "{a} in ({b}, {a})",
    "{a} !in~ ({b})",
    "{a} !between ({b} .. {a})",
    "iff({a} == {b}, {a}, {b})",
]


def test_constants_and_columns_agree(server):
    server.load("kql_functions", "unused", [])
    draw, compared = random.Random(1), 0
    for form in FORMS * 6:
        first = draw.choice(list(VALUES))
        second = draw.choice([first, first, "long", "timespan", "dynamic"])
        pairs = [(a, b) for a in VALUES[first] for b in VALUES[second]]
        constants = ", ".join(form.format(a=f"({a})", b=f"({b})") for a, b in pairs)
        reply = ask(server, "kql_functions", f"print {constants}")
        if reply.status == 400:
            continue
        cells = ", ".join(f"{i}, {a}, {b}" for i, (a, b) in enumerate(pairs))
        query = f"datatable(i: long, a: {first}, b: {second}) [{cells}] | sort by i asc"
        found = rows(server, "kql_functions", f"{query} | project {form.format(a='a', b='b')}")
        (expected,) = rows(server, "kql_functions", f"print {constants}")
        for pair, (cell,), constant in zip(pairs, found, expected, strict=True):
            assert cell == constant, (form, pair)
        compared += 1
    assert compared > 120
