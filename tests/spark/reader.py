"""Apache Spark with Delta, on this machine alone. It runs in Spark's own Python environment.

Each line of input is [location, query], where the query calls that table `c`. Each line of output
is {"rows": [...]} or {"error": "..."}.
"""

import json
import sys
from pathlib import Path

from pyspark.sql import Row, SparkSession


def start(jars):
    # Spark has its own copies of the libraries that these need.
    delta = [*jars.glob("delta-*.jar"), *jars.glob("unitycatalog-*.jar")]
    settings = {
        "spark.driver.extraClassPath": ":".join(map(str, delta)),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.shuffle.partitions": "1",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def plain(value):
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    return [plain(each) for each in value] if isinstance(value, list) else value


def main():
    spark = start(Path(sys.argv[1]))
    for line in sys.stdin:
        location, query = json.loads(line)
        try:
            spark.read.format("delta").load(location).createOrReplaceTempView("c")
            reply = {"rows": [plain(list(row)) for row in spark.sql(query).collect()]}
        except Exception as error:
            reply = {"error": str(error)[:3000]}
        print(json.dumps(reply), flush=True)
    spark.stop()


main()
