"""How soon a consumer has a new document: a trigger's handler, or a change stream's reader.

One client inserts at a steady pace. It and the consumer read the same monotonic clock. A commit
cannot be seen from outside, but it lies between sending a write and its acknowledgement, so the
delay is given from both.
"""

import json
import multiprocessing
import statistics
import time
from multiprocessing.connection import Connection
from typing import Any

from bench.context import Context
from bench.processes import BenchError
from bench.report import milliseconds, print_table, progress
from bench.systems.followed import Consumer, Followed, TriggeredParallax, WatchedMongo
from bench.tool import Dataset

SYSTEMS: list[type[Followed]] = [TriggeredParallax, WatchedMongo]
TABLE = "telemetry"
WRITES_PER_SECOND = 100
WARM_UP = 100
ORIGINS = ("sent", "acknowledged")


def consume(consumer: Consumer, count: int, parent: Connection) -> None:
    arrivals: dict[str, float] = {}
    batches = consumer()
    parent.send(next(batches))
    while len(arrivals) < count:
        ids = next(batches)
        arrivals.update(dict.fromkeys(ids, time.monotonic()))
    parent.send(arrivals)


def receive(child: Connection) -> Any:
    if not child.poll(60):
        raise BenchError("the consumer did not get every change")
    return child.recv()


def measure(store: Followed, dataset: Dataset) -> dict[str, list[float]]:
    """Gives the delays in seconds, by what they are counted from."""
    (file,) = dataset.write(store.folder)
    documents = [json.loads(line) for line in file.read_text().splitlines()]
    store.create_for_upserts(TABLE)
    processes = multiprocessing.get_context("spawn")
    child, parent = processes.Pipe(duplex=False)
    consumer = processes.Process(target=consume, args=(store.follow(TABLE), len(documents), parent))
    consumer.start()
    try:
        receive(child)
        writes = []
        for document in documents:
            sent = time.monotonic()
            store.insert(TABLE, document)
            writes.append((document["id"], (sent, time.monotonic())))
            time.sleep(max(0, sent + 1 / WRITES_PER_SECOND - time.monotonic()))
        arrivals = receive(child)
    finally:
        consumer.kill()
        consumer.join()
    return {
        origin: [arrivals[key] - moments[index] for key, moments in writes[WARM_UP:]]
        for index, origin in enumerate(ORIGINS)
    }


def run(context: Context) -> None:
    count = round(context.options.seconds * WRITES_PER_SECOND)
    dataset = Dataset(TABLE, WARM_UP + count, context.options.seed)
    medians, rows = {}, []
    for kind in context.chosen(SYSTEMS):
        progress(f"triggers: {kind.name}")
        with context.start(kind) as store:
            delays = measure(store, dataset)
        for origin, seconds in delays.items():
            cuts = statistics.quantiles(seconds, n=100, method="inclusive")
            medians[origin, kind.name] = cuts[49]
            rows.append([f"Write {origin}", kind.name, *map(milliseconds, (cuts[49], cuts[98]))])
    print_table(
        f"Triggers: until a consumer has each of {count:,} inserts, {WRITES_PER_SECOND} a second",
        ["Counted from", "System", "p50, ms", "p99, ms"],
        sorted(rows, key=lambda row: row[0], reverse=True),
    )
    for origin in ORIGINS:
        if theirs := medians.get((origin, WatchedMongo.name)):
            ours = medians[origin, TriggeredParallax.name]
            context.report.add_target(
                f"Trigger delay from write {origin}, median",
                f"{milliseconds(ours)} ms",
                f"at most half of MongoDB's {milliseconds(theirs)} ms",
                met=ours <= theirs / 2,
            )
