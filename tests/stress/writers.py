"""Clients that each own some data, write to it at random, and know what it may be."""

import json
import random
from collections import Counter
from contextlib import suppress

import pymongo
from harness import CUT_OFF
from mirrors import BATCH, UPSERT

from stress.target import Failed, Refused

PROCEDURE = """function (documents, doomed) {
  for (const each of documents) __.upsertDocument(__.getSelfLink(), each);
  for (const id of doomed) __.deleteDocument(`${__.getAltLink()}/docs/${id}`);
}"""
ALL_VERSIONS = {
    "A-IM": "Full-Fidelity Feed",
    "x-ms-cosmos-changefeed-wire-format-version": "2021-09-15",
}
MONGO_REFUSAL = 16500


def value_of(change):
    """A row of the all-versions feed, as (id, value or None)."""
    current = change["current"]
    return (current or change["previous"])["id"], current.get("v")


def in_order_by_key(changes):
    return sorted(changes, key=lambda change: change[0])


class Writer:
    """Its data is a dict. `plan` gives a write: a call, and then each state that it passes."""

    def __init__(self, target, seed):
        self.target, self.seed = target, seed
        self.state = {}
        self.doubts = []  # What the last write may have left instead.
        self.history = []  # Each change, as (key, value or None).
        self.last_value = 0
        self.counts = Counter()

    def new_value(self):
        self.last_value += 1
        return self.last_value

    def write(self, count, turn):
        """Stops at a write whose outcome is unknown."""
        self.dice = random.Random(f"{self.seed} {turn}")
        for _ in range(count):
            call, *states = self.plan()
            try:
                call()
            except Refused:
                self.counts["refused"] += 1
            except (Failed, *CUT_OFF):
                self.counts["in doubt"] += 1
                self.doubts = states
                return
            else:
                self.counts["acknowledged"] += 1
                self.adopt(states[-1])

    def adopt(self, state):
        keys = sorted(self.state.keys() | state.keys())
        self.history += [(k, state.get(k)) for k in keys if state.get(k) != self.state.get(k)]
        self.state = state

    def check(self):
        found = self.read()
        assert found in (self.state, *self.doubts), (
            f"{type(self).__name__} lost {self.state.items() - found.items()}, and has "
            f"{found.items() - self.state.items()} besides"
        )
        self.adopt(found)
        self.doubts = []
        self.check_other_readers()

    def check_other_readers(self):
        pass

    def without(self, *keys):
        return {key: value for key, value in self.state.items() if key not in keys}


class Documents(Writer):
    """One partition of the container `c`, in which `v` is a unique key."""

    def __init__(self, target, seed, partition):
        super().__init__(target, seed)
        self.partition = partition
        self.token = self.read_feed("*").headers["etag"]
        self.changes_read = 0

    def document(self, key, value):
        return {"id": key, "pk": self.partition, "v": value}

    def send(self, method, path, body=None, headers=None):
        return self.target.call(method, f"/colls/c/{path}", body, headers, [self.partition])

    def plan(self):
        key, *others = keys = [f"{self.partition}{n}" for n in self.dice.sample(range(24), 4)]
        values = {each: self.new_value() for each in keys}
        document, one = self.document(key, values[key]), self.state | {key: values[key]}
        documents = [self.document(each, values[each]) for each in others]
        doomed = [key] if key in self.state else []
        several = self.without(key) | {each: values[each] for each in others}
        plans = [
            (lambda: self.send("POST", "docs", document, UPSERT), one),
            (lambda: self.send_batch(documents, doomed), several),
            (lambda: self.send("POST", "sprocs/s", [documents, doomed]), several),
            (lambda: self.send_import([document, *documents]), self.state | values),
        ]
        if doomed:
            rise = {"op": "incr", "path": "/v", "value": values[key] - self.state[key]}
            plans += [
                (lambda: self.send("PUT", f"docs/{key}", document), one),
                (lambda: self.send("PATCH", f"docs/{key}", {"operations": [rise]}), one),
                (lambda: self.send("DELETE", f"docs/{key}"), self.without(key)),
                (lambda: self.send("DELETE", f"docs/{key}"), self.without(key)),
                (lambda: self.clash_with(self.state[key]), self.state),
            ]
        else:
            plans.append((lambda: self.send("POST", "docs", document), one))
        return self.dice.choice(plans)

    def send_batch(self, documents, doomed):
        operations = [{"operationType": "Upsert", "resourceBody": each} for each in documents]
        operations += [{"operationType": "Delete", "id": key} for key in doomed]
        reply = self.send("POST", "docs", operations, BATCH)
        if reply.status != 200:
            assert not {404, 409} & {each["statusCode"] for each in reply.json}, reply.text
            raise Failed(reply.text)

    def send_import(self, documents):
        lines = "\n".join(map(json.dumps, documents))
        report = self.target.admin("POST", "/api/import/d/c?overwrite=true", lines)
        assert report["written"] == len(documents), report

    def clash_with(self, value):
        reply = self.target.cosmos("POST", "/dbs/d/colls/c/docs", self.document("twin", value))
        assert reply.status >= 409, "a unique key was not held"

    def read(self):
        rows = self.target.query("c", "SELECT c.id, c.v FROM c", [self.partition])
        return {row["id"]: row["v"] for row in rows}

    def read_feed(self, token):
        return self.send("GET", "docs", headers=ALL_VERSIONS | {"If-None-Match": token})

    def check_other_readers(self):
        changes, token = [], self.token
        while (page := self.read_feed(token)).status == 200:
            changes += map(value_of, page.json["Documents"])
            token = page.headers["etag"]
        assert in_order_by_key(changes) == in_order_by_key(self.history[self.changes_read :])
        self.token, self.changes_read = page.headers["etag"], len(self.history)


