"""The first inputs of each fuzz target, from the other tests' cases.

Each function yields its target's seeds, and puts in `folder` whatever else the target reads.
"""

import ast
import base64
import gzip
import json
import random
import re
import string
import struct

import bson
import test_mongodb_differential as differential
from awkward_documents import DOCUMENTS
from bson import json_util
from dataflow_client import COLUMNS, written_out
from dataflow_client import DOCUMENTS as AS_DOCUMENTS
from harness import TESTS
from mongo_pipelines import Pipelines
from test_sql_cases import read_file

from . import messages

KEY = base64.b64encode(b"fuzz" * 16).decode()
CALL = re.compile(r"\b\w+\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))+\)")
STRING = re.compile("'[^']*'|\"[^\"]*\"")
COLUMN = re.compile(r"[(, ](?:[a-z]|id|qty|price|total|units|shop|item)[,).]|=[^=]|\*\)|SELECT")


def literals(files, pattern):
    """The strings in some test files in which `pattern` is found."""
    for path in sorted(TESTS.glob(files)):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
                text = node.value
                text = text.encode(errors="replace") if isinstance(text, str) else text
                if re.search(pattern.encode(), text):
                    yield text


def json_lines(documents):
    return "\n".join(map(json.dumps, documents))


def set_up(folder, name, requests):
    for number, request in enumerate(requests):
        (folder / f"setup/{name}{number:02}").write_text(request)


def cases(language, folder):
    """Each file has a database, whose name is one letter. Yields that, and a query."""
    paths = sorted(TESTS.glob(f"queries/{language}/*.test"))
    for database, path in zip(string.ascii_uppercase, paths, strict=False):
        containers, found = read_file(path, database)
        imports = [
            messages.http(f"POST /api/import/{database}/{name}", json_lines(documents))
            for name, documents in containers.items()
        ]
        set_up(folder, database, [messages.http("POST /dbs", {"id": database}), *imports])
        yield from ((database, case.query) for case in found)


def with_calls(language, folder, alone):
    """The cases, and then each call in them that seems to read no column, put in `alone`. Those run
    quickly, and no other call's error hides what a mutation does."""
    calls = set()
    for database, query in cases(language, folder):
        yield database, query
        calls |= {call for call in CALL.findall(query) if not COLUMN.search(STRING.sub("0", call))}
    yield from (("A", alone.format(call)) for call in sorted(calls))


def tsql(folder):
    yield from map("".join, with_calls("tsql", folder, "SELECT {}"))
    yield from (b"A" + text for text in literals("test_openrowset_*.py", "OPENROWSET"))


def kql(folder):
    yield from map("".join, with_calls("kql", folder, "print {}"))
    yield from (b"A" + text for text in literals("test_kusto_*.py", r"^\.\w+"))
    yield from (b"A" + text for text in literals("test_kql_*.py", r"\w\(.*\)"))


def dataflow(folder):
    for number, (database, case) in enumerate(with_calls("dataflow", folder, "{}")):
        script, last = written_out(case)
        source = f"store: 'cosmosDB', {COLUMNS if number % 4 else AS_DOCUMENTS}, container:"
        yield database + script.replace("container:", source).replace(f"~> {last}\n", "~> out\n")


def nosql(folder):
    documents = []
    for path in sorted(TESTS.glob("queries/nosql/*.test")):
        containers, found = read_file(path, "")
        documents += [each for container in containers.values() for each in container]
        yield from (case.query for case in found)
    (folder / "documents").write_text(json_lines(documents))
    yield from (text + b"\0\0\0\1" for text in literals("test_nosql.py", "^SELECT .* FROM"))


def mongo_commands(folder):
    make = Pipelines(random.Random(1))
    setup = [{"dropIndexes": "c", "index": "*"}]
    for name, count in ("things", 8), ("other", 4), ("changing", 2), ("c", 3):
        setup += differential.load(name, make.documents(count))
    index = {"key": {"a": 1}, "name": "a"}
    setup.append({"createIndexes": "things", "indexes": [index]})
    in_database = lambda command: command | {"$db": "d"}  # noqa: E731
    (folder / "commands").write_text("\n".join(json_util.dumps(in_database(c)) for c in setup))

    lines = (TESTS / "queries/mongo_commands.jsonl").read_text().splitlines()
    commands = [json_util.loads(line) for line in lines if line]
    for kind in differential.KINDS:
        for _ in range(200 if kind is differential.expressions else 30):
            commands += [c for c in kind(make) if c.keys() & {"aggregate", "update", "distinct"}]
    commands += [differential.filters(make)[0] for _ in range(60)]
    commands += [c for _ in range(30) for c in differential.projections(make)]
    return list(map(in_database, commands))


def mongo_command(folder):
    return map(json_util.dumps, mongo_commands(folder))


def mongo_message(folder):
    yield from map(messages.op_msg, mongo_commands(folder)[::4])
    yield from messages.MONGO


def document(_):
    yield from map(json.dumps, DOCUMENTS)
    for path in sorted(TESTS.glob("queries/*/*.test")):
        yield from map(json_lines, read_file(path, "")[0].values())
    yield from map(bson.encode, Pipelines(random.Random(1)).documents(100))
    yield bson.encode(messages.RARE_BSON)


def http(folder):
    set_up(folder, "", messages.HTTP_SETUP)
    return messages.HTTP


def tds(folder):
    (folder / "login").write_bytes(messages.tds_login(KEY))
    return messages.tds(KEY)


def text_file(_):
    texts = [*literals("test_import.py", "\n.*\n"), *literals("test_openrowset_csv.py", "\n.*\n")]
    yield from texts
    yield from map(gzip.compress, texts[:3])
    yield from (json_lines(DOCUMENTS[:5]), json.dumps(DOCUMENTS[:5], indent=1))
    yield from (text.encode("utf-16") for text in ("a,b\n1,é\n", 'sep=;\r\na;b\r\n"1,5";x\r\n'))


def stored_file(_):
    # A Roaring bitmap with two containers: an array of rows, and a run of them.
    header = struct.pack("<IQI", 1681511377, 1, 0)
    bitmap = header + struct.pack("<HHB4H2H3H", 12347, 1, 2, 0, 1, 1, 9, 3, 5, 1, 0, 9)
    yield b"B" + bitmap
    yield b"SPAR1rows" + bytes(4) + b"PLXSEAL1footer" + struct.pack("<I", 6) + b"PAR1"
    yield from map(json_lines, messages.delta_commits(bitmap))
    for path in sorted(TESTS.glob("queries/kql/*.test")):
        yield from (start + path.read_bytes() for start in (b"R\0", b"R\1\x20\0"))


def copy(_):
    return messages.COPIES


def settings(_):
    yield from literals("test_*.py", r"AccountEndpoint=|mongodb://|host=|(?i:password|secret) *=")
    yield from messages.SETTINGS


LANGUAGES = tsql, kql, dataflow, nosql, mongo_command
FORMATS = mongo_message, http, tds, document, text_file, stored_file, copy, settings
TARGETS = {seeds.__name__: seeds for seeds in LANGUAGES + FORMATS}
