"""Work that is mostly overhead, beside PostgreSQL's equivalent. Each has an ordinary driver."""

import itertools
import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from bench.context import Context
from bench.report import milliseconds, print_table, progress, times
from bench.systems.parallax import Parallax
from bench.systems.postgres import Postgres
from bench.tool import Dataset

ROWS = 1000
RESTARTS = 3
MOST_SLOWDOWN = 2
AGGREGATE = "SELECT {method}, COUNT(*), AVG({total}) FROM orders GROUP BY {method}"
FETCH = "SELECT id, {method}, {total} FROM orders"

type Work = Mapping[str, Callable[[], object]]


def fetch(connection: Any, sql: str) -> object:
    cursor = connection.cursor()
    cursor.execute(sql)
    return cursor.fetchall()


def common_work(system: Parallax | Postgres, connection: Any, **columns: str) -> Work:
    def connect() -> None:
        with closing(system.connect()) as another:
            fetch(another, "SELECT 1")

    return {
        f"Aggregate {ROWS:,} rows": lambda: fetch(connection, AGGREGATE.format(**columns)),
        f"Fetch {ROWS:,} rows": lambda: fetch(connection, FETCH.format(**columns)),
        "Connect, and SELECT 1": connect,
    }


def work_of(system: Parallax | Postgres, connection: Any) -> Work:
    names = (f"made{number}" for number in itertools.count())
    if isinstance(system, Parallax):
        work = common_work(system, connection, method="payment.method", total="total")
        return {**work, "Create a container": lambda: system.create_container(next(names))}
    columns = {"method": "doc #>> '{payment,method}'", "total": "(doc -> 'total')::float8"}
    create = "CREATE TABLE {} (id text PRIMARY KEY, doc jsonb)"
    return {
        **common_work(system, connection, **columns),
        "Create a container": lambda: connection.execute(create.format(next(names))),
    }


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def measure(context: Context, system: Parallax | Postgres) -> dict[str, float]:
    options = context.options
    system.time_import(Dataset("orders", ROWS, options.seed))
    system.settle("orders")
    with closing(system.connect()) as connection:
        seconds = {
            name: median_seconds(action, 10 * options.repeats)
            for name, action in work_of(system, connection).items()
        }
    large = Dataset("telemetry", options.documents, options.seed)
    system.time_import(large)
    system.settle(large.shape)
    starts = []
    for _ in range(RESTARTS):
        system.stop_cleanly()
        start = time.perf_counter()
        system.start()
        system.read_any(large.shape)
        starts.append(time.perf_counter() - start)
    return seconds | {f"Start with {large.count:,} documents": statistics.median(starts)}


def run(context: Context) -> None:
    systems: list[type[Parallax | Postgres]] = [Parallax, Postgres]
    results = {}
    for kind in context.chosen(systems):
        progress(f"small: {kind.name}")
        with context.start(kind) as system:
            results[kind.name] = measure(context, system)
    rows = []
    for work, ours in results[Parallax.name].items():
        rows.append([work, *(milliseconds(each[work]) for each in results.values())])
        if peer := results.get(Postgres.name):
            measured = f"{times(ours / peer[work])} PostgreSQL's time"
            is_met = ours <= MOST_SLOWDOWN * peer[work]
            context.report.add_target(work, measured, f"at most {MOST_SLOWDOWN}x", met=is_met)
    print_table("Small things: median ms", ["Work", *results], rows)
