"""Transactional batches, bulk requests and session tokens."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.cosmos import CosmosClient, PartitionKey, exceptions

BATCH = {"x-ms-cosmos-is-batch-request": "True", "x-ms-cosmos-batch-atomic": "True"}
BULK = BATCH | {"x-ms-cosmos-batch-atomic": "False", "x-ms-cosmos-batch-continue-on-error": "True"}


@pytest.fixture
def docs(database, things):
    return f"/dbs/{database}/colls/things/docs"


def thing(name, n=0, pk="p"):
    return {"id": name, "pk": pk, "n": n}


def add(amount):
    return [{"op": "incr", "path": "/n", "value": amount}]


def create(body):
    return {"operationType": "Create", "resourceBody": body}


def statuses(results):
    return [result["statusCode"] for result in results]


def test_a_batch_reads_its_own_writes(server, database, things):
    old = things.create_item(thing("old"))
    results = things.execute_item_batch(
        [
            ("create", (thing("a", 1),)),
            ("patch", ("a", add(1)), {"filter_predicate": "FROM c WHERE c.n = 1"}),
            ("read", ("a",)),
            ("upsert", (thing("b"),)),
            ("replace", ("b", thing("b", 7))),
            ("read", ("old",), {"if_none_match_etag": old["_etag"]}),
            ("delete", ("old",), {"if_match_etag": old["_etag"]}),
            ("create", (thing("old", 9),)),
        ],
        "p",
    )
    assert statuses(results) == [201, 200, 200, 201, 200, 304, 204, 201]
    created, patched, read = (result["resourceBody"] for result in results[:3])
    assert patched == read == things.read_item("a", "p")
    assert results[1]["eTag"] == patched["_etag"] != created["_etag"]
    assert (created["n"], created["_rid"]) == (1, patched["_rid"])
    assert results[7]["resourceBody"]["_rid"] != old["_rid"]
    rows = server.sql(database, "SELECT id, n FROM things ORDER BY id")
    assert rows == [["a", 2], ["b", 7], ["old", 9]]


@pytest.mark.parametrize(
    ("failing", "status"),
    [
        (("create", (thing("new"),)), 409),
        (("read", ("gone",)), 404),
        (("replace", ("kept", thing("kept")), {"if_match_etag": '"stale"'}), 412),
        (("patch", ("kept", add(1)), {"filter_predicate": "FROM c WHERE c.n = 0"}), 412),
        (("create", (thing("far", pk="q"),)), 400),
        (("create", ({"pk": "p"},)), 400),
    ],
)
def test_a_failed_batch_leaves_nothing_behind(server, database, things, docs, failing, status):
    before = [things.create_item(thing(name)) for name in ["gone", "kept"]]
    token = server.cosmos("GET", f"{docs}/kept", partition=["p"]).headers["x-ms-session-token"]
    writes = [("create", (thing("new"),)), ("patch", ("kept", add(5))), ("delete", ("gone",))]
    with pytest.raises(exceptions.CosmosBatchOperationError) as failure:
        things.execute_item_batch([*writes, failing, ("upsert", (thing("last"),))], "p")
    assert statuses(failure.value.operation_responses) == [424, 424, 424, status, 424]
    assert failure.value.headers["x-ms-session-token"] == token
    assert list(things.read_all_items()) == before
    changes = things.query_items_change_feed(start_time="Beginning")
    assert [each["_etag"] for each in changes] == [each["_etag"] for each in before]
    assert server.sql(database, "SELECT id, n FROM things ORDER BY id") == [
        ["gone", 0],
        ["kept", 0],
    ]


def test_no_reader_sees_half_a_batch(server, database, things, docs):
    things.execute_item_batch([("create", (thing(name),)) for name in "ab"], "p")
    transfer = [
        {"operationType": "Patch", "id": name, "resourceBody": {"operations": add(amount)}}
        for name, amount in [("a", -1), ("b", 1)]
    ]

    def step(turn):
        if turn % 5 == 0:
            assert server.sql(database, "SELECT SUM(n) FROM things") == [[0]]
        else:
            results = server.cosmos("POST", docs, transfer, BATCH, ["p"]).json
            assert sum(result["resourceBody"]["n"] for result in results) == 0

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(step, range(250)))
    assert things.read_item("b", "p")["n"] == 200


def test_batches_past_the_limits_are_refused_whole(server, things, docs):
    many = [create(thing(str(i))) for i in range(101)]
    heavy = [create(thing(str(i)) | {"text": "x" * 750_000}) for i in range(3)]
    for body, partition, status, cause in [
        (many, ["p"], 400, "1 to 100 operations"),
        ([], ["p"], 400, "1 to 100 operations"),
        (heavy, ["p"], 413, "the limit is 2097152"),
        (many[:1], None, 400, "needs the partition key"),
        (b"\x81\xf0\xd8\xff\x7f\x01", ["p"], 400, "HybridRow"),
    ]:
        reply = server.cosmos("POST", docs, body, BATCH, partition)
        assert (reply.status, cause in reply.json["message"]) == (status, True), reply.text
    assert list(things.read_all_items()) == []
    assert statuses(server.cosmos("POST", docs, many[:100], BATCH, ["p"]).json) == [201] * 100


def test_a_batch_cannot_ask_for_an_endless_reply(server, things, docs):
    things.create_item(thing("a") | {"text": "x" * 2_000_000})
    reply = server.cosmos("POST", docs, [{"operationType": "Read", "id": "a"}] * 100, BATCH, ["p"])
    assert reply.status == 207 and sorted(set(statuses(reply.json))) == [413, 424]


@pytest.mark.parametrize("goes_on", [True, False])
def test_bulk_keeps_what_succeeds(server, database, things, docs, goes_on):
    things.create_item(thing("taken", pk="q"))
    things.create_item(thing("stays", pk="q"))
    rename = {"operationType": "Replace", "id": "stays", "resourceBody": thing("taken", pk="q")}
    operations = [
        create(thing("a")) | {"partitionKey": '["p"]'},
        rename | {"partitionKey": '["q"]'},
        {"operationType": "Merge"},
        create(thing("b", pk="r")),
    ]
    headers = BULK | {"x-ms-cosmos-batch-continue-on-error": str(goes_on)}
    reply = server.cosmos("POST", docs, operations, headers)
    assert reply.status == 207
    assert statuses(reply.json) == ([201, 409, 400, 201] if goes_on else [201, 409, 424, 424])
    rows = server.sql(database, "SELECT id FROM things ORDER BY id")
    assert rows == [["a"], *[["b"]] * goes_on, ["stays"], ["taken"]]


def test_bulk_is_one_commit_and_keeps_to_its_range(server, things, docs):
    operations = [create(thing("a", pk=key)) for key in range(40)]
    written = 0
    for each in "0123":
        headers = BULK | {"x-ms-documentdb-partitionkeyrangeid": each}
        reply = server.cosmos("POST", docs, operations, headers)
        assert {(r["statusCode"], r.get("subStatusCode")) for r in reply.json} == {
            (201, None),
            (400, 1001),
        }
        token = reply.headers["x-ms-session-token"]
        assert token.startswith(f"{each}:") and token.endswith("#1")
        written += statuses(reply.json).count(201)
    assert written == len(list(things.read_all_items())) == 40


def test_a_session_token_ahead_of_its_range_is_refused(server, things, docs):
    token = server.cosmos("POST", docs, thing("a")).headers["x-ms-session-token"]
    own_range, other_range = int(token[0]), (int(token[0]) + 1) % 4
    ahead = token.replace("#1", "#2")

    def read(token, path="/a", partition=("p",), **headers):
        headers["x-ms-session-token"] = token
        reply = server.cosmos("GET", docs + path, None, headers, partition)
        return reply.status, reply.headers["x-ms-substatus"]

    assert read(token) == read(f"{token}#1=5, {other_range}:-1#9") == (200, None)
    assert read(ahead) == read(f"{own_range}:-1#9") == read(f"{own_range}:9") == (404, "1002")
    assert read(f"{other_range}:0#9", "", None) == (404, "1002")
    assert read(ahead, **{"x-ms-consistency-level": "Eventual"}) == (200, None)
    assert read("nonsense") == (400, None)
    assert server.cosmos("POST", docs, thing("b"), {"x-ms-session-token": ahead}).status == 201


def test_a_token_does_not_outlive_its_container(server, database, things, docs):
    token = server.cosmos("POST", docs, thing("a")).headers["x-ms-session-token"]
    with CosmosClient(server.endpoint, server.key) as other:
        other.get_database_client(database).delete_container("things")
        other.get_database_client(database).create_container("things", PartitionKey("/pk"))
    assert server.cosmos("GET", docs, None, {"x-ms-session-token": token}).status == 200


def test_failures_and_lists_carry_the_session_token(server, things, docs):
    token = server.cosmos("POST", docs, thing("a")).headers["x-ms-session-token"]
    replies = [
        server.cosmos("GET", f"{docs}/absent", partition=["p"]),
        server.cosmos("DELETE", f"{docs}/absent", partition=["p"]),
        server.cosmos("POST", docs, thing("a")),
        server.cosmos("PUT", f"{docs}/a", thing("a"), {"if-match": '"stale"'}, ["p"]),
        server.cosmos("GET", docs, partition=["p"]),
    ]
    assert token in server.cosmos("GET", docs).headers["x-ms-session-token"].split(",")
    assert [reply.status for reply in replies] == [404, 404, 409, 412, 200]
    assert {reply.headers["x-ms-session-token"] for reply in replies} == {token}


@pytest.mark.parametrize("level", ["Strong", "BoundedStaleness", "ConsistentPrefix", "Eventual"])
def test_consistency_can_only_be_weakened(server, database, things, level):
    written = things.create_item(thing("a"))
    with CosmosClient(server.endpoint, server.key, consistency_level=level) as client:
        container = client.get_database_client(database).get_container_client("things")
        if level in ("ConsistentPrefix", "Eventual"):
            assert container.read_item("a", "p") == written
        else:
            with pytest.raises(exceptions.CosmosHttpResponseError, match="stronger") as refusal:
                container.read_item("a", "p")
            assert refusal.value.status_code == 400
