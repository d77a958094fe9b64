"""What an operator sees of a server: probes, logs, metrics, and how it stops."""

import http.client
import itertools
import json
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pymssql
import pytest
from harness import BINARY, FREE_PORTS, Server
from job_harness import eventually
from mongo_harness import mongo_client
from object_stores import free_ports
from prometheus_client.parser import text_string_to_metric_families
from pymongo.errors import OperationFailure, PyMongoError

CONTAINER = "/dbs/d/colls/c"
ENDLESS_SQL = "SELECT MAX(a.n * b.n % (c.n + 1)) FROM big a CROSS JOIN big b CROSS JOIN big c"
ENDLESS_NOSQL = "SELECT VALUE SUM(x * y * z) FROM c JOIN x IN c.a JOIN y IN c.a JOIN z IN c.a"


def scrape(server):
    """Each sample's value, by its name and the values of its labels."""
    headers = {"Authorization": f"Bearer {server.read_only_key}"}
    text = server.request("GET", "/metrics", headers=headers).text
    families = list(text_string_to_metric_families(text))
    assert all(family.documentation and family.type != "unknown" for family in families)
    samples = [sample for family in families for sample in family.samples]
    found = {(s.name.removeprefix("parallax_"), *s.labels.values()): s.value for s in samples}
    assert len(found) == len(samples)
    return found


def await_requests(server, protocol, count):
    own = protocol == "http"
    eventually(lambda: scrape(server)["requests_in_flight", protocol] == count + own)


def probe(port, path):
    with suppress(ConnectionError):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, json.load(reply)["status"]


def sql_cursor(server):
    login = {"user": "parallax", "password": server.key, "database": "d", "autocommit": True}
    return pymssql.connect("127.0.0.1", port=server.sql_port, **login).cursor()


def add_procedure(server, milliseconds):
    """Gives a call that writes a document, and keeps the server busy for that long."""
    body = f"""function (n) {{
        __.createDocument(__.getSelfLink(), {{id: String(n), pk: "p"}});
        for (const end = Date.now() + {milliseconds}; Date.now() < end;);
    }}"""
    assert server.api("import/d/c?partitionKey=/pk", "").status == 200
    assert server.cosmos("POST", f"{CONTAINER}/sprocs", {"id": "s", "body": body}).status == 201
    return lambda n: server.cosmos("POST", f"{CONTAINER}/sprocs/s", [n], partition=["p"])


@contextmanager
def started(folder, *options, **variables):
    """A server that may not be ready yet, with its output in pipes."""
    command = [BINARY, "serve", "--data", folder / "data", *options]
    environment = Server(folder).environment | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def only_until(deadline):
    """Skips the test if a busy machine has made these checks too late."""
    try:
        yield
    except Exception:
        if time.monotonic() > deadline:
            pytest.skip("the machine was too slow")
        raise


def on_port(port):
    return ["--port", str(port), *FREE_PORTS[2:]]


def test_metrics_count_what_each_api_did(server):
    server.load("d", 'odd"name', [{"id": "1"}])
    before = scrape(server)
    assert server.cosmos("GET", "/dbs/d").status == 200
    assert server.cosmos("GET", "/dbs/gone").status == 404
    assert server.request("POST", "/v1/rest/query", {}).status == 401
    assert probe(server.port, "/readyz") == (200, "ready")
    cursor = sql_cursor(server)
    with pytest.raises(pymssql.Error):
        cursor.execute("SELECT nonsense")
    with mongo_client(server) as client:
        client.d.people.insert_one({})
        with pytest.raises(OperationFailure):
            client.d.command("nonsense")
        after = scrape(server)

    def rise(*key):
        return after[key] - before[key]

    for api in ("cosmos", "kusto", "tds", "mongo"):
        assert rise("requests_total", api, "client_error") == 1
    assert rise("requests_total", "cosmos", "ok") == 1
    assert rise("request_duration_seconds_count", "cosmos") == 2
    assert 0 < rise("request_duration_seconds_sum", "cosmos") < 60
    buckets = {k[1]: v for k, v in after.items() if k[0] == "commit_duration_seconds_bucket"}
    assert list(buckets) == sorted(buckets, key=float)
    assert list(buckets.values()) == sorted(buckets.values())
    assert buckets["+Inf"] == after["commit_duration_seconds_count",] > 0
    assert after["connections", "tds"] == 1 and after["connections", "mongo"] > 0
    assert after["container_documents", "d", 'odd"name'] == 1
    assert after["lake_lag_seconds", "d", 'odd"name'] >= 0
    assert after["writable",] == 1 and after["storage_bytes", "store"] > 0
    assert 0 < after["disk_free_bytes",] < after["disk_size_bytes",]
    assert after["memory_resident_bytes",] > 2**16


