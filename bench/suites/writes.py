"""Durable upserts and point reads of telemetry, from connections that each wait for their reply."""

import itertools
import time
from dataclasses import dataclass

from bench import tool
from bench.context import Context
from bench.options import Options
from bench.report import milliseconds, print_table, progress, times
from bench.systems.mongo import Mongo
from bench.systems.parallax import Parallax
from bench.systems.postgres import Postgres
from bench.systems.system import DocumentStore
from bench.tool import Workload

SYSTEMS: list[type[DocumentStore]] = [Parallax, Postgres, Mongo]
TABLE = "telemetry"  # The load generator knows it by this name.
UPSERTS, READS, INDEXED_UPSERTS = "Durable upserts", "Point reads", "Upserts, every path indexed"
WORK: dict[str, Workload] = {UPSERTS: "upsert", READS: "read", INDEXED_UPSERTS: "upsert"}
TARGET_CONNECTIONS = 64
TARGET_RATIO = 2  # With any other number of connections, it is 1.

type Case = tuple[str, int]  # With the number of connections.


@dataclass(frozen=True)
class Figures:
    per_second: float
    p50: float
    p99: float


def measure(store: DocumentStore, options: Options) -> dict[Case, Figures]:
    seeds = itertools.count(options.seed)

    def drive(workload: Workload, connections: int, seconds: float) -> Figures:
        load = tool.load(
            workload,
            store.load_arguments(),
            connections=connections,
            keys=options.keys,
            seconds=seconds,
            seed=next(seeds),
        )
        elapsed = load.elapsed
        if workload != "read":
            store.catch_up(TABLE)
            elapsed = time.monotonic() - load.start
        return Figures(load.operations / elapsed, load.p50, load.p99)

    store.create_for_upserts(TABLE)
    drive("preload", TARGET_CONNECTIONS, options.seconds)
    figures = {}
    for work, workload in WORK.items():
        if work == INDEXED_UPSERTS:
            store.index_everything(TABLE)
        for connections in options.connections:
            store.settle(TABLE)
            drive(workload, connections, options.seconds / 5)  # Warms up.
            figures[work, connections] = drive(workload, connections, options.seconds)
    store.check_count(TABLE, options.keys)
    return figures


def run(context: Context) -> None:
    options = context.options
    results = {}
    for kind in context.chosen(SYSTEMS):
        progress(f"writes: {kind.name}")
        with context.start(kind) as store:
            results[kind.name] = measure(store, options)

    rows = []
    for (work, connections), ours in results[Parallax.name].items():
        for name, cases in results.items():
            theirs = cases[work, connections]
            ratio = ours.per_second / theirs.per_second
            figures = [f"{theirs.per_second:,.0f}", *map(milliseconds, (theirs.p50, theirs.p99))]
            rows.append([work, str(connections), name, *figures, times(ratio)])
        rates = {name: cases[work, connections].per_second for name, cases in results.items()}
        del rates[Parallax.name]
        if best := max(rates, key=rates.__getitem__, default=None):
            target = TARGET_RATIO if connections == TARGET_CONNECTIONS else 1
            title = f"{work}, {connections} connections"
            context.report.add_ratio_target(title, best, ours.per_second / rates[best], target)
    print_table(
        f"Writes and reads: {options.keys:,} keys, {options.seconds} s a run",
        ["Work", "Connections", "System", "Per second", "p50, ms", "p99, ms", "Parallax's speed"],
        rows,
    )
