"""`parallax verify` of columns and indexes. test_copies.py and test_views.py have that of jobs."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from backup_harness import refusal, run
from bson import Binary, Decimal128, Int64, ObjectId
from harness import Server
from job_harness import Source, eventually
from mongo_harness import mongo_client

AWKWARD = [
    {"a": None, "b": {}, "c": [], "d": [[1], "x", None, {"e": 1.5}]},
    {"a": 1, "b": {"B": 2**63 + 1, "b": -0.0}, "c": [2**53 + 1, 1e300]},
    {"a": 1.0, "A": 'é\u0000"', "b": "text", "": True},
]


def check_of(server, name, kind):
    return next(
        c for c in server.api("verify", {"names": [name]}).json["checks"] if c["kind"] == kind
    )


def test_awkward_documents_and_an_archive_are_no_difference(server, database):
    source = Source(server, database, analyticalStorageTtl=-1, defaultTtl=-1)
    source.put("brief", ttl=1)
    for n, document in enumerate(AWKWARD * 2):
        source.put(str(n), **document)
        if n == 2:
            server.flush(database, "c")
    with mongo_client(server) as client:
        values = [Int64(1), 1, 1.0, float("nan"), Decimal128("1.50"), ObjectId(), Binary(b"\0", 5)]
        people = client[database].people
        people.create_index("v")
        people.insert_many({"v": each, "list": values, "_ts": 1, "id": 2} for each in values)
    run(server, "lake", "ttl", f"{database}/people", "forever")
    eventually(lambda: len(source.documents()) == 6)
    assert run(server, "verify", f"{database}/c", f"{database}/people").splitlines() == [
        f"columns {database}/c: equal (documents: 6 in the store, 7 in the columns,"
        " of which 1 archived)",
        f"index {database}/c: equal (documents: 6 in the store, 6 in the index)",
        f"columns {database}/people: equal (documents: 7 in the store, 7 in the columns)",
        f"index {database}/people: equal (documents: 7 in the store, 7 in the index)",
    ]
    assert "absent" in refusal(server, "verify", f"{database}/absent")


def test_writes_meanwhile_raise_no_alarm(server, database):
    source, is_done = Source(server, database, analyticalStorageTtl=-1), threading.Event()

    def write():
        while not is_done.is_set():
            source.load({"id": str(n), "pk": str(n), "n": n} for n in range(40))
            source.delete("7", "7")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            for _ in range(4):
                run(server, "verify", f"{database}/c")
        finally:
            is_done.set()
        writer.result()


@pytest.mark.parametrize(
    ("kind", "folder"),
    [("columns", "lake"), pytest.param("index", "index", marks=pytest.mark.slow)],
)
def test_files_from_another_history_are_found_out(tmp_path, kind, folder):
    """Such files pass every checksum."""
    with Server(tmp_path / "ours") as ours:
        source = Source(ours, "d", analyticalStorageTtl=-1)
        source.load({"id": name, "pk": "p", "n": 0} for name in "abcd")
    shutil.copytree(ours.data, tmp_path / "fork")

    def diverge(n, deleted):
        source.put("a", n=n)
        source.delete(deleted)
        if kind == "index":
            run(ours, "purge", "d/c", "--yes")  # It writes the index's files.

    with ours:
        diverge(1, "c")
    ours.data.rename(tmp_path / "theirs")
    (tmp_path / "fork").rename(ours.data)
    with ours:
        diverge(2, "b")
        Source(ours, "padding")  # So that the other's files are not from its future.
    shutil.rmtree(ours.data / folder)
    (tmp_path / "theirs" / folder).rename(ours.data / folder)

    with ours:
        done = ours.run("verify", "d/c")
        assert done.returncode == 1
        assert f"{kind} d/c: DIFFERS: 1 missing, 1 different, 1 extra" in done.stdout
        missing, different, extra = [line for line in done.stdout.splitlines() if line[0] == " "]
        assert '"c"' in missing and "has no" in missing
        assert '"a"' in different and "differs from" in different
        assert "is gone" in extra
        assert check_of(ours, "d/c", kind)["ok"] == (kind == "index")  # An index is built again.


@pytest.mark.slow
def test_a_damaged_or_missing_file_is_named_although_its_columns_are_cached(server, database):
    server.load(database, "c", ({"id": str(n), "n": n} for n in range(500)))
    run(server, "purge", f"{database}/c", "--yes")
    assert server.sql(database, "SELECT SUM(n) FROM c") == [[124750]]
    [segment] = server.data.glob(f"lake/containers/{database[:60]}*/part-*")
    index = max(server.data.glob("index/*/*"), key=lambda file: file.stat().st_mtime_ns)
    for kind, file in ("columns", segment), ("index", index):
        with open(file, "r+b") as opened:
            opened.seek(200)
            opened.write(b"damage")
        assert file.name in check_of(server, f"{database}/c", kind)["error"]
    assert check_of(server, f"{database}/c", "index")["ok"]
    segment.unlink()
    assert "No such file" in check_of(server, f"{database}/c", "columns")["error"]
