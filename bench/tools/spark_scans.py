"""Times queries in Spark's own Python. Takes {table, files, queries}, and prints JSON."""

import json
import sys
import time
from statistics import median
from typing import Any

from parallax_spark import spark

ROUNDS = 4  # The first only warms up.


def main() -> None:
    work = json.loads(sys.argv[1])
    source = {"spark.synapse.linkedService": "bench", "spark.cosmos.container": work["table"]}
    connector = spark.read.load(format="cosmos.olap", **source)
    served = spark.read.load(format="cosmos.olap", **source, **{"spark.parallax.lake": "none"})
    files = spark.read.schema(connector.schema).parquet(*work["files"])
    ways = {"parquet": files, "connector": connector, "server": served}
    results: dict[str, dict[str, Any]] = {name: {} for name in work["queries"]}
    for name, query in work["queries"].items():
        seconds: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(ROUNDS):
            for way, frame in ways.items():
                frame.createOrReplaceTempView(work["table"])
                start = time.monotonic()
                rows = spark.sql(query).collect()
                seconds[way].append(time.monotonic() - start)
                results[name][way] = {
                    "rows": rows,
                    "seconds": median(seconds[way][1:] or [0]),
                }
    print(json.dumps(results))


main()
