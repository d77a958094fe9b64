"""The change feed, through the Python SDK and on the wire."""

import signal
import time
from datetime import UTC, datetime
from email.utils import formatdate
from urllib.parse import quote

import pytest
from azure.cosmos import CosmosClient, PartitionKey
from azure.cosmos.exceptions import CosmosHttpResponseError
from harness import Server

RANGE = "x-ms-documentdb-partitionkeyrangeid"
LATEST = {"A-IM": "Incremental Feed"}
ALL_VERSIONS = {
    "A-IM": "Full-Fidelity Feed",
    "x-ms-cosmos-changefeed-wire-format-version": "2021-09-15",
}
KEYS = {
    "v1": PartitionKey("/pk", version=1),
    "v2": PartitionKey("/pk", version=2),
    "hierarchical": PartitionKey(["/pk", "/id"], kind="MultiHash"),
}


@pytest.fixture
def create(server, database):
    with CosmosClient(server.endpoint, server.key) as client:
        made = client.create_database(database)
        yield lambda key, **settings: made.create_container("c", key, **settings)


def drain(container, **options):
    """All that the feed has now, and the token to go on from."""
    pages = container.query_items_change_feed(**options).by_page()
    items = [item for page in pages for item in page]
    return items, container.client_connection.last_response_headers["etag"]


def ids(items):
    return sorted(item["id"] for item in items)


def read(server, container, headers, partition=None):
    path = f"/{container.container_link}/docs"
    return server.cosmos("GET", path, headers=headers, partition=partition)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.mark.parametrize("key", KEYS)
def test_latest_versions_by_container_feed_range_and_key(create, key):
    container = create(KEYS[key])
    for n in range(40):
        container.create_item({"id": f"{n:02}", "pk": f"p{n % 10}", "v": 0})
    container.upsert_item({"id": "03", "pk": "p3", "v": 1})
    container.delete_item("13", ["p3", "13"] if key == "hierarchical" else "p3")

    items, token = drain(container, start_time="Beginning", max_item_count=3)
    stored = {item["id"]: item for item in container.read_all_items()}
    assert ids(items) == sorted(stored)
    for item in items:
        assert item == stored[item["id"]] | {"_lsn": item["_lsn"]}

    by_range = [
        drain(container, start_time="Beginning", feed_range=feed_range)[0]
        for feed_range in container.read_feed_ranges()
    ]
    assert len(by_range) == 4
    assert ids(item for items in by_range for item in items) == sorted(stored)

    p3 = ["p3"] if key == "hierarchical" else "p3"
    narrow = container.feed_range_from_partition_key(p3)
    for scope in ({"partition_key": p3}, {"feed_range": narrow}):
        items, _ = drain(container, start_time="Beginning", **scope)
        assert [item["id"] for item in items] == ["23", "33", "03"]

    assert drain(container, continuation=token)[0] == []
    container.create_item({"id": "new", "pk": "p3"})
    assert ids(drain(container, continuation=token)[0]) == ["new"]


def test_starting_now_or_at_a_time(server, things):
    written = things.create_item({"id": "old", "pk": 1})
    items, token = drain(things, start_time="Now")
    assert items == []
    time.sleep(max(0, written["_ts"] + 1.01 - time.time()))
    start = datetime.fromtimestamp(things.create_item({"id": "new", "pk": 1})["_ts"], UTC)
    assert ids(drain(things, continuation=token)[0]) == ["new"]
    assert ids(drain(things, start_time=start)[0]) == ["new"]
    assert ids(drain(things, start_time=datetime(2001, 1, 1, tzinfo=UTC))[0]) == ["new", "old"]

    # A time that is sent beside a token still applies.
    both = LATEST | {"If-None-Match": '"1"', "If-Modified-Since": "Wed, 01 Jan 2200 00:00:00 GMT"}
    page = read(server, things, both, [1])
    assert (page.status, page.headers["etag"]) == (304, '"2"')


