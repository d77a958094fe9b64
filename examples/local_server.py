"""A Parallax server in a temporary folder, for the length of an example."""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

BINARY = os.environ.get("PARALLAX_BINARY", "build/bin/parallax")


@dataclass(frozen=True)
class LocalServer:
    endpoint: str
    key: str

    def api(self, method: str, path: str, body: object = None) -> Any:
        """Calls one of Parallax's own routes."""
        content = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.key}"}
        url = f"{self.endpoint}api/{path}"
        with urllib.request.urlopen(
            urllib.request.Request(url, content, headers, method=method)
        ) as reply:
            return json.load(reply)

    def command(self, *arguments: str) -> bool:
        """Shows and runs a `parallax` command. Gives whether it succeeded."""
        print("$ parallax", *arguments, flush=True)
        server = {"PARALLAX_ENDPOINT": self.endpoint, "PARALLAX_KEY": self.key}
        return subprocess.call([BINARY, *arguments], env=os.environ | server) == 0


@contextmanager
def run_server(*options: str) -> Iterator[LocalServer]:
    with tempfile.TemporaryDirectory() as folder:
        command = [BINARY, "serve", "--data", folder, "--port", "0", "--sql-port", "0"]
        command += ["--mongo-port", "0", "--log-level", "warning"]
        with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
            try:
                for line in server.stdout or ():
                    if found := re.search(r"AccountEndpoint=(.+);AccountKey=(.+);", line):
                        yield LocalServer(found[1], found[2])
                        return
                sys.exit("the server did not start")
            finally:
                server.terminate()
