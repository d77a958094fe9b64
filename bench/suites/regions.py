"""What a read region costs the primary's writers, and how far it lags while they write flat out.

Both servers, and the load generator, share this machine's cores and disk. The lag is the time from
reading the primary's sequence until the region shows it.
"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from bench import tool
from bench.context import Context
from bench.report import milliseconds, print_table, progress
from bench.systems.parallax import Parallax

TABLE = "telemetry"  # The load generator knows it by this name.
CONNECTIONS = 64
SAMPLE_SECONDS = 0.05


def time_lag(primary: Parallax, region: Parallax) -> float:
    goal, start = primary.sequence(), time.monotonic()
    while region.sequence() < goal:
        time.sleep(0.001)
    return time.monotonic() - start


def run(context: Context) -> None:
    options = context.options
    progress("regions")
    with context.start(Parallax) as primary, ThreadPoolExecutor(1) as pool:

        def write(workload: tool.Workload) -> float:
            load = tool.load(
                workload,
                primary.load_arguments(),
                connections=CONNECTIONS,
                keys=options.keys,
                seconds=options.seconds,
                seed=options.seed,
            )
            return load.operations / load.elapsed

        class Region(Parallax):
            options = primary.follow_options()

        primary.create_for_upserts(TABLE)
        write("preload")
        primary.settle(TABLE)
        alone = write("upsert")
        with context.start(Region) as region:
            primary.settle(TABLE)
            region.settle(TABLE)
            followed = pool.submit(write, "upsert")
            lags: list[float] = []
            while not lags or not followed.done():
                time.sleep(SAMPLE_SECONDS)
                lags.append(time_lag(primary, region))
            time_lag(primary, region)
            region.check_count(TABLE, options.keys)

    print_table(
        f"Regions: upserts from {CONNECTIONS} connections, {options.seconds} s a run",
        ["Regions", "Per second", "Median lag, ms", "Greatest lag, ms"],
        [
            ["0", f"{alone:,.0f}", "", ""],
            [
                "1",
                f"{followed.result():,.0f}",
                *map(milliseconds, (statistics.median(lags), max(lags))),
            ],
        ],
    )
