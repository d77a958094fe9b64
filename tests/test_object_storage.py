"""A lake in S3, on SeaweedFS, and in Azure Blob, on Azurite."""

import shutil
import signal
import time

import object_stores
import pytest
from backup_harness import restore, run
from harness import FREE_PORTS, Server
from lake_harness import describe, partition, read_delta, sql_error, wait_until

QUERY = "SELECT id, n, tenant FROM c ORDER BY id"


@pytest.fixture(scope="module", params=["seaweedfs", "azurite"])
def objects(request, tmp_path_factory):
    with getattr(object_stores, request.param)(tmp_path_factory.mktemp(request.param)) as store:
        yield store


def server_on(objects, folder, prefix, *options):
    server = Server(
        folder, "--lake", f"{objects.scheme}://{object_stores.BUCKET}/{prefix}", *options
    )
    server.environment |= objects.environment
    return server


def write(server, turn):
    tenants = ["a/b c", "secret"]
    documents = [
        {"id": str(n), "n": turn, "tenant": tenants[n % 2]} for n in range(turn, turn + 40)
    ]
    server.load("d", "c", documents)


def refusal(server):
    done = server.run("serve", "--data", server.data, *FREE_PORTS, *server.options)
    assert done.returncode == 1
    return done.stderr


@pytest.mark.slow
def test_the_object_store_has_the_whole_table(objects, tmp_path):
    with server_on(objects, tmp_path, "whole", "--lake-cache", "0") as server:
        for turn in range(3):
            write(server, turn)
            location = server.flush("d", "c")["location"]
        partition(server, "d", ["/tenant"])
        server.flush("d", "c")
        rows = server.sql("d", QUERY)
        assert read_delta(location, QUERY, storage_options=objects.reader_options) == rows
        assert not list(server.data.rglob("part-*"))
    assert "is not this store's lake" in refusal(server_on(objects, tmp_path, "another"))

    shutil.rmtree(server.data / "lake-copy")
    with server:
        assert server.sql("d", QUERY) == rows
        assert any("secret" in name for name in objects.names("whole"))
        assert server.run("purge", "d/c", "--where", "tenant = 'secret'", "--yes").returncode == 0
        assert not any("secret" in name for name in objects.names("whole"))
        assert not list(server.data.rglob("*secret*"))
        rows = [row for row in rows if row[2] != "secret"]
        assert read_delta(location, QUERY, storage_options=objects.reader_options) == rows
        server.cosmos("DELETE", "/dbs/d")
        wait_until(lambda: not any("d.c." in name for name in objects.names("whole")))


@pytest.mark.slow
def test_an_outage_and_a_crash_during_it_lose_nothing(objects, tmp_path):
    with server_on(objects, tmp_path, "outage") as server:
        write(server, 0)
        flushed = server.flush("d", "c")
        objects.relay.is_down = True
        try:
            write(server, 1)
            reply = server.api("lake/d/c/flush")
            assert reply.status == 503 and "safe on disk" in reply.text
            assert describe(server, "d")["version"] > flushed["version"]
            write(server, 2)
            rows = server.sql("d", QUERY)
            server.stop(signal.SIGKILL)
            server.start()
            assert server.sql("d", QUERY) == rows
            server.load("d", "new", [{"id": "1"}])
            assert server.sql("d", "SELECT id FROM new") == [["1"]]
        finally:
            objects.relay.is_down = False
        options = objects.reader_options
        wait_until(lambda: read_delta(flushed["location"], QUERY, storage_options=options) == rows)


@pytest.mark.slow
def test_a_file_that_is_not_cached_fails_only_during_the_outage(objects, tmp_path):
    with server_on(objects, tmp_path, "uncached", "--lake-cache", "0") as server:
        write(server, 0)
        server.flush("d", "c")
        objects.relay.is_down = True
        try:
            assert "the object store has failed" in sql_error(server, "d", QUERY)
        finally:
            objects.relay.is_down = False
        wait_until(lambda: server.api("sql", {"database": "d", "query": QUERY}).status == 200)


