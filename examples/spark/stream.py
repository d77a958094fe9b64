"""Streams from a container that has no analytical store, stops, and resumes where it was."""

from tempfile import TemporaryDirectory

from parallax_spark import spark
from pyspark.sql import DataFrame

ALERTS = {"spark.synapse.linkedService": "weather", "spark.cosmos.container": "alerts"}


def announce(batch: DataFrame, _number: int) -> None:
    for alert in sorted(batch.select("id", "text").collect()):
        print(f"alert {alert.id}: {alert.text}")


def follow(checkpoint: str) -> None:
    alerts = (
        spark.readStream.format("cosmos.oltp")
        .options(**ALERTS)
        .option("spark.cosmos.changeFeed.readEnabled", "true")
        .option("spark.cosmos.changeFeed.startFromTheBeginning", "true")
        .option("spark.cosmos.changeFeed.checkpointLocation", f"{checkpoint}/read")
        .option("spark.cosmos.changeFeed.queryName", "alerts")
        .load()
    )
    query = alerts.writeStream.foreachBatch(announce).start(checkpointLocation=f"{checkpoint}/run")
    query.processAllAvailable()
    query.stop()
    print("stopped")


with TemporaryDirectory() as folder:
    follow(folder)
    new = spark.sql("SELECT '3' AS id, 'Fog in Bergen' AS text")
    new.write.format("cosmos.oltp").options(**ALERTS).mode("append").save()
    follow(folder)
