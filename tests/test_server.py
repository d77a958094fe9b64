"""Starting, stopping and guarding the server."""

import http.client
import json
import shutil
import socket
import ssl
import stat
import subprocess
import time
from email.utils import formatdate

import pytest
from harness import BINARY, FREE_PORTS, Server

DOCUMENTS = "/dbs/d/colls/c/docs"


def refusal(server, *options):
    """What a server that must not start says."""
    command = [BINARY, "serve", "--data", server.data, *FREE_PORTS, *options]
    done = subprocess.run(
        command, capture_output=True, text=True, env=server.environment, timeout=30
    )
    assert done.returncode == 1
    return done.stderr


@pytest.fixture(scope="module")
def loaded(server):
    server.load("d", "c", [{"id": "1"}])
    return server


def test_the_key_is_random_private_and_kept(tmp_path):
    with Server(tmp_path / "a") as first, Server(tmp_path / "b") as second:
        assert first.key != second.key
        key = first.key
        secrets = [first.data / "key", first.data / "certificate-key.pem"]
        for secret in secrets + list(first.folder.glob("state/parallax/*")):
            assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    with first:
        assert first.key == key


def test_a_given_key_is_used_and_not_stored(tmp_path):
    with Server(tmp_path, "--key", "c2VjcmV0") as server:
        assert server.key == "c2VjcmV0"
        assert server.cosmos("GET", "/dbs").status == 200
    assert not (server.data / "key").exists()
    assert "base64" in refusal(server, "--key", "not base64")


def test_a_second_server_is_refused(loaded):
    assert "in use by another server" in refusal(loaded)
    assert loaded.sql("d", "SELECT COUNT(*) FROM c WHERE id = '1'") == [[1]]


