"""What the tests of views and of copies share."""

import json
import time
from collections import Counter

import nosql_client

SYSTEM = {"_rid", "_self", "_etag", "_attachments", "_ts"}
UPSERT = {"x-ms-documentdb-is-upsert": "true"}
BATCH = {"x-ms-cosmos-is-batch-request": "True", "x-ms-cosmos-batch-atomic": "True"}
EVENTUAL = {"x-ms-consistency-level": "Eventual"}


def canonical(value):
    """Text that is the same for equal JSON values alone: 1 is 1.0, and neither is true."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True)


def bag(rows, without=()):
    hidden = SYSTEM.union(without)
    return Counter(canonical({k: v for k, v in row.items() if k not in hidden}) for row in rows)


def eventually(check, seconds=30):
    """Calls `check` until its assertions hold."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            return check()
        except AssertionError:
            time.sleep(0.05)
    return check()


class Database:
    """A database whose container `source` is keyed by /pk."""

    def __init__(self, server, name, **settings):
        self.server = server
        self.name = name
        nosql_client.create_container(server, name, "source", ["/pk"], [], **settings)

    def path(self, container):
        return f"/dbs/{self.name}/colls/{container}"

    def create(self, name, key, **settings):
        definition = {"id": name, "partitionKey": {"paths": [key]}} | settings
        return self.server.cosmos("POST", f"/dbs/{self.name}/colls", definition)

    def try_view(self, name, query, key="/id", source="source", **settings):
        view = {"sourceCollectionId": source, "definition": query}
        return self.create(name, key, materializedViewDefinition=view, **settings)

    def view(self, *arguments, **settings):
        reply = self.try_view(*arguments, **settings)
        assert reply.status == 201, reply.text

    def try_copy(self, target, key=None, source="source", **fields):
        """The job is named after the database and the target."""
        job = {"kind": "copy", "name": f"{self.name}-{target}", "database": self.name}
        where = {"container": target} | ({"partitionKey": key} if key else {})
        return self.server.api("jobs", job | {"container": source, "target": where} | fields)

    def copy(self, target, *arguments, **fields):
        reply = self.try_copy(target, *arguments, **fields)
        assert reply.status == 200, reply.text
        return f"{self.name}-{target}"

    def put(self, *documents, container="source"):
        for document in documents:
            reply = self.server.cosmos("POST", f"{self.path(container)}/docs", document, UPSERT)
            assert reply.status < 300, reply.text

    def delete(self, name, partition, container="source"):
        path = f"{self.path(container)}/docs/{name}"
        assert self.server.cosmos("DELETE", path, partition=[partition]).status == 204

    def batch(self, partition, operations):
        path = f"{self.path('source')}/docs"
        return self.server.cosmos("POST", path, operations, BATCH, partition=[partition])

    def query(self, container, query="SELECT * FROM c", headers=None):
        headers = {"x-ms-max-item-count": "-1"} | (headers or {})
        return nosql_client.run(self.server, self.path(container), query, headers=headers)

    def rows(self, container, without=()):
        return bag(self.query(container), without)

    def job(self, name, action=None, method="GET"):
        path = f"/api/jobs/{name.replace('/', '%2F')}" + (f"/{action}" if action else "")
        key = {"Authorization": f"Bearer {self.server.key}"}
        reply = self.server.request("POST" if action else method, path, None, key)
        assert reply.status == 200, reply.text
        return reply.json

    def check(self, name):
        """What /api/verify says of one job, which has then caught up."""
        reply = self.server.api("verify", {"names": [name]})
        assert reply.status == 200, reply.text
        return reply.json["checks"][0]

    def verify(self, name):
        check = self.check(name)
        assert check["ok"], check
