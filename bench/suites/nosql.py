"""NoSQL aggregates through the Python Cosmos SDK, by turns with the same in T-SQL."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from bench.context import Context
from bench.queries import Rows, middle_times
from bench.report import progress
from bench.suites.analytics import compare_language
from bench.systems.parallax import Parallax
from bench.tool import Dataset

if TYPE_CHECKING:
    from azure.cosmos import ContainerProxy

TABLE = "telemetry"
MOST_SLOWDOWN = 2


def queries(count: int) -> dict[str, str]:
    """Each is both NoSQL and T-SQL."""
    low, high = middle_times(count)
    rows = f"FROM {TABLE} c"
    return {
        "count": f"SELECT COUNT(1) AS n {rows}",
        "filtered count": f"SELECT COUNT(1) AS n {rows} "
        "WHERE c.status = 'error' AND c.reading.battery < 50",
        "sum and extremes": "SELECT SUM(c.reading.humidity) AS total, MIN(c.uptime) AS least, "
        f"MAX(c.reading.temperature) AS most {rows}",
        "few groups": "SELECT c.device.model AS k, COUNT(1) AS n, "
        f"AVG(c.reading.temperature) AS mean {rows} GROUP BY c.device.model",
        "two keys": "SELECT c.location.site AS k, c.device.firmware AS build, COUNT(1) AS n "
        f"{rows} WHERE c.location.country IN ('DE', 'FR') "
        "GROUP BY c.location.site, c.device.firmware",
        "count distinct": "SELECT COUNT(1) AS n "
        f"FROM (SELECT DISTINCT c.device.serial AS k {rows}) AS d",
        "string match": f"SELECT COUNT(1) AS n {rows} WHERE c.message LIKE '%timeout%'",
        "time range": "SELECT c.status AS k, AVG(c.reading.humidity) AS mean "
        f"{rows} WHERE c.ts >= {low} AND c.ts < {high} GROUP BY c.status",
    }


def ask_sdk(container: "ContainerProxy", text: str) -> Rows:
    found = container.query_items(text, enable_cross_partition_query=True, max_item_count=-1)
    return in_order([list(row.values()) for row in found])


def ask_sql(server: Parallax, text: str) -> Rows:
    return in_order(server.query(text))


def in_order(rows: Rows) -> Sequence[Sequence[object]]:
    return sorted(rows, key=lambda row: [value for value in row if isinstance(value, str)])


def run(context: Context) -> None:
    from azure.cosmos import CosmosClient  # Only a run of this suite needs it.

    dataset = Dataset(TABLE, context.options.documents, context.options.seed)
    progress("nosql: Parallax")
    with context.start(Parallax) as server, CosmosClient(server.endpoint, server.key) as client:
        server.time_import(dataset)
        server.settle(TABLE)
        container = client.get_database_client("bench").get_container_client(TABLE)
        pairs = {
            name: (partial(ask_sql, server, text), partial(ask_sdk, container, text))
            for name, text in queries(dataset.count).items()
        }
        compare_language(context, "NoSQL", dataset, pairs, MOST_SLOWDOWN)
