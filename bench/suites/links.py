"""A link to MongoDB: its first load against dump and restore, and its lag under a full load."""

import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bench import tool
from bench.context import Context
from bench.processes import CORES, BenchError
from bench.report import milliseconds, print_table, progress, times
from bench.systems.mongo import Mongo
from bench.systems.parallax import Parallax
from bench.tool import PEERS, Dataset

TABLE = "telemetry"
PROBES = "probes"
CONNECTIONS = 64
TARGET_LAG_SECONDS = 1


def timed(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


def dump_and_restore(source: Mongo, target: Mongo) -> None:
    dump = [str(PEERS / "mongodump"), "--uri", source.address, "--archive", "--quiet"]
    restore = [str(PEERS / "mongorestore"), "--uri", target.address, "--archive", "--quiet"]
    restore += [f"--numInsertionWorkersPerCollection={CORES}"]
    with subprocess.Popen(dump, stdout=subprocess.PIPE) as dumping:
        restored = subprocess.run(restore, stdin=dumping.stdout)
    if dumping.returncode != 0 or restored.returncode != 0:
        raise BenchError("mongodump or mongorestore failed")


def probe(source: Mongo, linked: Parallax) -> float:
    """The seconds from the acknowledgement of a write until Parallax has it on disk."""
    before = linked.count_rows(PROBES)
    source.client.bench[PROBES].insert_one({})
    start = time.monotonic()
    while linked.count_rows(PROBES) == before:
        time.sleep(0.002)
    return time.monotonic() - start


def follow(
    source: Mongo, linked: Parallax, write: Callable[[], float]
) -> tuple[float, list[float]]:
    """Gives the writes a second that `write` does, and lags from its start until just after it."""
    lags = []
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            lags.append(probe(source, linked))
            time.sleep(0.05)
    return writing.result(), [*lags, probe(source, linked)]


def measure_lag(context: Context, source: Mongo, linked: Parallax) -> None:
    options = context.options
    bulk = Dataset(TABLE, options.link_documents, options.seed + 1)
    files = source.write_files(bulk)

    def idle() -> float:
        time.sleep(options.seconds / 5)
        return 0

    def upsert() -> float:
        load = tool.load(
            "upsert",
            source.load_arguments(),
            connections=CONNECTIONS,
            keys=options.link_documents,
            seconds=options.seconds,
            seed=options.seed,
        )
        return load.operations / load.elapsed

    def insert() -> float:
        return bulk.count / timed(lambda: source.import_files("bulk", files))

    rows = []
    for work, write in {"None": idle, "Durable upserts": upsert, "mongoimport": insert}.items():
        progress(f"links: {work}")
        linked.settle(TABLE)
        rate, lags = follow(source, linked, write)
        rows.append(
            [work, f"{rate:,.0f}", *map(milliseconds, (statistics.median(lags), max(lags)))]
        )
        context.report.add_target(
            f"Link's longest lag: {work}",
            f"{milliseconds(max(lags))} ms",
            f"under {TARGET_LAG_SECONDS} s",
            met=max(lags) < TARGET_LAG_SECONDS,
        )
    print_table("Links: lag", ["Load on MongoDB", "Writes/s", "Median, ms", "Longest, ms"], rows)


def run(context: Context) -> None:
    if not context.chosen([Mongo]):
        return
    count = context.options.link_documents
    with context.start(Mongo) as source:
        progress("links: filling MongoDB")
        source.import_files(TABLE, source.write_files(Dataset(TABLE, count, context.options.seed)))
        source.create_for_upserts(PROBES)
        source.settle(TABLE)
        with context.start(Mongo) as target:
            theirs = timed(lambda: dump_and_restore(source, target))
            target.check_count(TABLE, count)
        with context.start(Parallax) as linked:
            rows = timed(lambda: linked.command("link", source.address))
            ours = rows + timed(lambda: linked.catch_up(TABLE))
            linked.check_count(TABLE, count)
            loads = {"mongodump into mongorestore": theirs, "Link": rows, "Link, with Delta": ours}
            print_table(
                f"Links: first load of {count:,} documents",
                ["Way", "Seconds", "Against dump and restore"],
                [[way, f"{took:.1f}", times(theirs / took)] for way, took in loads.items()],
            )
            context.report.add_ratio_target("Link's first load", "mongorestore", theirs / ours, 1)
            measure_lag(context, source, linked)
            linked.command("verify")
