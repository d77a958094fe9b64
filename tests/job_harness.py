"""An endpoint for triggers to call, and the ways in which tests drive jobs."""

import http.client
import json
import random
import signal
import threading
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "whsec_c2VjcmV0IG9mIHRoZSB0cmlnZ2Vycw=="


def eventually(probe, seconds=20):
    """Gives the first true value of `probe`."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return value


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes
    port: int  # The client's, which tells connections apart.
    status: int | None = None

    @property
    def changes(self):
        return json.loads(self.body)["changes"]


class LoopbackServer(ThreadingHTTPServer):
    """Serves on a free port while it is entered."""

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Endpoint(LoopbackServer):
    """`answer` gives the status for a post, or None to hang up."""

    def __init__(self, answer=lambda _: 200, tls=None):
        super().__init__(Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.answer = answer
        self.reply_headers = {}
        self.reply_body = b""
        self.posts = []

    def accepted(self):
        return [change for post in self.posts if post.status == 200 for change in post.changes]

    def ids(self):
        return [change["id"] for change in self.accepted()]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # The server may be killed at any moment.
            super().handle()

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        post = Post(self.path, dict(self.headers), self.rfile.read(length), self.client_address[1])
        if len(post.body) == length:
            self.server.posts.append(post)
            post.status = self.server.answer(post)
        if post.status is None:
            self.close_connection = True
            return
        self.send_response(post.status)
        length = {"Content-Length": len(self.server.reply_body)}
        for name, value in (self.server.reply_headers | length).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(self.server.reply_body)

    def log_message(self, *_):
        pass


class Source:
    """The container `c` of a new database, keyed by /pk, and the jobs that follow it."""

    def __init__(self, server, database, **settings):
        self.server = server
        self.database = database
        self.path = f"/dbs/{database}/colls/c"
        assert server.cosmos("POST", "/dbs", {"id": database}).status == 201
        self.create(**settings)

    def create(self, **settings):
        container = {"id": "c", "partitionKey": {"paths": ["/pk"], "kind": "Hash"}} | settings
        assert self.server.cosmos("POST", f"/dbs/{self.database}/colls", container).status == 201

    def put(self, key, **properties):
        document = {"id": key, "pk": "p"} | properties
        upsert = {"x-ms-documentdb-is-upsert": "true"}
        reply = self.server.cosmos("POST", f"{self.path}/docs", document, upsert)
        assert reply.status < 300, reply.text
        return reply.json

    def load(self, documents):
        self.server.load(self.database, "c", documents)

    def delete(self, key, pk="p"):
        assert self.server.cosmos("DELETE", f"{self.path}/docs/{key}", partition=[pk]).status == 204

    def documents(self, container="c"):
        path = f"/dbs/{self.database}/colls/{container}/docs"
        found, headers = [], {"x-ms-max-item-count": "-1"}
        while True:
            page = self.server.cosmos("GET", path, headers=headers)
            found += page.json["Documents"]
            if not (token := page.headers["x-ms-continuation"]):
                return found
            headers["x-ms-continuation"] = token

    def define(self, kind, **fields):
        """A job that is named after the database, unless `fields` say otherwise."""
        common = {"kind": kind, "name": self.database, "database": self.database, "container": "c"}
        return {key: value for key, value in (common | fields).items() if value is not None}

    def define_trigger(self, url, **fields):
        return self.define("trigger", **{"url": url, "secret": SECRET} | fields)

    def apply(self, definition):
        reply = self.server.api("jobs", definition)
        assert reply.status == 200, reply.text
        return reply.json

    def trigger(self, url, **fields):
        return self.apply(self.define_trigger(url, **fields))

    def call(self, method, action="", body=None, name=None):
        path = f"/api/jobs/{urllib.parse.quote(name or self.database, safe='')}/{action}"
        return self.server.request(
            method, path, body, {"Authorization": f"Bearer {self.server.key}"}
        )

    def control(self, action, body=None):
        reply = self.call("POST", action, body)
        assert reply.status == 200, reply.text
        return reply.json

    def status(self, name=None):
        return self.call("GET", name=name).json

    def wait_for(self, condition, name=None):
        """Gives the job's status, once `condition` is true of it."""
        return eventually(lambda: condition(status := self.status(name)) and status)

    def settle(self, name=None):
        return self.wait_for(lambda job: job["lag"]["transactions"] == 0, name)

    def delete_jobs(self):
        for job in self.server.request(
            "GET", "/api/jobs", headers={"Authorization": f"Bearer {self.server.key}"}
        ).json["jobs"]:
            assert self.call("DELETE", name=job["name"]).status == 200


def write_until_cut_off(source, dice, name, log):
    """Writes to keys of its own until the server dies, and logs what was acknowledged."""
    live = {each["id"] for each in source.documents() if each["id"].startswith(name)}
    while True:
        key = f"{name}-{dice.randrange(12)}"
        if key in live and dice.random() < 0.25:
            source.delete(key, pk=key[-1])
            live.remove(key)
            log.append((key, None))
        else:
            value = dice.randrange(10**12)
            source.put(key, pk=key[-1], value=value)
            live.add(key)
            log.append((key, value))


def write_through_crashes(source, seed, cycles):
    """Gives the writes that were acknowledged, as (id, value or None), in order for each id."""
    dice, log = random.Random(seed), []
    for _ in range(cycles):
        with ThreadPoolExecutor(3) as pool:
            writers = [
                pool.submit(write_until_cut_off, source, random.Random(dice.random()), name, log)
                for name in "abc"
            ]
            time.sleep(dice.choice([0.05, 0.1, 0.2, 0.3, 1.1]))  # The last spans a checkpoint.
            source.server.stop(signal.SIGKILL)
        for writer in writers:
            assert isinstance(writer.exception(), OSError | http.client.HTTPException)
        source.server.start()
    return log
