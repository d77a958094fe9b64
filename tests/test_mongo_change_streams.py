"""Change streams through MongoDB's driver, and beside a real replica set."""

import random
import signal
import threading
import time

import pytest
from bson import Timestamp
from harness import Server
from job_harness import eventually
from mongo_harness import mongo_client, mongod
from pymongo import DeleteOne, InsertOne, UpdateOne
from pymongo.errors import OperationFailure


@pytest.fixture
def db(server, database):
    with mongo_client(server) as client:
        yield client[database]


def take(stream, count):
    return [next(stream) for _ in range(count)]


def ids(events):
    return [event["documentKey"]["_id"] for event in events]


def refusal(watched, **options):
    with pytest.raises(OperationFailure) as raised, watched.watch(**options) as stream:
        stream.try_next()
    return raised.value.code


def apply_event(documents, event):
    key = event["documentKey"]["_id"]
    if event["operationType"] == "delete":
        del documents[key]
    elif event["operationType"] != "update":
        documents[key] = event["fullDocument"]
    else:
        described = event["updateDescription"]
        for path in [*described["removedFields"], *described["updatedFields"]]:
            *parents, last = [int(s) if s.isdigit() else s for s in path.split(".")]
            place = documents[key]
            for step in parents:
                place = place[step]
            if path in described["removedFields"]:
                del place[last]
            elif isinstance(place, list):
                place[last : last + 1] = [described["updatedFields"][path]]
            else:
                place[last] = described["updatedFields"][path]


def test_events_rebuild_the_collection_wherever_a_stream_resumes(db):
    dice = random.Random(3)
    with db.c.watch() as stream:
        token = stream.resume_token

    def write(seed):
        dice = random.Random(seed)
        for n in range(100):
            key = {"_id": dice.randrange(8)}
            change = dice.choice(
                [
                    {"$set": {f"o.{dice.choice('ab')}": dice.choice([n, {"x": n}, {"y.z": n}])}},
                    {"$set": {"o": {"b": n, "a": 1}}},
                    {"$unset": {dice.choice(["o.a", "n", "list"]): 1}},
                    {"$push": {"list": {"n": n}}, "$inc": {"n": 1}},
                    {"$pop": {"list": -1}},
                    [{"$replaceWith": {"_id": "$_id", "n": n, "o": "$o"}}],
                ]
            )
            db.c.update_one(key, change, upsert=True) if n % 20 else db.c.delete_one(key)

    writers = [threading.Thread(target=write, args=[seed]) for seed in range(3)]
    for writer in writers:
        writer.start()
    documents, is_done = {}, False
    while not is_done:
        was_idle = not any(writer.is_alive() for writer in writers)
        size = dice.randrange(1, 9)
        with db.c.watch(resume_after=token, batch_size=size, max_await_time_ms=10) as stream:
            for _ in range(dice.randrange(1, 20)):
                if event := stream.try_next():
                    apply_event(documents, event)
                is_done = was_idle and event is None
            token = stream.resume_token
    assert repr(sorted(documents.items())) == repr([(d["_id"], d) for d in db.c.find()])


def test_a_stream_starts_at_a_time(db):
    db.c.insert_one({"_id": 0})
    written = db.command("insert", "c", documents=[{"_id": 1}])["operationTime"]
    db.c.insert_one({"_id": 2})
    with db.c.watch(start_at_operation_time=written) as stream:
        first, second = take(stream, 2)
    assert ids([first, second]) == [1, 2] and first["clusterTime"] < second["clusterTime"]
    for start, expected in ((second["clusterTime"], 2), (Timestamp(written.time - 5, 1), 0)):
        with db.c.watch(start_at_operation_time=start) as stream:
            assert ids(take(stream, 1)) == [expected]
    later = Timestamp(written.time + 999, 1)
    with db.c.watch(start_at_operation_time=later, max_await_time_ms=1) as stream:
        db.c.insert_one({})
        assert stream.try_next() is None


def test_a_gap_is_an_error(tmp_path):
    with Server(tmp_path) as server, mongo_client(server) as client:
        client.d.c.insert_one({})
        with client.d.c.watch() as stream, client.d.watch() as whole:
            tokens = stream.resume_token, whole.resume_token
    with server, mongo_client(server) as client:
        client.d.c.insert_one({})
        client.d.c.drop()  # No stream has been opened since the start, so its log goes at once.
        assert refusal(client.d.c, resume_after=tokens[0]) == 286
        assert refusal(client.d, resume_after=tokens[1]) == 286


def test_bad_options_are_refused(db):
    assert refusal(db.c, resume_after={"_data": "7F" + "00" * 12}) == 280
    assert refusal(db.c, resume_after={"_data": "00"}) == 9
    assert refusal(db.c, show_expanded_events=True) == 115


def test_tokens_outlast_a_kill_but_not_the_retention(tmp_path):
    server = Server(tmp_path).start()
    with mongo_client(server, serverSelectionTimeoutMS=100) as client:
        with client.watch() as stream:
            token = stream.resume_token
        client.d.c.insert_many([{"_id": 1}, {"_id": 2}])
        client.gone.c.insert_one({"_id": 3})
        client.drop_database("gone")
        client.d.c.delete_one({"_id": 1})
    server.stop(signal.SIGKILL)
    with server, mongo_client(server) as client, client.watch(resume_after=token) as stream:
        kinds = [event["operationType"] for event in take(stream, 6)]
        assert kinds == ["insert"] * 3 + ["drop", "dropDatabase", "delete"]
        assert "gone" not in client.list_database_names()

    def is_lost(**start):
        try:
            client.d.c.watch(**start).close()
        except OperationFailure as error:
            return error.code == 286
        return False

    with Server(tmp_path, "--feed-retention", "0s") as server, mongo_client(server) as client:
        eventually(lambda: is_lost(resume_after=token))
        assert is_lost(start_at_operation_time=Timestamp(int(time.time()) - 60, 1))


