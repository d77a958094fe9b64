"""Systems that push their changes to a consumer, which runs in a process of its own."""

import json
import socket
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bench.processes import LOOPBACK, free_port
from bench.systems.mongo import Mongo
from bench.systems.parallax import Parallax
from bench.systems.system import DocumentStore

# Gives no id once it is ready, and then the ids of the documents in each batch, when decoded.
type Consumer = Callable[[], Iterator[list[str]]]


class Followed(DocumentStore):
    @abstractmethod
    def follow(self, table: str) -> Consumer:
        """Gives a consumer of the changes to come, which can be sent to another process."""

    @abstractmethod
    def insert(self, table: str, document: dict[str, Any]) -> None:
        """Returns once the document is durable."""


def answer_trigger(port: int) -> Iterator[list[str]]:
    with socket.create_server((LOOPBACK, port)) as listener:
        yield []
        connection, _ = listener.accept()
    with connection, connection.makefile("rb") as requests:
        length = 0
        for line in requests:
            if line.startswith(b"Content-Length:"):
                length = int(line.partition(b":")[2])
            elif line == b"\r\n":
                yield [each["id"] for each in json.loads(requests.read(length))["changes"]]
                connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")


class TriggeredParallax(Parallax, Followed):
    def follow(self, table: str) -> Consumer:
        port = free_port()
        trigger = {"kind": "trigger", "name": table, "database": "bench", "container": table}
        self._api("jobs", trigger | {"url": f"http://{LOOPBACK}:{port}/", "secret": "bench"})
        return partial(answer_trigger, port)

    def insert(self, table: str, document: dict[str, Any]) -> None:
        self._cosmos("POST", f"dbs/bench/colls/{table}", "docs", document)


def watch_stream(address: str, table: str) -> Iterator[list[str]]:
    from pymongo import MongoClient

    client: MongoClient[dict[str, Any]] = MongoClient(address)
    with client, client.bench[table].watch(max_await_time_ms=10_000) as stream:
        yield []
        for change in stream:
            yield [change["fullDocument"]["id"]]


class WatchedMongo(Mongo, Followed):
    def follow(self, table: str) -> Consumer:
        return partial(watch_stream, self.address, table)

    def insert(self, table: str, document: dict[str, Any]) -> None:
        # The default write concern is a journaled majority, which is what a stream waits for too.
        self.client.bench[table].insert_one(document | {"_id": document["id"]})
