"""Input just past each limit, and work past --memory, on a server that has the least it may."""

import json
import random
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import kql_client
import nosql_client
import pytest
import tds_client
from backup_harness import restore
from harness import Server
from mongo_harness import mongo_client
from pymongo.errors import OperationFailure
from region_harness import Region

KIB, MIB = 1 << 10, 1 << 20
MEMORY = 256 * MIB
THINGS = "/dbs/d/colls/things"
BATCH = {"x-ms-cosmos-is-batch-request": "true", "x-ms-cosmos-batch-atomic": "true"}
UPSERT = {"x-ms-documentdb-is-upsert": "true"}
WAIT = "WAITFOR DELAY '00:05:00'"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small"), "--memory", "256MB") as server:
        server.load("d", "things", [{"id": "a", "list": list(range(100))}])
        with mongo_client(server) as server.mongo:
            server.mongo.d.notes.insert_one({"_id": 1})
            yield server


@pytest.fixture(autouse=True)
def stays_within_its_memory_and_takes_writes(small):
    yield
    assert small.memory_bytes("VmHWM") <= MEMORY
    assert write(small, {"id": "b"}).status in (200, 201, 429)


def write(server, document, partition="b"):
    return server.cosmos("POST", f"{THINGS}/docs", document, UPSERT, [partition])


def nested(levels):
    return "[" * levels + "]" * levels


# Each gives the text of the refusal.


def refusal(reply):
    assert 400 <= reply.status < 500, reply.text[:500]
    return reply.text


def document(text):
    return lambda server: refusal(write(server, '{"id": "b", "v": ' + text() + "}"))


def cosmos(method, path, body, headers=None):
    return lambda server: refusal(server.cosmos(method, path, body(), headers, ["a"]))


def nosql(query):
    return lambda server: refusal(nosql_client.page(server, THINGS, query))


def sql(query):
    return lambda server: refusal(server.api("sql", {"database": "d", "query": query}))


def kql(query):
    return lambda server: refusal(kql_client.ask_as_sql(server, "d", query))


def script(body):
    def run(server):
        server.cosmos("DELETE", f"{THINGS}/sprocs/p")
        server.cosmos("POST", f"{THINGS}/sprocs", {"id": "p", "body": f"function () {{ {body} }}"})
        return refusal(server.cosmos("POST", f"{THINGS}/sprocs/p", partition=["a"]))

    return run


def tds(batch):
    def run(server):
        with tds_client.Client(server) as client:
            return tds_client.error_of(client.run(batch()))[1]

    return run


def mongo(command):
    def run(server):
        with pytest.raises(OperationFailure) as refused:
            reply = server.mongo.d.command(command())
            raise OperationFailure(str(reply["writeErrors"]))
        return str(refused.value)

    return run


def pipeline(*stages, **options):
    return mongo(lambda: {"aggregate": "notes", "pipeline": stages, "cursor": {}, **options})


def head_of_post(server, length, path=f"{THINGS}/docs", is_signed=True, **more):
    headers = {"Host": "127.0.0.1", "Content-Length": length, **UPSERT, **more}
    headers["x-ms-documentdb-partitionkey"] = '["b"]'
    lines = (
        f"{k}: {v}\r\n"
        for k, v in (headers | (server.sign("POST", path) if is_signed else {})).items()
    )
    return f"POST {path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode()


def connect(server, port=None):
    return socket.create_connection(("127.0.0.1", port or server.port), timeout=60)


def bodiless(length, **options):
    """The answer must come though the body never does."""

    def run(server):
        with connect(server) as connection:
            connection.sendall(head_of_post(server, length, **options))
            return connection.makefile().read()

    return run


def many_texts(count):
    """Stages that make so many documents, each with 100 KB of text of its own."""
    text = {"$concat": [{"$toString": "$n"}, "x" * 100_000]}
    return [{"$project": {"n": {"$range": [0, count]}}}, {"$unwind": "$n"}, {"$set": {"t": text}}]