class Expiring(Writer):
    """Documents that leave the container `t` as the clock moves, and stay in its archive."""

    SECONDS = 1000

    def __init__(self, target, seed):
        super().__init__(target, seed)
        target.create("t", "/id", defaultTtl=self.SECONDS, analyticalStorageTtl=-1)
        self.send({"id": "0", "v": 0})
        self.state = {"0": 0}

    def send(self, document):
        self.target.call("POST", "/colls/t/docs", document)

    def plan(self):
        value = self.new_value()
        return lambda: self.send({"id": str(value), "v": value}), self.state | {str(value): value}

    def read(self):
        self.rows = self.target.select("SELECT id, v, _ts FROM t")
        assert len({row[0] for row in self.rows}) == len(self.rows), "a row is there twice"
        return {key: value for key, value, _ in self.rows}

    def check_other_readers(self):
        before = self.target.now()
        live = set(self.target.query("t", "SELECT VALUE c.id FROM c"))
        self.target.now()
        deadlines = {key: written + self.SECONDS for key, _, written in self.rows}
        # If the clock has gone back, what had expired may or may not have been swept.
        assert live >= {k for k, due in deadlines.items() if due > self.target.latest_time + 1}
        assert live <= {k for k, due in deadlines.items() if due > before - 1}


class Plain(Writer):
    """Upserts and deletes in a container that is keyed by id."""

    def __init__(self, target, seed, container):
        super().__init__(target, seed)
        self.container = container
        target.load("d", container, [{"id": "anchor", "v": 0}])
        self.state = {"anchor": 0}

    def plan(self):
        key, value = str(self.dice.randrange(12)), self.new_value()
        if key in self.state and self.dice.random() < 0.3:
            return lambda: self.delete(key), self.without(key)
        path, document = f"/colls/{self.container}/docs", {"id": key, "v": value}
        return lambda: self.target.call("POST", path, document, UPSERT), self.state | {key: value}

    def delete(self, key):
        self.target.call("DELETE", f"/colls/{self.container}/docs/{key}", partition=[key])

    def read(self):
        return dict(self.target.query(self.container, "SELECT VALUE [c.id, c.v] FROM c"))


class Purging(Plain):
    """Deletes by purging, which also has the store flush and compact all of its files."""

    def delete(self, key):
        request = {"where": f"id = '{key}'", "confirm": True}
        try:
            self.target.admin("POST", f"/api/lake/d/{self.container}/purge", request)
        except Refused as error:  # It has several steps.
            raise Failed(error) from None

    def check_other_readers(self):
        assert dict(self.target.select(f"SELECT id, v FROM {self.container}")) == self.state


class Collection(Writer):
    """The MongoDB collection `m`."""

    def __init__(self, target, seed):
        super().__init__(target, seed)
        with pymongo.timeout(60):
            create = {"customAction": "CreateCollection", "collection": "m"}
            target.mongo.command(create | {"analyticalStorageTtl": -1})
            target.mongo.m.create_index("v", unique=True)
            target.mongo.m.insert_one({"_id": "anchor", "v": 0})
        self.state = {"anchor": 0}

    def plan(self):
        things, value = self.target.mongo.m, self.new_value()
        key, *others = map(str, self.dice.sample(range(24), 4))
        chosen, one = {"_id": key}, self.state | {key: value}
        plans = [(lambda: things.replace_one(chosen, {"v": value}, upsert=True), one)]
        if old := self.state.get(key):
            plans += [
                (lambda: things.update_one({"v": old}, {"$inc": {"v": value - old}}), one),
                (lambda: things.find_one_and_update(chosen, {"$set": {"v": value}}), one),
                (lambda: things.delete_one(chosen), self.without(key)),
                (lambda: things.delete_many({"v": old}), self.without(key)),
            ]
        else:
            fresh = [(k, self.new_value()) for k in (key, *others) if k not in self.state]
            documents = [{"_id": k, "v": v} for k, v in fresh]
            steps = [self.state | dict(fresh[: n + 1]) for n in range(len(fresh))]
            plans.append((lambda: things.insert_many(documents), *steps))
        call, *states = self.dice.choice(plans)
        return lambda: self.translating_errors(call), *states

    @staticmethod
    def translating_errors(call):
        try:
            return call()
        except pymongo.errors.PyMongoError as error:
            assert "E11000" not in str(error), "a unique index holds a value that is gone"
            is_refusal = getattr(error, "code", None) == MONGO_REFUSAL
            raise (Refused if is_refusal else Failed)(str(error)) from None

    def read(self):
        with pymongo.timeout(60):
            found = self.target.mongo.m.find({"v": {"$gte": 0}}).hint("v_1")
            return self.translating_errors(lambda: {each["_id"]: each["v"] for each in found})

    def check_other_readers(self):
        rows = self.target.select("SELECT m._id.string, m.v.int32 FROM m")
        assert sorted(map(tuple, rows)) == sorted(self.state.items())


