"""Copies into JSON Lines and Parquet files, read back with other programs."""

import json
import os
import time

import duckdb
import pyarrow.parquet
import pytest
from harness import Server
from job_harness import Source, eventually, write_through_crashes

FORMATS = ["jsonl", "parquet"]


@pytest.fixture
def source(server, database):
    made = Source(server, database, defaultTtl=-1)
    yield made
    made.delete_jobs()


def define_copy(source, form="jsonl", folder=None, seconds=0, **fields):
    target = {"folder": folder or source.database, "format": form, "intervalSeconds": seconds}
    return source.define("copy", target=target, **fields)


def folder_of(source, name=None):
    return source.server.data / "copies" / (name or source.database)


def data_files(folder):
    return sorted(folder.glob("[0-9]*"))


def read_rows(folder):
    rows = []
    for file in data_files(folder):
        if file.suffix == ".jsonl":
            rows += map(json.loads, file.read_bytes().splitlines())
            continue
        for row in pyarrow.parquet.read_table(file).to_pylist():
            rows.append(
                row | {key: json.loads(row[key] or "null") for key in ("partitionKey", "document")}
            )
    sequences = [row["sequence"] for row in rows]
    assert sequences == sorted(set(sequences))
    return rows


def changes(folder):
    return [(row["operation"], row["id"], row["document"]) for row in read_rows(folder)]


def replay_rows(folder):
    latest = {(row["id"], *row["partitionKey"]): row["document"] for row in read_rows(folder)}
    return {key: document for key, document in latest.items() if document}


def stored(source):
    return {
        (each["id"], each["pk"]): {key: value for key, value in each.items() if key[0] != "_"}
        for each in source.documents()
    }


@pytest.mark.parametrize("form", FORMATS)
def test_a_snapshot_and_then_a_trickle_make_one_file(source, form):
    source.load({"id": str(n), "pk": n % 3, "text": 'é"\n', "big": 2**70} for n in range(50))
    source.apply(define_copy(source, form))
    for n in range(10):
        source.put(str(n), pk=n % 3, again=n)
        source.delete(str(n + 10), pk=(n + 10) % 3)
        source.settle()
    folder = folder_of(source)
    assert (len(data_files(folder)), len(read_rows(folder))) == (1, 70)
    assert replay_rows(folder) == stored(source)
    current = f"""SELECT count(*) FROM (FROM '{folder}/*.{form}'
        QUALIFY sequence = max(sequence) OVER (PARTITION BY id, partitionKey))
        WHERE document IS NOT NULL"""
    assert duckdb.sql(current).fetchall() == [(40,)]


def test_changes_are_gathered_for_the_interval(source):
    source.put("a")
    source.apply(define_copy(source, seconds=3600))
    source.settle()
    source.put("b")
    time.sleep(0.1)
    assert [row["id"] for row in read_rows(folder_of(source))] == ["a"]
    source.control("resume")
    source.settle()
    assert [row["id"] for row in read_rows(folder_of(source))] == ["a", "b"]


def test_a_full_file_or_one_moved_away_is_not_written_again(source, tmp_path):
    source.apply(define_copy(source))
    for key in "abcde":
        source.put(key, text="x" * 1_500_000)
        source.settle()
    folder = folder_of(source)
    assert [len(file.read_bytes().splitlines()) for file in data_files(folder)] == [3, 2]
    for file in data_files(folder):
        file.unlink()
    source.put("f")
    source.settle()
    assert [row["id"] for row in read_rows(folder)] == ["f"]


def test_a_query_and_a_soft_delete_flag(source):
    query = "SELECT VALUE c.shape FROM c WHERE c.n > 0"
    source.apply(define_copy(source, query=query, softDelete={"path": "/gone"}))
    source.put("never", n=0)
    source.delete("never")
    for key, ending in (("filtered", {"n": 0}), ("flagged", {"gone": True}), ("odd", {"shape": 5})):
        source.put(key, n=1, shape={"x": 1})
        source.put(key, **{"n": 1, "shape": {"x": 2}} | ending)
    assert "marked unfit" in source.settle()["warnings"][0]
    assert changes(folder_of(source)) == [
        ("upsert", "filtered", {"id": "filtered", "x": 1}),
        ("delete", "filtered", None),
        ("upsert", "flagged", {"id": "flagged", "x": 1}),
        ("delete", "flagged", None),
        ("upsert", "odd", {"id": "odd", "x": 1}),
        ("unfit", "odd", {"id": "odd", "pk": "p", "n": 1, "shape": 5}),
    ]


@pytest.mark.slow
def test_an_expiry_is_told_from_a_delete(source):
    source.apply(define_copy(source))
    source.put("a", ttl=1)
    eventually(lambda: changes(folder_of(source))[1:] == [("expire", "a", None)])


def test_a_replay_keeps_the_old_files_aside(source):
    source.put("a")
    source.apply(define_copy(source))
    source.settle()
    assert "only from the beginning" in source.call("POST", "replay", {"from": "now"}).text
    source.control("replay")
    source.settle()
    folder = folder_of(source)
    assert changes(folder) == changes(folder / "_before-replay-1") != []


def test_folders_are_confined_and_never_shared(source, tmp_path):
    def refusal(folder, **fields):
        reply = source.server.api("jobs", define_copy(source, folder=folder, name="new", **fields))
        assert 400 <= reply.status < 500
        return reply.json["error"]["message"]

    source.apply(define_copy(source, folder="first/one"))
    source.put("a")
    source.settle()
    for folder in (str(tmp_path), "../store", "a/../../b", "a//b", ".", "a\0b"):
        assert "within the server's --copies folder" in refusal(folder)
    os.symlink(tmp_path, folder_of(source, "link"))
    assert "leads out" in refusal("link/inside")
    for folder in ("first", "first/one", "first/one/inside"):
        assert "writes to the folder first/one" in refusal(folder)
    source.delete_jobs()
    assert "files of another copy" in refusal("first/one")
    assert "is not empty" in refusal("first")
    assert "one of jsonl, parquet" in refusal("other", form="csv")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("cycles", [4, pytest.param(30, marks=pytest.mark.slow)])
def test_files_equal_the_source_through_crashes(tmp_path, cycles):
    with Server(tmp_path, "--copies", tmp_path / "cold") as server:
        source = Source(server, "d")
        for form in FORMATS:
            source.apply(define_copy(source, form, folder=form, name=form))
        acknowledged = write_through_crashes(source, seed=cycles, cycles=cycles)
        for form in FORMATS:
            source.settle(form)
            folder = tmp_path / "cold" / form
            assert replay_rows(folder) == stored(source)
            values = {row["document"]["value"] for row in read_rows(folder) if row["document"]}
            assert values >= {value for _, value in acknowledged if value}
            assert len(data_files(folder)) <= cycles + 1
        assert changes(tmp_path / "cold/jsonl") == changes(tmp_path / "cold/parquet")
