"""Systems whose past changes can be read. Readers count the changes in a reply, and decode none."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import cast

from bench.systems.mongo import Mongo
from bench.systems.parallax import Parallax
from bench.systems.system import DocumentStore

# Takes the page size, and gives the number of changes in each reply. It can be run again.
type Reader = Callable[[int], Iterator[int]]


class Logged(DocumentStore):
    @abstractmethod
    def read_from_now(self, table: str, *, with_previous: bool) -> Reader:
        """A reader of the changes to come, with whole documents, on one connection."""


class LoggedParallax(Parallax, Logged):
    def read_from_now(self, table: str, *, with_previous: bool) -> Reader:
        mode = {"A-IM": "Incremental Feed"}
        if with_previous:
            mode["A-IM"] = "Full-Fidelity Feed"
            mode["x-ms-cosmos-changefeed-wire-format-version"] = "2021-09-15"
        link = f"dbs/bench/colls/{table}"

        def page(part: str, token: str, size: int) -> tuple[int, str]:
            where = {"x-ms-documentdb-partitionkeyrangeid": part, "If-None-Match": token}
            self._send("GET", link, "docs", None, mode | where | {"x-ms-max-item-count": str(size)})
            return int(self._reply_headers["x-ms-item-count"]), self._reply_headers["etag"]

        ranges = self._cosmos("GET", link, "pkranges")["PartitionKeyRanges"]
        starts = {each["id"]: page(each["id"], "*", 1)[1] for each in ranges}

        def read(size: int) -> Iterator[int]:
            for part, token in starts.items():
                count = 1
                while count:
                    count, token = page(part, token, size)
                    yield count

        return read


class LoggedMongo(Mongo, Logged):
    def read_from_now(self, table: str, *, with_previous: bool) -> Reader:
        database = self.client.bench
        database.command("collMod", table, changeStreamPreAndPostImages={"enabled": with_previous})
        with database[table].watch() as stream:
            start: dict[str, object] = {"resumeAfter": stream.resume_token}
        if with_previous:
            start["fullDocumentBeforeChange"] = "required"

        def read(size: int) -> Iterator[int]:
            pipeline = [{"$changeStream": start}]
            with database[table].aggregate_raw_batches(pipeline, batchSize=size) as batches:
                for batch in cast("Iterator[bytes]", batches):
                    yield batch.count(b"\x03fullDocument\0")  # An object of that name, in BSON.

        return read
