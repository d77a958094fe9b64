"""Every kind of follower, and what each must have once it has caught up."""

import json
import time

from lake_harness import read_delta

from stress.target import Failed
from stress.writers import in_order_by_key, value_of

FLOW = """source(output(id as string, v as long), allowSchemaDrift: false, store: 'cosmosDB',
    container: 'c', enableChangeFeed: true) ~> c
c filter(v > 0) ~> s
s sink(format: 'delta', folderPath: 'exports/sink', upsertable: true, keys: ['id']) ~> table
s sink(store: 'cosmosDB', container: 'flowed', upsertable: true, keys: ['id']) ~> documents"""
SINK = "OPENROWSET(BULK 'sink', DATA_SOURCE = 'here', FORMAT = 'DELTA') AS sink"
TOTALS = "SELECT c.pk, COUNT(1) AS n, SUM(c.v) AS total FROM c WHERE c.v > 0 GROUP BY c.pk"
VERSIONS = "SELECT id, v, _etag FROM c WHERE v > 0 ORDER BY id"
PATIENCE_SECONDS = 60


class Followers:
    """`writers` are the Documents of `c`. Any other document there has a `v` of 0.

    All follow `c` but the link, whose source is another server, to which `remote` writes.
    """

    def __init__(self, target, writers, remote, endpoint):
        self.target, self.writers, self.remote, self.endpoint = target, writers, remote, endpoint
        view = {"sourceCollectionId": "c", "definition": TOTALS}
        target.create("totals", materializedViewDefinition=view)
        target.kusto(".create table Versions (id: string, v: long)")
        written = "SELECT c.id, c.v FROM c WHERE c.v > 0"
        self.apply(
            "copy", "copy", query=written, target={"container": "copied", "partitionKey": "/v"}
        )
        self.apply("copy", "files", query=written, target={"folder": "c", "intervalSeconds": 0})
        self.apply("kustoConnection", "connection", table="Versions")
        self.apply(
            "trigger", "trigger", url=endpoint.url, secret="s" * 32, mode="allVersionsAndDeletes"
        )
        flow = {"kind": "flow", "name": "flow", "database": "d", "run": "continuous"}
        target.admin("POST", "/api/jobs", flow | {"script": FLOW})
        source = f"AccountEndpoint={remote.target.endpoint}/;AccountKey={remote.target.key};"
        pace = {"pollMilliseconds": 100, "reconcileSeconds": 0}  # Reconciling would hide a gap.
        self.apply("link", "link", container=remote.container, connectionString=source, **pace)

    def apply(self, kind, name, **fields):
        job = {"kind": kind, "name": name, "database": "d", "container": "c"}
        self.target.admin("POST", "/api/jobs", job | fields)

    @property
    def rows(self):
        return sorted([key, value] for each in self.writers for key, value in each.state.items())

    @property
    def history(self):
        return in_order_by_key(change for each in self.writers for change in each.history)

    def check_columns(self):
        rows = self.target.select(VERSIONS)
        assert [row[:2] for row in rows] == self.rows
        stored = self.target.query("c", "SELECT VALUE [c.id, c.v, c._etag] FROM c WHERE c.v > 0")
        assert rows == sorted(stored)

    def check_index(self):
        query = "SELECT VALUE [c.id, c.v] FROM c WHERE c.v > 0 ORDER BY c.id"
        assert self.target.query("c", query) == self.rows

    def check_outside_reader(self):
        location = self.target.admin("POST", "/api/lake/d/c/flush")["location"]
        assert read_delta(location, VERSIONS) == self.target.select(VERSIONS)
        sink = self.target.data / "files/exports/sink"
        assert read_delta(sink, "SELECT id, v FROM c ORDER BY id") == self.rows

    def catch_up(self, name, is_done=lambda job: job["lag"]["transactions"] == 0):
        """Fails once the job has met three errors meanwhile."""
        route, deadline = f"/api/jobs/{name}", time.monotonic() + PATIENCE_SECONDS
        errors = self.target.admin("GET", route)["errors"]
        while not is_done(job := self.target.admin("GET", route)):
            if job["errors"] >= errors + 3:
                raise Failed(job["lastError"]["message"])
            assert time.monotonic() < deadline, job
            self.target.admin("POST", f"{route}/resume")  # Cuts a wait short.
            time.sleep(0.02)

    def check_view(self):
        self.catch_up("d%2Ftotals")
        found = self.target.query("totals", "SELECT VALUE [c.pk, c.n, c.total] FROM c")
        totals = [[w.partition, len(w.state), sum(w.state.values())] for w in self.writers]
        assert sorted(found) == [each for each in totals if each[1] > 0]

    def check_copy(self):
        self.catch_up("copy")
        assert sorted(self.target.query("copied", "SELECT VALUE [c.id, c.v] FROM c")) == self.rows

    def check_file_copy(self):
        self.catch_up("files")
        files = sorted((self.target.data / "copies/c").glob("*.jsonl"))
        rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
        changes = [(row["id"], (row["document"] or {}).get("v")) for row in rows]
        assert in_order_by_key(changes) == self.history

    def check_connection(self):
        self.catch_up("connection")
        versions = [[key, value] for key, value in self.history if value is not None]
        assert sorted(self.target.kusto("Versions | project id, v")) == versions

    def check_trigger(self):
        """Each change arrives at least once, and first in its turn."""
        self.catch_up("trigger")
        changes = {
            (value_of(each), each["metadata"]["lsn"]): 0 for each in self.endpoint.accepted()
        }
        assert in_order_by_key(change for change, _ in changes) == self.history

    def check_flow(self):
        self.catch_up("flow")
        assert sorted(self.target.query("flowed", "SELECT VALUE [c.id, c.v] FROM c")) == self.rows
        assert sorted(self.target.select(f"SELECT id, v FROM {SINK}")) == self.rows

    def check_link(self):
        name, query = self.remote.container, "SELECT VALUE [c.id, c.v] FROM c"
        self.catch_up("link", lambda _: dict(self.target.query(name, query)) == self.remote.state)

    def reader_checks(self):
        return [self.check_columns, self.check_index]

    def job_checks(self):
        return [
            self.check_view,
            self.check_copy,
            self.check_file_copy,
            self.check_connection,
            self.check_trigger,
            self.check_flow,
            self.check_link,
        ]
