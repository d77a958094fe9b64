"""What writes and analytics cost each other, when both want every core."""

import itertools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench import tool
from bench.context import Context
from bench.processes import CORES
from bench.queries import SHAPES
from bench.report import milliseconds, print_table, progress, times
from bench.systems.parallax import Parallax
from bench.tool import Dataset

TABLE = "telemetry"
CONNECTIONS = 64


@dataclass(frozen=True)
class Figures:
    writes: float  # Each second, as are the queries.
    p99: float
    queries: float
    cores: float  # That the server used.


class Watched(Parallax):
    def ask_until(self, queries: Sequence[str], end: float) -> int:
        with self.another_client() as client:
            for asked, sql in enumerate(itertools.cycle(queries)):
                if time.monotonic() >= end:
                    return asked
                client.query(sql)
        return 0

    def cpu_seconds(self) -> float:
        return self._server.cpu_seconds()


def run(context: Context) -> None:
    options = context.options
    seeds = itertools.count(options.seed + 1)
    progress("isolation: Parallax")
    with context.start(Watched) as server, ThreadPoolExecutor(CORES) as analysts:
        server.create_for_upserts(TABLE)
        server.time_import(Dataset(TABLE, options.documents, options.seed))
        queries = [server.translate(query) for query in SHAPES[TABLE](options.documents)]

        def measure(*, rate: float | None, with_queries: bool) -> Figures:
            """A rate of None is no writes, and 0 is as many as the server takes."""
            server.settle(TABLE)
            for sql in queries:
                server.query(sql)
            start, cpu_before = time.monotonic(), server.cpu_seconds()
            asking = [
                analysts.submit(server.ask_until, queries, start + options.seconds)
                for _ in range(CORES if with_queries else 0)
            ]
            writes, p99 = 0, 0.0
            if rate is not None:
                load = tool.load(
                    "upsert",
                    [*server.load_arguments(), "--rate", rate],
                    connections=CONNECTIONS,
                    keys=options.keys,
                    seconds=options.seconds,
                    seed=next(seeds),
                )
                server.catch_up(TABLE)
                writes, p99 = load.operations, load.p99
            written = time.monotonic()
            asked = sum(each.result() for each in asking)
            cores = (server.cpu_seconds() - cpu_before) / (time.monotonic() - start)
            return Figures(writes / (written - start), p99, asked / options.seconds, cores)

        quiet = measure(rate=None, with_queries=True)
        peak = measure(rate=0, with_queries=False)
        half = measure(rate=peak.writes / 2, with_queries=False)
        half_busy = measure(rate=peak.writes / 2, with_queries=True)
        peak_busy = measure(rate=0, with_queries=True)

    runs = {
        "Queries alone": quiet,
        "Writes alone, at peak": peak,
        "Writes alone, at half of that": half,
        "Queries, and writes at half": half_busy,
        "Queries, and all the writes that fit": peak_busy,
    }
    print_table(
        f"Isolation: {options.documents:,} documents, of which {options.keys:,} are upserted",
        ["Work", "Writes a second", "p99, ms", "Queries a second", "Server's cores"],
        [
            [work, f"{f.writes:,.0f}", milliseconds(f.p99), f"{f.queries:.1f}", f"{f.cores:.2f}"]
            for work, f in runs.items()
        ],
    )
    # What the writes alone take is not the queries' to answer for.
    query_cost = (half_busy.cores - half.cores) / half_busy.queries / (quiet.cores / quiet.queries)
    for work, ratio, least, most in (
        ("Write p99 at half of peak, beside queries", half_busy.p99 / half.p99, None, 1.5),
        ("Queries beside those writes", half_busy.queries / quiet.queries, 0.33, None),
        ("A query's CPU time beside them", query_cost, None, 1.5),
        ("Peak writes beside queries", peak_busy.writes / peak.writes, 0.9, None),
    ):
        target = f"at least {least}x" if least else f"at most {most}x"
        is_met = (least or 0) <= ratio <= (most or ratio)
        context.report.add_target(work, f"{times(ratio)} that alone", target, met=is_met)
