"""`parallax export`, and importing what it wrote."""

import csv
import io
import json

import pytest
from bson import Int64, ObjectId, json_util
from mongo_harness import mongo_client

# Spelt as they must come back.
EXACT = [
    r'{"id":"a","big":123456789012345678901234567890,"price":1.50,"none":null}',
    r'{"id":"b","text":"line\nbreak \"é\" \u2028","deep":{"list":[1,"x",{},[]]}}',
    r'{"id":"=c","":true}',
]
FORMULAS = ["=1+1", "+49 30 1234", "-x", "@SUM(A1)", " =1", "\t=1", "'=1", "''-1"]


def exported(server, source, *options):
    done = server.run("export", source, *options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def lines_of(server, source):
    return sorted(exported(server, source).split("\n")[:-1])


@pytest.mark.parametrize("name", ["out.jsonl", "out.JSON"])
def test_json_comes_back_exactly(server, database, tmp_path, name):
    many = [f'{{"id":"{n}","padding":"{"x" * 300}"}}' for n in range(2000)]
    assert not server.api(f"import/{database}/from", "\n".join(EXACT + many)).json["errors"]
    assert "Exported 2,003 documents" in exported(server, f"{database}/from", tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    if name == "out.JSON":
        assert len(json.loads((tmp_path / name).read_text())) == 2003
    assert server.run("import", f"{database}/to", tmp_path / name).returncode == 0
    assert lines_of(server, f"{database}/to") == sorted(EXACT + many)


def test_a_document_with_a_layout_takes_one_line(server, database):
    server.load(database, "c", [])
    body = '{"id":"a","list":[\r\n1,\n2\n]}'
    assert server.cosmos("POST", f"/dbs/{database}/colls/c/docs", body).status == 201
    assert list(map(json.loads, lines_of(server, f"{database}/c"))) == [json.loads(body)]


def test_csv_is_safe_in_a_spreadsheet_and_comes_back(server, database, tmp_path):
    texts = [*FORMULAS, "'tis", 'a "b", c;\nd']
    documents = [
        {"id": f"-{n}", "=name": text, "n": -n, "flag": n % 2 == 0} for n, text in enumerate(texts)
    ]
    server.load(database, "from", documents)
    exported(server, f"{database}/from", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "'=name", "n", "flag"]
    assert {row[1] for row in rows} == {f"'{text}" for text in FORMULAS} | set(texts[-2:])

    done = server.run("import", f"{database}/to", tmp_path / "out.csv")
    assert done.returncode == 0 and "--keep-apostrophes" in done.stderr
    assert lines_of(server, f"{database}/to") == lines_of(server, f"{database}/from")
    server.run("import", f"{database}/kept", tmp_path / "out.csv", "--keep-apostrophes")
    assert """{"id":"'-0","'=name":"'=1+1","n":0,"flag":true}""" in lines_of(
        server, f"{database}/kept"
    )


def test_csv_has_every_documents_properties(server, database):
    server.load(database, "c", [{"id": "a", "x": 1}, {"id": "b", "y": {"z": [1]}}])
    done = server.run("export", f"{database}/c", "--format", "csv")
    assert sorted(csv.DictReader(io.StringIO(done.stdout)), key=lambda row: row["id"]) == [
        {"id": "a", "x": "1", "y": ""},
        {"id": "b", "x": "", "y": '{"z":[1]}'},
    ]
    assert "JSON text" in done.stderr


def test_a_collection_keeps_its_types(server, database):
    document = {"_id": ObjectId(), "long": Int64(1), "double": 1.0, "bytes": b"\0"}
    with mongo_client(server) as client:
        client[database].c.insert_one(document)
    read = json_util.loads(exported(server, f"{database}/c"))
    assert read == document and list(map(type, read.values())) == list(map(type, document.values()))


def test_an_empty_container(server, database):
    server.load(database, "c", [])
    assert exported(server, f"{database}/c") == ""
    assert json.loads(exported(server, f"{database}/c", "--format", "json")) == []
    assert exported(server, f"{database}/c", "--format", "csv") == ""


def test_a_file_is_replaced_only_when_asked_and_only_by_a_whole_one(server, database, tmp_path):
    server.load(database, "c", [{"id": "a"}])
    file = tmp_path / "out.jsonl"
    file.write_text("precious")
    for arguments, cause in [
        ((f"{database}/c", file), "--overwrite"),
        ((f"{database}/missing", file, "--overwrite"), "missing"),
        ((f"{database}/c", tmp_path / "out.parquet"), "cannot write a .parquet file"),
        ((f"{database}/c", tmp_path, "--format", "csv", "--overwrite"), "not an ordinary file"),
    ]:
        done = server.run("export", *arguments)
        assert done.returncode == 1 and cause in done.stderr
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "precious"
    exported(server, f"{database}/c", file, "--overwrite")
    assert file.read_text() == '{"id":"a"}\n'
