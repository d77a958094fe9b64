"""MongoDB's own driver on a Parallax server, and a real mongod to compare with."""

import socket
import subprocess
import time
import urllib.parse
from contextlib import contextmanager

from harness import TESTS
from pymongo import MongoClient

PEERS = TESTS.parent / ".deps/peers/bin"


def mongo_uri(server, key=None):
    password = urllib.parse.quote(key or server.key, safe="")
    return f"mongodb://parallax:{password}@127.0.0.1:{server.mongo_port}/"


def mongo_client(server, key=None, **options):
    return MongoClient(mongo_uri(server, key), **options)


@contextmanager
def mongod(folder, replica_set=False):
    """Gives a client of a new mongod. Change streams need a replica set, which starts slower."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [PEERS / "mongod", "--dbpath", folder, "--port", str(port), "--nounixsocket"]
    command += ["--bind_ip=127.0.0.1", "--setParameter=diagnosticDataCollectionEnabled=false"]
    command += ["--replSet=peer"] if replica_set else []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            with MongoClient("127.0.0.1", port, directConnection=True) as client:
                if replica_set:
                    members = [{"_id": 0, "host": f"127.0.0.1:{port}"}]
                    client.admin.command("replSetInitiate", {"_id": "peer", "members": members})
                    while not client.admin.command("hello")["isWritablePrimary"]:
                        time.sleep(0.05)
                yield client
        finally:
            process.kill()
