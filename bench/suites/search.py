"""Selective filters and top-10s with every path indexed, from one connection."""

import json
import random
import statistics
from dataclasses import dataclass
from functools import reduce
from typing import Any

from bench import tool
from bench.context import Context
from bench.report import megabytes, milliseconds, print_table, progress, times
from bench.searches import Search, searches
from bench.systems.mongo import Mongo
from bench.systems.parallax import Parallax
from bench.systems.system import Searchable
from bench.tool import Dataset

SYSTEMS: list[type[Searchable]] = [Parallax, Mongo]
DISTINCT_SEARCHES = 1000  # Of each kind.
CHECKED_SEARCHES = 20
MOST_SLOWDOWN = 2


@dataclass(frozen=True)
class Figures:
    median_seconds: dict[str, float]
    answers: dict[str, list[object]]
    stored_bytes: int


def comparable(search: Search, documents: list[dict[str, Any]]) -> object:
    """As much of an answer as every right answer shares."""
    if search.order:
        return [reduce(dict.__getitem__, search.order.split("."), each) for each in documents]
    ids = sorted(each.get("id") or each["_id"] for each in documents)
    return ids if len(ids) < search.limit else search.limit


def measure(context: Context, kind: type[Searchable], count: int) -> Figures:
    progress(f"search: {kind.name}, {count:,} documents")
    options = context.options
    dataset = Dataset("telemetry", count, options.seed)
    table = dataset.shape
    seconds, answers = {}, {}
    with context.start(kind) as system:
        system.time_import(dataset)
        system.index_everything(table)
        system.settle(table)
        for name, draw in searches(count, random.Random(dataset.seed)).items():
            drawn = [draw() for _ in range(DISTINCT_SEARCHES)]
            answers[name] = [comparable(s, system.find(table, s)) for s in drawn[:CHECKED_SEARCHES]]
            requests = [json.dumps(system.request_for(table, each)) for each in drawn]
            server = [*system.load_arguments(), "--query", *requests]
            for length in (options.seconds / 3, options.seconds / 10):  # The first warms up.
                load = tool.load("query", server, connections=1, keys=1, seconds=length, seed=1)
                seconds[name] = load.p50
        return Figures(seconds, answers, system.stored_bytes(table))


def run(context: Context) -> None:
    report = context.report
    count = context.options.search_documents
    larger = count * context.options.search_growth
    results = {kind.name: measure(context, kind, count) for kind in context.chosen(SYSTEMS)}
    ours = results[Parallax.name]
    grown = results[f"Parallax on {larger:,}"] = measure(context, Parallax, larger)

    def ratios(other: Figures) -> dict[str, float]:
        return {name: other.median_seconds[name] / own for name, own in ours.median_seconds.items()}

    if peer := results.get(Mongo.name):
        report.wrong_answers += [
            f"search, {name}: Parallax gave {answer}, and MongoDB {peer.answers[name]}"
            for name, answer in ours.answers.items()
            if answer != peer.answers[name]
        ]
        report.add_ratio_target("Slowest search", Mongo.name, min(ratios(peer).values()), 1)
    slowdown = max(ratios(grown).values())
    report.add_target(
        f"Slowest search, on {larger:,} documents",
        f"{times(slowdown)} the time",
        f"at most {MOST_SLOWDOWN}x",
        met=slowdown <= MOST_SLOWDOWN,
    )
    columns = [each.median_seconds for each in results.values()]
    rows = [[name, *(milliseconds(each[name]) for each in columns)] for name in ours.answers]
    means = (statistics.geometric_mean(each.values()) for each in columns)
    rows.append(["geometric mean", *map(milliseconds, means)])
    rows.append(["on disk, MB", *(megabytes(each.stored_bytes) for each in results.values())])
    print_table(f"Search: {count:,} documents, median ms", ["Query", *results], rows)
