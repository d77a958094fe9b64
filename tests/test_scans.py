"""Scans over many blocks, where filters skip some and a top-N's cut-off moves, against Python."""

import random

import pytest

ROUNDS = 6


@pytest.fixture(scope="module")
def rows(server):
    dice = random.Random(3)
    model = {}
    for turn in range(ROUNDS):
        fresh = [
            {
                "id": str(dice.randrange(40_000)),
                "turn": turn,
                "few": dice.choice([None, *range(5)]),
                "many": None if dice.random() < 0.001 else dice.randrange(10**9),
                "real": dice.randrange(300) + (0.5 if turn > 3 else 0),
                "word": dice.choice([None, "", "é", *(f"word {n:020}" for n in range(9))]),
                "flag": dice.choice([None, True, False]),
            }
            for _ in range(9000 >> (turn % 3))
        ]
        server.load("d", "c", fresh)
        model |= {row["id"]: row for row in fresh}
        if turn < ROUNDS - 2:
            server.flush("d", "c")
    return list(model.values())


@pytest.mark.parametrize("column", ["turn", "few", "many", "real", "word"])
@pytest.mark.parametrize("direction", ["ASC", "DESC"])
@pytest.mark.parametrize("count", [1, 200])
def test_top_rows(server, rows, column, direction, count):
    by_id = sorted(rows, key=lambda row: row["id"])
    ordered = sorted(
        by_id,
        key=lambda row: (row[column] is not None, row[column] if row[column] is not None else 0),
        reverse=direction == "DESC",
    )[:count]
    query = f"SELECT TOP {count} {column} FROM c ORDER BY {column} {direction}"
    assert server.sql("d", query) == [[row[column]] for row in ordered]
    query = f"SELECT TOP {count} id FROM c ORDER BY {column} {direction}, id"
    assert server.sql("d", query) == [[row["id"]] for row in ordered]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("turn = 2", lambda row: row["turn"] == 2),
        ("turn >= 1 AND few IS NULL", lambda row: row["turn"] >= 1 and row["few"] is None),
        ("few <> 3 AND flag = 1", lambda row: row["few"] not in (3, None) and row["flag"]),
        ("many < 1000000 OR many IS NULL", lambda row: (row["many"] or 0) < 10**6),
        ("real BETWEEN 10 AND 10.5", lambda row: 10 <= row["real"] <= 10.5),
        ("word LIKE '%7' AND word > 'a'", lambda row: (row["word"] or "").endswith("7")),
        ("word IN ('', 'é')", lambda row: row["word"] in ("", "é")),
        ("few > 0 AND 4 / few = 2", lambda row: row["few"] == 2),
        ("id IN (SELECT id FROM c WHERE turn = 5)", lambda row: row["turn"] == 5),
    ],
)
def test_filters(server, rows, condition, holds):
    columns = list(rows[0])
    expected = sorted([row[name] for name in columns] for row in rows if holds(row))
    assert expected
    query = f"SELECT {', '.join(columns)} FROM c WHERE {condition} ORDER BY id"
    assert server.sql("d", query) == expected