def test_all_versions_and_deletes(create):
    container = create(PartitionKey(["/pk", "/at/city"], kind="MultiHash"), default_ttl=-1)
    _, token = drain(container, mode="AllVersionsAndDeletes")
    thing = {"id": 'a"é', "pk": 7, "at": {"city": "Oslo"}}
    first = container.create_item(thing)
    second = container.upsert_item(thing | {"v": 2})
    container.delete_item(thing["id"], [7, "Oslo"])
    third = container.create_item(thing | {"ttl": 1})

    def four_and_an_expiry():
        changes, _ = drain(container, continuation=token, max_item_count=2)
        return changes if len(changes) == 5 else None

    changes = wait_for(four_and_an_expiry)
    assert [c["current"] for c in changes] == [first, second, {}, third, {}]
    assert [c.get("previous") for c in changes] == [None, first, second, None, third]
    assert changes[1]["metadata"].pop("crts") == second["_ts"]
    assert changes[1]["metadata"] == {"operationType": "replace", "lsn": 2, "previousImageLSN": 1}
    operations = [c["metadata"]["operationType"] for c in changes]
    assert operations == ["create", "replace", "delete", "create", "delete"]
    for removal, has_expired in ((changes[2]["metadata"], False), (changes[4]["metadata"], True)):
        assert removal["timeToLiveExpired"] is has_expired
        assert removal["id"] == thing["id"]
        assert removal["partitionKey"] == {"pk": 7, "at/city": "Oslo"}
    assert drain(container, start_time="Beginning")[0] == []


def test_a_transaction_is_one_lsn_and_one_page(server, things):
    things.execute_item_batch([("create", ({"id": i, "pk": "p"},)) for i in "abc"], "p")
    things.create_item({"id": "d", "pk": "p"})
    one = LATEST | {"x-ms-max-item-count": "1"}

    page = read(server, things, one, ["p"])
    assert [(d["id"], d["_lsn"]) for d in page.json["Documents"]] == [("a", 1), ("b", 1), ("c", 1)]
    assert (page.headers["etag"], page.headers["x-ms-item-count"]) == ('"1"', "3")
    assert page.headers["x-ms-session-token"].endswith("#2")  # Lag estimators subtract these.

    page = read(server, things, one | {"If-None-Match": "1"}, ["p"])
    assert (ids(page.json["Documents"]), page.headers["etag"]) == (["d"], '"2"')
    page = read(server, things, one | {"If-None-Match": '"2"'}, ["p"])
    assert (page.status, page.headers["etag"], page.headers["x-ms-item-count"]) == (304, '"2"', "0")


def test_a_token_for_one_partition_reads_no_other(server, things, database):
    for n in range(20):
        things.create_item({"id": str(n), "pk": n})
    server.cosmos("POST", f"/dbs/{database}/users", {"id": "u"})
    grant = {"id": "p", "permissionMode": "Read", "resource": things.container_link}
    permissions = f"/dbs/{database}/users/u/permissions"
    token = server.cosmos("POST", permissions, grant | {"resourcePartitionKey": [3]}).json["_token"]
    limited = LATEST | {"authorization": quote(token, safe="")}
    assert ids(read(server, things, limited, [3]).json["Documents"]) == ["3"]
    assert read(server, things, limited, [4]).status == 403
    assert read(server, things, limited | {RANGE: "0"}).status == 403


def test_what_the_java_processor_relies_on(server, things, database):
    container = server.cosmos("GET", f"/{things.container_link}")
    assert container.headers["x-ms-alt-content-path"] == f"dbs/{database}"
    things.create_item({"id": "lease", "pk": 1})
    stale = {"If-Match": '"stale"'}
    assert (
        server.cosmos("GET", f"/{things.container_link}/docs/lease", None, stale, [1]).status == 200
    )


def test_a_page_stops_at_four_megabytes(server, things):
    for n in range(6):
        things.create_item({"id": str(n), "pk": "p", "text": "x" * 1_100_000})
    page = read(server, things, LATEST | {"x-ms-max-item-count": "-1"}, ["p"])
    assert (page.json["_count"], page.headers["etag"]) == (4, '"4"')


