"""The column store is a Delta table that an outside reader, delta-rs, can use."""

import shutil
from pathlib import Path

from deltalake import DeltaTable
from harness import Server
from lake_harness import SCENARIO_QUERIES, describe, read_delta, scenario, sql_error, wait_until


def test_an_outside_reader_agrees_through_every_kind_of_change(server, database):
    for location, model in scenario(server, database):
        for query in SCENARIO_QUERIES:
            assert read_delta(location, query) == server.sql(database, query), query
        assert read_delta(location, "SELECT id, price, lines FROM c ORDER BY id") == [
            [key, model[key]["price"], model[key]["lines"]] for key in sorted(model)
        ]
    table = DeltaTable(location)
    assert table.protocol().reader_features == ["deletionVectors"]
    assert "OPTIMIZE" in {commit["operation"] for commit in table.history()}
    assert list(Path(location).glob("_delta_log/*.checkpoint.parquet"))


def test_with_no_retention_only_a_checkpoint_and_what_follows_it_are_left(tmp_path):
    query = "SELECT id, n FROM c ORDER BY id"
    with Server(tmp_path, "--lake-retention", "0s") as server:
        for n in range(25):
            server.load("d", "c", [{"id": str(n % 10 + i), "n": n} for i in range(3)])
            location = Path(server.flush("d", "c")["location"])
        wait_until(lambda: not (location / "_delta_log" / f"{0:020}.json").exists())
        wait_until(lambda: len(list(location.glob("*.parquet"))) == describe(server, "d")["files"])
        assert "has versions" in sql_error(server, "d", f"{query} OPTION (FOR VERSION AS OF 1)")
        rows = server.sql("d", query)
    assert read_delta(location, query) == rows
    with server:
        assert server.sql("d", query) == rows


def test_a_table_with_no_dead_rows_needs_no_reader_features(server, database):
    server.load(
        database, "c", [{"id": "1", "first name": "Ada", "First Name": "A", "_sequence": 7}]
    )
    table = DeltaTable(server.flush(database, "c")["location"])
    assert table.protocol().min_reader_version == 1
    [row] = table.to_pyarrow_table(engine="datafusion").to_pylist()
    assert (row["first_name"], row["First_Name_2"], row["_sequence_2"]) == ("Ada", "A", 7)
    names = {field.name: field.metadata.get("parallax.property") for field in table.schema().fields}
    assert names["First_Name_2"] == "First Name"


def test_outside_readers_catch_up_with_no_flush_request(server, database):
    server.load(database, "c", [])
    location = server.flush(database, "c")["location"]
    server.load(database, "c", [{"id": "1"}])
    wait_until(lambda: read_delta(location, "SELECT id FROM c") == [["1"]])


def test_a_deleted_container_takes_its_files_with_it(server, database):
    server.load(database, "c", [{"id": "1"}])
    location = Path(server.flush(database, "c")["location"])
    assert server.sql(database, "SELECT id FROM c") == [["1"]]
    server.cosmos("DELETE", f"/dbs/{database}")
    wait_until(lambda: not location.exists())


def test_damage_is_named_and_harms_no_other_table(tmp_path):
    with Server(tmp_path) as server:
        folders = {}
        for name in ("flipped", "truncated", "sound"):
            server.load("d", name, [{"id": str(n), "text": f"{n * 7919:x}"} for n in range(5000)])
            folders[name] = Path(server.flush("d", name)["location"])
    [segment] = folders["flipped"].glob("*.parquet")
    contents = bytearray(segment.read_bytes())
    contents[len(contents) // 2] ^= 1
    segment.write_bytes(contents)
    max(folders["truncated"].glob("_delta_log/*.json")).unlink()

    with server:
        for name, cause in (("flipped", segment.name), ("truncated", "has lost version")):
            reply = server.api("sql", {"database": "d", "query": f"SELECT * FROM {name}"})
            assert cause in reply.json["error"]["message"]
        assert server.sql("d", "SELECT COUNT(*) FROM sound") == [[5000]]


def test_a_clean_stop_flushes_and_a_start_keeps_folders_that_are_not_its_own(tmp_path):
    with Server(tmp_path) as server:
        server.load("d", "c", [])
        location = server.flush("d", "c")["location"]
        server.load("d", "c", [{"id": "1"}])
    copy = shutil.copytree(location, f"{location}.1")
    with server:
        assert read_delta(copy, "SELECT id FROM c") == [["1"]]
