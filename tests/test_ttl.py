"""Time to live. Its timing is tested against a clock that moves by hand, in unit/storage."""

import time

import pytest
from azure.cosmos import CosmosClient, PartitionKey, exceptions


@pytest.fixture
def shop(server, database):
    with CosmosClient(server.endpoint, server.key) as client:
        yield client.create_database(database)


def test_an_expired_document_leaves_the_rows_and_stays_in_the_columns(server, shop):
    carts = shop.create_container(
        "carts", PartitionKey("/id"), default_ttl=1, analytical_storage_ttl=-1
    )
    assert carts.read()["defaultTtl"] == 1
    first = carts.create_item({"id": "brief", "n": 1})
    carts.create_item({"id": "kept", "n": 2, "ttl": -1})
    carts.create_item({"id": "long", "n": 3, "ttl": 3600})
    time.sleep(1.1)

    with pytest.raises(exceptions.CosmosResourceNotFoundError):
        carts.read_item("brief", "brief")
    with pytest.raises(exceptions.CosmosResourceNotFoundError):
        carts.replace_item("brief", {"id": "brief"})
    assert sorted(each["id"] for each in carts.read_all_items()) == ["kept", "long"]
    total = carts.query_items("SELECT VALUE SUM(c.n) FROM c", enable_cross_partition_query=True)
    assert list(total) == [5]

    assert carts.create_item({"id": "brief", "n": 4, "ttl": -1})["_rid"] != first["_rid"]
    query = "SELECT n FROM carts WHERE id = 'brief' ORDER BY n"
    assert server.sql(shop.id, query) == [[1], [4]]
    carts.delete_item("brief", "brief")
    assert server.sql(shop.id, query) == [[1]]


@pytest.mark.parametrize("ttl", [0, -2, 1.5, "1", 2**31])
def test_a_bad_ttl_is_refused_only_where_it_would_count(shop, ttl):
    plain = shop.create_container("plain", PartitionKey("/id"))
    assert plain.create_item({"id": "1", "ttl": ttl})["ttl"] == ttl
    shop.replace_container(plain, PartitionKey("/id"), default_ttl=-1)
    assert plain.read_item("1", "1")["ttl"] == ttl
    with pytest.raises(exceptions.CosmosHttpResponseError, match="whole number of seconds"):
        plain.create_item({"id": "2", "ttl": ttl})
