"""Starts real servers, and calls them as users do."""

import base64
import hashlib
import hmac
import http.client
import json
import os
import re
import signal
import subprocess
import threading
import urllib.parse
from dataclasses import dataclass
from email.utils import formatdate
from pathlib import Path

os.environ["COSMOS_DISABLE_IMDS_ACCESS"] = "true"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

TESTS = Path(__file__).parent
BINARY = os.environ.get("PARALLAX_BINARY", TESTS.parent / "build/bin/parallax")
CONNECTION = re.compile(r"AccountEndpoint=(\w+://[^;]+)/;AccountKey=([^;]+);")
SQL_PORT = re.compile(r"Server=.+,(\d+);User ID=")
MONGO = re.compile(r"mongodb://\S+:(\d+)/\S*")
FREE_PORTS = ["--port", "0", "--sql-port", "0", "--mongo-port", "0"]
CUT_OFF = (OSError, http.client.HTTPException)  # What a request to a dying server raises.


def memory_bytes(process, figure):
    """0 under a sanitizer, whose own memory would swamp the figure."""
    if "PARALLAX_SANITIZED" in os.environ:
        return 0
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{figure}:\s*(\d+)", status)[1]) * 1024


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Server:
    """`parallax serve` on free loopback ports, with all of its files under `folder`."""

    def __init__(self, folder, *options):
        self.folder = Path(folder)
        self.data = self.folder / "data"
        self.options = options
        self.log = None  # A file for what it would write to stderr.
        self.environment = os.environ | {"XDG_STATE_HOME": str(self.folder / "state")}

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [BINARY, "serve", "--data", self.data, *FREE_PORTS, *self.options]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=self.log, text=True, env=self.environment
        )
        self.connections = threading.local()
        printed = ""
        for line in self.process.stdout:
            printed += line
            if found := SQL_PORT.search(line):
                self.endpoint, self.key = CONNECTION.search(printed).groups()
                self.port, self.sql_port = urllib.parse.urlsplit(self.endpoint).port, int(found[1])
                mongo = MONGO.search(printed)
                self.mongo_connection_string, self.mongo_port = mongo[0], int(mongo[1])
                return self
        raise RuntimeError(f"the server exited with status {self.process.wait()}")

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        status = self.process.wait(timeout=60)
        self.process.stdout.close()
        assert status == (0 if how == signal.SIGTERM else -how)

    def memory_bytes(self, figure="VmRSS"):
        """What the process has in RAM, or with "VmHWM", the most that it has had."""
        return memory_bytes(self.process, figure)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    @property
    def read_only_key(self):
        """Derived here too, since a server that derived another would lock its readers out."""
        key = base64.b64decode(self.key)
        halves = (hmac.digest(key, b"read-only key %d" % n, hashlib.sha256) for n in (1, 2))
        return base64.b64encode(b"".join(halves)).decode()

    def run(self, *arguments, stdin=b""):
        """Runs a client command, which finds this server by itself. Output is decoded."""
        done = subprocess.run(
            [BINARY, *map(str, arguments)], input=stdin, capture_output=True, env=self.environment
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def request(self, method, path, body=None, headers=None):
        """One request with no credentials, on this thread's own connection."""
        if not hasattr(self.connections, "http"):
            self.connections.http = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        if not isinstance(body, str | bytes | None):
            body = json.dumps(body)
        if isinstance(body, str):
            body = body.encode()
        self.connections.http.request(method, path, body, headers or {})
        reply = self.connections.http.getresponse()
        return Response(reply.status, reply.headers, reply.read().decode())

    def api(self, path, body=None):
        return self.request("POST", f"/api/{path}", body, {"Authorization": f"Bearer {self.key}"})

    def sign(self, method, path, date=None, key=None):
        """The headers that authorise a Cosmos request."""
        steps = path.strip("/").split("/")
        if steps[4:5] == ["operations"]:
            steps = steps[:4]
        kind, link = (steps[-1], steps[:-1]) if len(steps) % 2 else (steps[-2], steps)
        date = date or formatdate(usegmt=True)
        text = f"{method.lower()}\n{kind}\n{'/'.join(link)}\n{date.lower()}\n\n"
        digest = hmac.digest(base64.b64decode(key or self.key), text.encode(), hashlib.sha256)
        token = f"type=master&ver=1.0&sig={base64.b64encode(digest).decode()}"
        return {"authorization": urllib.parse.quote(token, safe=""), "x-ms-date": date}

    def cosmos(self, method, path, body=None, headers=None, partition=None):
        """A signed Cosmos request. `partition` is the list of partition key values."""
        signed = self.sign(method, path)
        if partition is not None:
            signed["x-ms-documentdb-partitionkey"] = json.dumps(partition)
        return self.request(method, urllib.parse.quote(path), body, signed | (headers or {}))

    def load(self, database, container, documents):
        """Upserts documents, into a container that is made with an analytical store if need be."""
        lines = "\n".join(json.dumps(document) for document in documents)
        reply = self.api(f"import/{database}/{container}?overwrite=true", lines)
        assert reply.status == 200 and not reply.json["errors"], reply.text

    def sql(self, database, query):
        """The rows of a T-SQL query that must succeed."""
        reply = self.api("sql", {"database": database, "query": query})
        assert reply.status == 200, reply.text
        return reply.json["rows"]

    def metrics(self):
        reply = self.request("GET", "/metrics", headers={"Authorization": f"Bearer {self.key}"})
        assert reply.headers.get_all("Content-Type") == ["text/plain; version=0.0.4; charset=utf-8"]
        samples = [line for line in reply.text.splitlines() if not line.startswith("#")]
        return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in samples)}

    def flush(self, database, container):
        reply = self.api(f"lake/{database}/{container}/flush")
        assert reply.status == 200, reply.text
        return reply.json
