"""Short runs of what `make stress` does at length, and single faults that chance seldom meets."""

import json
from contextlib import suppress

import pytest
from harness import CUT_OFF
from stress.damage import KINDS, run_damage
from stress.target import Failed, Refused, Target
from stress.world import run_cycles


@pytest.fixture
def target(tmp_path):
    running = Target(tmp_path).start()
    running.load("d", "c", [{"id": "1"}])
    running.select("SELECT id FROM c")  # So that the table has been founded.
    yield running
    running.kill()


def restart(target):
    target.kill()
    target.disk.heal()
    target.start()


def test_nothing_is_lost_or_brought_back(tmp_path):
    assert run_cycles(tmp_path, seed=1, cycles=4)["acknowledged"] > 0


@pytest.mark.slow
def test_nothing_is_lost_or_brought_back_through_every_kind_of_fault(tmp_path):
    counts = run_cycles(tmp_path, seed=2, cycles=20)
    assert all(counts[each] for each in ("power cuts", "failing disks", "full disks", "refused"))


@pytest.mark.slow
@pytest.mark.parametrize("files", [".log", "/part-"])
def test_a_missing_sync_is_noticed(tmp_path, files):
    with pytest.raises((AssertionError, Failed), match=r"lost|\.log|/part-"):
        run_cycles(tmp_path, seed=3, cycles=20, never_synced=files)


@pytest.mark.slow
def test_a_damaged_file_is_named_or_harmless(tmp_path):
    outcomes = run_damage(tmp_path, seed=4, harms_for_each_kind=1)
    assert outcomes.total() == len(KINDS)
    assert outcomes["write-ahead log", "named"] == outcomes["manifest", "named"] == 1


def test_a_full_disk_refuses_writes_until_it_has_room(target):
    ids = "SELECT id FROM c ORDER BY id"
    target.disk.fill_after(0)
    with pytest.raises(Refused, match=r"nothing was written.*is full"):
        target.call("POST", "/colls/c/docs", {"id": "refused"})
    with pytest.raises(Refused):
        target.call("DELETE", "/colls/c")
    assert target.select(ids) == [["1"]]
    target.disk.heal()
    target.call("POST", "/colls/c/docs", {"id": "2"})
    restart(target)
    assert target.select(ids) == [["1"], ["2"]]


def test_a_write_whose_sync_failed_does_not_come_back(target):
    target.flush("d", "c")
    target.disk.fill_after(900)  # Enough for the write, but not to recover.
    target.disk.fail_after(2, 1)
    with pytest.raises(Refused):
        target.call("POST", "/colls/c/docs", {"id": "refused"})
    restart(target)
    assert target.query("c", "SELECT VALUE c.id FROM c") == ["1"]


def test_a_job_whose_log_cannot_be_read_does_not_seem_to_have_caught_up(target):
    job = {"kind": "copy", "name": "j", "database": "d", "container": "c"}
    target.admin("POST", "/api/jobs", job | {"target": {"folder": "c"}})
    target.admin("POST", "/api/jobs/j/pause")
    target.load("d", "c", [{"id": f"n{n}", "text": "x" * 1000} for n in range(1000)])
    target.flush("d", "c")
    restart(target)  # Which moves the log from memory into a file.
    target.disk.fail_after(0, 10**9)
    status = target.admin("GET", "/api/jobs/j")
    assert status["lag"]["transactions"] > 0
    assert "Input/output error" in status["warnings"][0]


def test_an_import_reports_what_a_filling_disk_took(target):
    documents = [{"id": f"n{n}", "text": "x" * 100} for n in range(5000)]
    target.disk.fill_after(1_300_000)
    written = set()
    with suppress(Refused):  # All of its transactions may have shared one sync.
        report = target.admin("POST", "/api/import/d/c", "\n".join(map(json.dumps, documents)))
        lost = {error["line"] - 1 for error in report["errors"]}
        assert len(lost) == len(documents) - report["written"] > 0
        written = {each["id"] for n, each in enumerate(documents) if n not in lost}
    assert set(target.query("c", "SELECT VALUE c.id FROM c")) == written | {"1"}


@pytest.mark.slow
def test_an_export_leaves_its_file_only_with_its_table(target):
    target.select("CREATE EXTERNAL DATA SOURCE here WITH (LOCATION = 'out')")
    target.select("CREATE EXTERNAL FILE FORMAT parquet WITH (FORMAT_TYPE = PARQUET)")
    for calls in range(25, 200, 2):
        options = f"LOCATION = 't{calls}', DATA_SOURCE = here, FILE_FORMAT = parquet"
        target.disk.kill_after(calls)
        with suppress(*CUT_OFF):
            target.select(f"CREATE EXTERNAL TABLE t{calls} WITH ({options}) AS SELECT 1 AS n")
            return
        restart(target)
        tables = {name for [name] in target.select("SELECT name FROM sys.external_tables")}
        assert {file.parent.name for file in target.data.glob("files/out/*/*")} == tables
    pytest.fail("no export was finished")


@pytest.mark.slow
def test_a_query_that_cannot_spill_fails_alone(tmp_path):
    target = Target(tmp_path)
    target.options += ("--memory", "256MB")
    query = """SELECT MAX(place) FROM (
        SELECT ROW_NUMBER() OVER (ORDER BY CAST(value AS char(200)) + '.') AS place
        FROM GENERATE_SERIES(1, 2000000)) sorted"""
    with target:
        target.load("d", "c", [{"id": "1"}])
        target.flush("d", "c")
        target.disk.fill_after(0)
        with pytest.raises(Failed, match="No space left"):
            target.select(query)
        assert target.select("SELECT id FROM c") == [["1"]]
        assert not any(target.data.glob("spill/*"))
