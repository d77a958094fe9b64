"""How fast one consumer catches up: with the change feed, or with MongoDB's change streams.

Each document is written by itself, once as an insert and once more as a replacement. The table
gives the client's share of the time, to show that the server is what is measured.
"""

import time
from dataclasses import dataclass

from bench import tool
from bench.context import Context
from bench.options import Options
from bench.processes import BenchError
from bench.report import print_table, progress, times
from bench.systems.logged import Logged, LoggedMongo, LoggedParallax, Reader

SYSTEMS: list[type[Logged]] = [LoggedParallax, LoggedMongo]
TABLE = "telemetry"  # The load generator knows it by this name.
WORK = {"Inserts": False, "Replacements, with previous versions": True}
PAGE_SIZES = (100, 1_000, 100_000)  # The last is more than a reply of either system can hold.
REPEATS = 3
TARGET = 3

type Case = tuple[str, int]  # With the page size.


@dataclass(frozen=True, order=True)
class Figures:
    per_second: float
    client_share: float


def catch_up(reader: Reader, page_size: int, expected: int) -> Figures:
    start, start_cpu = time.monotonic(), time.process_time()
    total = 0
    for count in reader(page_size):
        total += count
        if total >= expected:
            break
    elapsed = time.monotonic() - start
    if total != expected:
        raise BenchError(f"a reader got {total:,} changes, not {expected:,}")
    return Figures(total / elapsed, (time.process_time() - start_cpu) / elapsed)


def measure(store: Logged, options: Options) -> dict[Case, Figures]:
    store.create_for_upserts(TABLE)
    figures = {}
    for seed, (work, with_previous) in enumerate(WORK.items(), options.seed):
        reader = store.read_from_now(TABLE, with_previous=with_previous)
        server = store.load_arguments()
        tool.load("preload", server, connections=64, keys=options.keys, seconds=1, seed=seed)
        store.settle(TABLE)
        for size in PAGE_SIZES:
            runs = [catch_up(reader, size, options.keys) for _ in range(REPEATS)]
            figures[work, size] = sorted(runs)[REPEATS // 2]
    return figures


def run(context: Context) -> None:
    results = {}
    for kind in context.chosen(SYSTEMS):
        progress(f"feed: {kind.name}")
        with context.start(kind) as store:
            results[kind.name] = measure(store, context.options)

    rows = []
    for (work, size), ours in results[LoggedParallax.name].items():
        for name, cases in results.items():
            theirs = cases[work, size]
            figures = [f"{theirs.per_second:,.0f}", f"{theirs.client_share:.0%}"]
            rows.append(
                [work, f"{size:,}", name, *figures, times(ours.per_second / theirs.per_second)]
            )
    print_table(
        f"Change feed: {context.options.keys:,} changes, the median of {REPEATS} reads",
        ["Changes", "Page size", "System", "Per second", "Client's share", "Parallax's speed"],
        rows,
    )
    for work in WORK if LoggedMongo.name in results else ():
        best, peer = (
            max(results[kind.name][work, size] for size in PAGE_SIZES) for kind in SYSTEMS
        )
        ratio = best.per_second / peer.per_second
        title = f"Feed of {work.lower()}, each at its best page size"
        context.report.add_ratio_target(title, LoggedMongo.name, ratio, TARGET)
