"""Each interface's bulk work at one and at ten times a size, to find what outgrows its job."""

import gc
import json
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from bench.context import Context
from bench.report import milliseconds, print_table, progress, times
from bench.suites.small import fetch
from bench.systems.mongo_api import ParallaxWithColumns
from bench.tool import Dataset

TABLE = "orders"
FACTOR = 10
MOST_GROWTH = 15  # A sort may grow a little faster than its input.
PAGE = 1000
UPLOAD_PIECE_BYTES = 4 * 2**20

type Steps = Iterator[tuple[str, Callable[[], object]]]


def drain(rows: Iterable[object]) -> None:
    deque(rows, maxlen=0)


class Interfaces(ParallaxWithColumns):
    """The steps run in order, and later ones use what earlier ones have made."""

    def command_steps(self, file: Path) -> Steps:
        place, table = f"bench/{TABLE}", self.folder / "orders.csv"
        yield "import JSON", lambda: self.import_files(TABLE, [file])
        yield "import over it", lambda: self.import_files(TABLE, [file], "--overwrite")
        yield "export JSON", lambda: self.command("export", place, self.folder / "all.json")
        yield "export CSV", lambda: self.command("export", place, table)
        yield "import CSV", lambda: self.import_files("flat", [table])
        yield "sql, every row", lambda: self.command("sql", "-d", "bench", "SELECT * FROM orders")
        yield "schema", lambda: self.command("schema", place)
        yield "verify", lambda: self.command("verify", place)
        yield "backup", lambda: self.command("backup", self.folder / "backups")
        restore = ("restore", self.folder / "backups", "--data", self.folder / "restored")
        yield "restore", lambda: self.command(*restore)

    def cosmos_steps(self) -> Steps:
        from azure.cosmos import CosmosClient

        with CosmosClient(self.endpoint, self.key) as client:
            orders = client.get_database_client("bench").get_container_client(TABLE)

            def query(text: str) -> Callable[[], None]:
                return lambda: drain(
                    orders.query_items(text, enable_cross_partition_query=True, max_item_count=PAGE)
                )

            yield "every document", query("SELECT c.id, c.total FROM c")
            yield "a filter", query("SELECT c.id FROM c WHERE c.status = 'returned'")
            yield "ORDER BY", query("SELECT c.id FROM c ORDER BY c.total")
            yield "ORDER BY two keys", query("SELECT c.id FROM c ORDER BY c.status, c.total")
            yield "DISTINCT", query("SELECT DISTINCT VALUE c.customer.email FROM c")
            buyer = "c.customer.number"
            yield "GROUP BY", query(f"SELECT {buyer}, SUM(c.total) FROM c GROUP BY {buyer}")
            yield "JOIN", query("SELECT VALUE COUNT(1) FROM c JOIN item IN c.items")
            feed = orders.query_items_change_feed(start_time="Beginning", max_item_count=PAGE)
            yield "change feed", lambda: drain(feed)

    def job_steps(self) -> Steps:
        def copy(name: str, target: dict[str, str]) -> None:
            job = {"kind": "copy", "name": name, "database": "bench", "container": TABLE}
            self._api("jobs", job | {"target": target})
            while self._api(f"jobs/{name}", method="GET")["lag"]["transactions"]:
                time.sleep(0.01)
            self._api(f"jobs/{name}", method="DELETE")

        moved = {"container": "moved", "partitionKey": "/customer/number"}
        yield "copy to a new partition key", lambda: copy("moved", moved)
        script = f"""source(store: 'cosmosDB', container: '{TABLE}') ~> orders
            orders sink(format: 'delta', folderPath: 'orders') ~> lake"""
        yield "flow to Delta", lambda: self.time_flow("flow", script)

    def tds_steps(self) -> Steps:
        with closing(self.connect()) as connection:

            def query(sql: str) -> Callable[[], object]:
                return lambda: fetch(connection, sql)

            yield "every row", query("SELECT id, total, customer FROM orders")
            yield "a join", query("SELECT COUNT(*) FROM orders a JOIN flat b ON a.id = b.id")
            ranked = "RANK() OVER (PARTITION BY customer.number ORDER BY total) AS place"
            yield "a window", query(f"SELECT MAX(place) FROM (SELECT {ranked} FROM orders) AS r")
            yield "OPENJSON", query("SELECT COUNT(*) FROM orders CROSS APPLY OPENJSON(items)")

    def kusto_steps(self) -> Steps:
        def query(text: str) -> Callable[[], object]:
            return lambda: self.query_kql(text)

        yield "every row", query("set notruncation; orders | project id, total")
        yield "mv-expand", query("orders | mv-expand items | summarize dcount(tostring(items.sku))")
        yield "make_list", query("orders | summarize make_list(id) by status | count")
        store = {"db": "bench", "csl": ".set Own <| orders | project id, status, total"}
        headers = {"Authorization": f"Bearer {self.key}"}
        yield ".set", lambda: self._request("POST", "/v1/rest/mgmt", store, headers)

    def studio_steps(self, file: Path) -> Steps:
        """What its page asks of the routes that no other client uses."""

        def upload() -> None:
            name = self._api("studio/uploads", {"name": file.name})["id"]
            with file.open("rb") as source:
                while piece := source.read(UPLOAD_PIECE_BYTES):
                    self._api(f"studio/uploads/{name}", piece)
            target = {"name": file.name, "database": "bench", "container": "uploaded"}
            headers = {"Authorization": f"Bearer {self.key}"}
            self._request("POST", f"/api/studio/imports/{name}", target, headers)
            self.check_count("uploaded", self.count(TABLE))

        yield "upload", upload

    def mongo_steps(self, file: Path) -> Steps:
        with ExitStack() as cleanup, file.open() as lines:
            orders = self.create(cleanup, "collection")
            documents = [json.loads(line) for line in lines]
            yield "insert_many", lambda: orders.insert_many(documents)
            yield "find every one", lambda: drain(orders.find({}, {"total": 1}))
            yield "sort", lambda: drain(orders.find({}, {"total": 1}).sort("total"))
            by_buyer = [{"$group": {"_id": "$customer.number", "n": {"$sum": "$total"}}}]
            yield "$group", lambda: drain(orders.aggregate(by_buyer))
            yield "create_index", lambda: orders.create_index("id", unique=True)
            join = {"from": "collection", "localField": "id", "foreignField": "id", "as": "same"}
            yield "$lookup", lambda: drain(orders.aggregate([{"$lookup": join}, {"$count": "n"}]))
            yield "update_many", lambda: orders.update_many({}, {"$inc": {"total": 1}})
            yield "delete_many", lambda: orders.delete_many({})

    def time_steps(self, dataset: Dataset) -> dict[tuple[str, str], float]:
        [file] = self.write_files(dataset)
        interfaces = {
            "CLI": self.command_steps(file),
            "Cosmos": self.cosmos_steps(),
            "Jobs": self.job_steps(),
            "TDS": self.tds_steps(),
            "Kusto": self.kusto_steps(),
            "Studio": self.studio_steps(file),
            "MongoDB": self.mongo_steps(file),
        }
        seconds = {}
        for interface, steps in interfaces.items():
            for name, step in steps:
                self._server.wait_until_idle()
                gc.freeze()  # Or the client's time grows with all that it holds.
                start = time.perf_counter()
                step()
                seconds[interface, name] = time.perf_counter() - start
                gc.unfreeze()
        return seconds


def run(context: Context) -> None:
    options = context.options
    sizes = (options.growth_documents, FACTOR * options.growth_documents)
    results = []
    for size in sizes:
        progress(f"growth: {size:,} documents")
        with context.start(Interfaces) as server:
            results.append(server.time_steps(Dataset(TABLE, size, options.seed)))
    small, large = results
    growth = {step: large[step] / small[step] for step in small}
    print_table(
        f"Growth: {TABLE} documents, one run",
        ["Interface", "Work", *(f"{size:,}, ms" for size in sizes), "Growth"],
        [
            [*step, milliseconds(small[step]), milliseconds(large[step]), times(ratio)]
            for step, ratio in growth.items()
        ],
    )
    worst = max(growth, key=growth.__getitem__)
    context.report.add_target(
        f"Worst growth on {FACTOR} times the data: {', '.join(worst)}",
        times(growth[worst]),
        f"at most {MOST_GROWTH}x",
        met=growth[worst] <= MOST_GROWTH,
    )
