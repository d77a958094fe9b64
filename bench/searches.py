"""Selective queries on telemetry, in a form that Cosmos DB and MongoDB can both be given."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bench.queries import START_MILLISECONDS, STEP_MILLISECONDS

OPERATORS = {"=": "$eq", ">=": "$gte", "<": "$lt"}


@dataclass(frozen=True)
class Search:
    tests: Sequence[tuple[str, str, object]]  # A path, an operator and a value.
    order: str | None = None
    descending: bool = False
    limit: int = 100

    def as_query(self) -> dict[str, Any]:
        text = f"SELECT TOP {self.limit} * FROM c"
        tests = [f"c.{path} {operator} @p{n}" for n, (path, operator, _) in enumerate(self.tests)]
        if tests:
            text += " WHERE " + " AND ".join(tests)
        if self.order:
            text += f" ORDER BY c.{self.order} {'DESC' if self.descending else 'ASC'}"
        parameters = [{"name": f"@p{n}", "value": test[2]} for n, test in enumerate(self.tests)]
        return {"query": text, "parameters": parameters}

    def as_find(self) -> dict[str, Any]:
        tests: dict[str, dict[str, object]] = {}
        for path, operator, value in self.tests:
            tests.setdefault(path, {})[OPERATORS[operator]] = value
        if not self.order:
            return {"filter": tests, "limit": self.limit}
        # A wildcard index sorts only by a path that the filter names.
        tests = tests or {self.order: {"$gte": -1e300}}
        sort = {self.order: -1 if self.descending else 1}
        return {"filter": tests, "sort": sort, "limit": self.limit}


def searches(count: int, dice: random.Random) -> dict[str, Callable[[], Search]]:
    """Each kind of search, as a function that draws one. None gives more rows as `count` grows."""

    def moment() -> int:
        return START_MILLISECONDS + dice.randrange(count * STEP_MILLISECONDS)

    def span(milliseconds: int) -> list[tuple[str, str, object]]:
        start = moment()
        return [("ts", ">=", start), ("ts", "<", start + milliseconds)]

    def temperature() -> tuple[str, str, object]:
        return "reading.temperature", "=", round(dice.uniform(15, 27), 2)

    def device() -> tuple[str, str, object]:
        return "device.serial", "=", f"dev-{100_000 + dice.randrange(1000, 5000)}"

    return {
        "a number, equal": lambda: Search([("ts", "=", moment())]),
        "a range of 20": lambda: Search(span(20 * STEP_MILLISECONDS)),
        "nested text, first 10": lambda: Search([device()], limit=10),
        "nested number, first 10": lambda: Search([temperature()], limit=10),
        "two paths": lambda: Search([*span(1000 * STEP_MILLISECONDS), ("status", "=", "error")]),
        "top 10": lambda: Search([], "ts", descending=True, limit=10),
        "top 10, nested": lambda: Search([], "reading.temperature", limit=10),
        "top 10 after a value": lambda: Search([("ts", ">=", moment())], "ts", limit=10),
    }
