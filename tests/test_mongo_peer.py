"""Commands get the replies that a real mongod gives, and MongoDB's own tools work."""

import json
import random
import subprocess
from datetime import datetime

import bson
import pytest
from bson import json_util
from bson.raw_bson import RawBSONDocument
from harness import TESTS
from mongo_harness import PEERS, mongo_client, mongo_uri, mongod

pytestmark = pytest.mark.slow

# Wording, cursor ids, and what tells one server or one run from another.
IGNORED = {"errmsg", "codeName", "operationTime", "errInfo", "uuid", "msg"}


@pytest.fixture(scope="module")
def client(server):
    with mongo_client(server) as connected:
        yield connected


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    with mongod(tmp_path_factory.mktemp("mongod")) as connected:
        yield connected


def comparable(reply):
    if isinstance(reply, list):
        return [comparable(element) for element in reply]
    if not isinstance(reply, dict):
        return reply
    kept = {name: comparable(value) for name, value in reply.items() if name not in IGNORED}
    return kept | {"id": kept["id"] != 0} if "firstBatch" in kept else kept


def run(client, name, command):
    db = client.admin if command.keys() & {"bulkWrite", "listDatabases"} else client[name]
    return comparable(db.command(command, check=False))


def test_scripted_commands_agree(client, peer):
    lines = (TESTS / "queries/mongo_commands.jsonl").read_text().splitlines()
    differences = []
    for line in filter(None, lines):
        ours, theirs = (run(side, "script", json_util.loads(line)) for side in (client, peer))
        if ours != theirs:
            differences.append(f"{line}\n  Parallax: {ours}\n  mongod:   {theirs}")
    assert not differences, "\n".join(differences)


def random_operation(chance):
    """Its outcome depends on no order of documents, since `k` is unique."""
    n, other = chance.randrange(12), chance.randrange(12)
    one = chance.choice([{"_id": n}, {"k": n}, {"_id": n, "g": other % 3}, {"k": {"$in": [n]}}])
    many = {"g": n % 3}
    change = chance.choice(
        [
            {"$inc": {"v": 1}},
            {"$set": {"g": other % 3}},
            {"$set": {"k": other}},
            {"$inc": {"g": ""}},
        ]
    )
    upsert = change | {"$setOnInsert": {"_id": n}} if "k" in one else change
    return chance.choice(
        [
            {"insert": 0, "document": {"k": other, "_id": n, "g": n % 3}},
            {"update": 0, "filter": one, "updateMods": change},
            {"update": 0, "filter": one, "updateMods": upsert, "upsert": True},
            {"update": 0, "filter": one, "updateMods": {"k": other, "g": 0}},
            {"update": 0, "filter": many, "updateMods": {"$inc": {"v": 1}}, "multi": True},
            {"update": 0, "filter": many, "updateMods": {"$inc": {"v": 1}}, "sort": {"_id": -1}},
            {"delete": 0, "filter": one},
            {"delete": 0, "filter": many | {"v": {"$gt": 2}}, "multi": True},
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_bulks_agree(client, peer, seed):
    chance = random.Random(seed)
    for side in (client, peer):
        side.bulks.c.drop()
        side.bulks.c.create_index("k", unique=True)
    for _ in range(60):
        operations = [random_operation(chance) for _ in range(chance.randrange(1, 25))]
        bulk = {"bulkWrite": 1, "ops": operations, "nsInfo": [{"ns": "bulks.c"}]}
        for command in (
            bulk | {"ordered": chance.random() < 0.3},
            {"find": "c", "sort": {"_id": 1}},
        ):
            ours, theirs = (run(side, "bulks", command) for side in (client, peer))
            for result in ours["cursor"]["firstBatch"] + theirs["cursor"]["firstBatch"]:
                # Either key may be named when a document clashes on both.
                result.pop("keyPattern", None), result.pop("keyValue", None)
            assert ours == theirs, operations


def tool(name, uri, *arguments):
    command = [PEERS / name, "--uri", uri, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def contents(db):
    raw = db.with_options(bson.CodecOptions(RawBSONDocument))
    return {
        name: (
            [document.raw for document in raw[name].find(sort=[("_id", 1)])],
            db[name].index_information(),
            db[name].options(),
        )
        for name in db.list_collection_names()
    }


def test_a_dump_goes_from_mongod_to_parallax_and_back(server, client, peer, tmp_path):
    values = [1, bson.Int64(1), -0.0, bson.Decimal128("1.10"), "é", None, [{"z": 1, "a": []}]]
    values += [bson.Binary(b"\0\1", 128), bson.Regex("^a", "i"), bson.Timestamp(1, 2), True]
    values += [datetime(1969, 1, 1), bson.MinKey(), bson.MaxKey(), bson.Code("f", {"x": 1})]
    peer.moved.create_collection("checked", validator={"n": {"$type": "int"}})
    peer.moved.all.insert_many({"z": values[n % len(values)], "n": n} for n in range(3000))
    peer.moved.all.create_index([("n", -1), ("absent", 1)], unique=True)
    peer.moved.all.create_index("at", expireAfterSeconds=3600)
    before = contents(peer.moved)
    theirs, ours = "mongodb://{}:{}/".format(*peer.address), mongo_uri(server)

    tool("mongodump", theirs, "--db=moved", f"--out={tmp_path}/there")
    tool("mongorestore", ours, "--drop", tmp_path / "there")
    assert contents(client.moved) == before

    for name in set(client.list_database_names()) - {"moved"}:
        client.drop_database(name)
    peer.drop_database("moved")
    reader = mongo_uri(server, server.read_only_key)
    tool("mongodump", reader, "--gzip", f"--archive={tmp_path}/back")
    tool("mongorestore", theirs, "--gzip", f"--archive={tmp_path}/back")
    assert contents(peer.moved) == before


def test_mongoimport_and_mongoexport(server, tmp_path):
    where = mongo_uri(server), "--db=imported", "--collection=c"
    (tmp_path / "a.json").write_text("".join(f'{{"_id":{n},"sku":"s{n}"}}\n' for n in range(2500)))
    (tmp_path / "b.csv").write_text("sku,price\n" + "".join(f"s{n},{n}\n" for n in range(50)))
    tool("mongoimport", *where, "--drop", tmp_path / "a.json")
    merge = "--type=csv", "--headerline", "--mode=merge", "--upsertFields=sku"
    tool("mongoimport", *where, *merge, tmp_path / "b.csv")
    exported = list(map(json.loads, tool("mongoexport", *where).splitlines()))
    assert exported == [
        {"_id": n, "sku": f"s{n}"} | ({"price": n} if n < 50 else {}) for n in range(2500)
    ]
