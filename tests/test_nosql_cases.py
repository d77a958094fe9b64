"""Runs the cases in queries/nosql/*.test, in one page and again a row at a time.

The files are laid out as test_sql_cases.py says. Each has one container, a row is one JSON value,
and an error is just "! some words".
"""

import json

import pytest
from harness import TESTS
from nosql_client import create_container, page, run
from test_sql_cases import read_file


def spell(rows, is_ordered):
    """As text in which true is not 1, 1 is 1.0, and the order of properties does not count."""
    spelt = [
        json.dumps(json.loads(row, parse_int=float), sort_keys=True, ensure_ascii=False)
        for row in rows
    ]
    return spelt if is_ordered else sorted(spelt)


def problem_with(server, container, case):
    reply = page(server, container, case.query)
    if case.expected["!"] or reply.status != 200:
        words = case.expected["!"] or ["no error"]
        return None if reply.status == 400 and words[0] in reply.json["message"] else reply.text
    is_ordered = "ORDER BY" in case.query
    for size in ("-1", "1"):
        rows = run(server, container, case.query, headers={"x-ms-max-item-count": size})
        if spell(map(json.dumps, rows), is_ordered) != spell(case.expected["="], is_ordered):
            return f"with pages of {size}: {json.dumps(rows, ensure_ascii=False)}"
    return None


@pytest.mark.parametrize("path", sorted(TESTS.glob("queries/nosql/*.test")), ids=lambda p: p.stem)
def test_cases(server, path):
    containers, cases = read_file(path, "")
    assert cases
    container = create_container(server, "cases", path.stem, ["/id"], containers.get("c", []))
    failures = [
        f"{path.name}:{case.line}\n{case.query}{problem}"
        for case in cases
        if (problem := problem_with(server, container, case))
    ]
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
