"""Every route and command of every protocol, with no key, the read-only key and narrow grants."""

import contextlib
import json
import re
import urllib.parse
from dataclasses import dataclass
from http.client import HTTPConnection

import access_walk as walk
import pytest
from access_walk import PASSWORD, SECRET, UNGRANTED
from harness import Server
from mongo_harness import mongo_client
from pymongo import MongoClient
from pymongo.errors import OperationFailure
from tds_client import LOGIN, Client, error_of, login_message

# The answers of SQL to one who may not do a thing, or even know of it.
SQL_REFUSALS = (208, 262, 911, 15151, 15893, 46501)


@dataclass
class Caller:
    name: str
    secret: str = ""  # Every protocol is shown it, in whatever way that takes one.
    user: str = "parallax"
    has_key: bool = False


@dataclass
class Answer:
    text: str
    is_refused: bool
    is_ok: bool


class World:
    """A server that has one of everything."""

    def __init__(self, server):
        self.server = server
        self.keys = self.bearer("GET", "/api/keys")
        self.make_documents()
        self.make_definitions()
        self.make_tools()
        self.callers = {
            "nobody": Caller("nobody"),
            "reader": Caller("reader", self.keys["secondaryReadOnly"], has_key=True),
            "partition": Caller("partition", self.token("orders", resourcePartitionKey=["mine"])),
            "container": Caller("container", self.token("granted")),
            "analyst": Caller("analyst", PASSWORD, "ada"),
            "owner": Caller("owner", self.keys["secondary"], has_key=True),
        }

    def bearer(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.server.key}"}
        reply = self.server.request(method, path, body, headers)
        assert reply.status == 200, reply.text
        return reply.json

    def cosmos(self, method, path, body=None, headers=None):
        reply = self.server.cosmos(method, path, body, headers)
        assert reply.status < 300, reply.text
        return reply.json

    def kql(self, text):
        reply = self.bearer("POST", "/v1/rest/mgmt", {"db": "shop", "csl": text})
        return reply["Tables"][0]["Rows"]

    def token(self, container, **more):
        body = {"id": container, "permissionMode": "All", "resource": f"dbs/shop/colls/{container}"}
        return self.cosmos("POST", "/dbs/shop/users/app/permissions", body | more)["_token"]

    def make_documents(self):
        self.cosmos("POST", "/dbs", {"id": "old"})
        self.cosmos("POST", "/dbs", {"id": "shop"}, {"x-ms-offer-throughput": "400"})
        [self.offer] = self.cosmos("GET", "/offers")["Offers"]
        for name in ("orders", "granted", "old", "spare", "tuned"):
            self.cosmos("POST", "/dbs/shop/colls", walk.CONTAINER | {"id": name})
        yours = {"id": "old", "pk": "yours", "who": UNGRANTED, "n": 0}
        self.server.load("shop", "orders", [yours, {"id": "a", "pk": "mine"}])
        self.server.load("shop", "spare", [yours])
        self.server.load("shop", "tuned", [yours])
        self.server.load("shop", "granted", [{"id": "a", "pk": "mine"}])
        self.server.flush("shop", "orders")
        for feed, body in walk.CHILDREN.items():
            self.cosmos("POST", f"/dbs/shop/colls/orders/{feed}", body | {"id": "old"})
        for name in ("app", "old"):
            self.cosmos("POST", "/dbs/shop/users", {"id": name})
        self.cosmos("POST", "/dbs/shop/users/old/permissions", walk.PERMISSION | {"id": "old"})
        with mongo_client(self.server) as client:
            client.app.people.insert_one({"_id": 1, "who": UNGRANTED})

    def make_definitions(self):
        key = self.server.key
        for text in (
            f"CREATE LOGIN ada WITH PASSWORD = '{PASSWORD}'",
            "CREATE USER ada; GRANT SELECT ON granted TO ada",
            f"CREATE CREDENTIAL old WITH IDENTITY = 'SHARED ACCESS SIGNATURE', SECRET = '{key}'",
            f"CREATE DATABASE SCOPED CREDENTIAL old WITH IDENTITY = 'x', SECRET = '{SECRET}'",
            "CREATE VIEW everyone AS SELECT who FROM orders",
            "CREATE VIEW keyed AS SELECT who FROM "
            f"OPENROWSET('CosmosDB', 'account=a;database=shop;key={key}', orders) AS r",
            "CREATE EXTERNAL DATA SOURCE files WITH (LOCATION = 'files')",
            "CREATE EXTERNAL FILE FORMAT parquet WITH (FORMAT_TYPE = PARQUET)",
            "CREATE EXTERNAL TABLE exported WITH (LOCATION = 'out/', DATA_SOURCE = files, "
            "FILE_FORMAT = parquet) AS SELECT who FROM orders",
        ):
            self.server.sql("shop", text)
        for text in (
            ".create tables T (who: string), Wide (a: long, b: long, c: long, d: long)",
            f".ingest inline into table T <| {UNGRANTED}",
            """.create table T ingestion json mapping 'old' '[{"column": "who", "path": "$.w"}]'""",
            ".create function F() { T }",
        ):
            self.kql(text)

    def make_tools(self):
        self.trigger = {"kind": "trigger", "database": "shop", "container": "granted"}
        self.trigger |= {"url": f"{self.server.endpoint}/healthz?{SECRET}", "secret": SECRET}
        self.bearer("POST", "/api/jobs", self.trigger | {"name": "trigger"})
        self.bearer("POST", "/api/jobs", walk.FLOW | {"name": "flow"})
        self.bearer("PUT", "/api/studio/dashboards/old", {"definition": {}})
        self.uploads = [
            self.bearer("POST", "/api/studio/uploads", {"name": "a.jsonl"})["id"] for _ in range(2)
        ]
        orders = {"database": "shop", "container": "orders"}
        snapshot = self.bearer("POST", "/api/spark/snapshot", orders)
        self.scan = {"token": snapshot["token"], "columns": snapshot["schema"], "taskBytes": 2**30}
        self.piece = self.bearer("POST", "/api/spark/plan", self.scan)["tasks"][0][0]
        warehouse = self.bearer("GET", "/api/spark/catalog")["warehouse"]
        schema = {"fields": [{"name": "n", "type": "long"}]}
        self.spark_table = {"location": f"{warehouse}/t", "format": "parquet", "schema": schema}
        self.bearer("PUT", "/api/spark/catalog/marts/old", self.spark_table)

    def state(self):
        """All that a request could change, as the owner sees it."""
        seen = {"dbs": self.cosmos("GET", "/dbs"), "offers": self.cosmos("GET", "/offers")}
        feeds = ["colls", "users", *(f"colls/orders/{feed}" for feed in walk.CHILDREN)]
        feeds += [f"colls/{name}/docs" for name in ("orders", "granted", "spare", "tuned")]
        feeds += [f"users/{name}/permissions" for name in ("app", "old")]
        for feed in feeds:
            text = self.server.cosmos("GET", f"/dbs/shop/{feed}").text
            seen[feed] = re.sub(r'"_token":"[^"]*"', "", text)
        for path in ("keys", "studio/dashboards", "spark/catalog", "jobs/flow/runs"):
            seen[path] = self.bearer("GET", f"/api/{path}")
        jobs = self.bearer("GET", "/api/jobs")["jobs"]
        seen["jobs"] = [(job["name"], job["state"] == "paused") for job in jobs]
        table = self.bearer("GET", "/api/lake/shop/tuned/schema")
        seen["tuned"] = table["representation"]
        for view in SQL_STATE.split():
            seen[view] = sorted(map(str, self.server.sql("shop", f"SELECT * FROM sys.{view}")))
        for text in ("database schema", "functions", "materialized-views", "ingestion mappings"):
            seen[text] = self.kql(f".show {text}")
        seen["T"] = self.kql(".show table T policy streamingingestion"), self.kql("T")
        with mongo_client(self.server) as client:
            people = client.app.people
            seen["mongo"] = list(client.app.list_collections()), list(people.list_indexes())
            seen["people"] = list(people.find())
        for folder in ("files", "uploads"):
            files = (self.server.data / folder).rglob("*")
            seen[folder] = {path: path.stat().st_size for path in files}
        return seen

    def audit_lines(self):
        files = sorted((self.server.data / "audit").iterdir())
        return {path.stem: path.read_text().splitlines() for path in files}

    def secrets_from(self, caller):
        secrets = {SECRET, PASSWORD, "type=resource&ver", *self.keys.values()} - {caller.secret}
        # Without the padding, which may come escaped.
        return {each.rstrip("=") for each in secrets} | (set() if caller.has_key else {UNGRANTED})


