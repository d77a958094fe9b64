"""Spark reading a table through cosmos.olap, beside Spark reading the same Parquet files itself."""

import json
from pathlib import Path
from statistics import geometric_mean

from bench import processes
from bench.context import Context
from bench.queries import telemetry
from bench.report import milliseconds, print_table, progress, times
from bench.suites.analytics import same_rows
from bench.systems.parallax import Parallax
from bench.tool import CHECKOUT, PARALLAX, Dataset

MOST_RATIO = 1.2
WAYS = ("parquet", "connector", "server")


def run_in_spark(system: Parallax, script: str, work: object) -> str:
    python = CHECKOUT / ".deps/spark-python/bin/python"
    environment = {
        "JAVA_HOME": str(CHECKOUT / ".deps/java/lib/jvm"),
        "PYSPARK_SUBMIT_ARGS": "--master local[*] --driver-memory 2g --conf spark.ui.enabled=false "
        "--conf spark.sql.shuffle.partitions=2 pyspark-shell",
        "PYTHONPATH": str(PARALLAX.parent.parent / "spark"),
        "SPARK_LOCAL_IP": processes.LOOPBACK,
        "XDG_STATE_HOME": str(system.folder / "state"),
    }
    path = Path(__file__).parent.parent / "tools" / script
    return processes.run([python, path, json.dumps(work)], environment=environment)


def run(context: Context) -> None:
    if "spark" not in context.options.peers:
        return
    dataset = Dataset("telemetry", context.options.spark_documents, context.options.seed)
    queries = {"every column": "SELECT MAX(XXHASH64(*)) FROM telemetry"}
    for query in telemetry(dataset.count):
        queries[query.name] = query.with_limit(lambda path, _type: path)
    progress("spark: scans")
    with context.start(Parallax) as system:
        system.time_import(dataset)
        system.settle(dataset.shape)
        files = system.parquet_files(dataset.shape)
        work = {"table": dataset.shape, "files": files, "queries": queries}
        results = json.loads(run_in_spark(system, "spark_scans.py", work))
    rows, ratios = [], []
    for name, result in results.items():
        seconds = [result[way]["seconds"] for way in WAYS]
        ratios.append(seconds[1] / seconds[0])
        rows.append([name, *map(milliseconds, seconds), times(ratios[-1])])
        if not all(same_rows(result[way]["rows"], result["parquet"]["rows"]) for way in WAYS):
            context.report.wrong_answers.append(f"spark: {name}")
    print_table(
        f"Spark: {dataset.count:,} telemetry documents, in milliseconds",
        ["Query", "Parquet files", "cosmos.olap", "Through the server", "cosmos.olap's time"],
        rows,
    )
    ratio = geometric_mean(ratios)
    context.report.add_target(
        "cosmos.olap scans",
        f"{times(ratio)} the time of Spark's own",
        f"at most {MOST_RATIO}x",
        met=ratio <= MOST_RATIO,
    )
