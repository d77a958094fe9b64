"""ClickHouse in this process, with documents in the JSON column of a MergeTree."""

import importlib
import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from bench.queries import Query, Rows
from bench.systems.system import Warehouse


class ClickHouse(Warehouse):
    name = "ClickHouse"
    layout = "(doc JSON) ENGINE = MergeTree ORDER BY tuple()"

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        super().__init__(folder, cleanup)
        chdb = importlib.import_module("chdb.session")  # Only a run with this peer needs it.
        self._session = chdb.Session(str(folder / "data"))
        cleanup.callback(self._session.close)
        self.query("CREATE DATABASE bench")
        self.query("USE bench")
        self.query("SET output_format_json_quote_64bit_integers = 0")

    def version(self) -> str:
        return str(self.query("SELECT version()")[0][0])

    def import_files(self, table: str, files: Sequence[Path]) -> None:
        # A wide part has several files for each path, and only one such part can be open at once.
        self.query(
            f"CREATE TABLE {table} {self.layout} "
            "SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_level_for_wide_part = 1"
        )
        self.query(f"SYSTEM STOP MERGES {table}")
        for file in files:
            self.add_file(table, file)

    def add_file(self, table: str, file: Path) -> None:
        path = json.dumps(str(file), ensure_ascii=False)[1:-1].replace("'", "''")
        self.query(f"INSERT INTO {table} SELECT * FROM file('{path}', JSONAsObject)")

    def settle(self, table: str) -> None:
        self.query(f"SYSTEM START MERGES {table}")
        self.query(f"OPTIMIZE TABLE {table} FINAL")

    def stored_bytes(self, table: str) -> int:
        parts = f"SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = '{table}'"
        return int(str(self.query(parts)[0][0]))

    def translate(self, query: Query) -> str:
        # A typed subcolumn is read as an ordinary column, with no dispatch on each row's type.
        return query.with_limit(lambda path, kind: f"doc.{path}.:{kind}")

    def query(self, sql: str) -> Rows:
        lines = self._session.query(sql, "JSONCompactEachRow").bytes().splitlines()
        return [json.loads(line) for line in lines]


class ReplacingClickHouse(ClickHouse):
    """Keeps the last version of each document, and reads as `FINAL` does."""

    layout = (
        "(doc JSON, id String MATERIALIZED assumeNotNull(doc.id.:String)) "
        "ENGINE = ReplacingMergeTree ORDER BY id"
    )

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        super().__init__(folder, cleanup)
        self.query("SET final = 1")
