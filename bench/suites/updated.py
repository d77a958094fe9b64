"""Analytical queries once one document in twenty has been replaced."""

from dataclasses import replace
from itertools import islice

from bench.context import Context
from bench.queries import SHAPES
from bench.report import progress
from bench.suites.analytics import check_answers, report_times, time_queries
from bench.systems.clickhouse import ReplacingClickHouse
from bench.systems.parallax import Parallax
from bench.tool import Dataset

SYSTEMS: list[type[Parallax | ReplacingClickHouse]] = [Parallax, ReplacingClickHouse]
TABLE = "telemetry"
ONE_IN = 20
TARGET_RATIO = 6


def update(system: Parallax | ReplacingClickHouse, loaded: Dataset) -> None:
    [file] = system.write_files(replace(loaded, seed=loaded.seed + 1))
    with file.open("rb") as lines:
        chosen = b"".join(islice(lines, 0, None, ONE_IN))
    file.write_bytes(chosen)
    if isinstance(system, Parallax):
        system.import_files(TABLE, [file], "--overwrite")
    else:
        system.add_file(TABLE, file)


def run(context: Context) -> None:
    dataset = Dataset(TABLE, context.options.documents, context.options.seed)
    queries = SHAPES[TABLE](dataset.count)
    results = {}
    for kind in context.chosen(SYSTEMS):
        progress(f"updated: {kind.name}")
        with context.start(kind) as system:
            system.time_import(dataset)
            system.settle(TABLE)
            update(system, dataset)
            system.check_count(TABLE, dataset.count)
            texts = [system.translate(query) for query in queries]
            results[kind.name] = time_queries(system, texts, context.options.repeats)
    names = [query.name for query in queries]
    check_answers(context.report, "updated", names, results)
    for state in results[Parallax.name].seconds:
        title = f"Updated: one in {ONE_IN} of {dataset.count:,} documents, {state}"
        seconds = {name: result.seconds[state] for name, result in results.items()}
        report_times(context.report, title, names, seconds, TARGET_RATIO)
