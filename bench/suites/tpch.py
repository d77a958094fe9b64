"""The 22 queries of TPC-H over documents, against DuckDB over the generator's own Parquet files.

Documents hold dates as ISO 8601 strings and prices as JSON numbers. DuckDB has dates and decimals.
"""

import re
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.context import Context
from bench.processes import run as run_program
from bench.report import progress, times
from bench.suites.analytics import Result, check_answers, report_times, time_queries
from bench.systems.duck import DuckDb
from bench.systems.parallax import Parallax
from bench.systems.system import Warehouse

TABLES = ("region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem")
MOST_TIMES_AS_LONG = 1.5


def read_queries() -> dict[str, str]:
    """By name, in T-SQL."""
    text = (Path(__file__).parent.parent / "tpch.sql").read_text()
    found = re.findall(r"^-- (.+)\n([^-\n][^;]+);", text, re.MULTILINE)
    return {f"{number}. {name}": sql for number, (name, sql) in enumerate(found, start=1)}


def in_duckdb(sql: str) -> str:
    sql = re.sub(r"DATEADD\((\w+), (-?\d+), ('.+?')\)", r"(DATE \3 + INTERVAL '\2 \1')", sql)
    return re.sub(r"^SELECT TOP (\d+) (.*)", r"SELECT \2 LIMIT \1", sql, flags=re.DOTALL)


def generate(folder: Path, scale: float) -> dict[str, Path]:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    run_program([generator, "parquet", "--scale-factor", scale, "--output-dir", folder])
    return {table: folder / f"{table}.parquet" for table in TABLES}


def measure(context: Context, system: Warehouse, queries: Sequence[str]) -> Result:
    progress(f"tpch: {system.name}")
    for table, file in generate(system.folder, context.options.scale).items():
        if isinstance(system, DuckDb):
            system.read_in_place(table, file)
        else:
            system.import_files(table, [file])
    system.settle(TABLES[-1])
    return time_queries(system, queries, context.options.repeats)


def run(context: Context) -> None:
    queries = read_queries()
    systems: list[type[Warehouse]] = [Parallax, DuckDb]
    results = {}
    for kind in context.chosen(systems):
        with context.start(kind) as system:
            texts = [in_duckdb(sql) if kind is DuckDb else sql for sql in queries.values()]
            results[kind.name] = measure(context, system, texts)
    check_answers(context.report, "TPC-H", list(queries), results)

    for state in results[Parallax.name].seconds:
        title = f"TPC-H: scale {context.options.scale:g}, {state}"
        seconds = {name: result.seconds[state] for name, result in results.items()}
        report_times(context.report, title, list(queries), seconds)
        if DuckDb.name in seconds:
            ours, theirs = (statistics.geometric_mean(seconds[kind.name]) for kind in systems)
            context.report.add_target(
                title,
                f"{times(ours / theirs)} DuckDB's time",
                f"at most {MOST_TIMES_AS_LONG}x",
                met=ours / theirs <= MOST_TIMES_AS_LONG,
            )