SQL_STATE = """databases schemas objects sql_modules credentials database_scoped_credentials
symmetric_keys external_data_sources external_file_formats server_principals database_principals
database_role_members database_permissions"""


def over_http(server, method, path, body, headers):
    with contextlib.closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        text = body if isinstance(body, str | None) else json.dumps(body)
        connection.request(method, path, text, headers)
        reply = connection.getresponse()
        text = f"{reply.headers}{reply.read().decode(errors='replace')}"
    return Answer(text, reply.status in (401, 403), reply.status < 400)


def bearer_of(caller):
    return {"Authorization": f"Bearer {caller.secret}"} if caller.secret else {}


@contextlib.contextmanager
def cosmos(server, caller):
    def send(step):
        method = {"QUERY": "POST", "PLAN": "POST", "BATCH": "POST", "CHANGES": "GET"}
        method = method.get(name := step.name.split()[0], name)
        headers = {"authorization": urllib.parse.quote(caller.secret)}
        if caller.has_key:
            headers = server.sign(method, step.path, key=caller.secret)
        if re.search("/docs|/operations/|/sprocs/old", step.path):
            headers["x-ms-documentdb-partitionkey"] = '["yours"]'
        return over_http(server, method, step.path or "/", step.request, headers | step.headers)

    yield send


