"""Turning the analytical store on and off, guarding its archive, and purging."""

import time
from pathlib import Path

import pyarrow.parquet
import pytest
from azure.cosmos import CosmosClient, PartitionKey, exceptions
from harness import Server
from lake_harness import describe, partition, read_delta, sql_error, wait_until

KEY = PartitionKey("/id")


@pytest.fixture
def shop(server, database):
    with CosmosClient(server.endpoint, server.key) as client:
        yield client.create_database(database)


def test_the_store_is_built_for_an_existing_container_each_time_it_is_turned_on(server, shop):
    things = shop.create_container("c", KEY)
    server.load(shop.id, "c", [{"id": str(n % 700), "n": n} for n in range(1000)])
    for turn in range(2):
        assert "to turn it on" in sql_error(server, shop.id, "SELECT * FROM c")
        things.delete_item(str(turn), str(turn))
        done = server.run("lake", "ttl", f"{shop.id}/c", "forever")
        assert done.returncode == 0 and "location" in done.stdout
        location = Path(server.flush(shop.id, "c")["location"])
        query = "SELECT COUNT(*), MAX(n) FROM c"
        assert server.sql(shop.id, query) == read_delta(location, query) == [[699 - turn, 999]]
        shop.replace_container(things, KEY, analytical_storage_ttl=0)
        wait_until(lambda folder=location: not folder.exists())


@pytest.mark.slow
def test_an_archive_is_discarded_only_on_request(server, shop):
    names = ("guarded", "deleted")
    for name in names:
        shop.create_container(name, KEY, default_ttl=1, analytical_storage_ttl=-1)
        server.load(shop.id, name, [{"id": "expired"}, {"id": "live", "ttl": -1}])
    shop.create_container("brief", KEY, analytical_storage_ttl=1).create_item({"id": "1"})
    brief = server.flush(shop.id, "brief")["location"]
    time.sleep(1.1)

    for ttl, when in ((0, "them"), (86400, "each 86400 seconds after")):
        with pytest.raises(
            exceptions.CosmosHttpResponseError, match=f"of 1 expired.*discard {when}"
        ):
            shop.replace_container("guarded", KEY, default_ttl=1, analytical_storage_ttl=ttl)
    assert "--discard-archive" in server.run("lake", "ttl", f"{shop.id}/guarded", "off").stderr
    assert server.sql(shop.id, "SELECT COUNT(*) FROM guarded") == [[2]]

    guarded, deleted = (Path(server.flush(shop.id, name)["location"]) for name in names)
    shop.delete_container("deleted")
    assert (
        server.run("lake", "ttl", f"{shop.id}/guarded", "off", "--discard-archive").returncode == 0
    )
    wait_until(lambda: not guarded.exists())
    assert read_delta(deleted, "SELECT id FROM c ORDER BY id") == [["expired"], ["live"]]
    shop.replace_container("guarded", KEY, default_ttl=1, analytical_storage_ttl=-1)
    assert server.sql(shop.id, "SELECT id FROM guarded") == [["live"]]

    assert server.sql(shop.id, "SELECT COUNT(*) FROM brief") == [[0]]
    wait_until(lambda: describe(server, shop.id, "brief")["files"] == 0)
    assert read_delta(brief, "SELECT id FROM c") == []


def files_that_hold(folder, text):
    """Looks in each file's path and bytes and, in Parquet, its decoded values."""
    found = []
    for file in folder.rglob("*"):
        contents = str(file).encode() + (file.read_bytes() if file.is_file() else b"")
        if file.suffix == ".parquet":
            contents += str(pyarrow.parquet.ParquetFile(file).read().to_pylist()).encode()
        if text.encode() in contents:
            found.append(file)
    return found


def test_a_purge_refuses_a_condition_that_would_do_less_than_it_seems_to(server, database):
    server.load(database, "c", [{"id": str(n), "a": {"b": b}} for n, b in enumerate([7, "7", 8])])
    purge = ("purge", f"{database}/c", "--yes", "--where")
    for condition, cause in (("", "is empty"), (" ", "is empty"), ("a.b = '7'", "use a.b__text")):
        done = server.run(*purge, condition)
        assert done.returncode == 1 and cause in done.stderr
    assert server.run(*purge, "a.b__text = '7'").stdout.startswith("Erased 2 rows")


def test_a_purge_leaves_no_trace_on_disk(tmp_path):
    secret = "Zq7Xw3Kv9"
    with Server(tmp_path) as server, CosmosClient(server.endpoint, server.key) as client:
        people = client.create_database("d").create_container(
            "c", KEY, default_ttl=-1, analytical_storage_ttl=-1
        )
        for turn in range(3):
            names = {"archived": secret, "live": secret, "deleted": secret, "other": "Ada"}
            server.load("d", "c", [{"id": k, "name": v, "turn": turn} for k, v in names.items()])
            server.flush("d", "c")
            partition(server, "d", ["/name"] if turn else [])
        people.delete_item("deleted", "deleted")
        people.upsert_item({"id": "archived", "name": secret, "ttl": 1})
        people.upsert_item({"id": "other archived", "name": "Bo", "ttl": 1})
        time.sleep(1.1)
        assert files_that_hold(server.data, secret)

        command = ("purge", "d/c", "--where", f"name = '{secret}'")
        trial = server.run(*command)
        assert trial.returncode == 1 and "erases 2 rows" in trial.stderr
        assert "no_such" in server.run("purge", "d/c", "--where", "no_such = 1", "--yes").stderr
        assert server.sql("d", "SELECT COUNT(*) FROM c") == [[4]]

        assert server.run(*command, "--yes").stdout.startswith("Erased 2 rows")
        assert files_that_hold(server.data, secret) == []
        assert [each["id"] for each in people.read_all_items()] == ["other"]
        assert "has versions" in sql_error(
            server, "d", "SELECT 1 FROM c OPTION (FOR VERSION AS OF 1)"
        )
    with server:
        query = "SELECT name FROM c ORDER BY name"
        location = server.flush("d", "c")["location"]
        assert server.sql("d", query) == read_delta(location, query) == [["Ada"], ["Bo"]]
