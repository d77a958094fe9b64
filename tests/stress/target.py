"""A server on a faulty disk, and how its replies are taken."""

import json
import signal
import threading
import time
from email.utils import formatdate

from harness import Server
from mongo_harness import mongo_client

from stress.disk import Disk

DATABASE = "/dbs/d"
# Writes go on until the disk is really full, and old versions go within a run.
OPTIONS = ("--min-free-disk", "0", "--feed-retention", "1h", "--lake-retention", "10m")


class Failed(Exception):
    """The server gave an error. A write may or may not have been made."""


class Refused(Failed):
    """It said that nothing was written."""


def accept(reply):
    """A wrong request, such as for a document that the model has, is an AssertionError."""
    if reply.status == 429:
        raise Refused(reply.text)
    if reply.status >= 400 and reply.status not in (401, 404, 409):
        raise Failed(reply.text)
    assert reply.status < 400, reply.text
    return reply


class Target(Server):
    def __init__(self, folder, never_synced=None):
        super().__init__(folder, *OPTIONS)
        self.disk = Disk(self.data, self.folder / "shadow", never_synced)
        self.data = self.disk.root
        self.environment |= self.disk.environment
        self.log_path = self.folder / "server.log"
        self.latest_time = 0
        self.driver = self.process = None

    def start(self):
        with open(self.log_path, "a") as self.log:
            try:
                return super().start()
            except RuntimeError as error:
                self.process.stdout.close()
                raise Failed(f"{error}: {self.log_path.read_text()[-1000:]}") from None

    def kill(self):
        """Fails if it has died of anything else."""
        if self.process and not self.process.stdout.closed:
            self.stop(signal.SIGKILL)
        if self.driver:  # Closing waits for the server.
            threading.Thread(target=self.driver.close, daemon=True).start()
            self.driver = None

    def now(self):
        now = time.time() + self.disk.orders.wall
        self.latest_time = max(self.latest_time, now)
        return now

    def move_clock(self, seconds):
        self.now()
        self.disk.orders.wall += seconds

    def sign(self, method, path, date=None, key=None):
        return super().sign(method, path, formatdate(self.now(), usegmt=True))

    def call(self, method, path, body=None, headers=None, partition=None):
        return accept(self.cosmos(method, DATABASE + path, body, headers, partition))

    def admin(self, method, path, body=None):
        key = {"Authorization": f"Bearer {self.key}"}
        return accept(self.request(method, path, body, key)).json

    def select(self, query):
        """A file that is gone is a 404 here, so any error is a failure."""
        reply = self.api("sql", {"database": "d", "query": query})
        if reply.status != 200:
            raise (Refused if reply.status == 429 else Failed)(reply.text)
        return reply.json["rows"]

    def kusto(self, text):
        reply = self.admin("POST", "/v1/rest/mgmt", {"db": "d", "csl": text})
        if "Exceptions" in reply:
            raise Failed(json.dumps(reply))
        return reply["Tables"][0]["Rows"]

    def query(self, container, text, partition=None):
        rows, headers = [], {"x-ms-documentdb-isquery": "True", "x-ms-max-item-count": "-1"}
        headers["content-type"] = "application/query+json"
        while True:
            page = self.call(
                "POST", f"/colls/{container}/docs", {"query": text}, headers, partition
            )
            rows += page.json["Documents"]
            if not page.headers["x-ms-continuation"]:
                return rows
            headers["x-ms-continuation"] = page.headers["x-ms-continuation"]

    def create(self, name, key="/pk", **settings):
        self.call("POST", "/colls", {"id": name, "partitionKey": {"paths": [key]}} | settings)

    @property
    def mongo(self):
        if self.driver is None:
            self.driver = mongo_client(self, retryReads=False, serverSelectionTimeoutMS=200)
        return self.driver.d
