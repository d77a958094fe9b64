"""Servers of MongoDB's protocol, as one driver with the same settings reaches each."""

from abc import abstractmethod
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, ClassVar

from bench.processes import Server
from bench.systems.mongo import Mongo
from bench.systems.parallax import Parallax
from bench.systems.system import System

if TYPE_CHECKING:
    from pymongo.collection import Collection

type Documents = Collection[dict[str, Any]]


class MongoApi(System):
    label: ClassVar[str]
    _server: Server

    @abstractmethod
    def uri(self) -> str: ...

    def create(self, cleanup: ExitStack, table: str) -> Documents:
        """Every write is synced, and none is retryable, which would cost mongod more."""
        from pymongo import MongoClient  # Only a run of this suite needs it.

        client: MongoClient[dict[str, Any]]
        client = MongoClient(self.uri(), w=1, journal=True, retryWrites=False)
        cleanup.callback(client.close)
        return client.bench.create_collection(table)

    def settled_cpu_seconds(self, table: str) -> float:
        """Counts the work that writes have left to do in the background."""
        self._server.wait_until_idle()
        return self._server.cpu_seconds()


class ParallaxRows(Parallax, MongoApi):
    label = "Parallax"

    def uri(self) -> str:
        return self._server.wait_for_output(r"(mongodb://\S+)\n")[1]


class ParallaxWithColumns(ParallaxRows):
    label = "With an analytical store"

    def create(self, cleanup: ExitStack, table: str) -> Documents:
        made = super().create(cleanup, table)
        action = {"customAction": "UpdateCollection", "collection": table}
        made.database.command(action | {"analyticalStorageTtl": -1})
        return made

    def settled_cpu_seconds(self, table: str) -> float:
        self.catch_up(table)
        return super().settled_cpu_seconds(table)


class Mongod(Mongo, MongoApi):
    label = "MongoDB"

    def uri(self) -> str:
        return self.address
