"""The column store is a Delta table that an outside reader, delta-rs, can use."""

import random
import shutil
import time
from pathlib import Path

import pyarrow
from deltalake import DeltaTable, QueryBuilder
from harness import Server


def read_delta(location, query):
    reader = QueryBuilder().register("c", DeltaTable(location)).execute(query)
    return [list(row.values()) for row in pyarrow.table(reader.read_all()).to_pylist()]


def test_an_outside_reader_agrees_through_updates_deletes_and_compaction(server, database):
    dice = random.Random(5)
    model = {}
    for turn in range(14):
        fresh = [
            {
                "id": str(dice.randrange(600)),
                "price": dice.randrange(100) + (0.5 if turn > 6 else 0),  # Widens half-way.
                "device": {"model": dice.choice("abc")} | ({"rev": turn} if turn > 3 else {}),
                "lines": [{"sku": n} for n in range(dice.randrange(3))],
            }
            for _ in range(100)
        ]
        server.load(database, "c", fresh)
        model |= {document["id"]: document for document in fresh}
        for key in dice.sample(sorted(model), 15):
            server.cosmos("DELETE", f"/dbs/{database}/colls/c/docs/{key}", partition=[key])
            del model[key]
        location = server.flush(database, "c")["location"]

        query = "SELECT id, price, c.device.model, _etag, _rid, _ts FROM c ORDER BY id"
        assert read_delta(location, query) == server.sql(database, query)
        assert read_delta(location, "SELECT id, price, lines FROM c ORDER BY id") == [
            [key, model[key]["price"], model[key]["lines"]] for key in sorted(model)
        ]
    table = DeltaTable(location)
    assert table.protocol().reader_features == ["deletionVectors"]
    assert "OPTIMIZE" in {commit["operation"] for commit in table.history()}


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
    deadline = time.monotonic() + 60
    while read_delta(location, "SELECT id FROM c") != [["1"]]:
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_a_deleted_container_takes_its_files_with_it(server, database):
    server.load(database, "c", [{"id": "1"}])
    location = Path(server.flush(database, "c")["location"])
    assert server.sql(database, "SELECT id FROM c") == [["1"]]
    server.cosmos("DELETE", f"/dbs/{database}")
    deadline = time.monotonic() + 60
    while location.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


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
