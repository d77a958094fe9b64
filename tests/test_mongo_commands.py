"""MongoDB's commands through PyMongo. test_mongo_peer.py compares their replies with mongod's."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import bson
import pytest
from bson import Int64
from bson.raw_bson import RawBSONDocument
from harness import Server
from mongo_harness import mongo_client
from pymongo import DeleteOne, InsertOne, ReturnDocument, UpdateOne, WriteConcern
from pymongo.errors import ConnectionFailure, DuplicateKeyError, OperationFailure


@pytest.fixture(scope="module")
def client(server):
    with mongo_client(server) as connected:
        yield connected


@pytest.fixture
def db(client, database):
    return client[database[-60:]]


def refusal(action, *arguments, **options):
    with pytest.raises(OperationFailure) as caught:
        action(*arguments, **options)
    return caught.value


def in_threads(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def open_cursors(client):
    return client.admin.command("serverStatus")["metrics"]["cursor"]["open"]["total"]


def test_a_cursor_gives_each_document_once_while_they_change(client, db):
    db.c.insert_many({"_id": n, "n": n} for n in range(500))
    db.c.create_index("n")
    seen = []
    for document in db.c.find({"n": {"$gte": 0}}, batch_size=50):
        seen.append(document["_id"])
        if len(seen) % 50 == 1:
            db.c.update_one({"_id": document["_id"]}, {"$inc": {"n": 1000}})
    assert sorted(seen) == list(range(500))
    assert open_cursors(client) == 0


def test_batches_of_large_documents_fit_in_a_reply(db):
    db.c.insert_many({"_id": n, "text": "x" * 6_000_000} for n in range(3))
    assert len(db.command("find", "c")["cursor"]["firstBatch"]) == 2
    assert [len(document["text"]) for document in db.c.find()] == [6_000_000] * 3
    twice = {"$set": {"a": "$text", "b": "$text"}}
    assert refusal(db.c.aggregate, [twice]).code == 10334
    db.c.drop()


def test_a_cursor_belongs_to_its_session_and_its_key(server, client, db):
    db.c.insert_many({"_id": n} for n in range(5))
    with client.start_session() as session:
        cursor = Int64(db.command("find", "c", batchSize=1, session=session)["cursor"]["id"])
        more = {"getMore": cursor, "collection": "c", "batchSize": 1}
        assert "another session" in str(refusal(db.command, more))
        with mongo_client(server, server.read_only_key) as reader:
            assert "another key" in str(refusal(reader[db.name].command, more))
            killed = reader[db.name].command("killCursors", "c", cursors=[cursor])
            assert killed["cursorsNotFound"] == [cursor]
        assert db.command(more, session=session)["cursor"]["nextBatch"] == [{"_id": 1}]
        client.admin.command("endSessions", [session.session_id])
        assert refusal(db.command, more, session=session).code == 43


def test_a_time_limit_ends_a_long_aggregation(db):
    db.c.insert_many({"_id": n} for n in range(1000))
    join = {"from": "c", "as": "all", "let": {"n": "$_id"}}
    slow = [{"$lookup": join | {"pipeline": [{"$match": {"$expr": {"$lt": ["$_id", "$$n"]}}}]}}]
    assert refusal(db.c.aggregate, [*slow, {"$count": "n"}], maxTimeMS=5).code == 50


def test_the_read_only_key_only_reads(server, client, db):
    db.c.insert_one({"_id": 1})
    with mongo_client(server, server.read_only_key) as reader:
        theirs = reader[db.name]
        assert theirs.c.find_one() == {"_id": 1}
        assert theirs.command("customAction", "GetCollection", collection="c")["ok"]
        writes = "insert update delete findAndModify bulkWrite create collMod drop dropDatabase"
        for name in [*writes.split(), "createIndexes", "dropIndexes", "shardCollection"]:
            assert refusal(theirs.command, name, "c").code == 13
        for action in ("CreateCollection", "UpdateCollection", "CreateDatabase", "UpdateDatabase"):
            assert refusal(theirs.command, "customAction", action, collection="d").code == 13
        for stage in ("$out", "$merge"):
            assert refusal(theirs.c.aggregate, [{stage: "d"}]).code == 115
    assert db.list_collection_names() == ["c"]


def test_concurrent_increments_are_never_lost(db):
    db.c.insert_one({"_id": 1, "name": "a", "n": 0})
    queries = [{"_id": 1}, {"name": "a"}, {"_id": 1, "name": "a"}]

    def count(thread):
        change = queries[thread % 3], {"$inc": {"n": 1}}
        after = ReturnDocument.AFTER
        return [db.c.find_one_and_update(*change, return_document=after)["n"] for _ in range(25)]

    assert sorted(n for counts in in_threads(6, count) for n in counts) == list(range(1, 151))


def test_workers_take_each_job_of_a_queue_once_and_in_order(db):
    db.jobs.insert_many({"_id": n, "rank": -n, "taken": False} for n in range(120))

    def work(_):
        taken = []
        while job := db.jobs.find_one_and_update(
            {"taken": False}, {"$set": {"taken": True}}, sort=[("rank", 1)]
        ):
            taken.append(job["rank"])
        assert taken == sorted(taken)
        assert db.jobs.count_documents({"taken": False}) == 0
        return taken

    assert sorted(rank for ranks in in_threads(6, work) for rank in ranks) == list(range(-119, 1))


@pytest.mark.parametrize("is_unique", [False, True])
def test_concurrent_upserts_make_one_document(db, is_unique):
    db.c.create_index("name", unique=is_unique)
    in_threads(
        6,
        lambda _: [
            db.c.update_one({"name": n}, {"$inc": {"n": 1}}, upsert=True) for n in range(15)
        ],
    )
    assert [document["n"] for document in db.c.find()] == [6] * 15


def test_statements_of_a_bulk_see_those_before_them(db):
    db.c.insert_many({"kind": "old"} for _ in range(150))
    writes = [InsertOne({"kind": "new"}), *[UpdateOne({"kind": "new"}, {"$inc": {"n": 1}})] * 250]
    writes += [DeleteOne({"kind": "old"})] * 160
    result = db.c.bulk_write(writes)
    assert (result.modified_count, result.deleted_count) == (250, 150)
    assert list(db.c.find({}, {"_id": 0})) == [{"kind": "new", "n": 250}]


def test_an_update_of_many_changes_each_once_though_it_moves_them_in_an_index(db):
    db.c.insert_many({"n": n} for n in range(2500))
    db.c.create_index("n")
    assert db.c.update_many({"n": {"$gte": 0}}, {"$inc": {"n": 5000}}).modified_count == 2500
    assert db.c.distinct("n") == list(range(5000, 7500))


def test_a_duplicate_names_its_key(db):
    db.c.create_index("email", unique=True)
    db.c.insert_one({"email": "a@example.com"})
    with pytest.raises(DuplicateKeyError) as caught:
        db.c.insert_one({"email": "a@example.com"})
    assert caught.value.details["keyValue"] == {"email": "a@example.com"}


def test_unacknowledged_writes_keep_their_order(server, db):
    with mongo_client(server, maxPoolSize=1) as single:
        quiet = single[db.name].get_collection("c", write_concern=WriteConcern(w=0))
        for n in range(30):
            quiet.update_one({"_id": 1}, {"$push": {"all": n}}, upsert=True)
        assert quiet.find_one()["all"] == list(range(30))


def test_a_change_stream_wakes_for_a_write_and_resumes(db):
    db.create_collection("c")
    pipeline = [{"$match": {"operationType": "insert"}}]
    with db.c.watch(pipeline, max_await_time_ms=60_000) as stream:
        threading.Timer(0.05, db.c.insert_many, [[{"_id": 1}, {"_id": 2}]]).start()
        assert stream.next()["fullDocument"] == {"_id": 1}
        token = stream.resume_token
    with db.c.watch(pipeline, resume_after=token, max_await_time_ms=20) as stream:
        assert stream.next()["fullDocument"] == {"_id": 2}
        db.c.delete_many({})
        assert stream.try_next() is None
    assert refusal(db.c.watch, [{"$project": {"_id": 0}}], resume_after=token).code == 280
    assert refusal(db.c.watch, [{"$count": "n"}]).code == 20


def test_a_full_batch_of_events_resumes_with_the_one_left_over(db):
    db.create_collection("c")
    start = db.c.watch().resume_token
    db.c.insert_many({"_id": n, "text": "x" * 9_000_000} for n in range(2))
    with db.c.watch(resume_after=start) as stream:
        assert stream.next()["documentKey"] == {"_id": 0}
        with db.c.watch(resume_after=stream.resume_token) as resumed:
            assert resumed.next()["documentKey"] == {"_id": 1}
    db.c.drop()


def test_custom_actions_set_the_shard_key_and_the_analytical_ttl(server, db):
    def act(action, **fields):
        return db.command("customAction", action, **fields)

    act("CreateDatabase", autoScaleSettings={"maxThroughput": 4000})
    assert act("GetDatabase")["autoScaleSettings"] == {"maxThroughput": 4000}
    indexes = [{"key": {"_id": 1}, "name": "_id_"}, {"key": {"a": 1}, "name": "a_1"}]
    act("CreateCollection", collection="c", shardKey="town", offerThroughput=500, indexes=indexes)
    db.c.insert_one({"town": "Leeds"})
    assert server.api("sql", {"database": db.name, "query": "SELECT * FROM c"}).status == 400

    indexes = [{"key": {"b": 1}, "name": "b_1"}]
    act("UpdateCollection", collection="c", analyticalStorageTtl=-1, indexes=indexes)
    found = act("GetCollection", collection="c")
    assert found["shardKeyDefinition"] == {"town": "Hash"}
    assert (found["analyticalStorageTtl"], found["provisionedThroughput"]) == (-1, 500)
    assert list(db.c.index_information()) == ["_id_", "b_1"]
    assert db.c.options() == {}
    server.flush(db.name, "c")
    assert server.sql(db.name, "SELECT COUNT(*) FROM c") == [[1]]

    assert refusal(act, "CreateCollection", collection="c").code == 48
    assert refusal(act, "GetCollection", collection="absent").code == 26
    assert refusal(act, "UpdateCollection", collection="c", analyticalStorageTtl=0.5).code == 2
    assert refusal(act, "UpdateCollection", collection="c", shardKey="other").code == 115
    assert refusal(act, "RestoreCollection").code == 115


def test_cosmos_containers_are_out_of_reach(server, db):
    server.load(db.name, "items", [{"id": "1"}])
    db.c.insert_one({})
    assert db.list_collection_names() == ["c"]
    for action in (db.items.find_one, db.items.drop, lambda: db.items.insert_one({})):
        assert "NoSQL API" in str(refusal(action))
    db.command("dropDatabase")
    assert db.list_collection_names() == []
    assert server.sql(db.name, "SELECT id FROM items") == [["1"]]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ({"mapReduce": "c"}, "mapReduce"),
        ({"renameCollection": "a.b", "to": "a.c"}, "renameCollection"),
        ({"find": "c", "tailable": True}, "tailable"),
        ({"find": "c", "collation": {"locale": "fr"}}, "collation"),
        ({"find": "c", "readConcern": {"level": "snapshot"}}, "snapshot"),
        ({"create": "c", "capped": True, "size": 100}, "capped"),
        ({"create": "c", "viewOn": "d"}, "viewOn"),
        ({"explain": {"delete": "c"}}, "delete"),
    ],
)
def test_what_is_lacking_is_refused_by_name(db, command, named):
    error = refusal(db.command, command)
    assert error.code == 115 and named in error.details["errmsg"]


def test_a_transaction_is_refused_and_writes_nothing(client, db):
    with client.start_session() as session, session.start_transaction():
        error = refusal(db.c.insert_one, {}, session=session)
        session.abort_transaction()
    assert error.code == 20 and "transactions" in str(error)
    assert db.c.find_one() is None


def test_acknowledged_writes_survive_a_kill_and_a_stop_ends_waiting_streams(tmp_path):
    acknowledged = []

    def write(thread):
        with suppress(ConnectionFailure):
            for n in range(thread, 10**9, 4):
                client.shop.c.insert_one({"_id": n})
                acknowledged.append(n)

    server = Server(tmp_path).start()
    with mongo_client(server, serverSelectionTimeoutMS=300) as client, ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, thread) for thread in range(4)]
        while len(acknowledged) < 200 and not any(writer.done() for writer in writers):
            time.sleep(0.01)
        server.stop(signal.SIGKILL)
    server.start()
    with mongo_client(server, serverSelectionTimeoutMS=300) as client, ThreadPoolExecutor() as pool:
        assert len(acknowledged) >= 200 and set(client.shop.c.distinct("_id")) >= set(acknowledged)
        waiting = pool.submit(client.shop.c.watch(max_await_time_ms=600_000).next)
        time.sleep(0.05)
        server.stop()
        assert waiting.exception()


def test_natural_order_is_that_of_insertion(db):
    db.c.insert_many([{"_id": key} for key in "cadb"])
    db.c.update_one({"_id": "c"}, {"$set": {"n": 1}})

    def keys(cursor):
        return "".join(document["_id"] for document in cursor)

    assert keys(db.c.find().sort("$natural")) == "cadb"
    assert keys(db.c.find({"_id": {"$ne": "d"}}).sort("$natural", -1).skip(1).limit(1)) == "a"
    assert keys(db.c.aggregate([], hint={"$natural": -1})) == "bdac"
    assert db.c.find_one_and_delete({}, sort=[("$natural", 1)])["_id"] == "c"


def test_a_time_limit_holds_over_few_slow_documents(db):
    turn = {"$size": {"$range": [0, {"$add": [500, "$_id"]}]}}
    slow = {"$reduce": {"input": {"$range": [0, 1000]}, "initialValue": 0, "in": turn}}
    db.c.insert_many([{"_id": n} for n in range(50)])
    for stages in (
        [{"$match": {"$expr": slow}}],
        [{"$sort": {"x": 1}}, {"$set": {"x": slow}}],
        [{"$sort": {"x": 1}}, {"$group": {"_id": slow}}],
    ):
        assert refusal(db.c.aggregate, stages, maxTimeMS=20).code == 50
    update = {"q": {}, "u": [{"$set": {"x": slow}}], "multi": True}
    assert db.command("update", "c", updates=[update], maxTimeMS=20)["writeErrors"][0]["code"] == 50
    assert db.c.count_documents({"x": None}) > 0


def test_a_field_given_twice_is_refused_though_one_is_null(db):
    db.c.insert_one({"_id": 1})
    twice = bson.encode({"q": None, "Q": {"_id": 2}, "limit": 0}).replace(b"Q", b"q")
    assert refusal(db.command, "delete", "c", deletes=[RawBSONDocument(twice)]).code == 40413
    assert db.c.count_documents({}) == 1


def test_increments_of_a_large_document_are_never_lost(db):
    db.c.insert_one({"_id": 1, "text": "x" * 100_000})
    in_threads(4, lambda _: [db.c.update_one({"_id": 1}, {"$inc": {"n": 1}}) for _ in range(10)])
    assert db.c.find_one()["n"] == 40


@pytest.mark.slow
def test_unread_results_go_to_files(server, client, db):
    def spill_files():
        links = Path(f"/proc/{server.process.pid}/fd").iterdir()
        return sum("spool-" in os.path.realpath(link) for link in links)

    db.c.insert_many([{"k": -n, "text": "x" * 1_000_000} for n in range(30)])
    group = [{"$group": {"_id": "$k", "text": {"$push": "$text"}}}]
    sorts = [db.c.find().sort("k").batch_size(2) for _ in range(10)]
    assert [next(cursor)["k"] for cursor in sorts] == [-29] * 10
    groups = db.c.aggregate(group, batchSize=2)
    assert spill_files() == 3
    assert [document["k"] for document in sorts[-1]] == list(range(-28, 1))
    assert sorted(document["_id"] for document in groups) == list(range(-29, 1))
    for cursor in sorts:
        cursor.close()
    assert next(db.c.find().sort("k").batch_size(2)) and spill_files() == 0


def test_nested_pipelines_cannot_exhaust_the_stack(db):
    def nested(counts):
        stages = []
        for count in counts:
            inner = [{"$unionWith": {"coll": "c", "pipeline": stages}}] if stages else []
            stages = inner + [{"$sortByCount": "$none"}] * (count - 1)
        return stages

    db.c.insert_one({})
    assert len(list(db.c.aggregate(nested([50] * 20)))) == 1
    assert refusal(db.c.aggregate, nested([1000] * 20)).code == 7749501


def test_writes_that_race_with_drops_go_to_the_next_collection(db):
    def work(n):
        count = UpdateOne({"_id": n}, {"$inc": {"n": 1}}, upsert=True)
        for _ in range(20):
            if n == 0:
                db.c.drop()
            else:
                done = db.c.bulk_write([count] * 30)
                assert done.modified_count + done.upserted_count == 30

    in_threads(3, work)
