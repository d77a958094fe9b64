"""What the suites ask of a system. Tables are in a database named `bench`."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

from bench.processes import BenchError, Command
from bench.queries import Query, Rows
from bench.searches import Search
from bench.tool import Dataset


class System(ABC):
    name: ClassVar[str]

    @abstractmethod
    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        """Starts the system with its files in `folder`, and tells `cleanup` how to stop it."""
        self.folder = folder

    @abstractmethod
    def version(self) -> str: ...

    def write_files(self, dataset: Dataset) -> list[Path]:
        """Writes the documents in the form that this system loads best."""
        return dataset.write(self.folder)

    @abstractmethod
    def import_files(self, table: str, files: Sequence[Path]) -> None:
        """Makes a table, and returns once the documents are durable in it and can be queried."""

    @abstractmethod
    def count(self, table: str) -> int: ...

    @abstractmethod
    def settle(self, table: str) -> None:
        """Finishes the upkeep that follows a load, so that it slows nothing that is timed."""

    @abstractmethod
    def stored_bytes(self, table: str) -> int:
        """The size on disk of the only table, with its indexes."""

    def time_import(self, dataset: Dataset) -> float:
        """Loads a data set, checks that it is all there, and gives the seconds it took."""
        files = self.write_files(dataset)
        start = time.monotonic()
        self.import_files(dataset.shape, files)
        seconds = time.monotonic() - start
        for file in files:
            file.unlink()
        self.check_count(dataset.shape, dataset.count)
        return seconds

    def check_count(self, table: str, expected: int) -> None:
        if (count := self.count(table)) != expected:
            raise BenchError(f"{self.name} has {count:,} documents in {table}, not {expected:,}")


class DocumentStore(System):
    """A system that the load generator can drive."""

    @abstractmethod
    def create_for_upserts(self, table: str) -> None:
        """Makes a table with no index but its primary key."""

    @abstractmethod
    def index_everything(self, table: str) -> None:
        """Adds an index on every path, and returns once it is built."""

    @abstractmethod
    def load_arguments(self) -> Command:
        """Tells the load generator how to reach the server."""

    def catch_up(self, table: str) -> None:
        """Finishes any work that acknowledged writes have left to do. It counts as write time."""


class Searchable(DocumentStore):
    """A system that finds documents by any path."""

    @abstractmethod
    def request_for(self, table: str, search: Search) -> dict[str, Any]:
        """The request as the load generator sends it."""

    @abstractmethod
    def find(self, table: str, search: Search) -> list[dict[str, Any]]: ...


class Warehouse(System):
    """A system that runs analytical queries."""

    @abstractmethod
    def translate(self, query: Query) -> str: ...

    @abstractmethod
    def query(self, sql: str) -> Rows: ...

    def count(self, table: str) -> int:
        return int(str(self.query(f"SELECT COUNT(*) AS n FROM {table}")[0][0]))
