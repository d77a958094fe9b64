"""The server's CPU time for each operation of the MongoDB API, through PyMongo."""

import json
import math
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from bench.context import Context
from bench.options import Options
from bench.report import print_table, progress, times
from bench.systems.mongo_api import Documents, MongoApi, Mongod, ParallaxRows, ParallaxWithColumns
from bench.tool import Dataset

type Document = dict[str, Any]

SYSTEMS: list[type[MongoApi]] = [ParallaxRows, ParallaxWithColumns, Mongod]
TABLE = "telemetry"
THREADS = 16
BULK = 1000
TARGET = 2

PIPELINES: dict[str, list[Document]] = {
    "filtered count": [
        {"$match": {"status": "error", "reading.battery": {"$lt": 50}}},
        {"$count": "n"},
    ],
    "few groups": [
        {"$group": {"_id": "$device.model", "mean": {"$avg": "$reading.temperature"}}},
        {"$sort": {"_id": 1}},
    ],
    "many groups": [
        {"$group": {"_id": "$device.serial", "n": {"$sum": 1}, "up": {"$max": "$uptime"}}},
        {"$sort": {"n": -1, "_id": 1}},
        {"$limit": 10},
    ],
    "top rows": [
        {"$sort": {"reading.temperature": -1, "_id": 1}},
        {"$limit": 10},
        {"$project": {"device.serial": 1}},
    ],
    "computed fields": [
        {"$addFields": {"weak": {"$cond": [{"$lt": ["$reading.rssi", -85]}, 1, 0]}}},
        {"$group": {"_id": "$location.country", "weak": {"$sum": "$weak"}}},
        {"$sort": {"_id": 1}},
    ],
}


@dataclass(frozen=True)
class Work:
    name: str
    operate: Callable[[Any], object]
    arguments: Sequence[Any]  # One for each operation.
    threads: int = THREADS


def plan(table: Documents, documents: list[Document], options: Options) -> list[Work]:
    """The first two load the documents."""
    count = min(len(documents) // 4, int(1000 * options.seconds))
    singles, rest = documents[:count], documents[count:]
    chosen = random.Random(options.seed).sample(documents, count)
    keys = [{"_id": document["_id"]} for document in chosen]
    change = {"$inc": {"uptime": 1}, "$set": {"reading.battery": 7}}
    bulks = [rest[start : start + BULK] for start in range(0, len(rest), BULK)]
    return [
        Work(f"Insert {BULK:,}", table.insert_many, bulks, threads=2),
        Work("Insert one", table.insert_one, singles),
        Work(
            "Replace by _id",
            lambda one: table.replace_one({"_id": one["_id"]}, one | {"uptime": 0}),
            chosen,
        ),
        Work("Update by _id", lambda key: table.update_one(key, change), keys),
        Work(
            "Update by _id, 1 connection",
            lambda key: table.update_one(key, change),
            keys[: count // 4],
            1,
        ),
        Work("Point read", table.find_one, keys),
        Work("Point read, 1 connection", table.find_one, keys, threads=1),
        *(
            Work(
                f"Aggregate: {name}",
                lambda stages: list(table.aggregate(stages)),
                [stages] * options.repeats,
                1,
            )
            for name, stages in PIPELINES.items()
        ),
        Work("Delete by _id", table.delete_one, keys),
    ]


def measure(
    system: MongoApi, documents: list[Document], options: Options
) -> dict[str, tuple[float, object]]:
    """Gives each work's CPU seconds for one operation, and the result of its last."""
    figures: dict[str, tuple[float, object]] = {}
    with ExitStack() as cleanup:
        table = system.create(cleanup, TABLE)
        before = system.settled_cpu_seconds(TABLE)
        for work in plan(table, documents, options):
            with ThreadPoolExecutor(work.threads) as pool:
                *_, last = pool.map(work.operate, work.arguments)
            after = system.settled_cpu_seconds(TABLE)
            figures[work.name] = (after - before) / len(work.arguments), last
            before = after
    return figures


def agree(ours: object, theirs: object) -> bool:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return list(ours) == list(theirs) and agree(list(ours.values()), list(theirs.values()))
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs)
    return ours == theirs


def run(context: Context) -> None:
    options = context.options
    results = {}
    for kind in context.chosen(SYSTEMS):
        progress(f"mongodb: {kind.label}")
        with context.start(kind) as system:
            [file] = Dataset(TABLE, options.keys, options.seed).write(
                system.folder, id_property="_id"
            )
            documents = list(map(json.loads, file.read_text().splitlines()))
            results[kind.label] = measure(system, documents, options)

    rows = []
    for work, (ours, answer) in results[ParallaxRows.label].items():
        row = [work, *(f"{figures[work][0] * 1e6:,.0f}" for figures in results.values())]
        if Mongod.label in results:
            theirs, their_answer = results[Mongod.label][work]
            row.append(times(theirs / ours))
            context.report.add_ratio_target(f"CPU: {work}", Mongod.name, theirs / ours, TARGET)
            if isinstance(answer, dict | list) and not agree(answer, their_answer):
                context.report.wrong_answers.append(f"{work}: {answer} and not {their_answer}")
        rows.append(row)
    ratio = ["MongoDB over Parallax"] if Mongod.label in results else []
    print_table(
        f"MongoDB API: microseconds of server CPU for each operation, {options.keys:,} documents",
        ["Work", *results, *ratio],
        rows,
    )
