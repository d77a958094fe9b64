"""What the TDS server does with clients that are slow, gone, too many or wrong."""

import contextlib
import random
import resource
import socket
import struct
import subprocess
import time

import pytest
from harness import BINARY, Server
from tds_client import (
    ATTENTION,
    BATCH,
    BULK_LOAD,
    CALL,
    DONE_ATTENTION,
    LOGIN,
    NO_HEADERS,
    PRELOGIN,
    Client,
    error_of,
    login_message,
    row_count,
)

SILENT = "SELECT MAX(a.n * b.n % (c.n + 1) + d.n) FROM d..n a, d..n b, d..n c, d..n d"
ENDLESS = "SELECT a.n, b.n, c.id FROM d..n a, d..n b, d..n c"


@pytest.fixture(scope="module", autouse=True)
def numbers(server):
    server.load("d", "n", ({"id": f"number {n}", "n": n} for n in range(1000)))


def await_requests(server, count):
    """Waits until so many requests are running over TDS."""
    query = "SELECT COUNT(*) FROM sys.dm_exec_requests WHERE session_id <> @@SPID"
    deadline = time.monotonic() + 30
    while server.sql("master", query) != [[count]]:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("query", [SILENT, ENDLESS], ids=["silent", "sending"])
def test_a_query_stops_when_its_client_goes(server, query):
    with Client(server) as client:
        client.start(query)
        await_requests(server, 1)
    await_requests(server, 0)


@pytest.mark.parametrize("query", [SILENT, ENDLESS], ids=["silent", "sending"])
def test_attention_stops_a_query_and_keeps_the_connection(server, query):
    with Client(server) as client:
        client.start(query)
        await_requests(server, 1)
        client.send(ATTENTION, b"")
        client.receive()
        assert client.receive() == DONE_ATTENTION
        assert row_count(client.run("SELECT n FROM d..n")) == 1000


def test_attention_that_races_a_query_never_stops_the_next(server):
    with Client(server) as client:
        for delay in range(50):
            client.start("SELECT 1")
            time.sleep(delay / 20_000)
            client.send(ATTENTION, b"")
            client.receive()
            assert client.receive() == DONE_ATTENTION
            assert row_count(client.run("SELECT 1")) == 1


def test_kill_closes_the_connection(server):
    with Client(server) as client, Client(server) as killer:
        client.start(SILENT)
        await_requests(server, 1)
        query = "SELECT session_id FROM sys.dm_exec_requests WHERE session_id <> @@SPID"
        assert error_of(killer.run(f"KILL {server.sql('master', query)[0][0]}")) is None
        await_requests(server, 0)
        assert client.is_closed()


def test_a_query_that_waits_for_its_client_can_be_cancelled(server):
    with Client(server) as client:
        client.start(ENDLESS)
        await_requests(server, 1)
        key = {"Authorization": f"Bearer {server.key}"}
        sent = [0]
        while sent[-1] == 0 or sent[-1] != sent[-2]:
            time.sleep(0.1)
            [query] = server.request("GET", "/api/queries", None, key).json["queries"]
            sent.append(query["rows"])
        assert server.request("DELETE", f"/api/queries/{query['id']}", None, key).status == 200
        await_requests(server, 0)
        assert "cancelled".encode("utf-16-le") in client.receive()[-200:]
        assert row_count(client.run("SELECT n FROM d..n")) == 1000


def test_a_search_for_files_stops_when_its_client_goes(server):
    for n in range(1000):
        (server.data / "files" / str(n)).mkdir()
    (server.data / "files/a.csv").write_text("1")
    paths = ", ".join([f"'{server.data}/files/**'"] * 100)
    with Client(server) as client:
        query = f"SELECT * FROM OPENROWSET(BULK ({paths}), FORMAT = 'CSV') r"
        client.start(" UNION ALL ".join([query] * 100))
        await_requests(server, 1)
    await_requests(server, 0)


def test_a_full_temporary_table_is_read_in_little_memory(tmp_path):
    with Server(tmp_path) as server, Client(server) as client:
        client.run("CREATE TABLE #t (n int) INSERT #t SELECT * FROM GENERATE_SERIES(1, 250000)")
        assert row_count(client.run("SELECT n FROM #t WHERE n % 10 = 0")) == 25_000
        assert server.memory_bytes("VmHWM") < 600 << 20


def test_clients_that_do_not_read_hold_up_nobody(server):
    with contextlib.ExitStack() as stack:
        for _ in range(34):  # More than may be at work at once.
            stalled = stack.enter_context(Client(server))
            stalled.start("WHILE 1 = 1 SELECT REPLICATE(CAST(SPACE(8000) AS varchar(max)), 200)")
        await_requests(server, 34)
        with Client(server) as client:
            assert row_count(client.run("SELECT n FROM d..n")) == 1000
    await_requests(server, 0)


def test_connections_past_the_limit_are_told_so(tmp_path):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.ExitStack() as stack, Server(tmp_path) as server:
        clients = [stack.enter_context(Client(server)) for _ in range(1000)]
        with contextlib.closing(Client(server)) as late:
            assert error_of(late.log_in()) == (
                17809,
                "the limit of 1000 connections has been reached",
            )
        assert row_count(clients[0].run("SELECT 1")) == 1
        clients[1].start("WHILE 1 = 1 SET NOCOUNT ON")  # None of them delays the server's exit.


