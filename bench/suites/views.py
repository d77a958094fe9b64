"""What it costs to bring a materialized view up to date, on a small container and on a large one.

Each view is paused while random documents are replaced, and then timed alone as it catches up.
In the large container that is done twice: for as many documents as the small one has, which shows
what its size costs, and for all of them, which adds what it costs to fall out of the caches.
"""

import itertools
import time
from dataclasses import dataclass
from statistics import median

from bench import tool
from bench.context import Context
from bench.processes import BenchError
from bench.report import print_table, progress, times
from bench.systems.parallax import Parallax
from bench.tool import Workload

TABLE = "telemetry"  # The load generator knows it by this name.
CONNECTIONS = 64
GROWTH = 100
ROUNDS = 3
MOST_GROWTH_IN_COST = 2  # A scan would cost GROWTH times as much. Caches account for some.


@dataclass(frozen=True)
class View:
    title: str
    name: str
    query: str


# There are 12 models, so each group grows with the container.
VIEWS = [
    View("Projection", "projection", "SELECT c.device, c.reading FROM c"),
    View(
        "COUNT, SUM and AVG",
        "sums",
        "SELECT c.device.model, COUNT(1) AS n, SUM(c.uptime) AS uptime, "
        "AVG(c.reading.temperature) AS mean FROM c GROUP BY c.device.model",
    ),
    View(
        "MIN and MAX",
        "extremes",
        "SELECT c.device.model, MIN(c.reading.temperature) AS least, MAX(c.uptime) AS most "
        "FROM c GROUP BY c.device.model",
    ),
]


class WithViews(Parallax):
    def create_view(self, view: View) -> None:
        container = {
            "id": view.name,
            "partitionKey": {"paths": ["/id"], "kind": "Hash", "version": 2},
            "indexingPolicy": {"indexingMode": "none", "automatic": False},
            "materializedViewDefinition": {"sourceCollectionId": TABLE, "definition": view.query},
        }
        self._cosmos("POST", "dbs/bench", "colls", container)

    def control(self, view: View, action: str) -> None:
        self._api(f"jobs/bench%2F{view.name}/{action}")

    def wait_for(self, view: View) -> None:
        """A read waits for the view, and gets 429 if that takes long."""
        link = f"dbs/bench/colls/{view.name}"
        while True:
            try:
                self._cosmos("GET", link, "docs", headers={"x-ms-max-item-count": "1"})
                return
            except BenchError as error:
                if "gave 429" not in str(error):
                    raise

    def wrong_views(self) -> list[str]:
        return [check["name"] for check in self._api("verify")["checks"] if not check["ok"]]


def measure(server: WithViews, context: Context, spreads: list[int]) -> list[dict[View, float]]:
    """Gives each view's seconds per update, for updates spread over so many documents. The last
    spread is the whole container."""
    options = context.options
    seeds = itertools.count(options.seed)

    def drive(workload: Workload, documents: int) -> int:
        return tool.load(
            workload,
            server.load_arguments(),
            connections=CONNECTIONS,
            keys=documents,
            seconds=options.seconds / 5,
            seed=next(seeds),
        ).operations

    server.create_for_upserts(TABLE)
    drive("preload", spreads[-1])
    for view in VIEWS:
        server.create_view(view)
        server.wait_for(view)
        server.control(view, "pause")

    def time_round(spread: int) -> list[float]:
        updates = drive("upsert", spread)
        costs = []
        for view in VIEWS:
            server.settle(TABLE)
            started = time.monotonic()
            server.control(view, "resume")
            server.wait_for(view)
            costs.append((time.monotonic() - started) / updates)
            server.control(view, "pause")
        return costs

    medians = []
    for spread in spreads:
        rounds = [time_round(spread) for _ in range(ROUNDS)]
        medians.append({view: median(each[i] for each in rounds) for i, view in enumerate(VIEWS)})
    context.report.wrong_answers += [f"view {name}" for name in server.wrong_views()]
    return medians


def run(context: Context) -> None:
    large = context.options.view_documents
    small = max(large // GROWTH, 1)
    costs = []
    for spreads in ([small], [small, large]):
        progress(f"views: {spreads[-1]:,} documents")
        with context.start(WithViews) as server:
            costs += measure(server, context, spreads)

    rows = []
    for view in VIEWS:
        first, same_updates, all_updated = (each[view] for each in costs)
        rows.append([view.title, *(f"{each[view] * 1e6:.1f}" for each in costs)])
        context.report.add_target(
            f"View update, {view.title}",
            f"{times(same_updates / first)} the cost at {GROWTH}x the size, "
            f"{times(all_updated / first)} if all are updated",
            f"at most {MOST_GROWTH_IN_COST}x",
            met=same_updates <= MOST_GROWTH_IN_COST * first,
        )
    print_table(
        "Views: microseconds for each update",
        ["View", f"{small:,} documents", f"{small:,} of {large:,}", f"All {large:,}"],
        rows,
    )
