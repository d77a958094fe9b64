"""MongoDB as a replica set of one member: the least that has a change log, as Parallax does."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bench.processes import CORES, LOOPBACK, Command, Server, free_port, run
from bench.searches import Search
from bench.systems.system import Searchable
from bench.tool import PEERS, Dataset

SETTINGS = [
    "--replSet=bench",
    f"--bind_ip={LOOPBACK}",
    "--nounixsocket",
    "--quiet",
    "--slowms=60000",  # Under load it would otherwise spend time logging slow operations.
    "--setParameter=maxIndexBuildMemoryUsageMegabytes=2000",
    "--setParameter=diagnosticDataCollectionEnabled=false",
]


class Mongo(Searchable):
    name = "MongoDB"

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        from pymongo import MongoClient  # Only a run that includes this peer needs it.

        super().__init__(folder, cleanup)
        data = folder / "data"
        data.mkdir()
        self._port = free_port()
        self.address = f"mongodb://{LOOPBACK}:{self._port}/bench?directConnection=true"
        self._server = Server(
            [PEERS / "mongod", "--dbpath", data, "--port", self._port, *SETTINGS], folder / "log"
        )
        cleanup.callback(self._server.stop)
        self._server.wait_for_output("Waiting for connections")
        self.client: MongoClient[dict[str, Any]] = MongoClient(self.address)
        cleanup.callback(self.client.close)
        members = [{"_id": 0, "host": f"{LOOPBACK}:{self._port}"}]
        self.client.admin.command("replSetInitiate", {"_id": "bench", "members": members})
        self._server.wait_for_output("database writes are now permitted")

    def version(self) -> str:
        return str(self.client.server_info()["version"])

    def create_for_upserts(self, table: str) -> None:
        self.client.bench.create_collection(table)

    def index_everything(self, table: str) -> None:
        self.client.bench[table].create_index("$**")

    def request_for(self, table: str, search: Search) -> dict[str, Any]:
        return {"find": table, **search.as_find(), "singleBatch": True, "$db": "bench"}

    def find(self, table: str, search: Search) -> list[dict[str, Any]]:
        reply = self.client.bench.command({"find": table, **search.as_find()})
        return list(reply["cursor"]["firstBatch"])

    def load_arguments(self) -> Command:
        return ["--protocol", "mongo", "--port", self._port]

    def write_files(self, dataset: Dataset) -> list[Path]:
        return dataset.write(self.folder, id_property="_id")

    def import_files(self, table: str, files: Sequence[Path]) -> None:
        options = [f"--numInsertionWorkers={CORES}", "--writeConcern={w: 1, j: true}"]
        options += ["--uri", self.address, "--collection", table]
        for file in files:
            run([PEERS / "mongoimport", *options, "--file", file])

    def count(self, table: str) -> int:
        return self.client.bench[table].count_documents({})

    def settle(self, table: str) -> None:
        self.client.admin.command("fsync")
        self._server.wait_until_idle()

    def stored_bytes(self, table: str) -> int:
        return int(self.client.bench.command("dbStats")["totalSize"])
