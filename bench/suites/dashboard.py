"""Aggregates that are asked for again and again while new documents arrive."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from bench.context import Context
from bench.queries import SHAPES, Query, Rows
from bench.report import progress
from bench.suites.analytics import report_times, same_rows
from bench.systems.clickhouse import ClickHouse
from bench.systems.parallax import Parallax
from bench.tool import Dataset

TABLE = "telemetry"
BATCH_DOCUMENTS, BATCH_SECONDS = 1000, 0.1
TARGET_RATIO = 10


class Reusing(Parallax):
    options = ()


SYSTEMS: list[type[Reusing | ClickHouse]] = [Reusing, ClickHouse]


def refresh(
    system: Reusing | ClickHouse, queries: Sequence[Query], batches: Sequence[Path]
) -> tuple[list[float], list[Rows]]:
    """One query follows each batch at once. Gives each query's median time, and every answer."""
    seconds, answers = [], []
    for turn, batch in enumerate(batches):
        next_batch = time.monotonic() + BATCH_SECONDS
        system.add_file(TABLE, batch)
        start = time.perf_counter()
        answers.append(system.query(system.translate(queries[turn % len(queries)])))
        seconds.append(time.perf_counter() - start)
        time.sleep(max(next_batch - time.monotonic(), 0))
    return [statistics.median(seconds[n :: len(queries)]) for n in range(len(queries))], answers


def run(context: Context) -> None:
    options = context.options
    loaded = Dataset(TABLE, options.documents, options.seed)
    queries = [query for query in SHAPES[TABLE](loaded.count) if "COUNT(" in query.text]
    turns = 2 * options.repeats * len(queries)
    arriving = Dataset(TABLE, turns * BATCH_DOCUMENTS, options.seed, first=loaded.count)
    seconds, answers = {}, {}
    for kind in context.chosen(SYSTEMS):
        progress(f"dashboard: {kind.name}")
        with context.start(kind) as system:
            system.time_import(loaded)
            system.settle(TABLE)
            batches = arriving.write(system.folder, parts=turns)
            seconds[kind.name], answers[kind.name] = refresh(system, queries, batches)
            system.check_count(TABLE, loaded.count + arriving.count)
    for ours, *theirs in zip(*answers.values(), strict=True):
        if theirs and not same_rows(ours, theirs[0]):
            context.report.wrong_answers.append(f"dashboard: {ours}, not {theirs[0]}")
    title = f"Dashboard: {loaded.count:,} documents, and more before each query"
    report_times(context.report, title, [query.name for query in queries], seconds, TARGET_RATIO)
