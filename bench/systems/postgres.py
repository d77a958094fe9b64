"""PostgreSQL, with documents in a JSONB column."""

import importlib
import os
import shutil
import signal
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bench.processes import CORES, LOOPBACK, MEMORY_BYTES, Command, Server, free_port, run
from bench.systems.system import DocumentStore
from bench.tool import PEERS, Dataset

SETTINGS = {
    "fsync": "on",
    "synchronous_commit": "on",
    "shared_buffers": f"{MEMORY_BYTES // 4 // 2**20}MB",
    "effective_cache_size": f"{MEMORY_BYTES * 3 // 4 // 2**20}MB",
    "wal_buffers": "64MB",
    "maintenance_work_mem": "1GB",
    # No checkpoint falls inside a run.
    "max_wal_size": "16GB",
    "checkpoint_timeout": "30min",
    "random_page_cost": "1.1",
    "max_connections": "300",
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
}


class Postgres(DocumentStore):
    name = "PostgreSQL"

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        super().__init__(folder, cleanup)
        self._cleanup = cleanup
        self._data = folder / "data"
        self._data.mkdir()
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._data, self._user)
        cluster = ["--username=bench", "--auth=trust", "--locale=C", "--encoding=UTF8"]
        run([PEERS / "initdb", *cluster, self._data], user=self._user)
        self._port = free_port()
        self.start()
        self._sql("CREATE DATABASE bench", database="postgres")

    def start(self) -> None:
        settings = [f"--{name}={value}" for name, value in SETTINGS.items()]
        self._server = Server(
            [PEERS / "postgres", "-D", self._data, "-p", self._port, *settings],
            self.folder / "log",
            stop_signal=signal.SIGQUIT,  # The quickest that also stops its children.
            user=self._user,
        )
        self._cleanup.callback(self._server.stop)
        self._server.wait_for_output("ready to accept connections")

    def stop_cleanly(self) -> None:
        self._server.stop(signal.SIGINT)

    def connect(self) -> Any:
        psycopg = importlib.import_module("psycopg")  # Few suites need it.
        return psycopg.connect(self._address("bench"), autocommit=True)

    def read_any(self, table: str) -> None:
        with self.connect() as connection:
            connection.execute(f"SELECT doc FROM {table} LIMIT 1").fetchall()

    def version(self) -> str:
        return self._sql("SHOW server_version")

    def create_for_upserts(self, table: str) -> None:
        # The spare room lets an update stay in its page and leave the index alone.
        self._sql(f"CREATE TABLE {table} (id text PRIMARY KEY, doc jsonb) WITH (fillfactor = 80)")

    def index_everything(self, table: str) -> None:
        # Of the two operator classes, this one is the cheaper to keep up.
        self._sql(f"CREATE INDEX ON {table} USING gin (doc jsonb_path_ops)")

    def load_arguments(self) -> Command:
        return ["--protocol", "postgres", "--port", self._port]

    def write_files(self, dataset: Dataset) -> list[Path]:
        return dataset.write(self.folder, parts=CORES)  # One COPY uses one core.

    def import_files(self, table: str, files: Sequence[Path]) -> None:
        self._sql(
            f"CREATE TABLE {table} (id text GENERATED ALWAYS AS (doc ->> 'id') STORED, doc jsonb)"
        )
        # The server's working folder is its data folder, beside the files.
        copies = [f"COPY {table} (doc) FROM '../{file.name}'" for file in files]
        with ThreadPoolExecutor(len(copies)) as pool:
            list(pool.map(self._sql, copies))
        self._sql(f"ALTER TABLE {table} ADD PRIMARY KEY (id)")  # Quicker than row by row.

    def count(self, table: str) -> int:
        return int(self._sql(f"SELECT count(*) FROM {table}"))

    def settle(self, table: str) -> None:
        self._sql(f"VACUUM ANALYZE {table}")

    def stored_bytes(self, table: str) -> int:
        return int(self._sql(f"SELECT pg_total_relation_size('{table}')"))

    def _address(self, database: str) -> str:
        return f"postgresql://bench@{LOOPBACK}:{self._port}/{database}?gssencmode=disable"

    def _sql(self, statement: str, database: str = "bench") -> str:
        options = ["--no-psqlrc", "--no-align", "--tuples-only"]
        return run([PEERS / "psql", *options, "--command", statement, self._address(database)])