@contextlib.contextmanager
def http(server, caller):
    def send(step):
        method, path = step.path.split() if " " in step.path else (step.name.split()[0], step.path)
        body = step.request(caller) if callable(step.request) else step.request
        return over_http(server, method, path, body, bearer_of(caller) | step.headers)

    yield send


@contextlib.contextmanager
def kusto(server, caller):
    yield lambda step: over_http(
        server, "POST", "/v1/rest/mgmt", {"db": "shop", "csl": step.request}, bearer_of(caller)
    )


@contextlib.contextmanager
def sql_over_http(server, caller):
    def send(step):
        body = {"database": "shop", "query": step.request}
        return over_http(server, "POST", "/api/sql", body, bearer_of(caller))

    yield send


@contextlib.contextmanager
def tds(server, caller):
    def connect():
        client = Client(server)
        client.greet()
        return contextlib.closing(client)

    def answer(reply, refusals):
        error = error_of(reply)
        # Text is in either encoding, at any offset.
        text = reply.replace(b"\0", b"").decode(errors="replace")
        is_refused = error is not None and (error[0] in refusals or "you may read" in error[1])
        return Answer(text, is_refused, error is None)

    def without_login(step):
        with connect() as stranger:
            refused = answer(stranger.run(step.request), ())
            return Answer(refused.text, not refused.is_ok and stranger.is_closed(), refused.is_ok)

    with connect() as client:
        if error_of(client.ask(LOGIN, login_message(caller.user, caller.secret, "shop"))):
            yield without_login
        else:
            yield lambda step: answer(client.run(step.request), SQL_REFUSALS)


@contextlib.contextmanager
def mongo(server, caller):
    login = {"username": caller.user, "password": caller.secret or "none"}
    client = MongoClient("127.0.0.1", server.mongo_port, **login)
    try:
        client.admin.command("ping")
    except OperationFailure:
        client.close()
        client = MongoClient("127.0.0.1", server.mongo_port)

    def send(step):
        reply = client[step.path].command(step.request, check=False)
        return Answer(repr(reply), reply.get("code") == 13, reply["ok"] == 1)

    with client:
        yield send


PROTOCOLS = {
    cosmos: walk.cosmos_steps,
    kusto: walk.kusto_steps,
    tds: walk.sql_steps,
    sql_over_http: walk.sql_steps,
    mongo: walk.mongo_steps,
    http: walk.http_steps,
}


@pytest.fixture(scope="module")
def world(server):
    return World(server)


