"""A collection's indexes: the same answers as a scan, unique keys, and expiry."""

import itertools
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from bson import Decimal128, Int64, MaxKey, MinKey, ObjectId
from harness import Server
from job_harness import eventually
from mongo_harness import mongo_client, mongod
from pymongo import IndexModel
from pymongo.errors import DuplicateKeyError, OperationFailure, PyMongoError

SEEDS = range(int(os.environ.get("PARALLAX_SEEDS", "2")))
SCALARS = [
    0,
    1,
    1.0,
    Int64(2),
    2.5,
    Decimal128("2.50"),
    -3,
    2**53 + 1,
    float("nan"),
    "",
    "a",
    "a\0",
]
SCALARS += ["b", True, None, datetime(2030, 1, 1), ObjectId(b"123456789012"), MinKey(), MaxKey()]
PATHS = ["a", "b", "o.x", "o.y", "a.0"]
PATTERNS = [{"a": 1}, {"b": -1, "a": 1}, {"o.x": 1, "o.y": -1}, {"a.0": 1}, {"o.$**": 1}]


@pytest.fixture
def things(server, database):
    with mongo_client(server) as client:
        yield client[database].c


def plan_of(cursor):
    """The name of the index or else COLLSCAN, whether it sorts, and how many documents it reads."""
    explained = cursor.explain()
    stages = [explained["queryPlanner"]["winningPlan"]]
    while "inputStage" in stages[-1]:
        stages.append(stages[-1]["inputStage"])
    sorts = any(stage["stage"] == "SORT" for stage in stages)
    source = stages[-1].get("indexName", stages[-1]["stage"])
    return source, sorts, explained["executionStats"]["totalDocsExamined"]


