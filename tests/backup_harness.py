"""An account that has one of each kind of stored thing, and a way to read all of it back."""

import json
from datetime import UTC, datetime

from bson import Decimal128, Int64
from file_harness import Files
from flow_harness import Flows, unordered
from harness import Server
from job_harness import eventually
from kusto_harness import Kusto
from mongo_harness import mongo_client

FEED = """source(output(id as string, n as long), allowSchemaDrift: false, store: 'cosmosDB',
    container: 'c', enableChangeFeed: true) ~> c\n"""
FLOW = (
    FEED
    + """c sink(format: 'delta', folderPath: 'shop/mirror') ~> table
    c sink(store: 'cosmosDB', container: 'flowed', upsertable: true, keys: ['id']) ~> items"""
)
TOTALS = "SELECT c.pk, SUM(c.n) AS total, MAX(c.n) AS most FROM c GROUP BY c.pk"


def run(server, *arguments):
    """The output of a command that must succeed."""
    done = server.run(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refusal(server, *arguments):
    done = server.run(*arguments)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stderr


def restore(backups, folder, *options, lake=None, environment=None):
    """Gives the restored server, not yet started."""
    lake = ["--lake", lake] if lake else []
    server = Server(folder, *lake)
    server.environment |= environment or {}
    server.restoring = run(server, "restore", backups, "--data", server.data, *lake, *options)
    return server


def now():
    """A time after every write so far, and before any to come."""

    def read():
        return datetime.now(UTC).isoformat(timespec="milliseconds")

    time = read()
    eventually(lambda: read() > time)
    return time


def ask(server, path, query):
    headers = {
        "content-type": "application/query+json",
        "x-ms-documentdb-isquery": "true",
        "x-ms-documentdb-query-enablecrosspartition": "true",
        "x-ms-max-item-count": "-1",
    }
    reply = server.cosmos("POST", f"{path}/docs", {"query": query}, headers)
    assert reply.status == 200, reply.text
    return reply.json["Documents"]


class Shop(Flows):
    """The database `shop` of a server that has it already."""

    def __init__(self, server):
        self.server, self.database, self.path = server, "shop", "/dbs/shop/colls/c"
        self.folder = server.data / "files/shop"

    @staticmethod
    def found(server):
        unique = {"uniqueKeys": [{"paths": ["/mail"]}]}
        Flows(server, "shop", defaultTtl=-1, uniqueKeyPolicy=unique)
        shop = Shop(server)
        shop.put("expired", n=0, mail="expired", ttl=1)
        shop.load({"id": str(n), "pk": "pq"[n % 2], "n": n, "mail": f"{n}@"} for n in range(20))
        server.flush("shop", "c")
        shop.put("0", n=100, mail="0@", odd={"list": [1, None, "é"], "big": 2**63 + 1})
        shop.delete("2")
        server.flush("shop", "c")  # So the table has a deletion vector.
        shop.add_derived()
        shop.add_others()
        eventually(lambda: all(each["id"] != "expired" for each in shop.documents()))
        return shop

    def add_derived(self):
        view = {"sourceCollectionId": "c", "definition": TOTALS}
        totals = {"id": "totals", "partitionKey": {"paths": ["/pk"]}}
        totals["materializedViewDefinition"] = view
        assert self.server.cosmos("POST", "/dbs/shop/colls", totals).status == 201
        self.apply(self.define("copy", name="copy", target={"container": "copied"}))
        target = {"folder": "shop", "format": "jsonl", "intervalSeconds": 0}
        self.apply(self.define("copy", name="files", target=target))
        self.start(FLOW, name="flow", run="continuous")

    def add_others(self):
        script = {"id": "hello", "body": "function () { getContext().getResponse().setBody(7); }"}
        assert self.server.cosmos("POST", f"{self.path}/sprocs", script).status == 201
        self.server.sql("shop", "CREATE VIEW large AS SELECT id FROM c WHERE n > 17")
        files = Files(self.server, "reports")
        files.write("prices.csv", "a,1\n")
        kusto = Kusto(self.server, "shop")
        kusto(".create table events (n: long)")
        kusto(".ingest inline into table events <| 1\n2")
        with mongo_client(self.server) as client:
            client.shop.people.create_index("name", unique=True)
            client.shop.people.insert_one(
                {"_id": 1, "name": "ann", "long": Int64(5), "cost": Decimal128("1.50")}
            )

    def contents(self):
        """All that can be read, once the jobs have caught up."""
        self.call("POST", "resume", name="flow")
        self.catch_up("flow")
        for job in "copy", "files":
            self.settle(job)
        server = self.server
        with mongo_client(server) as client:
            people = client.shop.people
            mongo = [repr(list(people.find())), sorted(people.index_information())]
        copied = sorted((server.data / "copies/shop").glob("[0-9]*"))
        lines = [json.loads(line) for file in copied for line in file.read_bytes().splitlines()]
        sproc = server.cosmos("POST", f"{self.path}/sprocs/hello", [], partition=["p"])
        return {
            "documents": unordered(self.documents()),
            "rows": server.sql("shop", "SELECT id, n, _etag FROM c ORDER BY id"),
            "found": ask(server, self.path, "SELECT VALUE c.id FROM c WHERE c.n = 5"),
            "totals": unordered(self.items("totals")),
            "copied": [each for each in unordered(self.items("copied")) if "expired" not in each],
            "flowed": [each for each in unordered(self.items("flowed")) if "expired" not in each],
            "mirror": [each for each in unordered(self.delta("mirror")) if "expired" not in each],
            "changes": [
                [line["id"], line["operation"]] for line in lines if line["id"] != "expired"
            ],
            "view": server.sql("shop", "SELECT * FROM large ORDER BY id"),
            "files": [file.read_text() for file in (server.data / "files").rglob("*.csv")],
            "events": Kusto(server, "shop").column("events | order by n asc"),
            "mongo": mongo,
            "procedure": sproc.text,
        }

    def is_mail_taken(self, mail, pk="p"):
        document = {"id": "probe", "pk": pk, "mail": mail}
        status = self.server.cosmos("POST", f"{self.path}/docs", document).status
        assert status in (201, 409)
        if status == 201:
            self.delete("probe", pk)
        return status == 409
