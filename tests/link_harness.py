"""A link as tests drive it, and a proxy that makes a Parallax server behave as Azure can."""

import http.client
import itertools
import json
import random
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler

from job_harness import LoopbackServer, Source, eventually

RANGE = "x-ms-documentdb-partitionkeyrangeid"


class Link(Source):
    """The job that has the name of its database, and the containers that it fills."""

    def __init__(self, server, database, connection, *options):
        self.server, self.database = server, database
        done = server.run("link", connection, "--database", database, *options)
        assert done.returncode == 0, done.stderr
        self.printed = done.stdout

    def verify(self):
        done = self.server.run("verify", self.database)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def column(self, name="id", table="c"):
        rows = self.server.sql(self.database, f"SELECT {name} FROM {table} ORDER BY 1")
        return [value for [value] in rows]

    def await_ids(self, *ids):
        eventually(lambda: sorted(each["id"] for each in self.documents()) == list(ids))


@dataclass
class Range:
    id: str
    start: str
    end: str
    real: str  # The id of the server's own range that it lies in.
    parents: tuple = ()


class CosmosProxy(LoopbackServer):
    """Has partition key ranges of its own, which split and merge, for one container."""

    def __init__(self, source, *, all_versions, seed=0):
        super().__init__(ProxyHandler)
        self.source, self.all_versions = source, all_versions
        self.dice, self.ids = random.Random(seed), map(str, itertools.count(100))
        self.fault_rate = 0
        self.refuse = lambda _: None  # Gives a status for a request, or None to let it pass.
        self.log = []  # Of (time, status).
        self.connection_string = (
            f"AccountEndpoint=http://127.0.0.1:{self.server_port}/;"
            f"AccountKey={source.server.read_only_key};"
        )
        real = source.server.cosmos("GET", f"{source.path}/pkranges").json["PartitionKeyRanges"]
        self.ranges = [Range(r["id"], r["minInclusive"], r["maxExclusive"], r["id"]) for r in real]

    def split(self):
        index = self.dice.randrange(len(self.ranges))
        old = self.ranges[index]
        # No hash is as high as 40, whatever the last range says.
        low, high = (int(min(bound, "40").ljust(32, "0"), 16) for bound in (old.start, old.end))
        middle = f"{(low + high) // 2:032X}"
        halves = [
            replace(old, id=next(self.ids), parents=(old.id,), **bound)
            for bound in ({"end": middle}, {"start": middle})
        ]
        self.ranges = self.ranges[:index] + halves + self.ranges[index + 1 :]

    def merge(self):
        for index, (a, b) in enumerate(itertools.pairwise(self.ranges)):
            if a.real == b.real:
                merged = Range(next(self.ids), a.start, b.end, a.real, (a.id, b.id))
                self.ranges = [*self.ranges[:index], merged, *self.ranges[index + 2 :]]
                return

    def count(self, status):
        return sum(logged == status for _, logged in self.log)


class ProxyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError, http.client.HTTPException):  # Either side may be killed.
            super().handle()

    def serve(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        is_faulty = proxy.dice.random() < proxy.fault_rate
        fault = proxy.dice.choice([429, 503, "hang up", "cut short"]) if is_faulty else None
        fault = proxy.refuse(headers) or fault
        if fault == "hang up":
            raise ConnectionResetError
        if isinstance(fault, int):
            return self.answer(fault, {"x-ms-retry-after-ms": 20}, b'{"message": "injected"}')
        if headers.get("a-im") == "Full-Fidelity Feed" and not proxy.all_versions:
            return self.answer(400, {}, b'{"message": "the account has no continuous backup"}')
        if RANGE in headers:
            chosen = next((each for each in proxy.ranges if each.id == headers[RANGE]), None)
            if chosen is None:
                return self.answer(410, {"x-ms-substatus": 1002}, b'{"message": "gone"}')
            bounds = {"x-ms-start-epk": chosen.start, "x-ms-end-epk": chosen.end}
            headers = bounds | headers | {RANGE: chosen.real}
            headers["x-ms-read-key-type"] = "EffectivePartitionKeyRange"
        return self.answer(*self.forward(headers, body), is_cut_short=fault == "cut short")

    do_GET = do_POST = serve

    def forward(self, headers, body):
        proxy = self.server
        with closing(http.client.HTTPConnection("127.0.0.1", proxy.source.server.port)) as real:
            real.request(self.command, self.path, body or None, headers)
            reply = real.getresponse()
            text = reply.read()
        if reply.status == 200 and self.path == f"{proxy.source.path}/pkranges":
            ranges = [
                {"id": r.id, "minInclusive": r.start, "maxExclusive": r.end, "parents": r.parents}
                for r in proxy.ranges
            ]
            text = json.dumps({"PartitionKeyRanges": ranges}).encode()
        elif reply.status == 200 and headers.get("a-im") == "Full-Fidelity Feed":
            page = json.loads(text)
            for change in page["Documents"]:
                change.pop("previous", None)  # Azure need not give it.
            text = json.dumps(page, separators=(",", ":")).encode()
        kept = {name.lower(): value for name, value in reply.getheaders()}
        return reply.status, kept | {"x-ms-request-charge": 10}, text

    def answer(self, status, headers, body, is_cut_short=False):
        self.server.log.append((time.monotonic(), status))
        self.send_response(status)
        for name, value in (headers | {"content-length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_cut_short else body)
        self.close_connection = is_cut_short

    def log_message(self, *_):
        pass
