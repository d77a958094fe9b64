"""JSON_VALUE and JSON_QUERY read a stored column's nested columns, and must answer as its text."""

import itertools
import json
import random

import pytest
from awkward_documents import nested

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
