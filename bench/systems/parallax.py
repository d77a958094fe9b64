"""Parallax with its default settings, and an analytical store on every container."""

import base64
import copy
import hmac
import http.client
import json
import signal
import time
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from email.utils import formatdate
from pathlib import Path
from typing import Any, ClassVar, Self

from bench.processes import LOOPBACK, BenchError, Command, Server, run
from bench.queries import Query, Rows
from bench.searches import Search
from bench.systems.system import Searchable, Warehouse
from bench.tool import PARALLAX


class Parallax(Searchable, Warehouse):
    name = "Parallax"
    options: ClassVar[Command] = ("--no-reuse",)  # Or a repeated aggregate would not be computed.

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        super().__init__(folder, cleanup)
        self._data = folder / "data"
        self._indexed: set[str] = set()
        self._cleanup = cleanup
        self.start()

    def start(self) -> None:
        self.launched = time.monotonic()
        ports: Command = ["--port", 0, "--sql-port", 0, "--mongo-port", 0]
        self._server = Server(
            [PARALLAX, "serve", "--data", self._data, *ports, *self.options],
            self.folder / "log",
            environment={"XDG_STATE_HOME": str(self.folder / "state")},
        )
        self._cleanup.callback(self._server.stop)
        found = self._server.wait_for_output(
            r"AccountEndpoint=(http://127\.0\.0\.1:(\d+))/;AccountKey=([^;]+);"
        )
        self.endpoint, self._port, self.key = found[1], int(found[2]), found[3]
        self._http = http.client.HTTPConnection(LOOPBACK, self._port, timeout=600)
        self._cleanup.callback(self._http.close)

    def stop_cleanly(self) -> None:
        self._server.stop(signal.SIGTERM)

    def connect(self) -> Any:
        """Over TDS."""
        import pymssql  # Few suites need it.

        port = self._server.wait_for_output(r"Server=.+,(\d+);")[1]
        return pymssql.connect(
            LOOPBACK, "parallax", self.key, "bench", port=port, autocommit=True, encryption="off"
        )

    def version(self) -> str:
        return run([PARALLAX, "--version"])

    def check_health(self) -> None:
        self._request("GET", "/healthz", None, {})
        self._cosmos("GET", "", "")

    def create_container(self, table: str, **settings: object) -> None:
        key = {"paths": ["/id"], "kind": "Hash", "version": 2}
        container = {"id": table, "partitionKey": key, "analyticalStorageTtl": -1, **settings}
        self._cosmos("POST", "dbs/bench", "colls", container)

    def create_for_upserts(self, table: str) -> None:
        self._cosmos("POST", "", "dbs", {"id": "bench"})
        self.create_container(table, indexingPolicy={"indexingMode": "none", "automatic": False})

    def read_any(self, table: str) -> None:
        self._cosmos("GET", f"dbs/bench/colls/{table}", "docs", None, {"x-ms-max-item-count": "1"})

    def index_everything(self, table: str) -> None:
        self._indexed.add(table)
        link = f"dbs/bench/colls/{table}"
        container = self._cosmos("GET", link, "") | {"indexingPolicy": {}}
        self._cosmos("PUT", link, "", container)
        progress = "x-ms-documentdb-collection-index-transformation-progress"
        while self._reply_headers.get(progress) != "100":
            time.sleep(0.1)
            self._cosmos("GET", link, "", headers={"x-ms-documentdb-populatequotainfo": "true"})

    def request_for(self, table: str, search: Search) -> dict[str, Any]:
        return search.as_query()

    def find(self, table: str, search: Search) -> list[dict[str, Any]]:
        headers = {"x-ms-documentdb-isquery": "true"}
        link = f"dbs/bench/colls/{table}"
        return list(self._cosmos("POST", link, "docs", search.as_query(), headers)["Documents"])

    def load_arguments(self) -> Command:
        return ["--protocol", "cosmos", "--port", self._port, "--key", self.key]

    def follow_options(self) -> Command:
        """For a read region of this server."""
        return ["--follow", self.endpoint, "--follow-key", self.key]

    def sequence(self) -> int:
        return int(self._api("regions", method="GET")["sequence"])

    def catch_up(self, table: str) -> None:
        if table in self._indexed:
            self.find(table, Search([("absent", "=", 0)]))  # A query waits for the index.
        self._api(f"lake/bench/{table}/flush")

    def import_files(self, table: str, files: Sequence[Path], *options: str) -> None:
        self.command("import", f"bench/{table}", *files, *options)
        self.catch_up(table)

    def add_file(self, table: str, file: Path) -> None:
        """A small one, in one request."""
        self._api(f"import/bench/{table}", file.read_bytes())

    @contextmanager
    def another_client(self) -> Iterator[Self]:
        """This server, through a connection that another thread can use."""
        other = copy.copy(self)
        with closing(http.client.HTTPConnection(LOOPBACK, self._port, timeout=600)) as other._http:
            yield other

    def command(self, *arguments: str | Path) -> str:
        server = {"PARALLAX_ENDPOINT": self.endpoint, "PARALLAX_KEY": self.key}
        return run([PARALLAX, *arguments], environment=server)

    def count_rows(self, table: str) -> int:
        """In the row store. It is cheap enough to poll."""
        containers = self._api("status", method="GET")["containers"]
        return int(next(each["documents"] for each in containers if each["name"] == table))

    def settle(self, table: str) -> None:
        self.catch_up(table)
        self._server.wait_until_idle()

    def stored_bytes(self, table: str) -> int:
        """Rows, change log and columns, with the files that are kept for outside readers."""
        total = 0
        for file in self._data.rglob("*"):
            with suppress(FileNotFoundError):  # The server may have just removed it.
                total += file.stat().st_size
        return total

    def column_bytes(self, table: str) -> int:
        """The files in the newest version of the Delta table."""
        self._api(f"lake/bench/{table}/flush")
        return int(self._api(f"lake/bench/{table}", method="GET")["bytes"])

    def parquet_files(self, table: str) -> list[str]:
        """Those of the newest version of the Delta table."""
        snapshot = self._api("spark/snapshot", {"database": "bench", "container": table})
        tasks = self._api("spark/plan", {"token": snapshot["token"], "taskBytes": 2**40})["tasks"]
        names = {piece["file"] for task in tasks for piece in task}
        return [f"{snapshot['lake']}/{snapshot['table']}/{name}" for name in sorted(names)]

    def time_flow(self, name: str, script: str) -> float:
        """The seconds from asking for a run until it is seen to have ended."""
        flow = {"kind": "flow", "name": name, "database": "bench", "script": script}
        self._api("jobs", flow | {"run": "manual"})
        start = time.monotonic()
        self._api(f"jobs/{name}/run")
        while not (last := self._api(f"jobs/{name}/runs", method="GET")["runs"][0])["ended"]:
            time.sleep(0.005)
        if last["error"]:
            raise BenchError(f"the flow {name} failed: {last['error']}")
        return time.monotonic() - start

    def translate(self, query: Query) -> str:
        return query.with_top()

    def query(self, sql: str) -> Rows:
        rows: Rows = self._api("sql", {"database": "bench", "query": sql})["rows"]
        return rows

    def query_kql(self, text: str) -> Rows:
        headers = {"Authorization": f"Bearer {self.key}"}
        reply = self._request("POST", "/v2/rest/query", {"db": "bench", "csl": text}, headers)
        frames = json.loads(reply)
        rows: Rows = next(f["Rows"] for f in frames if f.get("TableKind") == "PrimaryResult")
        return rows

    def _api(self, path: str, body: object = None, method: str = "POST") -> Any:
        headers = {"Authorization": f"Bearer {self.key}"}
        return json.loads(self._request(method, f"/api/{path}", body, headers))

    def _cosmos(
        self,
        method: str,
        link: str,
        feed: str,
        body: object = None,
        headers: Mapping[str, str] = {},
    ) -> Any:
        """`feed` is the kind of resource under `link`, or empty for that resource itself."""
        return json.loads(self._send(method, link, feed, body, headers))

    def _send(
        self, method: str, link: str, feed: str, body: object, headers: Mapping[str, str]
    ) -> bytes:
        kind = feed or (link.split("/")[-2] if link else "")
        date = formatdate(usegmt=True)
        text = f"{method.lower()}\n{kind}\n{link}\n{date.lower()}\n\n"
        digest = hmac.digest(base64.b64decode(self.key), text.encode(), "sha256")
        token = f"type=master&ver=1.0&sig={base64.b64encode(digest).decode()}"
        signed = {"Authorization": urllib.parse.quote(token, safe=""), "x-ms-date": date, **headers}
        return self._request(method, "/" + f"{link}/{feed}".strip("/"), body, signed)

    def _request(self, method: str, path: str, body: object, headers: Mapping[str, str]) -> bytes:
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        self._http.request(method, path, content, headers)
        reply = self._http.getresponse()
        answer = reply.read()
        self._reply_headers = reply.headers
        if reply.status >= 400:
            raise BenchError(f"{method} {path} {body or ''} gave {reply.status}: {answer.decode()}")
        return answer