NO_ROOM = "that the server's --memory leaves"
KIBIBYTES = "REPLICATE(CAST(REPLICATE('x', 1024) AS varchar(max)), {})"
LIMITS = {
    "headers": (cosmos("GET", THINGS, lambda: None, {"x": "x" * 64 * KIB}), "65536 bytes"),
    "body": (bodiless(8 * MIB + 1), "larger than 8388608 bytes"),
    "stranger's body": (bodiless(17 * KIB, is_signed=False), "needs an authorization header"),
    "stranger's SQL": (
        bodiless(17 * KIB, path="/api/sql", is_signed=False),
        "needs the account key",
    ),
    "document": (document(lambda: json.dumps("x" * 2 * MIB)), "RequestEntityTooLarge"),
    "document's nesting": (document(lambda: nested(129)), "deeper than 128 levels"),
    "id": (lambda server: refusal(write(server, {"id": "x" * 1024}, "x" * 1024)), "1023"),
    "name": (cosmos("POST", "/dbs", lambda: {"id": "x" * 256}), "255"),
    "patch": (
        cosmos("PATCH", f"{THINGS}/docs/a", lambda: [{"op": "set", "path": "/n", "value": 1}] * 11),
        "10 operations",
    ),
    "batch": (
        cosmos(
            "POST", f"{THINGS}/docs", lambda: [{"operationType": "Read", "id": "a"}] * 101, BATCH
        ),
        "100 operations",
    ),
    "NoSQL text": (nosql("SELECT 1" + " " * 512 * KIB), "the limit is 524288"),
    "NoSQL nesting": (nosql(f"SELECT VALUE {nested(257)}"), "256"),
    "NoSQL joins": (
        nosql("SELECT 1 FROM c" + "".join(f" JOIN j{n} IN c.list" for n in range(11))),
        "10 JOIN",
    ),
    "SQL text": (sql("SELECT 1" + " " * MIB), "1048576"),
    "SQL nesting": (sql("SELECT " + "(" * 257 + "1" + ")" * 257), "256"),
    "SQL columns": (sql("SELECT 1" + ", 1" * 4096), "4096"),
    "SQL joins": (
        sql("SELECT 1 FROM things" + "".join(f" CROSS JOIN things t{n}" for n in range(65))),
        "64",
    ),
    "SQL string": (sql(f"SELECT LEN({KIBIBYTES.format(16 * KIB + 1)})"), "16"),
    "TDS request": (tds(lambda: " " * 8 * MIB), "limit of 16384 KiB"),
    "KQL text": (kql("print 1" + " " * MIB), "1048576"),
    "KQL nesting": (kql("print " + "(" * 257 + "1" + ")" * 257), "256"),
    "KQL rows": (
        kql("set truncationmaxrecords = 1000; range n from 0 to 1000 step 1"),
        "1000 records",
    ),
    "BSON nesting": (
        mongo(lambda: {"insert": "notes", "documents": [{"v": json.loads(nested(101))}]}),
        "100 levels",
    ),
    "pipeline": (pipeline(*[{"$skip": 0}] * 1001), "1000 stages"),
    # These are within every fixed limit.
    "memory to parse": (document(lambda: "[" + "0," * 1_000_000 + "0]"), NO_ROOM),
    "memory of a script": (
        script("const all = []; for (;;) all.push('x'.repeat(1e6) + all.length)"),
        NO_ROOM,
    ),
    "memory of a NoSQL query": (
        nosql(
            "SELECT VALUE COUNT(1) FROM (SELECT DISTINCT VALUE [a, b, REPLICATE('x', 10000)]"
            " FROM c JOIN a IN c.list JOIN b IN c.list)"
        ),
        NO_ROOM,
    ),
    "memory of a SQL result": (
        sql(f"SELECT {KIBIBYTES.format(1)} FROM GENERATE_SERIES(1, 50000)"),
        NO_ROOM,
    ),
    "memory of SQL's strings": (
        sql(f"SELECT MAX({KIBIBYTES.format('value')}) FROM GENERATE_SERIES(1, 2000)"),
        "memory",
    ),
    "memory of a SQL session": (
        sql("".join(f"DECLARE @v{n} varchar(max) = {KIBIBYTES.format(KIB)};" for n in range(60))),
        NO_ROOM,
    ),
    "memory of a KQL result": (
        kql("let T = range n from 1 to 1000 step 1 | extend strrep('x', 1000);" + "T;" * 50),
        NO_ROOM,
    ),
    "memory of a sort": (
        pipeline(*many_texts(900), {"$sort": {"t": 1}}, allowDiskUse=False),
        NO_ROOM,
    ),
    "memory of a group": (
        pipeline(*many_texts(900), {"$group": {"_id": 0, "all": {"$push": "$t"}}}),
        NO_ROOM,
    ),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_input_past_a_limit_is_refused_by_name(small, limit):
    send, words = LIMITS[limit]
    assert words in send(small)


@pytest.mark.parametrize(
    "stage", [{"$sort": {"t": -1}}, {"$group": {"_id": "$t", "n": {"$max": "$n"}}}]
)
def test_a_stage_goes_to_disk_when_the_server_has_less_than_its_own_limit(small, stage):
    numbers = small.mongo.d.notes.aggregate(
        [*many_texts(600), stage, {"$project": {"_id": 0, "n": 1}}]
    )
    found = [each["n"] for each in numbers]
    wanted = sorted(range(600), key=lambda n: f"{n}x", reverse=True)
    assert found == wanted if "$sort" in stage else sorted(found) == sorted(wanted)


def test_bodies_that_do_not_fit_together_get_429(small):
    body = json.dumps({"id": "b", "text": "x" * (2 * MIB - 100)}).encode()
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(small)) for _ in range(150)]
        for connection in connections:
            connection.sendall(head_of_post(small, len(body)) + body[:-1])
        assert write(small, {"id": "b"}).status in (200, 201)
        for connection in connections:
            connection.sendall(body[-1:])
        statuses = {connection.recv(12)[-3:] for connection in connections}
    assert statuses == {b"200", b"429"}


