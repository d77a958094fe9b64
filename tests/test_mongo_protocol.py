"""The handshake, logins, TLS and the bytes of messages."""

import base64
import hashlib
import hmac
import random
import socket
import struct

import bson
import pytest
from harness import Server
from mongo_harness import mongo_client
from pymongo import MongoClient
from pymongo.errors import OperationFailure

OP_QUERY, OP_MSG = 2004, 2013


def frame(body, operation=OP_MSG):
    return struct.pack("<4i", 16 + len(body), 7, 0, operation) + body


def message(command, flags=0, **sequences):
    body = struct.pack("<Ib", flags, 0) + bson.encode(command | {"$db": "wire"})
    for name, documents in sequences.items():
        content = name.encode() + b"\0" + b"".join(map(bson.encode, documents))
        body += struct.pack("<bi", 1, 4 + len(content)) + content
    return frame(body)


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


class Wire:
    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.mongo_port), timeout=30)
        self.input = self.socket.makefile("rb")

    def receive(self):
        """None if the server has hung up."""
        if not (header := self.input.read(16)):
            return None
        length, _, answered, operation = struct.unpack("<4i", header)
        assert answered == 7
        return bson.decode(self.input.read(length - 16)[5 if operation == OP_MSG else 20 :])

    def send(self, data):
        self.socket.sendall(data)
        return self.receive()

    def run(self, command, **options):
        return self.send(message(command, **options))

    def prove(self, key):
        """SCRAM as the RFC has it, short of the empty last step. Gives the client's proof."""
        first = b"n=parallax,r=nonce"
        start = {"saslStart": 1, "mechanism": "SCRAM-SHA-256", "payload": b"n,," + first}
        challenge = self.run(start)["payload"]
        nonce, salt, rounds = (part[2:] for part in challenge.split(b","))
        salted = hashlib.pbkdf2_hmac("sha256", key.encode(), base64.b64decode(salt), int(rounds))
        client_key = hmac.digest(salted, b"Client Key", "sha256")
        final = b"c=biws,r=" + nonce
        transcript = b",".join([first, challenge, final])
        signature = hmac.digest(hashlib.sha256(client_key).digest(), transcript, "sha256")
        proof = base64.b64encode(bytes(a ^ b for a, b in zip(client_key, signature, strict=True)))
        step = {"saslContinue": 1, "payload": final + b",p=" + proof}
        assert self.run(step)["done"] is False
        return step

    def log_in(self, key):
        self.prove(key)
        assert self.run({"saslContinue": 1, "payload": b""})["done"]


@pytest.fixture
def wire(server):
    connection = Wire(server)
    with connection.socket, connection.input:
        yield connection


def test_tls_and_the_printed_connection_string_work(server):
    trusting = {"tls": True, "tlsCAFile": str(server.data / "certificate.pem")}
    for client in (mongo_client(server, **trusting), MongoClient(server.mongo_connection_string)):
        with client:
            client.wire.tls.replace_one({}, {"text": "x" * 300_000}, upsert=True)
            assert len(client.wire.tls.find_one()["text"]) == 300_000


def test_only_tls_is_taken_on_an_address_that_does_not_count_as_loopback(tmp_path):
    with Server(tmp_path, "--host", "::ffff:127.0.0.1") as server:
        assert "only TLS" in Wire(server).run({"hello": 1})["errmsg"]
        with MongoClient(server.mongo_connection_string) as client:
            assert client.wire.c.find_one() is None


@pytest.mark.parametrize(
    ("options", "code"),
    [({"password": "wrong"}, 18), ({"username": "root"}, 18), ({"authMechanism": "PLAIN"}, 334)],
)
def test_a_bad_login_fails(server, options, code):
    with mongo_client(server, **options) as client, pytest.raises(OperationFailure) as caught:
        client.admin.command("ping")
    assert caught.value.code == code


def test_every_command_but_the_greetings_needs_a_login(wire):
    commands = wire.run({"listCommands": 1})["commands"]
    refused = {name for name in commands if wire.run({name: "c"}).get("code") == 13}
    greetings = "hello isMaster ismaster ping buildInfo buildinfo saslStart saslContinue logout"
    greetings += " connectionStatus endSessions listCommands whatsmyuri"
    assert set(commands) - refused == set(greetings.split())


