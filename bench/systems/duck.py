"""DuckDB in this process, with documents turned into the typed columns of a native table."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from bench.queries import Query, Rows
from bench.systems.system import Warehouse


class DuckDb(Warehouse):
    name = "DuckDB"

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        import duckdb  # Only a run that includes this peer needs it.

        super().__init__(folder, cleanup)
        self._file = folder / "bench.duckdb"
        self._connection = duckdb.connect(
            self._file, config={"autoinstall_known_extensions": False}
        )
        cleanup.callback(self._connection.close)
        self.query("SET enable_progress_bar = false")

    def version(self) -> str:
        return str(self.query("SELECT version()")[0][0]).removeprefix("v")

    def import_files(self, table: str, files: Sequence[Path]) -> None:
        # By default an object with many rare properties becomes a map, which is slower to query.
        self._connection.execute(
            f"CREATE TABLE {table} AS FROM read_json(?, format = 'newline_delimited', "
            "map_inference_threshold = -1, field_appearance_threshold = 0)",
            [[str(file) for file in files]],
        )

    def read_in_place(self, table: str, file: Path) -> None:
        """Makes a Parquet file a table, with no copy."""
        self._connection.read_parquet(str(file)).create_view(table)

    def settle(self, table: str) -> None:
        self.query("CHECKPOINT")

    def stored_bytes(self, table: str) -> int:
        return self._file.stat().st_size

    def translate(self, query: Query) -> str:
        return query.with_limit(lambda path, _: path)

    def query(self, sql: str) -> Rows:
        return self._connection.execute(sql).fetchall()
