"""SeaweedFS and Azurite on loopback, each behind a relay that a test can cut."""

import base64
import http.client
import json
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pyarrow.fs
from harness import TESTS
from lake_harness import wait_until

HOST = "127.0.0.1"
DEPS = TESTS.parent / ".deps"
BUCKET = "lake"


def free_ports(count):
    listeners = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


class Relay:
    """Passes connections on to a port, or while `is_down` drops them, or while `is_silent` passes
    nothing on."""

    def __init__(self, target):
        self.target = target
        self.is_down = False
        self.is_silent = False
        self.listener = socket.create_server((HOST, 0))
        self.url = f"http://{HOST}:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection((HOST, self.target))
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.copy, args=ends, daemon=True).start()

    def copy(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and not self.is_down:
                if not self.is_silent:
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()


@dataclass
class ObjectStore:
    scheme: str
    relay: Relay
    environment: dict  # For Parallax, through the relay.
    reader_options: dict  # For delta-rs, and like `files`, direct.
    files: pyarrow.fs.FileSystem

    def names(self, prefix):
        selector = pyarrow.fs.FileSelector(
            f"{BUCKET}/{prefix}", allow_not_found=True, recursive=True
        )
        return [entry.path for entry in self.files.get_file_info(selector)]


@contextmanager
def running(command, folder, port):
    def answers():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(OSError):
            connection = http.client.HTTPConnection(HOST, port)
            connection.request("GET", "/")
            return connection.getresponse().status < 500

    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    relay = Relay(port)
    try:
        wait_until(answers)
        yield relay
    finally:
        relay.listener.close()
        process.kill()
        process.wait()


@contextmanager
def seaweedfs(folder):
    key_id, secret, region = "tester", "not-a-secret", "us-east-1"
    identity = {"name": key_id, "actions": ["Admin", "Read", "Write", "List"]}
    identity["credentials"] = [{"accessKey": key_id, "secretKey": secret}]
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = free_ports(len(names))
    command = [DEPS / "objects/bin/weed", "server", "-s3", f"-dir={folder}", "-s3.config=s3.json"]
    command += [f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false", "-s3.port.iceberg=0"]
    command += [f"-{part}.localSocket={part}.sock" for part in ("s3", "filer")]
    command += [
        "-master.volumeSizeLimitMB=64",
        "-volume.max=32",
        "-volume.minFreeSpace=0",
        "-master.peers=none",
    ]
    command += [f"-{name}={port}" for name, port in zip(names, ports, strict=True)]
    with running(command, folder, ports[0]) as relay:
        url = f"http://{HOST}:{ports[0]}"
        files = pyarrow.fs.S3FileSystem(
            access_key=key_id,
            secret_key=secret,
            region=region,
            endpoint_override=url,
            allow_bucket_creation=True,
        )
        files.create_dir(BUCKET)
        keys = {"AWS_ACCESS_KEY_ID": key_id, "AWS_SECRET_ACCESS_KEY": secret, "AWS_REGION": region}
        direct = keys | {"AWS_ENDPOINT_URL": url, "allow_http": "true"}
        yield ObjectStore("s3", relay, keys | {"AWS_ENDPOINT_URL": relay.url}, direct, files)


@contextmanager
def azurite(folder):
    account, key = "tester", base64.b64encode(b"not-a-secret").decode()
    [port] = free_ports(1)
    command = [
        "env",
        f"AZURITE_ACCOUNTS={account}:{key}",
        DEPS / "azurite/node_modules/.bin/azurite-blob",
    ]
    command += ["--blobHost", HOST, "--blobPort", str(port), "--inMemoryPersistence"]
    command += ["--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    with running(command, folder, port) as relay:
        places = {
            f"{service}_storage_{part}": value
            for service in ("blob", "dfs")
            for part, value in (("authority", f"{HOST}:{port}"), ("scheme", "http"))
        }
        files = pyarrow.fs.AzureFileSystem(account, account_key=key, **places)
        files.create_dir(BUCKET)
        keys = {"AZURE_STORAGE_ACCOUNT_NAME": account, "AZURE_STORAGE_ACCOUNT_KEY": key}
        direct = keys | {
            "AZURE_STORAGE_ENDPOINT": f"http://{HOST}:{port}/{account}",
            "allow_http": "true",
        }
        relayed = keys | {"AZURE_STORAGE_ENDPOINT": f"{relay.url}/{account}"}
        yield ObjectStore("az", relay, relayed, direct, files)