def test_a_taken_port_is_named(loaded, tmp_path):
    command = [BINARY, "serve", "--data", tmp_path, "--port", str(loaded.port), "--sql-port", "0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert f"port {loaded.port}" in done.stderr


def test_another_format_version_is_refused_untouched(tmp_path):
    with Server(tmp_path) as server:
        pass
    (server.data / "store/FORMAT").write_text("99\n")
    before = sorted(server.data.rglob("*"))
    assert "format version 99" in refusal(server)
    assert sorted(server.data.rglob("*")) == before


def test_a_store_that_has_lost_a_file_does_not_start_empty(tmp_path):
    with Server(tmp_path) as server:
        server.load("d", "c", [{"id": "1"}])
    (server.data / "store/CURRENT").unlink()
    assert "CURRENT" in refusal(server)


def test_only_the_stores_own_lake_is_accepted(tmp_path):
    with Server(tmp_path / "a") as server, Server(tmp_path / "b") as other:
        server.load("d", "c", [{"id": "1"}])
        server.flush("d", "c")
    for wrong in (tmp_path / "empty", other.data / "lake"):
        assert "not this store's lake" in refusal(server, "--lake", wrong)

    shutil.move(server.data / "lake", tmp_path / "moved")
    with Server(server.folder, "--lake", tmp_path / "moved") as moved:
        assert moved.sql("d", "SELECT id FROM c") == [["1"]]


def test_the_operators_certificate_is_served(loaded, tmp_path):
    certificate, key = loaded.data / "certificate.pem", loaded.data / "certificate-key.pem"
    with Server(tmp_path, "--tls-cert", certificate, "--tls-key", key) as server:
        trust = ssl.create_default_context(cafile=certificate)
        connection = http.client.HTTPSConnection("localhost", server.port, context=trust)
        connection.request("GET", "/healthz")
        assert connection.getresponse().status == 200
        server.environment["PARALLAX_ENDPOINT"] = f"https://localhost:{server.port}"
        assert server.run("sql", "--format", "csv", "SELECT 1 AS one").stdout.split() == [
            "one",
            "1",
        ]
    assert "cannot use the certificate" in refusal(server, "--tls-cert", key, "--tls-key", key)


def test_client_commands_say_when_they_cannot_find_a_server(tmp_path):
    with Server(tmp_path) as first:
        second = Server(tmp_path / "second")
        second.environment = first.environment
        with second:
            assert "several servers" in first.run("sql", "SELECT 1").stderr
    assert "no server is running" in first.run("sql", "SELECT 1").stderr


def test_a_misspelt_command_is_named(loaded):
    for words, unknown in (("stats", "stats"), ("lake flsh d/c", "flsh")):
        done = loaded.run(*words.split())
        assert (done.returncode, f"not expected: {unknown}\n" in done.stderr) == (2, True)


def test_a_command_fails_if_its_output_is_lost(loaded):
    command = ["sh", "-c", '"$0" keys >/dev/full', BINARY]
    done = subprocess.run(command, capture_output=True, text=True, env=loaded.environment)
    assert (done.returncode, "cannot write standard output" in done.stderr) == (1, True)


def test_a_signature_opens_only_what_it_signed(loaded):
    headers = loaded.sign("GET", "/dbs/d")
    assert loaded.request("GET", "/dbs/d", headers=headers).status == 200
    assert loaded.request("DELETE", "/dbs/d", headers=headers).status == 401
    assert loaded.request("GET", "/dbs/d/colls", headers=headers).status == 401
    an_hour_ago = loaded.sign("GET", "/dbs/d", formatdate(time.time() - 3600, usegmt=True))
    assert loaded.request("GET", "/dbs/d", headers=an_hour_ago).status == 403


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"id": "a"', 400, "invalid JSON"),
        ("[]", 400, "JSON object"),
        ("{}", 400, "no id"),
        ('{"id": 1}', 400, "must be a string"),
        ('{"id": "a/b"}', 400, "cannot hold"),
        (json.dumps({"id": "x" * 1024}), 400, "1023 bytes"),
        ('{"id": "a", "x": 1, "x": 2}', 400, "two properties named 'x'"),
        ('{"id": "a", "x": 1e999}', 400, "1e999"),
        (b'{"id": "\xff"}', 400, "UTF-8"),
        ('{"id": "a", "x": ' + "[" * 100_000 + "]" * 100_000 + "}", 400, "128 levels"),
        (json.dumps({"id": "a", "x": "x" * 2**21}), 413, "2097152"),
        ("x" * (2**23 + 1), 413, "8388608"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_document_is_refused_with_its_cause(loaded, body, status, cause):
    reply = loaded.cosmos("POST", DOCUMENTS, body)
    assert reply.status == status
    assert cause in reply.json["message"]


def test_sub_statuses(loaded):
    def outcome(*arguments, **options):
        reply = loaded.cosmos(*arguments, **options)
        return reply.status, reply.headers["x-ms-substatus"]

    assert outcome("POST", DOCUMENTS, {"id": "a"}, partition=["b"]) == (400, "1001")
    assert outcome("GET", "/dbs/d/colls/gone/docs/1", partition=["1"]) == (404, "1003")
    assert outcome("GET", f"{DOCUMENTS}/gone", partition=["gone"]) == (404, None)
    stale = {"x-ms-cosmos-intended-collection-rid": "AQAAAIAAAGM="}
    assert outcome("GET", f"{DOCUMENTS}/1", headers=stale, partition=["1"]) == (400, "1024")


def test_what_is_not_supported_is_refused_by_name(loaded):
    definition = {
        "id": "new",
        "partitionKey": {"paths": ["/id"]},
        "clientEncryptionPolicy": {"a": 1},
    }
    for reply, name in [
        (loaded.cosmos("POST", "/dbs/d/colls", definition), "clientEncryptionPolicy"),
        (loaded.cosmos("POST", DOCUMENTS, {}, {"A-IM": "Incremental Feed"}), "change feed"),
        (loaded.cosmos("GET", f"{DOCUMENTS}/1/attachments"), "attachments"),
        (loaded.request("GET", "/addresses/?$resolveFor=dbs"), "direct mode"),
        (loaded.cosmos("POST", DOCUMENTS, b"\x80\x00"), "binary encoding"),
    ]:
        assert (reply.status, reply.json["code"]) == (400, "NotSupported")
        assert name in reply.json["message"]


def test_ranges_cover_every_document_once(loaded):
    loaded.load("d", "spread", [{"id": str(n)} for n in range(200)])
    reply = loaded.cosmos("GET", "/dbs/d/colls/spread/pkranges")
    ranges = reply.json["PartitionKeyRanges"]
    assert [r["minInclusive"] for r in ranges] + ["FF"] == [""] + [
        r["maxExclusive"] for r in ranges
    ]
    known = {"If-None-Match": reply.headers["etag"]}
    assert loaded.cosmos("GET", "/dbs/d/colls/spread/pkranges", headers=known).status == 304

    ids = []
    for each in ranges:
        headers = {"x-ms-documentdb-partitionkeyrangeid": each["id"], "x-ms-max-item-count": "-1"}
        page = loaded.cosmos("GET", "/dbs/d/colls/spread/docs", headers=headers).json["Documents"]
        assert len(page) > 20
        ids += [int(document["id"]) for document in page]
    assert sorted(ids) == list(range(200))


def test_pipelined_chunked_and_malformed_requests(loaded):
    query = b'{"query": "SELECT 41 + 1 AS n"}'
    with socket.create_connection(("127.0.0.1", loaded.port)) as connection:
        connection.sendall(
            b"GET /healthz HTTP/1.1\r\n\r\n"
            b"POST /api/sql HTTP/1.1\r\nTransfer-Encoding: chunked\r\n"
            b"Authorization: Bearer %b\r\n\r\n%x\r\n%b\r\n0\r\n\r\n"
            b"\x01nonsense\r\n\r\n" % (loaded.key.encode(), len(query), query)
        )
        replies = connection.makefile("rb").read().split(b"HTTP/1.1 ")[1:]
    assert [reply[:3] for reply in replies] == [b"200", b"200", b"400"]
    assert b"[[42]]" in replies[1]


def test_a_query_stops_when_its_client_goes(loaded):
    loaded.load("d", "big", [{"id": str(n), "n": n} for n in range(5000)])
    endless = "SELECT MAX(a.n * b.n % (c.n + 1)) FROM big a CROSS JOIN big b CROSS JOIN big c"
    for _ in range(20):  # More than can run at once.
        connection = http.client.HTTPConnection("127.0.0.1", loaded.port)
        body = json.dumps({"database": "d", "query": endless})
        connection.request("POST", "/api/sql", body, {"Authorization": f"Bearer {loaded.key}"})
        time.sleep(0.02)
        connection.close()
    assert loaded.sql("d", "SELECT COUNT(*) FROM big") == [[5000]]


def test_an_import_ignores_no_parameter_and_loses_no_property(loaded):
    assert "partitionkey" in loaded.api("import/d/new?partitionkey=/k", "").json["error"]["message"]
    report = loaded.api("import/d/new", '{"_attachments": {"a": 1}}\n{"_ts": 5}').json
    assert (report["written"], report["restamped"]) == (1, 1)
    assert "rename it" in report["errors"][0]["message"]


def test_an_import_reports_across_its_transactions(loaded):
    lines = ["not JSON" if n % 400 == 0 else json.dumps({"id": str(n % 900)}) for n in range(1300)]
    report = loaded.api("import/d/long", "\n".join(lines)).json
    failed = [n + 1 for n in range(1300) if n % 400 == 0 or n > 900]
    assert [error["line"] for error in report["errors"]] == failed
    assert report["written"] == 1300 - len(failed)
