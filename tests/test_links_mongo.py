"""Links to a real sharded MongoDB, and to one of its shards as a replica set."""

import datetime
import random
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from threading import Event

import pytest
from bson import Binary, Decimal128, Int64, MaxKey, ObjectId, Regex, Timestamp, encode
from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument
from job_harness import eventually
from link_harness import Link
from mongo_harness import PEERS, mongo_client, mongod
from pymongo import MongoClient, WriteConcern
from pymongo.errors import OperationFailure, PyMongoError

pytestmark = pytest.mark.slow


class Node:
    """A mongod or a mongos, which comes back on the same port after a crash."""

    def __init__(self, program, *options):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.address = f"127.0.0.1:{listener.getsockname()[1]}"
        self.command = [PEERS / program, "--port", self.address.split(":")[1], *options]
        self.command += ["--bind_ip=127.0.0.1", "--nounixsocket"]
        self.command += ["--setParameter=diagnosticDataCollectionEnabled=false"]
        self.command += ["--setParameter=enableTestCommands=1"]
        self.client = MongoClient(self.address, directConnection=True, connect=False)
        self.uri = f"mongodb://{self.address}/"

    def __enter__(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def crash(self):
        self.kill()
        self.__enter__()


def replica_set(cleanup, folder, name, *options):
    options += ("--replSet", name, "--dbpath", folder, "--wiredTigerCacheSizeGB=0.25")
    # An idle shard holds a change stream back until it next writes a no-op.
    node = cleanup.enter_context(
        Node("mongod", *options, "--setParameter=periodicNoopIntervalSecs=1")
    )
    members = [{"_id": 0, "host": node.address}]
    node.client.admin.command("replSetInitiate", {"_id": name, "members": members})
    eventually(lambda: node.client.admin.command("hello")["isWritablePrimary"])
    return node


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    with ExitStack() as cleanup:
        yield replica_set(cleanup, tmp_path_factory.mktemp("replica"), "one")


@pytest.fixture
def theirs(replica, database):
    return replica.client.get_database(database, write_concern=WriteConcern("majority"))


@pytest.fixture
def database(request):
    return request.node.name[5:50]


@pytest.fixture
def ours(server, database):
    with mongo_client(server) as client:
        yield client[database]
    server.run("job", "delete", database)


def raw(collection):
    exact = collection.with_options(codec_options=CodecOptions(RawBSONDocument))
    return sorted(bytes(each.raw) for each in exact.find())


def test_every_type_and_the_order_of_fields_are_kept(server, replica, theirs, ours, database):
    when = datetime.datetime(2020, 1, 2)
    values = [1, Int64(2), 3.0, Decimal128("4.50"), "five", ObjectId(), when, Binary(b"\0", 128)]
    values += [Timestamp(1, 2), MaxKey(), None, {"b": 1, "a": [Regex("x", "i")]}]
    theirs.c.insert_many({"z": 1, "_id": value, "value": value} for value in values)
    link = Link(server, database, replica.uri)
    assert raw(ours.c) == raw(theirs.c)

    theirs.c.update_many({}, {"$set": {"y.b": 1, "a": [1, 2]}, "$rename": {"z": "zz"}})
    theirs.c.update_one({"_id": 1}, [{"$replaceWith": {"_id": 1, "a": "$a", "value": {"y": 1}}}])
    theirs.c.replace_one({"_id": "five"}, {"large": "x" * 15_000_000})
    theirs.c.delete_one({"_id": None})
    theirs.later.insert_one({"_id": 1, "price": Decimal128("1.10")})
    eventually(lambda: raw(ours.later) and raw(ours.c) == raw(theirs.c))
    assert link.column("COUNT(*)") == [len(values) - 1]
    assert "equal (documents: 12 in" in link.verify()


def test_drops_and_renames_are_followed(server, replica, theirs, ours, database):
    for name in "abc":
        theirs[name].insert_one({"_id": name})
    link = Link(server, database, replica.uri)
    link.control("pause")
    theirs.a.insert_one({"_id": "short-lived"})
    theirs.a.drop()
    theirs.a.insert_one({"_id": "again"})
    theirs.b.rename("c", dropTarget=True)
    theirs.c.aggregate([{"$out": "d"}])
    link.control("resume")
    link.verify()
    found = {name: ours[name].distinct("_id") for name in ours.list_collection_names()}
    assert found == {"a": ["again"], "b": [], "c": ["b"], "d": ["b"]}

    replica.client.drop_database(database)
    theirs.a.insert_one({"_id": "third"})
    eventually(lambda: ours.a.distinct("_id") == ["third"] and not raw(ours.d))


def test_a_lost_token_leads_to_a_new_load(server, replica, theirs, ours, database):
    theirs.c.insert_many({"_id": n} for n in range(3))
    link = Link(server, database, replica.uri, "--container", "c", "--name", database)
    link.control("pause")
    theirs.c.delete_one({"_id": 0})
    theirs.c.insert_one({"_id": 3})
    history_lost = {"failCommands": ["getMore"], "errorCode": 286}
    replica.client.admin.command(
        "configureFailPoint", "failCommand", mode={"times": 1}, data=history_lost
    )
    link.control("resume")
    eventually(lambda: raw(ours.c) == raw(theirs.c))
    assert "lost its place" in link.status()["lastError"]["message"]


def test_a_load_goes_on_from_where_it_was_cut_off(server, replica, theirs, ours, database):
    theirs.c.insert_many({"_id": n if n < 5000 else str(n)} for n in range(10_000))
    cut = {"failCommands": ["getMore"], "closeConnection": True}
    replica.client.admin.command("configureFailPoint", "failCommand", mode={"times": 2}, data=cut)
    link = Link(server, database, replica.uri)
    assert raw(ours.c) == raw(theirs.c)
    assert link.status()["errors"] == 2 and link.status()["changes"] < 10_010


def test_indexes_expiry_and_the_cut_over(server, replica, theirs, ours, database):
    theirs.c.create_index("mail", unique=True)
    theirs.c.create_index("at", expireAfterSeconds=3600)
    theirs.c.create_index([("mail", "text")])
    replica.client.admin.command("setParameter", ttlMonitorEnabled=False)
    theirs.c.insert_many([{"_id": 1, "mail": "a"}, {"_id": 2, "mail": "b"}])
    theirs.c.insert_one({"_id": 3, "at": datetime.datetime(2020, 1, 1)})
    deep = {}
    for _ in range(120):
        deep = {"in": deep}
    theirs.c.insert_one({"_id": 4, "mail": "d", "deep": deep})
    link = Link(server, database, replica.uri)
    assert "index 'mail_text' is not copied" in link.printed and "1 left out" in link.printed
    for write in (lambda: ours.c.insert_one({}), lambda: ours.c.create_index("x", unique=True)):
        with pytest.raises(OperationFailure, match="read-only until the cut-over"):
            write()
    assert "1 left out" in server.run("job", "cutover", database).stderr
    assert ours.c.distinct("_id") == [1, 2, 3]

    theirs.c.update_one({"_id": 4}, {"$unset": {"deep": 1}})
    theirs.c.delete_many({"_id": {"$in": [2, 3]}})
    done = server.run("job", "cutover", database)
    assert done.returncode == 0, done.stderr
    assert ours.c.distinct("_id") == [1, 4]
    assert link.column("_id.int32") == [1, 3, 4]
    ours.c.insert_one({"mail": "b"})
    with pytest.raises(OperationFailure, match="duplicate key"):
        ours.c.insert_one({"mail": "a"})


def test_what_cannot_be_followed_is_named(server, replica, theirs, ours, database, tmp_path):
    with mongod(tmp_path) as alone:
        refused = server.run("link", f"mongodb://127.0.0.1:{alone.address[1]}/")
    assert "change streams need a replica set" in refused.stderr
    refused = server.run("link", f"mongodb://me:hunter2@{replica.address}/")
    assert "Authentication failed" in refused.stderr and "hunter2" not in refused.stderr

    theirs.create_collection("series", timeseries={"timeField": "at"})
    theirs.create_collection("view", viewOn="c")
    theirs.c.insert_one(RawBSONDocument(encode({"_id": 1, "text": "~"}).replace(b"~", b"\xff")))
    theirs.c.insert_one({"_id": 2})
    link = Link(server, database, replica.uri)
    for words in ("series is not followed: a time series", "view: it is a view", "c: 1 left out"):
        assert words in link.printed
    assert "2 left out" in server.run("verify", database).stdout
    assert ours.c.distinct("_id") == [2]


def test_a_user_who_may_only_read_is_enough(server, ours, database, tmp_path_factory, capfd):
    key_file = tmp_path_factory.mktemp("key") / "key"
    key_file.write_text("membersonly")
    key_file.chmod(0o600)
    with ExitStack() as cleanup:
        node = replica_set(cleanup, tmp_path_factory.mktemp("auth"), "auth", "--keyFile", key_file)
        node.client.admin.command("createUser", "root", pwd="root", roles=["root"])
        root = cleanup.enter_context(MongoClient(node.address, username="root", password="root"))
        root[database].command("createUser", "me", pwd="p@ss word", roles=["read"])
        root[database].c.insert_one({"_id": 1})
        uri = f"mongodb://me:p%40ss%20word@{node.address}/{database}?replicaSet=auth"
        link = Link(server, database, uri)
        root[database].c.update_one({}, {"$set": {"n": 1}})
        link.verify()
        assert ours.c.find_one() == {"_id": 1, "n": 1}
    status = link.wait_for(lambda job: job["state"] == "retrying")
    assert "word" not in str(status) + capfd.readouterr().err


def write_at_random(client, dice, done):
    while not done.is_set():
        table, key = client.db[dice.choice(["c", "c", "plain"])], dice.randrange(200)
        with suppress(PyMongoError):
            roll, found = dice.random(), table.find_one({"_id": key})
            if found is None:
                table.insert_one({"_id": key, "zone": dice.randrange(100)})
            elif roll < 0.2:
                table.delete_one({"_id": key})
            elif roll < 0.4:  # This may move it to the other shard.
                whole_key = {"_id": key, "zone": found["zone"]}
                table.update_one(whole_key, {"$set": {"zone": dice.randrange(100)}})
            else:
                change = {"$inc": {f"n{dice.randrange(5)}": 1}, "$push": {"log": roll}}
                table.update_many({"_id": {"$gte": key, "$lt": key + 3}}, change)
        time.sleep(0.005)


def test_a_sharded_cluster_ends_equal_through_crashes(server, tmp_path_factory):
    with ExitStack() as cleanup:
        pool = cleanup.enter_context(ThreadPoolExecutor())
        roles = {"config": "--configsvr", "left": "--shardsvr", "right": "--shardsvr"}
        config, left, right = pool.map(
            lambda each: replica_set(cleanup, *each),
            [(tmp_path_factory.mktemp(name), name, role) for name, role in roles.items()],
        )
        router = cleanup.enter_context(Node("mongos", "--configdb", f"config/{config.address}"))
        admin, theirs = router.client.admin, router.client.db
        admin.command("addShard", f"left/{left.address}")
        admin.command("addShard", f"right/{right.address}")
        admin.command("enableSharding", "db", primaryShard="left")
        admin.command("shardCollection", "db.c", key={"zone": 1})
        theirs.c.insert_many({"_id": n, "zone": n % 100} for n in range(10_000))

        done = Event()
        cleanup.callback(done.set)
        writer = pool.submit(write_at_random, router.client, random.Random(1), done)
        job = {"kind": "link", "name": "all", "connectionString": router.uri}
        assert server.api("jobs", job).status == 200
        admin.command("moveRange", "db.c", min={"zone": 50}, toShard="right")
        for pause in (0.1, 0.5, 1.2):
            time.sleep(pause)
            server.stop(signal.SIGKILL)
            server.start()
        for node in (router, right):
            time.sleep(0.5)
            node.crash()
        eventually(lambda: is_serving(theirs.c), 90)
        check = server.run("verify", "all")
        assert check.returncode == 0, check.stdout
        done.set()
        writer.result()
        cut = server.run("job", "cutover", "all")
        assert cut.returncode == 0, cut.stderr
        assert right.client.db.c.count_documents({}) > 4000
        with mongo_client(server) as ours:
            assert raw(ours.db.c) == raw(theirs.c) and raw(ours.db.plain) == raw(theirs.plain)
        assert server.sql("db", "SELECT COUNT(*) FROM c") == [[theirs.c.count_documents({})]]


def is_serving(collection):
    with suppress(PyMongoError):
        return collection.count_documents({})
    return False