def story(client):
    """What each kind of stream gives for one series of writes, and the codes of some refusals."""
    db = client.story
    db.create_collection("c")
    db.create_collection("other")
    only_updates = [{"$match": {"operationType": "update"}}, {"$unset": "ns"}]
    streams = [db.c.watch(), db.watch(), client.watch()]
    with db.c.watch(only_updates, full_document="updateLookup") as lookups:
        db.c.insert_one({"_id": 1, "a": {"b": 1, "c": 2}, "list": [1], "long": "x" * 200})
        db.c.update_one({"_id": 1}, {"$set": {"a.b": 2, "new": [1]}, "$unset": {"a.c": 1}})
        seen = [take(lookups, 1)]
    db.c.update_one({"_id": 1}, {"$push": {"list": 2}})
    db.c.update_one({"_id": 1}, {"$set": {"a.b": 2}})
    db.c.replace_one({"_id": 1}, {"b": 1})
    db.other.update_one({"_id": 2}, {"$inc": {"n": 1}}, upsert=True)
    db.c.delete_one({"_id": 1})
    db.c.drop()
    db.c.insert_one({"_id": 3})
    seen.append(list(streams[0]))
    with db.c.watch(start_after=seen[1][-1]["_id"]) as after:
        seen.append(take(after, 1))
    codes = [refusal(db.c, resume_after=seen[1][-1]["_id"]), refusal(client.admin.c)]
    codes.append(refusal(db.c, full_document="what"))
    token = seen[2][0]["_id"]
    for stage in ({"resumeAfter": token, "startAfter": token}, {"resumeAfter": {}}, {"what": 1}, 1):
        with pytest.raises(OperationFailure) as raised:
            db.c.aggregate([{"$changeStream": stage}])
        codes.append(raised.value.code)
    db.c.drop()
    client.drop_database("story")
    seen.append(list(streams[1]))
    seen.append(take(streams[2], len(seen[-1]) - 1))
    for events in seen:
        tokens = [event.pop("_id")["_data"] for event in events]
        assert tokens == sorted(set(tokens))
        for event in events:
            del event["clusterTime"], event["wallTime"]
    return seen, codes


@pytest.mark.slow
def test_events_agree_with_mongod(server, tmp_path):
    with mongo_client(server) as client, mongod(tmp_path, replica_set=True) as peer:
        assert story(client) == story(peer)


def test_images_before_and_after(db):
    options = {"full_document": "required", "full_document_before_change": "required"}
    with db.c.watch(**options) as stream:
        db.c.insert_one({"_id": 1, "n": 1})
        db.c.update_one({}, {"$inc": {"n": 1}})
        db.c.drop_indexes()
        db.c.delete_one({})
        db.c.drop()
        *writes, drop, invalidate = stream
    images = [(e.get("fullDocumentBeforeChange"), e.get("fullDocument")) for e in writes]
    first, second = {"_id": 1, "n": 1}, {"_id": 1, "n": 2}
    assert images == [(None, first), (first, second), (second, None)]
    assert (drop["operationType"], invalidate["operationType"]) == ("drop", "invalidate")


def test_a_delete_by_the_cosmos_api_ends_streams_as_a_drop_does(server, db):
    db.c.insert_one({})
    db.d.insert_one({})
    server.load(db.name, "plain", [{"id": "1"}])
    with db.c.watch() as of_collection, db.watch() as of_database:
        assert server.cosmos("DELETE", f"/dbs/{db.name}/colls/c").status == 204
        assert [event["operationType"] for event in of_collection] == ["drop", "invalidate"]
        assert server.cosmos("DELETE", f"/dbs/{db.name}").status == 204
        kinds = [event["operationType"] for event in of_database]
    assert kinds == ["drop", "drop", "dropDatabase", "invalidate"]
    assert server.cosmos("GET", f"/dbs/{db.name}").status == 404


def test_each_write_of_a_bulk_is_an_event_in_its_order(db):
    space = f"{db.name}.c"

    def count(key):
        return UpdateOne({"k": key}, {"$inc": {"n": 1}}, upsert=True, namespace=space)

    with db.c.watch(full_document="required") as stream:
        db.client.bulk_write(
            [
                UpdateOne({"_id": "late"}, {"$set": {"n": 0}}, namespace=space),
                *map(count, "aaba"),
                InsertOne({"_id": "late", "k": "c"}, namespace=space),
                count("c"),
                DeleteOne({"_id": "late"}, namespace=space),
                count("b"),
            ]
        )
        seen = [
            f"{event['operationType']} {whole.get('k', '')}{whole.get('n', '')}"
            for event in take(stream, 8)
            for whole in [event.get("fullDocument", {})]
        ]
    assert ",".join(seen) == (
        "insert a1,update a2,insert b1,update a3,insert c,update c1,delete ,update b2"
    )
