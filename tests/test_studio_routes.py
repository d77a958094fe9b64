"""The server's side of Studio. The page itself is tested in a browser, in studio/tests."""

import gzip
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Server


def call(server, method, path, body=None, token=None):
    headers = {"Authorization": f"Bearer {token or server.key}"}
    return server.request(method, f"/api/studio/{path}", body, headers)


def ask(server, method, path, body=None):
    reply = call(server, method, path, body)
    assert reply.status == 200, reply.text
    return json.loads(reply.text)


def session(server, **proof):
    reply = server.request("POST", "/studio/session", proof)
    return json.loads(reply.text) | {"status": reply.status}


def upload(server, database, name, content, **options):
    """Gives the last line of the import's report, and its remarks."""
    made = ask(server, "POST", "uploads", {"name": name})["id"]
    for piece in (content[:7], content[7:]):
        ask(server, "POST", f"uploads/{made}", piece)
    target = {"name": name, "database": database, "container": "c"}
    reply = call(server, "POST", f"imports/{made}", target | options)
    assert reply.status == 200, reply.text
    assert not (server.data / "uploads" / made).exists()
    lines = [json.loads(line) for line in reply.text.splitlines()]
    return lines[-1], [line["remark"] for line in lines if "remark" in line]


def test_a_link_signs_in_once_and_holds_no_key(server):
    link = server.run("studio").stdout.strip()
    code = re.fullmatch(rf"{re.escape(server.endpoint)}/studio/#code=([0-9a-f]{{32}})", link)[1]
    token = session(server, code=code)["token"]
    assert session(server, code=code)["status"] == 401
    assert call(server, "GET", "catalog", token=token).status == 200
    bearer = {"Authorization": f"Bearer {token}"}
    assert server.request("POST", "/dbs", {"id": "by_session"}, bearer).status == 201
    # It cannot renew itself.
    assert call(server, "POST", "links", token=token).status == 403
    assert session(server, key=token)["status"] == 401
    assert server.request("GET", "/api/keys", None, bearer).status == 403
    assert server.request("POST", "/api/keys/secondary/regenerate", None, bearer).status == 403


@pytest.mark.parametrize("proof", [{}, {"key": ""}, {"code": ""}, {"key": "AAAA"}])
def test_signing_in_needs_a_key_or_a_code(server, proof):
    assert session(server, **proof)["status"] == 401


def test_a_session_has_only_the_rights_of_its_key(server):
    link = json.loads(call(server, "POST", "links", token=server.read_only_key).text)["link"]
    for proof in ({"key": server.read_only_key}, {"code": link.split("=")[1]}):
        reader = session(server, **proof)
        assert reader["readOnly"]
        bearer = {"Authorization": f"Bearer {reader['token']}"}
        assert server.request("GET", "/dbs", None, bearer).status == 200
        assert server.request("POST", "/dbs", {"id": "no"}, bearer).status == 403
        for method, path in (("PUT", "dashboards/x"), ("POST", "uploads"), ("POST", "imports/x")):
            assert call(server, method, path, {}, reader["token"]).status == 403