def test_a_server_that_cannot_write_is_alive_but_not_ready(tmp_path):
    with Server(tmp_path, "--min-free-disk", "1000000GB") as server:
        assert probe(server.port, "/healthz") == (200, "ok")
        assert probe(server.port, "/readyz") == (503, "unwritable")
        assert server.api("import/d/c", "{}").status == 429
        metrics = scrape(server)
        assert (metrics["writable",], metrics["requests_total", "admin", "throttled"]) == (0, 1)
        assert metrics["log_events_total", "warning"] > 0


def test_a_service_tells_systemd_and_logs_json_with_no_secret(tmp_path):
    [port], key = free_ports(1), "c2VjcmV0c2VjcmV0"
    options = [*on_port(port), "--key", key, "--quiet", "--log-format=json", "--log-level=debug"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(60)
        address = "@" + systemd.getsockname()[1:].decode()
        with started(tmp_path, *options, NOTIFY_SOCKET=address) as process:
            assert systemd.recv(100) == b"READY=1"
            with socket.create_connection(("127.0.0.1", port)) as client:
                request = b'GET /api/","level":"\\\xff\xc2\x85?key=%b HTTP/1.1\r\n' % key.encode()
                client.sendall(request + b"Authorization: Bearer %b\r\n\r\n" % key.encode())
                assert client.recv(10) == b"HTTP/1.1 4"
            process.terminate()
            assert systemd.recv(100) == b"STOPPING=1"
            printed, log = process.communicate(timeout=60)
    assert (process.returncode, printed) == (0, b"") and key.encode() not in log
    events = [json.loads(line) for line in log.decode().splitlines()]
    assert [event["message"] for event in events] == ["serving", "request", "stopping", "stopped"]
    assert (events[1]["level"], events[1]["path"]) == ("debug", '/api/","level":"\\\ufffd\x85')


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_text_forges_a_log_line(tmp_path, form):
    forged = "x\r\n2030-01-01T00:00:00.000Z info \x1b[2J\u2028all is well"
    with started(tmp_path, "--host", forged, "--log-format", form) as process:
        [line] = process.communicate(timeout=60)[1].decode().splitlines()
    assert process.returncode == 1 and line.isprintable() and "all is well" in line
    assert (json.loads(line)["level"] if form == "json" else line.split()[1]) == "error"


def test_stopping_answers_or_refuses_every_request(tmp_path):
    with Server(tmp_path) as server, mongo_client(server) as mongo, ThreadPoolExecutor(16) as pool:
        server.load("d", "big", [{"id": str(n), "n": n} for n in range(5000)])
        server.load("d", "wide", [{"id": "1", "a": list(range(5000))}])
        run_script = add_procedure(server, 600)
        busy, idle = sql_cursor(server), sql_cursor(server)
        mongo.d.people.insert_one({})
        as_query = {"x-ms-documentdb-isquery": "true"}
        queries = [
            pool.submit(server.api, "sql", {"database": "d", "query": ENDLESS_SQL}),
            pool.submit(
                server.cosmos, "POST", "/dbs/d/colls/wide/docs", {"query": ENDLESS_NOSQL}, as_query
            ),
        ]
        over_tds = pool.submit(busy.execute, ENDLESS_SQL)
        await_requests(server, "http", 2)
        await_requests(server, "tds", 1)
        scripts = [pool.submit(run_script, n) for n in range(8)]
        eventually(lambda: any(script.done() for script in scripts))

        began = time.monotonic()
        server.process.terminate()
        with only_until(began + 0.9):  # After a second it may have gone.
            eventually(lambda: probe(server.port, "/readyz") != (200, "ready"))
            assert probe(server.port, "/readyz") == (503, "stopping")
            refused = server.cosmos("POST", f"{CONTAINER}/docs", {"id": "late", "pk": "p"})
            assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
            with pytest.raises(pymssql.Error, match="40613"):
                idle.execute("SELECT 1")
            with pytest.raises(PyMongoError, match="stopping"):
                mongo.d.people.insert_one({})
        assert server.process.wait(timeout=30) == 0

        assert [query.result().status for query in queries] == [503, 503]
        assert "stopping" in str(over_tds.exception())
        statuses = [script.result().status for script in scripts]
        assert set(statuses) == {200, 503}
        server.start()
        written = [[str(n)] for n, status in enumerate(statuses) if status == 200]
        assert server.sql("d", "SELECT id FROM c ORDER BY id") == written


@pytest.mark.slow
def test_a_second_signal_ends_it_at_once(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor() as pool:
        server.load("d", "big", [{"id": str(n), "n": n} for n in range(5000)])
        pool.submit(server.api, "sql", {"database": "d", "query": ENDLESS_SQL})
        await_requests(server, "http", 1)
        eventually(lambda: server.process.send_signal(signal.SIGINT) or server.process.poll())
        assert server.process.returncode == 128 + signal.SIGINT
        server.start()
        assert server.sql("d", "SELECT COUNT(*) FROM big") == [[5000]]


@pytest.mark.slow
def test_an_index_build_is_given_up_whole(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor() as pool:
        with mongo_client(server) as client:
            keys = (range(n * 100, n * 100 + 100) for n in range(20_000))
            client.d.c.insert_many({"keys": list(each)} for each in keys)
            build = pool.submit(client.d.c.create_index, "keys", unique=True)
            await_requests(server, "mongo", 1)
            server.stop()
            # A quick machine may finish in the second that it is given.
            assert build.exception() is None or "stopping" in str(build.exception())
        server.start()
        with mongo_client(server) as client:
            assert ("keys_1" in client.d.c.index_information()) == (build.exception() is None)


@pytest.mark.slow
def test_no_write_is_left_in_doubt(tmp_path):
    def write(writer):
        for n in itertools.count():
            key = f"{writer} {n}"
            try:
                reply = server.cosmos("POST", f"{CONTAINER}/docs", {"id": key})
            except ConnectionError:
                return
            assert reply.status in (201, 503)
            if reply.status == 201:
                acknowledged.append([key])

    acknowledged = []
    with Server(tmp_path) as server, ThreadPoolExecutor(8) as pool:
        server.load("d", "c", [])
        writers = [pool.submit(write, n) for n in range(8)]
        eventually(lambda: len(acknowledged) > 200)
        server.stop()
        assert [writer.result() for writer in writers] == [None] * 8
        server.start()
        assert sorted(server.sql("d", "SELECT id FROM c")) == sorted(acknowledged)


@pytest.mark.slow
def test_a_silent_object_store_delays_neither_probes_nor_stopping(tmp_path):
    [port] = free_ports(1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "not-a-secret",
        }
        options = [*on_port(port), "--lake", "s3://lake/a"]
        with started(tmp_path, *options, **variables) as process:
            assert eventually(lambda: probe(port, "/readyz")) == (503, "starting")
            assert probe(port, "/healthz") == (200, "ok")
            process.terminate()
            assert b'step="starting"' in process.communicate(timeout=30)[1]
