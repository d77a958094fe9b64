"""Indexes as clients meet them. tests/unit/index has the random queries."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.cosmos import CosmosClient, PartitionKey, exceptions
from harness import Server
from nosql_client import create_container, documents_read, page, run

PROGRESS = "x-ms-documentdb-collection-index-transformation-progress"


def readings(count):
    return ({"id": str(n), "pk": n % 50, "n": n, "kind": n % 3} for n in range(count))


def wait_until_built(server, container):
    asking = {"x-ms-documentdb-populatequotainfo": "true"}
    while server.cosmos("GET", container, headers=asking).headers[PROGRESS] != "100":
        time.sleep(0.01)


def test_a_policy_is_changed_through_the_sdk(server, database):
    container = create_container(server, database, "c", ["/pk"], readings(2000))
    two_keys = "SELECT TOP 5 VALUE c.n FROM c ORDER BY c.kind DESC, c.n ASC"
    assert documents_read(server, container, "SELECT * FROM c WHERE c.n = 7") == 1
    assert documents_read(server, container, two_keys) > 600

    composite = [{"path": "/kind", "order": "ascending"}, {"path": "/n", "order": "descending"}]
    policy = {"excludedPaths": [{"path": "/n/?"}], "compositeIndexes": [composite]}
    with CosmosClient(server.endpoint, server.key) as client:
        owner = client.get_database_client(database)
        owner.replace_container("c", PartitionKey("/pk"), indexing_policy=policy)
        with pytest.raises(exceptions.CosmosHttpResponseError, match="'/n' must be written as"):
            bad = {"excludedPaths": [{"path": "/n"}]}
            owner.replace_container("c", PartitionKey("/pk"), indexing_policy=bad)
    assert run(server, container, two_keys) == [2, 5, 8, 11, 14]
    wait_until_built(server, container)
    assert run(server, container, two_keys) == [2, 5, 8, 11, 14]
    assert documents_read(server, container, two_keys) < 10
    assert documents_read(server, container, "SELECT * FROM c WHERE c.n = 7") == 2000


def test_a_policy_comes_back_with_its_defaults_and_can_be_added_to(server, database):
    policy = {"compositeIndexes": [[{"path": "/a"}, {"path": "/b"}]]}
    container = create_container(server, database, "c", ["/pk"], [], indexingPolicy=policy)
    settings = server.cosmos("GET", container).json
    assert settings["indexingPolicy"] == policy | {
        "indexingMode": "consistent",
        "automatic": True,
        "includedPaths": [{"path": "/*"}],
        "excludedPaths": [{"path": '/"_etag"/?'}],
    }
    settings["indexingPolicy"]["includedPaths"].append({"path": "/a/?"})
    assert (
        server.cosmos("PUT", container, settings).json["indexingPolicy"]
        == settings["indexingPolicy"]
    )


def test_large_groups_are_paged_within_the_memory_limit(server, database):
    container = create_container(server, database, "c", ["/pk"], readings(6000))
    text = (
        "SELECT VALUE LENGTH(MAX(CONCAT(REPLICATE('0123456789', 1000), @long))) FROM c GROUP BY c.n"
    )
    long = [{"name": "@long", "value": "x" * 200_000}]
    headers = {"x-ms-max-item-count": "10"}
    for _ in range(2):
        reply = page(server, container, text, long, headers)
        assert reply.status == 200 and reply.json["Documents"] == [210_000] * 10, reply.text
        headers["x-ms-continuation"] = reply.headers["x-ms-continuation"]


def test_a_query_finds_each_write_at_once_and_after_a_kill(tmp_path):
    with Server(tmp_path) as server:
        container = create_container(server, "d", "c", ["/pk"], readings(1000))
        upsert = {"x-ms-documentdb-is-upsert": "true"}

        def churn(writer):
            dice = random.Random(writer)
            for step in range(60):
                document = {"id": f"w{writer}", "pk": writer, "mark": f"{writer}-{step}"}
                document["n"] = dice.random()
                assert server.cosmos("POST", f"{container}/docs", document, upsert).status < 300
                text = f"SELECT VALUE c.mark FROM c WHERE STARTSWITH(c.mark, '{writer}-')"
                assert run(server, container, text) == [document["mark"]]

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(churn, range(4)))
        server.stop(signal.SIGKILL)
        server.start()
        text = "SELECT VALUE c.mark FROM c WHERE c.mark > '' ORDER BY c.mark"
        assert run(server, container, text) == [f"{writer}-59" for writer in range(4)]
        wait_until_built(server, container)
        assert documents_read(server, container, text) == 4


def test_paging_a_large_grouping_reads_the_container_only_a_few_times(server, database):
    container = create_container(server, database, "c", ["/pk"], readings(6000))
    headers = {"x-ms-documentdb-populatequerymetrics": "true", "x-ms-max-item-count": "100"}
    text = "SELECT VALUE [c.n, COUNT(1)] FROM c GROUP BY c.n"
    rows, scans = [], 0
    while True:
        reply = page(server, container, text, headers=headers)
        if len(rows) == 700:  # A client may ask for a page twice.
            assert page(server, container, text, headers=headers).json == reply.json
        if len(rows) == 2000:  # The next page shows it.
            assert server.cosmos("DELETE", f"{container}/docs/2150", partition=[0]).status == 204
        rows += reply.json["Documents"]
        scans += "retrievedDocumentCount=0;" not in reply.headers["x-ms-documentdb-query-metrics"]
        headers["x-ms-continuation"] = reply.headers["x-ms-continuation"]
        if not headers["x-ms-continuation"]:
            break
    assert rows == [[n, 1] for n in range(6000) if n != 2150]
    assert scans < 10


def test_a_nearly_full_disk_refuses_writes_but_not_reads_or_deletes(tmp_path):
    with Server(tmp_path) as server:
        container = create_container(server, "d", "c", ["/pk"], readings(3))
    with Server(tmp_path, "--min-free-disk", "1000000GB") as server:
        refused = server.cosmos("POST", f"{container}/docs", {"id": "new", "pk": 0})
        assert (refused.status, refused.headers["x-ms-substatus"]) == (429, "3200")
        assert int(refused.headers["x-ms-retry-after-ms"]) > 0
        assert "disk" in refused.json["message"]
        assert server.api("import/d/c", '{"id": "new"}').status == 429
        assert server.cosmos("DELETE", f"{container}/docs/1", partition=[1]).status == 204
        assert run(server, container, "SELECT VALUE c.n FROM c ORDER BY c.n") == [0, 2]
