"""Runs the cases in queries/LANGUAGE/*.test, over the tail and again over flushed files.

Blank lines part the blocks of a file, and lines that start with # are comments. A block is one of:

    @load CONTAINER     followed by one JSON document per line, for the file's own database
    @database NAME      where the queries after it run, if not in the file's own
    a query             in which $DB stands for the file's own database, followed by any of:
      = 1, "a", null    a row, as JSON values; order matters if the query has ORDER BY, or
                        has KQL's sort or top, or the comment // in order
      ~ id, total       the columns' names
      : varchar, int    the columns' types
      ! 207 some words  an error, by its number (0 for none) and part of its message
"""

import json
import re
from dataclasses import dataclass, field
from decimal import Decimal

import pytest
from dataflow_client import preview_as_sql
from harness import TESTS
from kql_client import ask_as_sql

LANGUAGES = {
    "tsql": lambda server, database, query: server.api(
        "sql", {"database": database, "query": query}
    ),
    "kql": ask_as_sql,
    "dataflow": preview_as_sql,
}
ORDERED = re.compile(r"ORDER BY|\| sort by|\| top\b|// in order")


@dataclass
class Case:
    line: int
    database: str
    query: str = ""
    expected: dict = field(default_factory=lambda: {mark: [] for mark in "=~:!"})


def read_blocks(path):
    block = []
    for number, line in enumerate([*path.read_text().splitlines(), ""], start=1):
        if line and not line.startswith("#"):
            block.append(line)
        elif not line and block:
            yield number - len(block), block
            block = []


def read_file(path, own_database):
    containers, cases, database = {}, [], own_database
    for number, lines in read_blocks(path):
        directive, _, argument = lines[0].partition(" ")
        if directive == "@load":
            containers[argument] = [json.loads(line) for line in lines[1:]]
        elif directive == "@database":
            database = argument.replace("$DB", own_database)
        else:
            case = Case(number, database)
            for line in lines:
                if line[0] in case.expected:
                    case.expected[line[0]].append(line[2:])
                else:
                    case.query += line.replace("$DB", own_database) + "\n"
            cases.append(case)
    return containers, cases


def exact(text):
    """Parses JSON so that no digit is lost, and true is not 1."""

    def tag(value):
        return [tag(item) for item in value] if isinstance(value, list) else (value is True, value)

    parsed = json.loads(text, parse_float=Decimal)
    return tag(parsed["rows"] if isinstance(parsed, dict) else parsed)


def passes(case, reply):
    if case.expected["!"]:
        number, _, words = case.expected["!"][0].partition(" ")
        error = reply.json.get("error", {})
        return (
            400 <= reply.status < 500
            and error.get("number", 0) == int(number)
            and words in error["message"]
        )
    if reply.status != 200:
        return False
    for mark, key in (("~", "name"), (":", "type")):
        found = ", ".join(column[key] for column in reply.json["columns"])
        if case.expected[mark] not in ([], [found]):
            return False
    wanted, rows = [exact(f"[{row}]") for row in case.expected["="]], exact(reply.text)
    if ORDERED.search(case.query):
        return rows == wanted
    return len(rows) == len(wanted) and all(rows.count(row) == wanted.count(row) for row in wanted)


@pytest.mark.parametrize(
    "path",
    sorted(path for name in LANGUAGES for path in TESTS.glob(f"queries/{name}/*.test")),
    ids=lambda p: f"{p.parent.name}/{p.stem}",
)
def test_cases(server, path):
    own_database = f"{path.parent.name}_{path.stem}"
    containers, cases = read_file(path, own_database)
    assert cases
    assert server.cosmos("POST", "/dbs", {"id": own_database}).status == 201
    for name, documents in containers.items():
        server.load(own_database, name, documents)
    for stage in ("in the tail", "flushed"):
        failures = []
        for case in cases:
            reply = LANGUAGES[path.parent.name](server, case.database, case.query)
            if not passes(case, reply):
                failures.append(f"{path.name}:{case.line}, {stage}\n{case.query}{reply.text}")
        if failures:
            pytest.fail("\n\n".join(failures), pytrace=False)
        for name in containers:
            server.flush(own_database, name)
