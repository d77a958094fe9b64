"""Streams device readings in through the Cosmos SDK while T-SQL aggregates them, live.

It starts a server of its own in a temporary folder. On a terminal it runs until Ctrl-C.
"""

import itertools
import random
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from azure.cosmos import ContainerProxy, CosmosClient, PartitionKey
from local_server import run_server

QUERY = """\
SELECT device.model, COUNT(*) AS readings, COUNT(DISTINCT deviceId) AS devices,
       ROUND(AVG(temperature), 2) AS mean, MAX(temperature) AS hottest
FROM readings GROUP BY device.model ORDER BY device.model"""

MEAN_TEMPERATURES = {"boiler": 68.0, "freezer": -18.0, "greenhouse": 27.0, "office": 21.0}
FRAME_SECONDS = 0.5
FRAMES_WHEN_PIPED = 6


def make_readings() -> Iterator[dict[str, Any]]:
    dice = random.Random(1)
    models = list(MEAN_TEMPERATURES)
    for number in itertools.count():
        device = dice.randrange(2000)
        model = models[device % len(models)]
        yield {
            "id": str(number),
            "deviceId": f"device-{device}",
            "device": {"model": model},
            "temperature": round(dice.gauss(MEAN_TEMPERATURES[model], 3), 1),
        }


def write_for_a_frame(container: ContainerProxy, readings: Iterator[dict[str, Any]]) -> int:
    deadline = time.monotonic() + FRAME_SECONDS
    count = 0
    while time.monotonic() < deadline:
        container.create_item(next(readings))
        count += 1
    return count


def show(result: Any, written: int, milliseconds: float) -> None:
    header = [column["name"] for column in result["columns"]]
    for name, *figures in [header, *result["rows"]]:
        print(f"  {name:<12}" + "".join(f"{figure:>10}" for figure in figures))
    counted = sum(row[1] for row in result["rows"])
    print(f"\n  {written:,} written, {counted:,} counted, in a query of {milliseconds:.1f} ms\n")
    if counted != written:
        sys.exit("the answer was stale")


def main() -> None:
    is_live = sys.stdout.isatty()
    with run_server() as server, CosmosClient(server.endpoint, server.key) as client:
        container = client.create_database("plant").create_container(
            "readings", PartitionKey("/deviceId"), analytical_storage_ttl=-1
        )
        readings = make_readings()
        written = 0
        for frame in itertools.count() if is_live else range(FRAMES_WHEN_PIPED):
            written += write_for_a_frame(container, readings)
            started = time.perf_counter()
            result = server.api("POST", "sql", {"database": "plant", "query": QUERY})
            milliseconds = (time.perf_counter() - started) * 1000
            if is_live:
                print("\033[H\033[J", end="")
            if is_live or frame == 0:
                print(f"{QUERY}\n")
            show(result, written, milliseconds)
            if is_live:
                print("In another terminal, try this. Ctrl-C here stops the demo.")
                print('  build/bin/parallax sql -d plant "SELECT TOP 5 * FROM readings"')


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
