"""The official Python SDK, unmodified, over HTTP and HTTPS."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.core import MatchConditions
from azure.cosmos import CosmosClient, PartitionKey, exceptions
from azure.cosmos.partition_key import NonePartitionKeyValue


@pytest.fixture(scope="module", params=["http", "https"])
def client(server, request):
    endpoint = server.endpoint.replace("http", request.param)
    with CosmosClient(endpoint, server.key) as connected:
        yield connected


@pytest.fixture
def shop(client, database):
    return client.create_database(database)


@pytest.fixture
def orders(shop):
    return shop.create_container("orders", PartitionKey("/customer"), analytical_storage_ttl=-1)


def own_properties(document):
    return {name: value for name, value in document.items() if not name.startswith("_")}


def if_unchanged(document):
    return {"etag": document["_etag"], "match_condition": MatchConditions.IfNotModified}


def test_databases_are_created_listed_and_deleted(client, shop):
    assert shop.read()["id"] == shop.id
    assert client.create_database_if_not_exists(shop.id).id == shop.id
    with pytest.raises(exceptions.CosmosResourceExistsError):
        client.create_database(shop.id)
    assert shop.id in [each["id"] for each in client.list_databases(max_item_count=1)]
    client.delete_database(shop)
    with pytest.raises(exceptions.CosmosResourceNotFoundError):
        shop.read()


def test_containers_keep_their_settings(shop, orders):
    settings = orders.read()
    assert settings["partitionKey"] == {"paths": ["/customer"], "kind": "Hash", "version": 2}
    assert settings["analyticalStorageTtl"] == -1
    assert settings["indexingPolicy"]["indexingMode"] == "consistent"
    shop.create_container_if_not_exists("plain", PartitionKey("/id"), offer_throughput=400)
    assert [each["id"] for each in shop.list_containers(max_item_count=1)] == ["orders", "plain"]
    assert "analyticalStorageTtl" not in shop.get_container_client("plain").read()

    shop.replace_container(orders, PartitionKey("/customer"), analytical_storage_ttl=3600)
    assert orders.read()["analyticalStorageTtl"] == 3600
    with pytest.raises(exceptions.CosmosHttpResponseError, match="cannot be changed"):
        shop.replace_container(orders, PartitionKey("/other"))


def test_a_container_made_again_starts_empty(server, shop, orders):
    orders.create_item({"id": "1", "customer": "ada"})
    shop.delete_container(orders)
    again = shop.create_container("orders", PartitionKey("/city"), analytical_storage_ttl=-1)
    assert list(again.read_all_items()) == []
    assert server.sql(shop.id, "SELECT COUNT(*) FROM orders") == [[0]]


def test_a_document_through_its_life(server, shop, orders):
    def totals():
        return server.sql(shop.id, "SELECT id, total, _etag FROM orders")

    order = {"id": "1", "customer": "ada", "total": 12.5, "lines": [{"sku": "é"}], "note": None}
    created = orders.create_item(order)
    assert own_properties(created) == order
    assert orders.read_item("1", "ada") == created
    assert totals() == [["1", 12.5, created["_etag"]]]
    with pytest.raises(exceptions.CosmosResourceExistsError):
        orders.create_item(order)

    replaced = orders.replace_item("1", created | {"total": 20}, **if_unchanged(created))
    assert replaced["_rid"] == created["_rid"]
    assert totals() == [["1", 20, replaced["_etag"]]]
    for stale_write in (
        lambda: orders.replace_item("1", order, **if_unchanged(created)),
        lambda: orders.upsert_item(order, **if_unchanged(created)),
        lambda: orders.delete_item("1", "ada", **if_unchanged(created)),
    ):
        with pytest.raises(exceptions.CosmosAccessConditionFailedError):
            stale_write()

    upserted = orders.upsert_item(order | {"total": 30})
    assert totals() == [["1", 30, upserted["_etag"]]]
    orders.delete_item("1", "ada", **if_unchanged(upserted))
    assert totals() == []
    for use_of_deleted in (
        lambda: orders.read_item("1", "ada"),
        lambda: orders.replace_item("1", order),
        lambda: orders.delete_item("1", "ada"),
    ):
        with pytest.raises(exceptions.CosmosResourceNotFoundError):
            use_of_deleted()
    assert orders.upsert_item(order)["_rid"] != created["_rid"]


def test_a_document_can_be_named_by_its_self_link(orders):
    created = orders.create_item({"id": "1", "customer": "ada"})
    assert orders.read_item(created, "ada") == created
    replaced = orders.replace_item(created, created | {"paid": True})
    orders.delete_item(replaced, "ada")
    assert list(orders.read_all_items()) == []


def test_an_id_is_unique_only_within_its_partition(orders):
    keys = ["1", 1, 1.5, True, False, None, "", "zoë 😀"]
    for position, key in enumerate(keys):
        orders.create_item({"id": "same", "customer": key, "position": position})
    orders.create_item({"id": "same", "position": "none"})
    assert [orders.read_item("same", key)["position"] for key in keys] == list(range(len(keys)))
    assert orders.read_item("same", NonePartitionKeyValue)["position"] == "none"


@pytest.mark.parametrize("name", ["a b", "100%", "a+b&c=d", "日本語", 'it\'s "so"'])
def test_awkward_names_stay_text(shop, name):
    container = shop.create_container(name, PartitionKey("/id"))
    container.create_item({"id": name})
    assert container.read_item(name, name)["id"] == name


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (PartitionKey("/a/b", version=1), "x"),
        (PartitionKey(["/a/b", "/c"], kind="MultiHash"), ["x", 7]),
    ],
)
def test_nested_and_hierarchical_keys(shop, key, value):
    container = shop.create_container("keyed", key)
    container.create_item({"id": "1", "a": {"b": "x"}, "c": 7})
    assert container.read_item("1", value)["c"] == 7


def test_reading_all_items_pages_without_gaps(orders):
    ids = sorted(str(n) for n in range(57))
    for each in ids:
        orders.create_item({"id": each, "customer": each})
    assert sorted(item["id"] for item in orders.read_all_items(max_item_count=10)) == ids


def test_concurrent_increments_lose_no_update(orders):
    orders.create_item({"id": "counter", "customer": "ada", "n": 0})

    def increment(_):
        while True:
            seen = orders.read_item("counter", "ada")
            try:
                return orders.replace_item(
                    "counter", seen | {"n": seen["n"] + 1}, **if_unchanged(seen)
                )
            except exceptions.CosmosAccessConditionFailedError:
                continue

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(40)))
    assert orders.read_item("counter", "ada")["n"] == 40


def test_a_wrong_key_is_refused(server):
    with pytest.raises(exceptions.CosmosHttpResponseError) as refusal:
        CosmosClient(server.endpoint, "d3Jvbmc=")
    assert refusal.value.status_code == 401
