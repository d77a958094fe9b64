"""Times jobs from Parquet to Parquet, in Spark's Python. Takes {files, queries, rounds, out}."""

import json
import sys
import time
from statistics import median

from pyspark.sql import SparkSession


def main() -> None:
    work = json.loads(sys.argv[1])
    spark = SparkSession.builder.getOrCreate()
    spark.read.parquet(*work["files"]).createOrReplaceTempView("orders")
    seconds: dict[str, list[float]] = {name: [] for name in work["queries"]}
    for _ in range(work["rounds"]):
        for name, query in work["queries"].items():
            start = time.monotonic()
            spark.sql(query).write.mode("overwrite").parquet(f"{work['out']}/{name}")
            seconds[name].append(time.monotonic() - start)
    print(json.dumps({name: median(each[1:]) for name, each in seconds.items()}))


main()