def test_replies_that_nobody_reads_are_refused(small):
    assert write(small, {"id": "b", "text": "x" * (2 * MIB - 100)}).status in (200, 201)
    path = f"{THINGS}/docs/b"
    headers = small.sign("GET", path) | {
        "Host": "127.0.0.1",
        "x-ms-documentdb-partitionkey": '["b"]',
    }
    request = f"GET {path} HTTP/1.1\r\n{''.join(f'{k}: {v}\r\n' for k, v in headers.items())}\r\n"
    with ExitStack() as stack:
        statuses = set()
        for _ in range(150):
            connection = stack.enter_context(connect(small))
            connection.sendall(request.encode() * 5)  # More than the system's buffers take.
            statuses.add(connection.recv(12)[-3:])
            if b"429" in statuses:
                break
    assert statuses == {b"200", b"429"}


def test_a_mongodb_message_that_does_not_fit_is_refused_and_the_connection_goes_on(small):
    notes = small.mongo.d.notes
    with pytest.raises(OperationFailure, match=NO_ROOM):
        notes.insert_many([{"text": "x" * 15_000_000} for _ in range(3)])
    assert notes.count_documents({}) == 1


@contextmanager
def crowded(server):
    """Uploads that have only begun hold nearly all of the pool."""
    with ExitStack() as stack:
        for length in (2 * MIB, 128 * KIB, 20 * KIB):
            answer = b"100"
            while answer == b"100":
                connection = stack.enter_context(connect(server))
                connection.sendall(head_of_post(server, length, Expect="100-continue"))
                answer = connection.recv(12)[-3:]
            assert answer == b"429"
        yield


