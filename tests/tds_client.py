"""Just enough of a TDS client to send what real drivers will not."""

import re
import socket
import struct

BATCH, CALL, ATTENTION, BULK_LOAD, LOGIN, PRELOGIN = 1, 3, 6, 7, 16, 18
NO_ENCRYPTION = 2
NO_HEADERS = struct.pack("<I", 4)
DONE_ATTENTION = b"\xfd\x20" + bytes(11)
SERVER_NAME = b"\x08" + "Parallax".encode("utf-16-le")


def login_message(user, password, database="", version=0x74000004):
    scrambled = bytes((b << 4 & 0xFF | b >> 4) ^ 0xA5 for b in password.encode("utf-16-le"))
    fields = {40: user.encode("utf-16-le"), 44: scrambled, 68: database.encode("utf-16-le")}
    body = bytearray(94)
    for at, value in fields.items():
        struct.pack_into("<HH", body, at, len(body), len(value) // 2)
        body += value
    struct.pack_into("<III", body, 0, len(body), version, 32767)
    return bytes(body)


def error_of(reply):
    """The number and the text of the first error in a reply that has no rows, or None."""
    for found in re.finditer(b"\xaa", reply):
        token = reply[found.end() :]
        if len(token) > 10:
            number, units = struct.unpack_from("<2xi2xH", token)
            if token[10 + 2 * units :].startswith(SERVER_NAME):
                return number, token[10 : 10 + 2 * units].decode("utf-16-le")
    return None


def row_count(reply):
    """That of the statement which ends a reply, which must have succeeded."""
    token, status, count = struct.unpack("<BH2xQ", reply[-13:])
    assert (token, status) == (0xFD, 0x10), error_of(reply)
    return count


class Client:
    """A connection in clear text."""

    def __init__(self, server):
        self.server = server
        self.socket = socket.create_connection(("127.0.0.1", server.sql_port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")

    def __enter__(self):
        reply = self.log_in()
        assert error_of(reply) is None
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.input.close()
        self.socket.close()

    def greet(self, encryption=NO_ENCRYPTION):
        """Gives the encryption that the server chooses."""
        reply = self.ask(PRELOGIN, bytes([1, 0, 6, 0, 1, 0xFF, encryption]))
        return reply[struct.unpack_from(">H", reply, 6)[0]]

    def log_in(self, **options):
        assert self.greet() == NO_ENCRYPTION
        return self.ask(LOGIN, login_message("parallax", self.server.key, **options))

    def send(self, kind, body, status=1):
        pieces = [body[at : at + 4088] for at in range(0, len(body) or 1, 4088)]
        statuses = [0] * (len(pieces) - 1) + [status]
        self.socket.sendall(
            b"".join(
                struct.pack(">BBH4x", kind, flags, len(piece) + 8) + piece
                for flags, piece in zip(statuses, pieces, strict=True)
            )
        )

    def packets(self):
        """The bodies of the packets of one message."""
        status = 0
        while not status & 1:
            header = self.input.read(8)
            if not header:
                raise ConnectionResetError
            status, length = struct.unpack(">xBH4x", header)
            yield self.input.read(length - 8)

    def receive(self):
        return b"".join(self.packets())

    def ask(self, kind, body):
        self.send(kind, body)
        return self.receive()

    def start(self, batch):
        self.send(BATCH, NO_HEADERS + batch.encode("utf-16-le"))

    def run(self, batch):
        self.start(batch)
        return self.receive()

    def is_closed(self):
        try:
            return self.input.read(1) == b""
        except ConnectionResetError:
            return True