@pytest.mark.slow
def test_a_store_that_never_answers_holds_up_no_query_or_commit(objects, tmp_path):
    with server_on(objects, tmp_path, "silent") as server:
        write(server, 0)
        version = server.flush("d", "c")["version"]
        objects.relay.is_silent = True
        try:
            started = time.monotonic()
            for name in "vwxyz":
                server.load("d", name, [{"id": "1"}])
                assert server.sql("d", f"SELECT id FROM {name}") == [["1"]]
            write(server, 1)
            past = f"SELECT COUNT(*) FROM c OPTION (FOR VERSION AS OF {version})"
            assert server.sql("d", past) == [[40]]
            wait_until(lambda: describe(server, "d")["version"] > version)
            assert time.monotonic() - started < 25  # No request has timed out yet.
        finally:
            server.stop(signal.SIGKILL)
            objects.relay.is_silent = False
        server.start()


@pytest.mark.slow
def test_a_restart_after_an_outage_leaves_readers_their_files(objects, tmp_path):
    def segments():
        return {name for name in objects.names("kept") if "part-" in name}

    with server_on(objects, tmp_path, "kept", "--lake-retention", "3s") as server:
        server.load("d", "c", [{"id": "1", "n": 1}])
        server.flush("d", "c")
        old = segments()
        objects.relay.is_down = True
        try:
            server.load("d", "c", [{"id": "1", "n": 2}])
            assert server.api("lake/d/c/flush").status == 503
            server.stop(signal.SIGKILL)
            time.sleep(3)
        finally:
            objects.relay.is_down = False
        started = time.monotonic()
        server.start()
        wait_until(lambda: not old & segments())
        assert time.monotonic() - started > 2


@pytest.mark.slow
def test_an_outdated_data_folder_does_not_overwrite_the_lake(objects, tmp_path):
    with server_on(objects, tmp_path, "restored") as server:
        write(server, 0)
    shutil.copytree(server.data, tmp_path / "backup")
    with server:
        write(server, 1)
        location = server.flush("d", "c")["location"]
        rows = server.sql("d", QUERY)
    shutil.rmtree(server.data)
    (tmp_path / "backup").rename(server.data)
    with server:
        write(server, 2)
        assert "newer than the store" in server.api("lake/d/c/flush").text
    assert read_delta(location, QUERY, storage_options=objects.reader_options) == rows


@pytest.mark.parametrize(
    ("lake", "cause"),
    [
        ("s3://bucket/x", "needs AWS_REGION"),
        ("az://container", "needs AZURE_STORAGE_ACCOUNT_NAME"),
        ("s3://id:hidden@bucket", "come from the environment"),
        ("s3://", "only a bucket"),
        ("gs://bucket", "gs:// is not supported"),
    ],
)
def test_a_lake_that_is_not_fully_configured_is_refused(tmp_path, lake, cause):
    server = Server(tmp_path, "--lake", lake)
    server.environment = {
        name: value
        for name, value in server.environment.items()
        if not name.startswith(("AWS_", "AZURE_"))
    } | {"AWS_EC2_METADATA_DISABLED": "true"}
    message = refusal(server)
    assert cause in message and "hidden" not in message


@pytest.mark.slow
def test_a_backup_is_restored_to_the_object_store_and_back(objects, tmp_path):
    backups, lake = tmp_path / "backups", f"{objects.scheme}://{object_stores.BUCKET}/from-backup"
    with Server(tmp_path / "first") as server:
        write(server, 0)
        server.flush("d", "c")
        (server.data / "lake/warehouse").mkdir()
        (server.data / "lake/warehouse/table.csv").write_text("1")
        run(server, "backup", backups)
    with restore(
        backups, tmp_path / "second", lake=lake, environment=objects.environment
    ) as server:
        write(server, 1)
        rows, table = server.sql("d", QUERY), server.flush("d", "c")["location"]
        assert len(rows) == 41
        assert read_delta(table, QUERY, storage_options=objects.reader_options) == rows
        run(server, "backup", backups)
        again = server.run("restore", backups, "--data", tmp_path / "no", "--lake", lake)
        assert "is not empty" in again.stderr
    with restore(backups, tmp_path / "third") as server:
        assert server.sql("d", QUERY) == rows
        assert (server.data / "lake/warehouse/table.csv").read_text() == "1"