class Dice(random.Random):
    """Once it is `wild`, it makes arrays and long strings, which cost an index its order."""

    wild = False

    def scalar(self):
        is_long = self.wild and self.random() < 0.1
        return "x" * 130 + self.choice("abc") if is_long else self.choice(SCALARS)

    def some(self, make):
        if self.wild and self.random() < 0.3:
            return [self.some(make) for _ in range(self.randrange(3))]
        return make()

    def fields(self, **values):
        return {name: value for name, value in values.items() if self.random() < 0.85}

    def document(self):
        inner = self.some(lambda: self.fields(x=self.some(self.scalar), y=self.scalar()))
        return self.fields(a=self.some(self.scalar), b=self.scalar(), o=inner)

    def condition(self):
        ranges = {name: self.scalar() for name in self.sample(["$gt", "$gte", "$lt", "$lte"], 2)}
        one_end = dict([next(iter(ranges.items()))])
        listed = {"$in": [self.scalar() for _ in range(self.randrange(4))]}
        return self.choice(
            [self.scalar(), self.scalar(), ranges, one_end, listed, {"$regex": "^a"}]
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_every_index_gives_what_a_scan_does(things, seed):
    dice = Dice(seed)
    things.insert_many(dice.document() for _ in range(150))
    names = things.create_indexes([IndexModel(each) for each in PATTERNS])
    for turn in range(150):
        dice.wild = turn > 75
        chosen = {"b": dice.scalar()}
        things.replace_one(chosen, dice.document(), upsert=True)
        things.replace_one({"_id": dice.scalar()}, dice.document(), upsert=True)
        query = {path: dice.condition() for path in dice.sample([*PATHS, "_id"], dice.randrange(3))}
        paths = dice.choice([[], [], ["_id"], ["a"], ["b"], ["b", "a"], ["o.x"]])
        order = [(path, dice.choice([1, -1])) for path in paths] or None

        def find(hint, query=query, order=order):
            return list(things.find(query, sort=order, hint=hint))

        expected = find([("$natural", 1)])
        for hint in (None, dice.choice(names)):
            found = find(hint)
            ids = [repr(each["_id"]) for each in found]
            assert sorted(ids) == sorted(repr(each["_id"]) for each in expected), (query, hint)
            if order:  # Sorting is stable, so this leaves alone whatever is in order already.
                again = things.database.aggregate(
                    [{"$documents": {"$literal": found}}, {"$sort": dict(order)}]
                )
                assert [repr(each["_id"]) for each in again] == ids, (query, order, hint)


def test_a_search_reads_little(things):
    things.insert_many(
        {"_id": n, "user": n % 100, "at": -n, "email": f"{n}@x", "tags": [n, "all"], "m": {"k": n}}
        for n in range(5000)
    )
    things.create_indexes([IndexModel(key) for key in ({"user": 1, "at": -1}, "tags", "m.$**")])
    things.create_index("email", unique=True)
    by_user = "user_1_at_-1"
    for cursor, expected in [
        (things.find({"user": 7}), (by_user, False, 50)),
        (things.find({"user": 7}).sort("at", 1).limit(3), (by_user, False, 3)),
        (things.find({"user": {"$in": [1, 2]}, "at": {"$gt": -200}}), (by_user, False, 4)),
        (things.find({"user": {"$gt": 5, "$lt": 7}}).sort("email"), (by_user, True, 50)),
        (things.find({"email": "42@x"}), ("email_1", False, 1)),
        (things.find().sort("email", -1).limit(2), ("email_1", False, 2)),
        (things.find({"tags": 42}), ("tags_1", False, 1)),
        (things.find({"tags": "all"}), ("COLLSCAN", False, 5000)),
        (things.find({"m.k": {"$gte": 4990}}), ("m.$**_1", False, 10)),
        (things.find({"_id": {"$gte": 10, "$lt": 20}}), ("_id_", False, 10)),
        (things.find().sort("_id", -1).limit(2), ("_id_", False, 2)),
    ]:
        assert plan_of(cursor) == expected
    things.database.command("collMod", "c", index={"name": "tags_1", "hidden": True})
    assert plan_of(things.find({"tags": 42}))[0] == "COLLSCAN"


def test_whole_scans_see_every_write(things):
    dice = random.Random(1)
    model = {n: 0 for n in range(0, 2000, 2)}
    things.insert_many({"_id": key, "n": 0, "pad": "x" * 500} for key in model)

    def scan(_=None):
        return {each["_id"]: each["n"] for each in things.find({}, {"pad": 0})}

    with ThreadPoolExecutor(2) as pool:
        for turn in range(1, 40):
            others = pool.map(scan, range(2))
            first = dice.randrange(-50, 2050)
            span = range(first, first + dice.choice([1, 1, 300]))
            things.delete_many({"_id": {"$gte": span.start, "$lt": span.stop}})
            fresh = dict.fromkeys(span[:: dice.choice([1, 7, 999])], turn)
            things.insert_many({"_id": key, "n": turn, "pad": "x" * 500} for key in fresh)
            model = {key: n for key, n in model.items() if key not in span} | fresh
            assert scan() == model and all(others)


@pytest.mark.slow
def test_a_cursor_gives_each_document_once_while_they_move(tmp_path):
    with Server(tmp_path, "--feed-retention", "0s") as server, mongo_client(server) as client:
        things = client.d.c
        things.insert_many({"_id": n, "n": n} for n in range(50))
        things.create_index("n")
        cursor = things.find({"n": {"$gte": 0}}, hint="n_1", batch_size=5)
        first = next(cursor)
        things.update_many({}, {"$inc": {"n": 100}})
        things.drop_index("n_1")  # Which lets the old versions be trimmed.
        time.sleep(1.2)
        assert [each["_id"] for each in (first, *cursor)] == list(range(50))


def test_one_of_many_writers_gets_a_unique_key(things):
    things.create_index([("a", 1), ("b", 1)], unique=True)

    def claim(n):
        try:
            return things.insert_one({"a": n // 8, "b": [1, 1.0]}).acknowledged
        except DuplicateKeyError as error:
            assert error.details["keyValue"] == {"a": n // 8, "b": 1}
            return False

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(claim, range(400))) == things.count_documents({}) == 50


def test_an_index_made_during_writes_is_unique_or_is_refused(things):
    def write(n):
        with suppress(DuplicateKeyError):
            things.replace_one({"_id": n % 40}, {"k": n % 37 if n % 50 == 0 else n}, upsert=True)

    with ThreadPoolExecutor(4) as pool:
        for turn in range(6):
            writes = pool.map(write, range(turn * 100, turn * 100 + 100))
            try:
                things.create_index("k", unique=True)
            except DuplicateKeyError:
                assert list(things.index_information()) == ["_id_"]
                continue
            finally:
                list(writes)
            documents = list(things.find())
            assert all(things.find_one({"k": each["k"]}) == each for each in documents)
            things.drop_index("k_1")


def test_ttl_indexes(things):
    old, new = datetime.now(UTC) - timedelta(hours=2), datetime.now(UTC)
    dates = {"old": old, "one old": [new, old], "new": new, "text": "1999", "none": None}
    things.insert_many({"_id": name, "at": at, "on": True} for name, at in dates.items())
    things.insert_one({"_id": "left out", "at": old})
    things.create_index("at", expireAfterSeconds=3600, partialFilterExpression={"on": True})
    aged = things.database.aged
    aged.insert_many([{"_id": "usual"}, {"_id": "kept", "ttl": -1}, {"_id": "long", "ttl": 999}])
    aged.create_index("_ts", expireAfterSeconds=0)

    eventually(lambda: things.distinct("_id") == ["left out", "new", "none", "text"])
    eventually(lambda: aged.distinct("_id") == ["kept", "long"])


@pytest.mark.slow
def test_unique_keys_survive_kills(tmp_path):
    def churn(things, seed):
        dice = random.Random(seed)
        while True:
            try:
                change = {"$set": {"k": dice.randrange(80)}}
                things.update_one({"_id": dice.randrange(60)}, change, upsert=True)
                things.delete_one({"k": dice.randrange(200)})
            except DuplicateKeyError:
                pass
            except PyMongoError:
                return

    server = Server(tmp_path)
    for turn in range(3):
        server.start()
        client = mongo_client(server, serverSelectionTimeoutMS=300, retryWrites=False)
        with client, ThreadPoolExecutor(4) as pool:
            things = client.d.c
            things.create_index("k", unique=True)
            held = {each["k"]: each for each in things.find()}
            assert len(held) == things.count_documents({}) and bool(held) == (turn > 0)
            assert all(things.find_one({"k": k}) == held.get(k) for k in range(80))
            for n in range(4):
                pool.submit(churn, things, turn * 4 + n)
            time.sleep(0.5)
            server.stop(signal.SIGKILL)


def outcome(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except OperationFailure as error:
        return error.code, error.details.get("keyPattern")
    return "done"


DEFINITIONS = [
    {"key": {"a": 1}},
    {"name": "x"},
    {"key": {"a": 1}, "name": "*"},
    *({"key": key, "name": "bad"} for key in ({}, 1, {"a": 0}, {"a": "what"}, {"a": True})),
    *({"key": {path: 1}, "name": "bad"} for path in ("", "a.", "a..b", "$a", "a.$**.b")),
    {"key": {f"f{n}": 1 for n in range(33)}, "name": "bad"},
    {"key": {"a": 1}, "name": "a", "what": 1},
    {"key": {"a": 1}, "name": "a", "unique": "yes"},
    {"key": {"a": 1}, "name": "a", "expireAfterSeconds": -1},
    {"key": {"a": 1}, "name": "a", "expireAfterSeconds": "1"},
    {"key": {"a": 1, "b": 1}, "name": "a", "expireAfterSeconds": 1},
    {"key": {"a": 1}, "name": "a", "sparse": True, "partialFilterExpression": {"a": 1}},
    {"key": {"a": 1}, "name": "a", "partialFilterExpression": {"a": {"$what": 1}}},
    {"key": {"a": "hashed"}, "name": "a", "unique": True},
    {"key": {"$**": 1}, "name": "a", "unique": True},
    {"key": {"_id": 1}, "name": "mine"},
    {"key": {"_id": 1}, "name": "_id_", "unique": True},
    {"key": {"a": 1}, "name": "a", "background": True},
    {"key": {"a": 1.0}, "name": "a"},
    {"key": {"a": 1}, "name": "other"},
    {"key": {"b": 1}, "name": "a"},
    {"key": {"a": 1}, "name": "a", "unique": True},
    {"key": {"a": 1}, "name": "a", "expireAfterSeconds": 5},
    {"key": {"a": 1}, "name": "unique", "unique": True},
    {"key": {"t": 1}, "name": "t", "expireAfterSeconds": 5.5, "unique": False},
    {"key": {"h": "hashed"}, "name": "h", "hidden": True},
]
DROPS = ["_id_", "none", {"none": 1}, {"a": 1}, ["t", "none"], {"h": "hashed"}, ["a"], "*"]


@pytest.mark.slow
def test_definitions_and_unique_keys_agree_with_mongod(things, tmp_path):
    with mongod(tmp_path) as peer:
        both = (things, peer.d.c)

        def agree(name, *arguments, **options):
            def call(each):
                return getattr(each.database if name == "command" else each, name)

            ours, theirs = (outcome(call(each), *arguments, **options) for each in both)
            assert ours == theirs, (name, arguments, options)

        for definition in DEFINITIONS:
            agree("command", "createIndexes", "c", indexes=[definition])
        agree("command", "collMod", "c", index={"name": "t", "expireAfterSeconds": 9})
        agree("command", "collMod", "c", index={"name": "none", "hidden": True})
        assert things.index_information() == peer.d.c.index_information()
        for index in DROPS:
            agree("command", "dropIndexes", "c", index=index)

        patterns = [{"a": 1}, {"a": 1, "o.x": -1}, {"o.x": 1, "o.y": 1}, {"a.0": 1, "b": 1}]
        kinds = [{}, {"sparse": True}, {"partialFilterExpression": {"b": {"$gt": 0}}}]
        for seed, (pattern, kind) in itertools.product(SEEDS, itertools.product(patterns, kinds)):
            dice = Dice(f"{seed}{pattern}{kind}")
            dice.wild = True
            agree("delete_many", {})
            agree("drop_indexes")
            for turn in range(80):
                if turn in (3, 10):
                    agree("create_index", pattern, unique=True, **kind)
                agree("replace_one", {"_id": dice.randrange(25)}, dice.document(), upsert=True)
                agree("delete_one", {"_id": dice.randrange(100)})