def test_backups_regions_and_open_cursors_go_on_when_the_pool_is_full(tmp_path):
    texts = [random.Random(n).randbytes(150 * KIB).hex() for n in range(3)]
    with Server(tmp_path / "primary", "--memory", "256MB") as server, mongo_client(server) as mongo:
        server.load("d", "things", [{"id": "a"}])
        assert server.run("backup", tmp_path / "backups").returncode == 0
        with Region(tmp_path / "region", server) as region:
            region.wire.cut()
            server.load("d", "things", [{"id": "b", "text": texts[0]}])
            mongo.d.notes.insert_many({"_id": n, "text": text} for n, text in enumerate(texts))
            notes = mongo.d.notes.find(sort=[("_id", 1)], batch_size=1)
            first = next(notes)
            with crowded(server):
                assert server.cosmos("GET", f"{THINGS}/docs/b", partition=["b"]).status == 429
                assert [note["text"] for note in (first, *notes)] == texts
                assert server.run("backup", tmp_path / "backups").returncode == 0
                region.wire.mend()
                region.catch_up()
    with restore(tmp_path / "backups", tmp_path / "restored") as restored:
        assert restored.sql("d", "SELECT COUNT(*) FROM things") == [[2]]


def test_one_login_cannot_take_every_turn(small):
    small.sql("master", "CREATE LOGIN other WITH PASSWORD = 'long enough'")
    with ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(tds_client.Client(small)).start(WAIT)
        running = "SELECT COUNT(*) FROM sys.dm_exec_requests WHERE session_id <> @@SPID"
        while small.sql("master", running) != [[32]]:
            pass
        other = tds_client.Client(small)
        stack.callback(other.close)
        other.greet()
        other.ask(tds_client.LOGIN, tds_client.login_message("other", "long enough"))
        assert tds_client.row_count(other.run("SELECT 1")) == 1


@pytest.mark.slow
def test_connections_past_the_limit_are_refused(tmp_path):
    hello = b"\x00" * 5 + struct.pack("<i", 31) + b"\x10hello\0\1\0\0\0\2$db\0\6\0\0\0admin\0\0"
    hello = struct.pack("<4i", 16 + len(hello), 1, 0, 2013) + hello
    with Server(tmp_path, "--memory", "256MB") as server:
        for port, request, last_words in (
            (
                server.port,
                b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n",
                b"limit of 1024 connections",
            ),
            (server.mongo_port, hello, b""),
        ):
            with ExitStack() as stack:
                for _ in range(1024):
                    connection = stack.enter_context(connect(server, port))
                    connection.sendall(request)
                    assert connection.recv(4096)
                with connect(server, port) as surplus:
                    surplus.sendall(request if last_words else b"")
                    assert last_words in surplus.makefile("rb").read()
        assert server.memory_bytes("VmHWM") <= MEMORY


@pytest.mark.slow
def test_greedy_queries_together_fail_alone(small):
    greedy = [
        LIMITS[name][0] for name in LIMITS if name.startswith("memory of") and "script" not in name
    ]
    with ThreadPoolExecutor(len(greedy) * 2) as pool:
        refusals = [pool.submit(send, small) for send in greedy * 2]
        statuses = set()
        while not all(each.done() for each in refusals):
            statuses.add(write(small, {"id": "b"}).status)
    assert [each.result() for each in refusals if "memory" not in each.result()] == []
    assert 200 in statuses and statuses <= {200, 201, 429}


@pytest.mark.slow
def test_every_kind_of_query_has_a_time_limit(tmp_path):
    endless = [{"$project": {"n": {"$range": [0, 10_000]}}}, {"$unwind": "$n"}] * 3
    queries = [
        sql("SELECT MAX(value % 7) FROM GENERATE_SERIES(1, CAST(1e15 AS bigint))"),
        kql("range n from 1 to 1000000000000000 step 1 | summarize max(n % 7)"),
        pipeline(*endless, {"$count": "n"}),
    ]
    with Server(tmp_path, "--query-timeout", "1s") as server, mongo_client(server) as server.mongo:
        server.load("d", "things", [{"id": "a"}])
        server.mongo.d.notes.insert_one({})
        with ThreadPoolExecutor() as pool:
            for message in pool.map(lambda send: send(server), queries):
                assert "past the time limit of 1 s" in message
        with server.mongo.d.notes.watch(max_await_time_ms=2500) as changes:
            assert changes.try_next() is None  # A wait for changes is no query.
