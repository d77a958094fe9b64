"""T-SQL's scalar semantics, against simple models and under random input."""

import datetime
import itertools
import json
import random
import re
import zoneinfo
from decimal import Decimal
from fractions import Fraction

import pytest
from awkward_documents import nested
from harness import TESTS

KEYS = ["a", "A", "a__string", "b c"]
SCALARS = [None, True, 7, 2**60 + 1, 0.5, 10**30 + 1, "", "text", "[1]", "é" * 4001]


def random_value(dice, depth):
    kind = dice.choice(["scalar", "object", "object", "array"] if depth else ["scalar"])
    if kind == "object":
        return {key: random_value(dice, depth - 1) for key in KEYS if dice.random() < 0.5}
    if kind == "array":
        return [random_value(dice, depth - 1) for _ in range(dice.randrange(3))]
    return dice.choice(SCALARS)


def paths(representation):
    keys = [f".{json.dumps(key)}" for key in [*KEYS, "absent"]]
    if representation == "well-defined":
        steps = [*keys, "[0]"]
        short = [p for n in (1, 2) for p in itertools.product(steps, repeat=n)]
        return ["$", *("$" + "".join(p) for p in short), "$.a.a.a", "$.a.A[1]", "$" + ".d" * 30]
    ends = ["", ".num", ".string", ".NULL", ".array[0]", ".object", ".object.a", ".object.a.num"]
    return ["$.object", *(f"$.object{key}{end}" for key in keys for end in ends)]


@pytest.mark.parametrize("representation", ["well-defined", "full-fidelity"])
def test_nested_columns_answer_as_the_text_does(server, database, representation):
    dice = random.Random(1)
    values = [{}, *(random_value(dice, 3) for _ in range(150))]
    values.append(nested(30, "past the limit on depth", lambda inner: {"d": inner}))
    server.load(database, "c", [])
    assert server.run("lake", "representation", f"{database}/c", representation).returncode == 0
    server.load(database, "c", [{"id": str(n), "v": value} for n, value in enumerate(values)])

    def read(column):
        calls = itertools.product(["JSON_VALUE", "JSON_QUERY"], paths(representation))
        items = ", ".join(f"{function}({column}, '{path}')" for function, path in calls)
        return server.sql(database, f"SELECT {items} FROM c ORDER BY id")

    from_text = read("v + ''")
    assert sum(cell is not None for row in from_text for cell in row) > 300
    assert read("v") == from_text
    server.flush(database, "c")
    assert read("v") == from_text


def each_row(server, select, rows):
    """What `select` gives for each of `rows`, which are SQL for the columns a and b."""
    values = ", ".join(f"({n}, {a}, {b})" for n, (a, b) in enumerate(rows))
    query = f"SELECT {select} FROM (VALUES {values}) t(n, a, b) ORDER BY n"
    reply = server.api("sql", {"query": query})
    assert reply.status == 200, reply.text
    return json.loads(reply.text, parse_float=Decimal)


def test_decimal_arithmetic_is_exact_to_the_scale_of_its_type(server):
    dice = random.Random(2)

    def operand(digits, scale, precision):
        numeral = f"{Decimal(f'{dice.choice("+-")}{dice.randrange(1, 10**digits)}e-{scale}'):f}"
        return Fraction(numeral), f"CAST({numeral} AS decimal({precision},{scale}))"

    for _ in range(40):
        scales = [dice.randrange(16) for _ in "ab"]
        types = [(scale + dice.randint(1, 15), scale, dice.randint(30, 38)) for scale in scales]
        types = [(digits, s, dice.choice([digits, wide])) for digits, s, wide in types]
        pairs = [[operand(*each) for each in types] for _ in range(10)]
        result = each_row(server, "a + b, a * b, a / b, a % b", [(a[1], b[1]) for a, b in pairs])
        units = [Fraction(1, 10 ** int(c["type"][:-1].split(",")[1])) for c in result["columns"]]
        for ((a, _), (b, _)), row in zip(pairs, result["rows"], strict=True):
            exact = [a + b, a * b, a / b, a - int(a / b) * b]
            for value, unit, got, rounds in zip(exact, units, row, [1, 1, 0, 1], strict=True):
                half = Fraction(rounds, 2) * (1 if value > 0 else -1)
                assert Fraction(got) == int(value / unit + half) * unit, (a, b, row)


@pytest.mark.parametrize(
    ("windows_name", "iana_name"),
    [("Pacific", "America/Los_Angeles"), ("Lord Howe", "Australia/Lord_Howe")],
)
def test_time_zones_agree_with_pythons(server, windows_name, iana_name):
    dice, zone = random.Random(3), zoneinfo.ZoneInfo(iana_name)
    start = datetime.datetime(1990, 1, 1, tzinfo=datetime.UTC)
    times = [start + datetime.timedelta(minutes=dice.randrange(17_000_000)) for _ in range(300)]
    in_zone = f"AT TIME ZONE '{windows_name} Standard Time'"
    select = f"CAST(a AS datetimeoffset(0)) {in_zone}, CAST(a AS datetime2(0)) {in_zone}"
    rows = each_row(server, select, [(f"'{time.isoformat()}'", 0) for time in times])["rows"]
    for time, row in zip(times, rows, strict=True):
        instants = [time, time.replace(tzinfo=zone).astimezone(datetime.UTC)]
        assert row == [instant.astimezone(zone).isoformat() for instant in instants]