class KustoRows(Writer):
    """The KQL table `K`."""

    def __init__(self, target, seed):
        super().__init__(target, seed)
        target.kusto(".create table K (v: long)")

    def plan(self):
        values = {value: value for value in (self.new_value(), self.new_value())}
        lines, roll = "\n".join(map(str, values)), self.dice.random()
        if roll < 0.05:
            rows = f"datatable(v: long)[{', '.join(map(str, values))}]"
            return lambda: self.target.kusto(f".set-or-replace K <| {rows}"), values
        if roll < 0.3:
            command = f".ingest inline into table K <|\n{lines}"
            return lambda: self.target.kusto(command), self.state | values
        route = "/v1/rest/ingest/d/K?streamFormat=csv"
        return lambda: self.target.admin("POST", route, lines), self.state | values

    def read(self):
        values = [value for [value] in self.target.kusto("K")]
        assert len(set(values)) == len(values), "a row is there twice"
        return {value: value for value in values}


class Definitions(Writer):
    """Containers, SQL views and exported tables, which come and go."""

    def __init__(self, target, seed):
        super().__init__(target, seed)
        target.select("CREATE EXTERNAL DATA SOURCE here WITH (LOCATION = 'exports')")
        target.select("CREATE EXTERNAL FILE FORMAT parquet WITH (FORMAT_TYPE = PARQUET)")

    def plan(self):
        name = self.dice.choice(["box0", "box1", "view0", "view1", "export"])
        value, run = self.new_value(), self.target.select
        if name == "export":
            name = f"export{value}"
            options = f"LOCATION = '{name}/', DATA_SOURCE = here, FILE_FORMAT = parquet"
            statement = f"CREATE EXTERNAL TABLE {name} WITH ({options}) AS SELECT {value} AS v"
            return lambda: run(statement), self.state | {name: value}
        if name.startswith("box") and name in self.state:
            return lambda: self.target.call("DELETE", f"/colls/{name}"), self.without(name)
        if name.startswith("box"):
            settings = {"analyticalStorageTtl": -1, "defaultTtl": value}
            return lambda: self.target.create(name, **settings), self.state | {name: value}
        if name in self.state and self.dice.random() < 0.5:
            return lambda: run(f"DROP VIEW {name}"), self.without(name)
        statement = f"CREATE OR ALTER VIEW {name} AS SELECT {value} AS v"
        return lambda: run(statement), self.state | {name: value}

    def read(self):
        containers = self.target.call("GET", "/colls").json["DocumentCollections"]
        found = {each["id"]: each["defaultTtl"] for each in containers if "box" in each["id"]}
        listed = "SELECT name FROM sys.objects WHERE name LIKE 'view%' OR name LIKE 'export%'"
        names = [name for [name] in self.target.select(listed)]
        exports = sorted((int(name[6:]), name) for name in names if name.startswith("export"))
        found |= {name: value for value, name in exports}
        # Reading every table each time would take most of a cycle.
        wanted = [name for name in names if "view" in name] + [name for _, name in exports[-3:]]
        if wanted:
            union = " UNION ALL ".join(f"SELECT '{name}', v FROM {name}" for name in wanted)
            found |= dict(self.target.select(union))
        return found

    def check_no_file_is_left(self):
        """Holds after a start. Until then, a failing disk may have kept one from being removed."""
        files = (self.target.data / "files/exports").glob("export*/*.parquet")
        assert {file.parent.name for file in files} == {n for n in self.state if "export" in n}


class Upkeep(Writer):
    """Changes no data, but hurries the lake and the jobs along, so that faults meet their work."""

    def plan(self):
        table = f"/api/lake/d/{self.dice.choice('cccmtK')}"
        keys = {"partitionBy": self.dice.choice([[], ["/pk"]])}
        request = self.dice.choices(
            [
                ("POST", f"{table}/flush"),
                ("POST", "/api/jobs/flow/resume"),
                ("PUT", "/api/lake/d/c/partitioning", keys),
            ],
            [12, 3, 1],
        )[0]

        def call():
            with suppress(Failed, AssertionError):
                self.target.admin(*request)

        return call, {}

    def read(self):
        return {}
