"""Analytical queries over a loaded table, with every answer checked against the peers'."""

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from bench.context import Context
from bench.kql_queries import as_kql
from bench.options import Options
from bench.queries import SHAPES, Rows
from bench.report import Report, Row, megabytes, milliseconds, print_table, progress, times
from bench.systems.clickhouse import ClickHouse
from bench.systems.duck import DuckDb
from bench.systems.parallax import Parallax
from bench.systems.system import Warehouse
from bench.tool import Dataset

SYSTEMS: list[type[Warehouse]] = [Parallax, ClickHouse, DuckDb]
TARGET_PEER = ClickHouse.name
TARGET_RATIO = 2
LEAST_RATIO = 0.7
KQL_TARGET_RATIO = 1.2


@dataclass(frozen=True)
class Result:
    """One system's figures for one data set. Each list has an entry per query."""

    seconds: Mapping[str, Sequence[float]]  # For the "first run", and the "warm median".
    answers: Sequence[Sequence[Rows]]  # From every run.


def same_value(a: object, b: object) -> bool:
    if isinstance(a, float | int) and isinstance(b, float | int | Decimal):
        exact = isinstance(a, int) and isinstance(b, int)
        return a == b if exact else math.isclose(a, b, rel_tol=1e-9)  # Sums differ in their order.
    return str(a) == str(b)  # A date equals its text.


def same_rows(a: Rows, b: Rows) -> bool:
    return len(a) == len(b) and all(
        len(x) == len(y) and all(map(same_value, x, y)) for x, y in zip(a, b, strict=True)
    )


def load(system: Warehouse, dataset: Dataset) -> Row:
    load_seconds = system.time_import(dataset)
    system.settle(dataset.shape)
    size = megabytes(system.stored_bytes(dataset.shape))
    if isinstance(system, Parallax):
        size += f", of which columns {megabytes(system.column_bytes(dataset.shape))}"
    return [system.name, f"{load_seconds:.2f}", size]


def time_queries(system: Warehouse, queries: Sequence[str], repeats: int) -> Result:
    return time_calls([partial(system.query, sql) for sql in queries], repeats)


def time_calls(queries: Sequence[Callable[[], Rows]], repeats: int) -> Result:
    seconds: list[list[float]] = [[] for _ in queries]
    answers: list[list[Rows]] = [[] for _ in queries]
    for _ in range(1 + repeats):
        for index, query in enumerate(queries):
            start = time.perf_counter()
            answers[index].append(query())
            seconds[index].append(time.perf_counter() - start)
    first = [runs[0] for runs in seconds]
    warm = [statistics.median(runs[1:]) for runs in seconds]
    return Result({"first run": first, "warm median": warm}, answers)


def check_answers(
    report: Report, shape: str, queries: Sequence[str], results: Mapping[str, Result]
) -> None:
    """Compares every answer with Parallax's first."""
    for index, query in enumerate(queries):
        ours = results[Parallax.name].answers[index][0]
        for name, result in results.items():
            if other := [rows for rows in result.answers[index] if not same_rows(ours, rows)]:
                report.wrong_answers.append(
                    f"{shape}, {query}: Parallax gave {ours}, then {name} gave {other[0]}"
                )


def report_times(
    report: Report,
    title: str,
    queries: Sequence[str],
    seconds: Mapping[str, Sequence[float]],
    target_ratio: float = TARGET_RATIO,
) -> None:
    labels = [*queries, "geometric mean"]
    columns = {name: [*each, statistics.geometric_mean(each)] for name, each in seconds.items()}
    ratios = {
        name: [theirs / ours for theirs, ours in zip(column, columns[Parallax.name], strict=True)]
        for name, column in columns.items()
        if name != Parallax.name
    }
    cells = {f"{name}, ms": map(milliseconds, column) for name, column in columns.items()}
    cells |= {f"Against {name}": map(times, column) for name, column in ratios.items()}
    print_table(title, ["Query", *cells], list(zip(labels, *cells.values(), strict=True)))
    if TARGET_PEER in ratios:
        report.add_ratio_target(title, TARGET_PEER, ratios[TARGET_PEER][-1], target_ratio)
        slowest = min(ratios[TARGET_PEER])
        report.add_ratio_target(f"{title}, slowest query", TARGET_PEER, slowest, LEAST_RATIO)


def compare_language(
    context: Context,
    language: str,
    dataset: Dataset,
    pairs: Mapping[str, tuple[Callable[[], Rows], Callable[[], Rows]]],
    most_slowdown: float,
) -> None:
    """Runs each query in T-SQL and in another language, by turns on one warm server."""
    names, count = list(pairs), len(pairs)
    calls = [pair[side] for side in range(2) for pair in pairs.values()]
    both = time_calls(calls, context.options.repeats)
    answers = {Parallax.name: both.answers[:count], language: both.answers[count:]}
    results = {name: Result({}, each) for name, each in answers.items()}
    check_answers(context.report, dataset.shape, names, results)

    warm = both.seconds["warm median"]
    sql, other = ([*each, statistics.geometric_mean(each)] for each in (warm[:count], warm[count:]))
    rows = [
        [name, milliseconds(a), milliseconds(b), times(b / a)]
        for name, a, b in zip([*names, "geometric mean"], sql, other, strict=True)
    ]
    title = f"{language}: {dataset.count:,} {dataset.shape} documents, warm median"
    print_table(title, ["Query", "T-SQL, ms", f"{language}, ms", f"{language}'s time"], rows)
    ratio = other[-1] / sql[-1]
    measured, target = f"{times(ratio)} T-SQL's time", f"at most {most_slowdown}x"
    context.report.add_target(title, measured, target, met=ratio <= most_slowdown)


def compare_kql(context: Context, system: Parallax, dataset: Dataset) -> None:
    pairs = {
        query.name: (
            partial(system.query, system.translate(query)),
            partial(system.query_kql, as_kql(dataset.shape, query.name, dataset.count)),
        )
        for query in SHAPES[dataset.shape](dataset.count)
    }
    compare_language(context, "KQL", dataset, pairs, KQL_TARGET_RATIO)


def run_dataset(context: Context, dataset: Dataset) -> None:
    queries = SHAPES[dataset.shape](dataset.count)
    names = [query.name for query in queries]
    loads, results = [], {}
    for kind in context.chosen(SYSTEMS):
        progress(f"analytics, {dataset.shape}: {kind.name}")
        with context.start(kind) as system:
            loads.append(load(system, dataset))
            texts = [system.translate(query) for query in queries]
            results[kind.name] = time_queries(system, texts, context.options.repeats)
            if isinstance(system, Parallax):
                compare_kql(context, system, dataset)
    check_answers(context.report, dataset.shape, names, results)

    title = f"Analytics: {dataset.count:,} {dataset.shape} documents"
    print_table(f"{title}, load", ["System", "Seconds", "On disk, MB"], loads)
    for state in results[Parallax.name].seconds:
        seconds = {name: result.seconds[state] for name, result in results.items()}
        report_times(context.report, f"{title}, {state}", names, seconds)


def datasets(options: Options) -> list[Dataset]:
    fewer = options.other_documents or math.ceil(options.documents / 4)
    return [
        Dataset(shape, options.documents if shape == "telemetry" else fewer, options.seed)
        for shape in options.shapes
    ]


def run(context: Context) -> None:
    for dataset in datasets(context.options):
        run_dataset(context, dataset)
