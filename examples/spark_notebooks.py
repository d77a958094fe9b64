"""Runs the notebooks in spark/ against a server of its own, on a cluster of two executors.

    make spark-examples

Arguments go to `parallax serve`. Spark's own settings come from SPARK_CONF_DIR as usual.
"""

import os
import runpy
import sys
from pathlib import Path

from azure.cosmos import CosmosClient, PartitionKey
from local_server import LocalServer, run_server

NOTEBOOKS = ("load", "pivot", "table", "stream", "lake_table")
STATIONS = {"Bergen": 12, "Oslo": 94, "Røros": 625}


def fill(server: LocalServer) -> None:
    with CosmosClient(server.endpoint, server.key) as client:
        weather = client.create_database("weather")
        stations, readings, _ = (
            weather.create_container(name, PartitionKey("/id"), analytical_storage_ttl=-1)
            for name in ("stations", "readings", "days")
        )
        for number, (name, elevation) in enumerate(STATIONS.items()):
            stations.create_item({"id": name, "elevation": elevation})
            for day in (1, 2):
                values = {"temperature": 8.5 - 3 * number + day, "rain": 12 / (number + 1) * day}
                for key, value in values.items():
                    reading = {"station": name, "day": f"2030-05-0{day}", "key": key}
                    readings.create_item(reading | {"id": f"{name} {day} {key}", "value": value})
        alerts = weather.create_container("alerts", PartitionKey("/id"))
        alerts.create_item({"id": "1", "text": "Frost in Røros"})
        alerts.create_item({"id": "2", "text": "Gale in Oslo"})


def run_notebooks(server: LocalServer) -> None:
    fill(server)
    for name in NOTEBOOKS:
        print(f"\n# spark/{name}.py", flush=True)
        runpy.run_path(str(Path(__file__).parent / f"spark/{name}.py"))
    if not server.command("sql", "-d", "climate", "SELECT * FROM rainfall ORDER BY mm DESC"):
        sys.exit("T-SQL could not read the table")


if __name__ == "__main__":
    with run_server(*sys.argv[1:]) as running:
        os.environ |= {"PARALLAX_ENDPOINT": running.endpoint, "PARALLAX_KEY": running.key}
        run_notebooks(running)