def test_a_session_ends_when_it_expires_or_signs_out_and_stays_ended(tmp_path):
    with Server(tmp_path) as server:
        tokens = expired, ended, kept = [session(server, key=server.key)["token"] for _ in range(3)]
        assert call(server, "DELETE", "session", token=ended).status == 200
        assert call(server, "GET", "catalog", token=ended).status == 401
        assert call(server, "GET", "catalog", token=expired).status == 200
    file = server.data / "sessions"
    expiry, rest = file.read_text().split(" ", 1)
    assert int(expiry) / 1000 - time.time() == pytest.approx(7 * 86400, abs=600)
    assert kept not in rest
    file.write_text(f"{int(time.time()) * 1000} {rest}")
    with server:
        statuses = [call(server, "GET", "catalog", token=token).status for token in tokens]
    assert statuses == [401, 401, 200]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "host.docker.internal"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        # What a browser sends once a page's own name has been pointed at this machine.
        ({"Host": "other.example:1", "Origin": "http://other.example:1"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_are_refused_even_with_the_key(server, headers, status):
    bearer = {"Authorization": f"Bearer {server.key}"}
    for reply in (
        server.request("GET", "/api/status", None, bearer | headers),
        server.request("GET", "/dbs", None, server.sign("GET", "/dbs") | headers),
        server.request("POST", "/v1/rest/mgmt", {"csl": ".show databases"}, bearer | headers),
        server.request("POST", "/studio/session", {"key": server.key}, headers),
    ):
        assert reply.status == status
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_the_page_is_confined(server):
    first, second = (server.request("GET", "/studio/") for _ in range(2))
    policy = first.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    nonce = re.search(r"'nonce-(\w+)'", policy)[1]
    assert nonce in first.text
    assert nonce not in second.text
    assert first.headers["Referrer-Policy"] == "no-referrer"
    assert server.request("GET", "/studio").headers["Location"] == "/studio/"
    assert server.request("GET", "/studio/../key").status == 404
    assert server.request("GET", "/api/studio/catalog").status == 401


def test_the_catalog_has_every_kind_of_object(server, database):
    server.load(database, "c", [{"id": "1"}])
    server.api("sql", {"database": database, "query": "CREATE VIEW v AS SELECT id FROM c"})
    command = {"db": database, "csl": ".create table T (a: long)"}
    server.request("POST", "/v1/rest/mgmt", command, {"Authorization": f"Bearer {server.key}"})
    server.api("sql", {"query": "CREATE DATABASE reports"})
    found = {each["name"]: each for each in ask(server, "GET", "catalog")["databases"]}
    assert [(c["name"], c["documents"]) for c in found[database]["containers"]] == [("c", 1)]
    tables = [(table["kind"], table["name"]) for table in found[database]["tables"]]
    assert tables == [("kqlTable", "T"), ("sqlView", "v")]
    assert found["reports"]["kind"] == "sql"


def test_an_upload_is_read_as_an_import_is(server, database):
    text = b"Prices\n\nid;zip;price\n1;01234;1,5\n2;99999\n1;5;2,5\n3;7;9007199254740993,5\n"
    last, remarks = upload(server, database, "../größe.CSV.gz", gzip.compress(text))
    totals = last["totals"]
    assert (totals["written"], totals["rejected"], totals["conflicts"]) == (2, 2, 1)
    assert [remark.split(":")[1] for remark in remarks if "note" not in remark] == ["5", "6"]
    stored = server.cosmos("GET", f"/dbs/{database}/colls/c/docs").text
    assert '"zip":"01234","price":1.5' in stored
    assert "9007199254740993.5" in stored


def test_an_ambiguous_upload_writes_nothing_until_it_is_explained(server, database):
    text = b"id;n\n1;1,234\n"
    assert "--decimal" in upload(server, database, "a.csv", text)[0]["error"]
    assert server.cosmos("GET", f"/dbs/{database}").status == 404
    assert upload(server, database, "a.csv", text, decimal="comma")[0]["totals"]["written"] == 1


def test_an_upload_reaches_no_other_file(server):
    ask(server, "POST", "uploads", {"name": "a"})
    for method, path in (("POST", "uploads"), ("DELETE", "uploads"), ("POST", "imports")):
        for name in ("..%2Fkey", "..", "missing"):
            assert call(server, method, f"{path}/{name}", {}).status == 404


def test_a_tail_gives_each_change_once_or_says_that_it_skipped(server, database):
    def tail(**after):
        return ask(server, "POST", "tail", {"database": database, "container": "c"} | after)

    server.load(database, "c", [{"id": "a", "n": 1}])
    start = tail()["sequence"]
    server.load(database, "c", [{"id": "a", "n": 2}])
    server.cosmos("DELETE", f"/dbs/{database}/colls/c/docs/a", partition=["a"])
    page = tail(after=start)
    replaced, deleted = page["changes"]
    assert [json.loads(replaced[side])["n"] for side in ("previous", "current")] == [1, 2]
    assert (deleted["operation"], "current" in deleted, page["skipped"]) == ("delete", False, False)
    assert tail(after=page["sequence"])["changes"] == []

    server.load(database, "c", [{"id": str(n)} for n in range(150)])
    page = tail(after=page["sequence"])
    ids = [json.loads(change["current"])["id"] for change in page["changes"]]
    assert (ids, page["skipped"]) == ([str(n) for n in range(50, 150)], True)


def test_a_wait_ends_with_a_write_to_its_own_database(server, database):
    server.load(database, "c", [{"id": "1"}])
    seen = ask(server, "POST", "wait", {"database": database})["sequence"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, server, "POST", "wait", {"database": database, "after": seen})
        server.load("elsewhere", "c", [{"id": "1"}])
        with pytest.raises(TimeoutError):
            waiting.result(0.2)
        server.load(database, "c", [{"id": "2"}])
        assert waiting.result(10)["sequence"] > seen


def test_dashboards_and_sessions_outlast_a_restart_that_no_waiter_delays(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor() as pool:
        token = session(server, key=server.key)["token"]
        waiting = pool.submit(call, server, "POST", "wait", {"database": "none", "after": 0})
        first = ask(server, "PUT", "dashboards/a%2Fb", {"definition": {"n": 1}})
        assert call(server, "PUT", "dashboards/a%2Fb", {"definition": {}}).status == 409
        second = ask(server, "PUT", "dashboards/a%2Fb", first | {"definition": {"n": 2}})
        assert call(server, "PUT", "dashboards/a%2Fb", first).status == 412
        assert (
            call(server, "PUT", "dashboards/b", {"definition": {"a": "x" * 300_000}}).status == 413
        )
        time.sleep(0.1)
        server.stop()
        assert waiting.result().status == 200
        server.start()
        assert json.loads(call(server, "GET", "dashboards", token=token).text) == {
            "dashboards": [second]
        }
        ask(server, "DELETE", "dashboards/a%2Fb")
        assert call(server, "PUT", "dashboards/a%2Fb", second).status == 404


def test_activity_times_each_kind_of_request(server, database):
    server.load(database, "c", [{"id": "1"}])
    server.api("sql", {"query": "WAITFOR DELAY '00:00:00.3'"})
    for _ in range(3):
        server.cosmos("GET", f"/dbs/{database}/colls/c/docs/1", partition=["1"])
    now = time.time() * 1000
    while not (samples := ask(server, "GET", "activity")["samples"]) or samples[-1]["time"] < now:
        time.sleep(0.05)
    assert sum(sample["read"]["count"] for sample in samples if "read" in sample) >= 3
    metrics = server.request("GET", "/metrics", None, {"Authorization": f"Bearer {server.key}"})
    totals = re.findall(r"transactions_total\{.*\} (\d+)", metrics.text)
    assert sum(sample["transactions"] for sample in samples) == sum(map(int, totals))
    assert max(s["analytics"]["p99Microseconds"] for s in samples if "analytics" in s) >= 300_000
