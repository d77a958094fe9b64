"""An empty server, from being started until it has answered /healthz and a signed request."""

import statistics
import time

from bench.context import Context
from bench.report import milliseconds, print_table, progress
from bench.systems.parallax import Parallax

STARTS = 9
TARGET_SECONDS = 0.2


def time_start(context: Context) -> float:
    with context.start(Parallax) as server:
        server.check_health()
        return time.monotonic() - server.launched


def run(context: Context) -> None:
    progress("startup: Parallax")
    seconds = [time_start(context) for _ in range(STARTS)]
    median = statistics.median(seconds)
    print_table(
        f"Startup: {STARTS} empty servers, until the first answers",
        ["Fastest, ms", "Median, ms", "Slowest, ms"],
        [[milliseconds(figure) for figure in (min(seconds), median, max(seconds))]],
    )
    context.report.add_target(
        "Startup, median",
        f"{milliseconds(median)} ms",
        f"at most {TARGET_SECONDS * 1000:.0f} ms",
        met=median <= TARGET_SECONDS,
    )