def test_the_walk_leaves_nothing_out(world):
    with mongo_client(world.server) as client:
        mongo_names = walk.mongo_names(client)
    for steps, names in (
        (walk.cosmos_steps, walk.cosmos_names()),
        (walk.http_steps, walk.http_names()),
        (walk.kusto_steps, walk.kusto_names()),
        (walk.sql_steps, walk.sql_names()),
        (walk.mongo_steps, mongo_names),
    ):
        assert {step.name for step in steps(world)} == names, "see access_walk.py"


def judge(world, caller, step, answer, is_let_in):
    """What is wrong with an answer."""
    if not is_let_in and not (answer.is_refused or (step.fails and not answer.is_ok)):
        yield "was not refused"
    if is_let_in and (answer.is_ok == step.fails or (answer.is_refused and not step.fails)):
        yield "was let in" if step.fails else "did not succeed"
    if caller.name != "owner":
        yield from (f"gave {each}" for each in world.secrets_from(caller) if each in answer.text)


@pytest.mark.parametrize("name", ["nobody", "reader", "partition", "container", "analyst"])
def test_a_caller_gets_only_what_was_granted(world, name):
    caller, before, faults = world.callers[name], world.state(), []
    failures = len(world.audit_lines().get("failures", []))
    audited = 0
    for protocol, steps in PROTOCOLS.items():
        with protocol(world.server, caller) as send:
            for step in steps(world):
                # A login is only for TDS.
                has_login = name != "analyst" or protocol is tds or step.access is walk.ANYONE
                is_let_in = name in step.access.callers.split() and has_login
                answer = send(step)
                audited += step.access.is_audited
                for fault in judge(world, caller, step, answer, is_let_in):
                    faults.append(f"{protocol.__name__} {step.name} {fault}: {answer.text[-300:]}")
    assert not faults, "\n".join(faults)
    assert world.state() == before
    if name == "reader":
        refusals = [json.loads(line) for line in world.audit_lines()["failures"][failures:]]
        outcomes = [each["outcome"] for each in refusals if "read-only" in each.get("who", "")]
        assert outcomes == ["refused"] * audited


@pytest.mark.slow
@pytest.mark.parametrize("name", ["reader", "analyst"])
def test_the_system_catalog_gives_away_nothing(world, name):
    caller = world.callers[name]
    objects = re.findall(r"CREATE (\w+) ([\w.]+)", walk.source("src/sql/system/*.sql"))
    assert len(objects) > 100
    secrets = world.secrets_from(caller) | (set() if caller.has_key else {"orders", "everyone"})
    answered = 0
    with tds(world.server, caller) as send:
        texts = [
            f"{'EXEC' if kind == 'PROCEDURE' else 'SELECT * FROM'} {each}" for kind, each in objects
        ]
        texts += ["EXEC sp_helptext 'keyed'", "SELECT OBJECT_DEFINITION(OBJECT_ID('keyed'))"]
        for text in texts:
            answer = send(walk.Step(text, walk.GRANTED, text))
            answered += answer.is_ok
            assert not [each for each in secrets if each in answer.text], text
    assert answered > 80


@pytest.mark.parametrize("sql", [tds, pytest.param(sql_over_http, marks=pytest.mark.slow)])
def test_the_owner_can_do_all_of_it_and_is_audited(tmp_path, sql):
    """So the others were refused for who they are, and not for a flaw in the request."""
    with Server(tmp_path) as server:
        world, faults = World(server), []
        owner = world.callers["owner"]
        # In an order in which none removes what a later one needs.
        for protocol in (sql, kusto, mongo, cosmos, http):
            with protocol(server, owner) as send:
                for step in PROTOCOLS[protocol](world):
                    before = sum(map(len, world.audit_lines().values()))
                    answer = send(step)
                    found = list(judge(world, owner, step, answer, True))
                    is_audited = sum(map(len, world.audit_lines().values())) > before
                    if is_audited != (step.access.is_audited or step.name == "/studio/session"):
                        found.append("was audited" if is_audited else "was not audited")
                    for fault in found:
                        faults.append(f"{step.name} {fault}: {answer.text[-300:]}")
        assert not faults, "\n".join(faults)
        log = str(world.audit_lines())
        assert not [each for each in world.secrets_from(Caller("")) if each in log]
