"""Read regions, each behind a wire to its primary that tests can slow, block or cut."""

import http.client
import queue
import socket
import threading
import time
from contextlib import suppress

from harness import Server
from job_harness import eventually


class Wire:
    """Relays loopback connections to `target`, whose port may change."""

    def __init__(self, target):
        self.target = target
        self.delay = 0  # In seconds, of each piece on its way back.
        self.flowing = threading.Event()
        self.flowing.set()
        self.is_cut = False
        self.sockets = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.spawn(self.accept)

    def spawn(self, work, *arguments):
        def run():
            with suppress(OSError):
                work(*arguments)

        threading.Thread(target=run, daemon=True).start()

    def accept(self):
        while True:
            self.spawn(self.relay, self.listener.accept()[0])

    def relay(self, near):
        with near, socket.create_connection(("127.0.0.1", self.target.port)) as far:
            self.sockets.append(near)
            if self.is_cut:
                return
            requests, replies = queue.Queue(), queue.Queue()
            for sink, pieces in ((far, requests), (near, replies)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.spawn(self.take, near if sink is far else far, pieces, sink is near)
            self.spawn(self.give, far, requests)
            self.give(near, replies)

    def take(self, source, pieces, is_delayed):
        try:
            while piece := source.recv(1 << 20):
                pieces.put((time.monotonic() + self.delay * is_delayed, piece))
        finally:
            pieces.put(None)

    def give(self, sink, pieces):
        for due, piece in iter(pieces.get, None):
            time.sleep(max(0, due - time.monotonic()))
            self.flowing.wait()
            sink.sendall(piece)
        sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        self.is_cut = True
        while self.sockets:
            with suppress(OSError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_cut, self.delay = False, 0
        self.flowing.set()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.cut()
        self.flowing.set()


def call(server, method, path, body=None):
    return server.request(method, f"/api/{path}", body, {"Authorization": f"Bearer {server.key}"})


def describe(server):
    """Empty while the server is restarting."""
    with suppress(OSError, http.client.HTTPException):
        server.connections = threading.local()
        if (reply := call(server, "GET", "regions")).status == 200:
            return reply.json
    return {}


class Region(Server):
    def __init__(self, folder, primary, name="West", *options):
        self.wire = Wire(primary)
        following = ("--follow", self.wire.url, "--follow-key", primary.key, "--region", name)
        super().__init__(folder, *following, *options)

    def __enter__(self):
        self.start().await_state("following")
        return self

    def __exit__(self, *_):
        self.stop()
        self.wire.close()

    def await_state(self, state):
        return eventually(lambda: (now := describe(self)).get("state") == state and now)

    def catch_up(self):
        goal = eventually(lambda: describe(self.wire.target))["sequence"]
        eventually(lambda: describe(self).get("sequence", 0) >= goal)

    def promote(self, *options):
        done = self.run("promote", *options)
        assert done.returncode == 0, done.stderr
        self.connections = threading.local()
        return done.stdout
