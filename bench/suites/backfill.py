"""Turning the analytical store on for a loaded container, against ClickHouse's load of the JSON."""

import time

from bench.context import Context
from bench.report import megabytes, print_table, progress, times
from bench.suites.analytics import datasets
from bench.systems.clickhouse import ClickHouse
from bench.systems.parallax import Parallax
from bench.tool import Dataset

TARGET_SPEED = 2
TARGET_SIZE = 0.6


class Backfilled(Parallax):
    def time_backfill(self, dataset: Dataset) -> float:
        """Until the table is committed to the Delta log, and a query has counted its rows."""
        table = dataset.shape
        self.create_for_upserts(table)
        self._set_analytical_ttl(table, 0)
        files = self.write_files(dataset)
        self.import_files(table, files)
        for file in files:
            file.unlink()
        self.settle(table)

        start = time.monotonic()
        self._set_analytical_ttl(table, -1)
        self.catch_up(table)
        self.check_count(table, dataset.count)
        return time.monotonic() - start

    def catch_up(self, table: str) -> None:
        if self._has_columns:
            super().catch_up(table)

    def _set_analytical_ttl(self, table: str, ttl: int) -> None:
        link = f"dbs/bench/colls/{table}"
        self._cosmos("PUT", link, "", self._cosmos("GET", link, "") | {"analyticalStorageTtl": ttl})
        self._has_columns = ttl != 0


def run_dataset(context: Context, dataset: Dataset) -> None:
    def row(name: str, seconds: float, size: int) -> list[str]:
        return [name, f"{seconds:.2f}", f"{dataset.count / seconds:,.0f}", megabytes(size)]

    title = f"Backfill: {dataset.count:,} {dataset.shape} documents"
    progress(f"backfill, {dataset.shape}: {Parallax.name}")
    with context.start(Backfilled) as server:
        seconds = server.time_backfill(dataset)
        server.settle(dataset.shape)
        size = server.column_bytes(dataset.shape)
    rows = [row(Parallax.name, seconds, size)]

    for kind in context.chosen([ClickHouse]):
        progress(f"backfill, {dataset.shape}: {kind.name}")
        with context.start(kind) as peer:
            peer_seconds = peer.time_import(dataset)
            peer.settle(dataset.shape)
            peer_size = peer.stored_bytes(dataset.shape)
        rows.append(row(kind.name, peer_seconds, peer_size))
        context.report.add_ratio_target(title, kind.name, peer_seconds / seconds, TARGET_SPEED)
        context.report.add_target(
            f"{title}, size of the columns",
            f"{times(size / peer_size)} {kind.name}",
            f"at most {TARGET_SIZE}x",
            met=size <= TARGET_SIZE * peer_size,
        )
    print_table(title, ["System", "Seconds", "Per second", "Columns, MB"], rows)


def run(context: Context) -> None:
    for dataset in datasets(context.options):
        run_dataset(context, dataset)
