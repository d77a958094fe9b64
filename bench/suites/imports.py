"""A bulk load of JSON Lines into a table with a primary key, by each system's own loader."""

from bench.context import Context
from bench.report import megabytes, print_table, progress, times
from bench.systems.mongo import Mongo
from bench.systems.parallax import Parallax
from bench.systems.postgres import Postgres
from bench.systems.system import System
from bench.tool import Dataset

SYSTEMS: list[type[System]] = [Parallax, Postgres, Mongo]
TARGET_RATIO = 3


def run(context: Context) -> None:
    dataset = Dataset("telemetry", context.options.import_documents, context.options.seed)
    seconds = {}
    rows = []
    for kind in context.chosen(SYSTEMS):
        progress(f"import: {kind.name}")
        with context.start(kind) as system:
            took = seconds[kind.name] = system.time_import(dataset)
            system.settle(dataset.shape)
            size = megabytes(system.stored_bytes(dataset.shape))
        ratio = times(took / seconds[Parallax.name])
        rows.append([kind.name, f"{took:.2f}", f"{dataset.count / took:,.0f}", size, ratio])
    ours = seconds.pop(Parallax.name)
    if best := min(seconds, key=seconds.__getitem__, default=None):
        context.report.add_ratio_target("Import", best, seconds[best] / ours, TARGET_RATIO)
    print_table(
        f"Import: {dataset.count:,} telemetry documents",
        ["System", "Seconds", "Per second", "On disk, MB", "Parallax's speed"],
        rows,
    )