def test_usage_follows_writes(server, things):
    def usage(headers):
        quota, used = (
            dict(pair.split("=") for pair in headers[name].rstrip(";").split(";"))
            for name in ("x-ms-resource-quota", "x-ms-resource-usage")
        )
        assert list(quota) == list(used)
        return int(used["documentsCount"]), int(used["documentsSize"])

    for n in range(30):
        things.create_item({"id": str(n), "pk": n, "text": "x" * 10_240})
    things.upsert_item({"id": "0", "pk": 0})
    things.delete_item("1", 1)
    things.read(populate_quota_info=True)
    assert usage(things.client_connection.last_response_headers) == (29, 281)

    now = LATEST | {"If-None-Match": "*", "x-ms-documentdb-populatequotainfo": "True"}
    for number in "0123":
        count, _ = usage(read(server, things, now | {RANGE: number}).headers)
        assert count == read(server, things, {RANGE: number}).json["_count"]


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"A-IM": "Other Feed", RANGE: "0"}, "'Other Feed' is not supported"),
        ({"A-IM": "Full-Fidelity Feed", "If-None-Match": "*", RANGE: "0"}, "2021-09-15"),
        (LATEST, "one partition key range at a time"),
        (LATEST | {RANGE: "4"}, "no such partition key range"),
        (LATEST | {RANGE: "0", "x-ms-start-epk": "30", "x-ms-end-epk": "31"}, "no key in common"),
        (LATEST | {"x-ms-start-epk": "FFFF"}, "no key in common"),
        (LATEST | {RANGE: "0", "If-None-Match": '"-1"'}, "If-None-Match must be"),
        (LATEST | {RANGE: "0", "If-None-Match": '"1"'}, "not from this change feed"),
        (LATEST | {RANGE: "0", "If-Modified-Since": "yesterday"}, "RFC 1123"),
        (ALL_VERSIONS | {RANGE: "0"}, "starts from now or from a continuation"),
        (ALL_VERSIONS | {RANGE: "0", "If-Modified-Since": formatdate(usegmt=True)}, "from now"),
    ],
)
def test_bad_requests_name_their_cause(server, things, headers, cause):
    reply = read(server, things, headers)
    assert reply.status == 400
    assert cause in reply.json["message"]


def test_an_error_that_quotes_a_header_is_still_utf8(server, things, database):
    reply = server.cosmos("GET", f"/dbs/{database}/colls/things/docs", None, {"a-im": b"In\xff"})
    assert "'In\ufffd' is not supported" in reply.json["message"]


def test_a_policy_is_kept_and_checked(server, create, database):
    container = create(KEYS["v2"], change_feed_policy={"retentionDuration": 10})
    definition = container.read()
    assert definition["changeFeedPolicy"] == {"retentionDuration": 10}

    def replace(policy):
        body = definition | {"changeFeedPolicy": policy}
        return server.cosmos("PUT", f"/dbs/{database}/colls/c", body)

    for bad in ({"retentionDuration": -1}, {"retentionDuration": 1.5}, {"days": 1}, 10):
        assert "changeFeedPolicy" in replace(bad).json["message"]
    assert replace(None).json["changeFeedPolicy"] == {"retentionDuration": 10}
    assert "changeFeedPolicy" not in replace({"retentionDuration": 0}).json


def test_retention_expires_all_versions_tokens_only(tmp_path):
    with Server(tmp_path, "--feed-retention", "0s") as server:
        with CosmosClient(server.endpoint, server.key) as client:
            database = client.create_database("d")
            plain = database.create_container("plain", KEYS["v2"])
            kept = database.create_container(
                "kept", KEYS["v2"], change_feed_policy={"retentionDuration": 60}
            )
            latest = drain(plain, start_time="Now")[1]
            tokens = [drain(c, mode="AllVersionsAndDeletes")[1] for c in (plain, kept)]
            for container in (kept, plain):
                for version in range(3):
                    written = container.upsert_item({"id": "a", "pk": 1, "v": version})
                container.create_item({"id": "b", "pk": 1})
                container.delete_item("b", 1)
            before_the_delete = ALL_VERSIONS | {"If-None-Match": '"4"'}
            wait_for(lambda: read(server, plain, before_the_delete, [1]).status == 400)

        server.stop(signal.SIGKILL)
        server.start()
        with CosmosClient(server.endpoint, server.key) as client:
            plain, kept = map(
                client.get_database_client("d").get_container_client, ("plain", "kept")
            )
            with pytest.raises(CosmosHttpResponseError, match="older than the change feed's"):
                drain(plain, continuation=tokens[0])
            assert len(drain(kept, continuation=tokens[1])[0]) == 5
            assert drain(plain, continuation=latest)[0] == [written | {"_lsn": 3}]
            assert plain.read_item(written, 1) == written  # By its rid.

            # An analytical store that is turned on now is built from what trimming has left.
            client.get_database_client("d").replace_container(
                "plain", KEYS["v2"], analytical_storage_ttl=-1
            )
            assert server.sql("d", "SELECT id, v FROM plain") == [["a", 2]]