def test_a_login_counts_only_when_whole_and_its_proof_only_once(server, wire):
    assert wire.run({"saslContinue": 1, "payload": b""})["code"] == 17
    proof = wire.prove(server.key)
    assert wire.run({"find": "c"})["code"] == 13
    wire.run({"saslStart": 1, "mechanism": "SCRAM-SHA-256", "payload": b"n,,n=parallax,r=nonce"})
    assert wire.run(proof)["code"] == 18
    wire.log_in(server.key)
    assert wire.run({"find": "c"})["ok"]
    wire.run({"logout": 1})
    assert wire.run({"find": "c"})["code"] == 13


def test_a_legacy_query_may_only_greet(wire):
    def query(command):
        return wire.send(
            frame(b"\0" * 4 + b"admin.$cmd\0" + b"\0" * 8 + bson.encode(command), OP_QUERY)
        )

    assert query({"isMaster": 1})["maxWireVersion"] == 25
    assert query({"ping": 1})["code"] == 352


def test_a_stranger_cannot_send_a_large_message(wire):
    reply = wire.run({"ping": 1, "padding": "x" * 1_000_000})
    assert reply["code"] == 13 and "requires authentication" in reply["errmsg"]
    assert wire.run({"ping": 1})["ok"]


@pytest.mark.parametrize("length", [0, 15, 48_000_001, -1])
def test_an_impossible_length_ends_the_connection(wire, length):
    assert wire.send(struct.pack("<4i", length, 7, 0, OP_MSG)) is None


def test_a_first_message_whose_length_looks_like_tls_is_plain(wire):
    padding = 0x316 - len(message({"ping": 1, "comment": ""}))
    assert wire.run({"ping": 1, "comment": "x" * padding})["ok"]


def test_messages_may_come_together_or_in_pieces(wire):
    ping = message({"ping": 1})
    wire.socket.sendall(ping * 2000 + ping[:2])
    assert all(wire.receive()["ok"] for _ in range(2000))
    assert wire.send(ping[2:])["ok"]


def test_a_checksum_is_checked(wire):
    signed = frame(message({"ping": 1}, flags=1)[16:] + b"\0" * 4)[:-4]
    assert wire.send(signed + struct.pack("<I", crc32c(signed)))["ok"]
    assert "checksum" in wire.send(signed + b"\0" * 4)["errmsg"]


def test_a_deep_command_is_refused(wire):
    deep = bson.encode({})
    for _ in range(5000):
        deep = struct.pack("<i", len(deep) + 8) + b"\3a\0" + deep + b"\0"
    assert wire.send(frame(b"\0" * 5 + deep))["code"] == 15


def test_damaged_messages_are_all_answered(server, wire):
    wire.log_in(server.key)
    document = {"_id": 1, "a": [1.5, {"b": "text"}], "r": bson.Regex("a+"), "n": None}
    update = {"q": {"a.b": "text"}, "u": {"$set": {"a.$.c": 1}}, "upsert": True, "multi": True}
    samples = [
        message({"insert": "fuzz", "ordered": False}, documents=[document, {"x": b"y"}]),
        message({"update": "fuzz"}, updates=[update]),
        message({"find": "fuzz", "filter": {"a": {"$gt": 1}}, "sort": {"a": 1}, "skip": 1}),
        message({"aggregate": "fuzz", "pipeline": [{"$unwind": "$a"}], "cursor": {"batchSize": 9}}),
        message({"findAndModify": "fuzz", "query": {"_id": 1}, "remove": True, "fields": {"a": 1}}),
        message({"bulkWrite": 1}, ops=[{"delete": 0, "filter": {}}], nsInfo=[{"ns": "wire.fuzz"}]),
    ]
    chance = random.Random(1)
    codes = set()
    for _ in range(3000):
        body = bytearray(chance.choice(samples)[20:])
        at = chance.randrange(len(body))
        body[at] = chance.choice([0, 1, 3, 4, 16, 255, body[at] ^ 1, chance.randrange(256)])
        kept = body[: chance.randrange(len(body))] if chance.random() < 0.1 else body
        codes.add(wire.send(frame(b"\0" * 4 + kept)).get("code"))
    assert codes >= {None, 17, 22, 59, 40415} and 1 not in codes
