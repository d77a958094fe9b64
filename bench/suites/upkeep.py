"""What time does to the lake: many updates, a trickle of writes, and containers that stay idle."""

import statistics
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from bench.context import Context
from bench.queries import SHAPES, Rows
from bench.report import megabytes, milliseconds, print_table, progress, times
from bench.suites.analytics import same_rows
from bench.systems.parallax import Parallax
from bench.tool import Dataset

TABLE = "telemetry"
UPDATES = 5
LAGS = 3
TARGET_SLOWDOWN = 1.3
QUIET_SECONDS = 11  # After which compaction clears away dead rows more eagerly.
PERIODS = 4
TARGET_GROWTH = 1.25
TARGET_CORE_SHARE = 0.01


@dataclass(frozen=True)
class Sample:
    files: int
    memory_bytes: int
    core_share: float


class Watched(Parallax):
    """Keeps old versions briefly, so that it reaches a steady state in seconds, not in an hour."""

    options = ("--lake-retention", "10s", "--feed-retention", "10s")

    def upsert(self, table: str, document: dict[str, object]) -> None:
        self._api(f"import/bench/{table}?overwrite=true", document)

    def watch(self, seconds: int, each_second: Callable[[], None]) -> Sample:
        cpu_before, start = self._server.cpu_seconds(), time.monotonic()
        most_files = 0
        for second in range(1, seconds + 1):
            each_second()
            files = sum(len(names) for _, _, names in (self._data / "lake").walk())
            most_files = max(most_files, files)
            time.sleep(max(start + second - time.monotonic(), 0))
        share = (self._server.cpu_seconds() - cpu_before) / (time.monotonic() - start)
        return Sample(most_files, self._server.resident_bytes(), share)


def time_queries(server: Parallax, dataset: Dataset, repeats: int) -> tuple[float, list[Rows]]:
    """Gives the geometric mean of the warm medians, and the answers."""
    medians, answers = [], []
    for sql in map(server.translate, SHAPES[TABLE](dataset.count)):
        answers.append(server.query(sql))
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            server.query(sql)
            seconds.append(time.perf_counter() - start)
        medians.append(statistics.median(seconds))
    return statistics.geometric_mean(medians), answers


def write_every_version(server: Parallax, last: Dataset) -> None:
    """Rows run up to a few versions behind their neighbours. If all kept step, the rows of a
    segment would die together, and there would be nothing left to compact."""
    versions: deque[list[bytes]] = deque(maxlen=LAGS)
    for step in range(UPDATES + LAGS):
        progress(f"upkeep: updates, pass {step + 1} of {UPDATES + LAGS}")
        [file] = server.write_files(Dataset(TABLE, last.count, last.seed - UPDATES + step))
        versions.appendleft(file.read_bytes().splitlines(keepends=True) if step <= UPDATES else [])
        with file.open("wb") as output:
            for row in range(last.count):
                if row % LAGS < len(versions) and versions[row % LAGS]:
                    output.write(versions[row % LAGS][row])
        server.import_files(TABLE, [file], "--overwrite")


def run_updates(context: Context) -> None:
    options = context.options
    last = Dataset(TABLE, options.updated_documents, options.seed + UPDATES)
    progress("upkeep: a fresh load")
    with context.start(Parallax) as server:
        server.time_import(last)
        server.settle(TABLE)
        fresh, expected = time_queries(server, last, options.repeats)
        rows = [["Fresh load", milliseconds(fresh), "", megabytes(server.column_bytes(TABLE))]]

    with context.start(Parallax) as server:
        write_every_version(server, last)
        for state, pause in (
            ("at once", 0),
            ("once quiet", min(QUIET_SECONDS, options.trickle_seconds)),
        ):
            time.sleep(pause)
            server.settle(TABLE)
            seconds, answers = time_queries(server, last, options.repeats)
            work = f"Queries after {UPDATES} updates of every row, {state}"
            slowdown = times(seconds / fresh)
            rows.append(
                [work, milliseconds(seconds), slowdown, megabytes(server.column_bytes(TABLE))]
            )
            context.report.add_target(
                work,
                f"{slowdown} a fresh load's time",
                f"at most {TARGET_SLOWDOWN}x",
                met=seconds <= TARGET_SLOWDOWN * fresh,
            )
            if not all(map(same_rows, answers, expected)):
                context.report.wrong_answers.append(f"{work}: {answers}, not {expected}")
    header = ["Table", "Geometric mean, ms", "Against fresh", "Columns, MB"]
    print_table(f"Upkeep: {last.count:,} updated documents", header, rows)


def report_samples(context: Context, work: str, samples: list[Sample]) -> None:
    rows = [
        [str(period), f"{each.files:,}", megabytes(each.memory_bytes), f"{each.core_share:.2%}"]
        for period, each in enumerate(samples, 1)
    ]
    print_table(f"Upkeep: {work}", ["Period", "Most files", "Memory, MB", "Of one core"], rows)
    first, last = samples[len(samples) // 2 - 1], samples[-1]
    growth = max(last.files / first.files, last.memory_bytes / first.memory_bytes)
    context.report.add_target(
        work.capitalize(),
        f"files and memory {times(growth)}, {last.core_share:.2%} of a core",
        f"at most {TARGET_GROWTH}x and {TARGET_CORE_SHARE:.0%}",
        met=growth <= TARGET_GROWTH and last.core_share <= TARGET_CORE_SHARE,
    )


def run_trickle(context: Context) -> None:
    idle = context.options.idle_containers
    seconds = max(context.options.trickle_seconds // PERIODS, 1)
    progress(f"upkeep: {idle} idle containers, and then a trickle beside them")
    with context.start(Watched) as server:
        for table in range(idle):
            server.upsert(f"idle{table}", {"id": "1"})
            server.catch_up(f"idle{table}")
        time.sleep(min(QUIET_SECONDS, seconds))
        samples = [server.watch(max(seconds // 6, 1), lambda: None) for _ in range(PERIODS)]
        report_samples(context, f"{idle} idle containers", samples)

        def write() -> None:
            server.upsert(TABLE, {"id": str(time.monotonic_ns() % 100), "at": time.time()})

        write()
        samples = [server.watch(seconds, write) for _ in range(PERIODS)]
        report_samples(context, "one write a second beside them", samples)


def run(context: Context) -> None:
    run_updates(context)
    run_trickle(context)