def test_mutated_json_is_judged_as_python_judges_it(server):
    dice = random.Random(4)
    seed = r' {"a": [1, -0.5e+3, true, null, {}], "b\u00e9\n": {"c": [[], "x"]}, "d": false}'
    texts = []
    for _ in range(1000):
        at = dice.randrange(len(seed))
        texts.append(seed[:at] + dice.choice(["", *seed]) + seed[at + dice.randrange(3) :])

    def judge(text):
        try:
            json.loads(text)
        except ValueError:
            return [0]
        return [1]

    rows = each_row(server, "ISJSON(a, VALUE)", [(f"'{text}'", 0) for text in texts])["rows"]
    assert rows == [judge(text) for text in texts]


@pytest.mark.parametrize("first_day", range(1, 8))
def test_weeks_start_on_the_sessions_first_day(server, first_day):
    days = [datetime.date(2020, 12, 20) + datetime.timedelta(n) for n in range(24)]
    values = ", ".join(f"(CAST('{day}' AS date))" for day in days)
    rows = server.sql(
        "master",
        f"SET DATEFIRST {first_day}; SELECT DATEPART(weekday, d), DATEPART(week, d), "
        f"DATETRUNC(week, d) FROM (VALUES {values}) t(d) ORDER BY d",
    )

    def start(day):
        return day - datetime.timedelta((day.isoweekday() - first_day) % 7)

    for day, row in zip(days, rows, strict=True):
        week = (start(day) - start(day.replace(month=1, day=1))).days // 7 + 1
        assert row == [(day - start(day)).days + 1, week, str(start(day))]


EXTREMES = [
    *["NULL", "0", "-1", "2", "7", "2147483647", "CAST(-9223372036854775808 AS bigint)"],
    *["CAST(255 AS tinyint)", "CAST(1 AS bit)", "-0.5", "9" * 38, "1.79e308", "1e-300"],
    *["CAST(1.5 AS real)", "$-922337203685477.5808", "0x", "0xFF00FE", "NEWID()"],
    *["''", "N'é😀 '", "'%[a'", "'12'", "'$.a[0]'", """'{"a":[1]}'""", "'#,0.0E+0;%'", "'dddd\\'"],
    *["'+14:00'", "'0001-01-01'", "CAST('9999-12-31 23:59:59.9999999 +01:00' AS datetimeoffset)"],
    *["CAST('23:59:59.9999999' AS time)", "CAST('1753-01-01' AS datetime)", "CURRENT_DATE"],
    *["CAST('2079-06-06' AS smalldatetime)", "CAST(CAST(1.5 AS varchar(9)) + '' AS sql_variant)"],
]


def documented(heading, pattern):
    page = (TESTS.parent / "docs/sql-functions.md").read_text()
    table = page.split(f"## {heading}\n\n")[1].split("\n\n")[0]
    return re.findall(f"`({pattern})`", table)


def refusal(server, expression):
    """The error's number, if it fails. Any failure must be one of T-SQL's or a named limit."""
    reply = server.api("sql", {"query": f"SELECT {expression}"})
    error = reply.json.get("error")
    if error and "number" not in error:
        assert re.search("(?<!that) is not supported|the limit", error["message"]), expression
    return error and error.get("number", -1)


def try_functions(server, dice, rounds):
    parts = ["year", "week", "weekday", "hour", "ns", "tz"]
    for name in documented("Functions", "[A-Z_0-9]+"):

        def call(count, name=name):
            arguments = dice.choices(EXTREMES, k=count)
            if arguments and name.startswith("DATE") and "PARTS" not in name:
                arguments[0] = dice.choice(parts)
            return refusal(server, f"{name}({', '.join(arguments)})")

        errors = [call(count) for count in range(11)]
        assert 195 not in errors, name
        counts = [count for count, error in enumerate(errors) if error not in (174, 189)]
        for _ in range(rounds):
            call(dice.choice(counts[:3]))


def test_every_documented_function_exists_and_survives_extreme_arguments(server):
    try_functions(server, random.Random(5), rounds=3)


@pytest.mark.slow
def test_functions_operators_and_conversions_survive_extreme_values(server):
    dice = random.Random(6)
    try_functions(server, dice, rounds=12)
    for kind, value in itertools.product(documented("Types", "[a-z][a-z_2]+"), EXTREMES):
        assert refusal(server, f"TRY_CAST({value} AS {kind})") in (None, 529, -1), (kind, value)
        refusal(server, f"CAST(IIF(RAND() < 2, CAST({value} AS sql_variant), 0) AS {kind})")
    for a, b in itertools.product(EXTREMES, repeat=2):
        refusal(server, f"{a} {dice.choice('+-*/%&')} ({b})")
        refusal(server, f"IIF({a} {dice.choice(['<', '=', 'LIKE'])} {b}, 1, 0)")