def call(procedure, *parameters):
    return NO_HEADERS + struct.pack("<HHH", 0xFFFF, procedure, 0) + b"".join(parameters)


@pytest.mark.parametrize(
    ("kind", "body", "number", "words"),
    [
        (BULK_LOAD, b"\x81", 40515, "bulk load is not supported"),
        (CALL, call(2), 40515, "a server-side cursor is not supported"),
        (CALL, call(10, b"\0\0\xf3"), 40515, "parameter 1: a table-valued parameter"),
        (CALL, call(10, b"\0\0\x6d\x08\x08" + struct.pack("<d", 1e999)), 8023, "must be finite"),
        (CALL, call(10, b"\0\0\x1f" * 2101), 8003, "2100 parameters"),
        (CALL, call(99), 4002, "no procedure number 99"),
        (14, NO_HEADERS + b"\x01\0", 40515, "a distributed transaction"),
        (BATCH, NO_HEADERS + b"\0\xd8", 4002, "half of a surrogate pair"),
        (BATCH, NO_HEADERS + bytes(16 << 20), 4002, "the limit of 16384 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_request_keeps_the_connection(server, kind, body, number, words):
    with Client(server) as client:
        found, message = error_of(client.ask(kind, body))
        assert found == number and words in message
        assert row_count(client.run("SELECT 1")) == 1


def test_a_withdrawn_request_is_not_run(server):
    with Client(server) as client:
        client.send(BATCH, NO_HEADERS + "CREATE DATABASE withdrawn".encode("utf-16-le"), status=3)
        client.receive()
    assert server.sql("master", "SELECT DB_ID('withdrawn')") == [[None]]


@pytest.mark.parametrize(
    ("kind", "body", "words"),
    [
        (BATCH, NO_HEADERS + "SELECT 1".encode("utf-16-le"), "expected LOGIN7"),
        (LOGIN, login_message("parallax", "", version=0x71000001), "TDS before 7.3"),
        (LOGIN, login_message("parallax", "wrong"), "ogin failed"),
        (LOGIN, bytes(200_000), "the limit of 128 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_login_closes_the_connection(server, kind, body, words):
    with contextlib.closing(Client(server)) as client:
        client.greet()
        assert words in error_of(client.ask(kind, body))[1]
        assert client.is_closed()


def test_damaged_messages_harm_nothing(server):
    chance = random.Random(1)
    text = "SELECT @p".encode("utf-16-le")
    statement = b"\0\0\xe7\x40\x1f" + bytes(5) + struct.pack("<H", len(text)) + text
    samples = [
        (CALL, call(10, statement)),
        (BATCH, NO_HEADERS + text),
        (14, NO_HEADERS + b"\7\0\0\1"),
    ]

    def damaged(body):
        body = bytearray(body)
        for _ in range(chance.randint(1, 3)):
            body[chance.randrange(len(body))] = chance.choice([0, 255, chance.randrange(256)])
        return bytes(body[: chance.choice([None, chance.randrange(len(body))])])

    with Client(server) as client:
        for _ in range(500):
            kind, body = chance.choice(samples)
            assert client.ask(kind, damaged(body))[-13] in (0xFD, 0xFE)
        for _ in range(100):
            with contextlib.closing(Client(server)) as stranger, contextlib.suppress(OSError):
                stranger.socket.sendall(
                    damaged(bytes([PRELOGIN, 1, 0, 15, 0, 0, 0, 0, 1, 0, 6, 0, 1, 255, 1]))
                )
                stranger.send(PRELOGIN, chance.randbytes(50))
                stranger.socket.shutdown(socket.SHUT_WR)
                stranger.input.read()
        assert row_count(client.run("SELECT 1")) == 1


def test_off_loopback_no_password_is_taken_in_clear(tmp_path):
    # This address reaches only this machine, but the server does not count it as loopback.
    with Server(tmp_path, "--host", "::ffff:127.0.0.1") as server:
        required = 3
        with contextlib.closing(Client(server)) as client:
            assert client.greet() == required
            assert client.is_closed()
        with contextlib.closing(Client(server)) as client:
            assert client.greet(encryption=0) == required  # It offered to encrypt only its login.
            client.send(LOGIN, login_message("parallax", server.key))
            assert b"\xad" not in client.input.read()


def test_a_chosen_port_that_is_taken_is_named(server, tmp_path):
    command = [BINARY, "serve", "--data", tmp_path, "--port", "0", "--sql-port", server.sql_port]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=30)
    assert done.returncode == 1 and f"port {server.sql_port}" in done.stderr


@pytest.mark.slow
def test_ten_million_rows_reach_a_slow_client_in_constant_memory(server):
    with contextlib.closing(Client(server)) as idler, Client(server) as client:
        assert (
            row_count(client.run("SELECT a.n, b.id FROM d..n a, d..n b WHERE a.n < 100")) == 100_000
        )
        before = most = server.memory_bytes() >> 20
        client.start(f"{ENDLESS} WHERE a.n < 10")
        received, tail = 0, b""
        for count, packet in enumerate(client.packets()):
            received += len(packet)
            tail = tail[-13:] + packet
            if count % 1000 == 0:
                time.sleep(3 if count == 0 else 0.3)
                most = max(most, server.memory_bytes() >> 20)
        assert row_count(tail) == 10_000_000
        print(f"{received >> 20} MiB sent; resident memory went from {before} to {most} MiB")
        assert received > 400 << 20 and most - before < 128
        assert idler.is_closed()  # It never logged in.
