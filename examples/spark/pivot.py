"""Turns key-value readings into a row for each station and day, and upserts those."""

from parallax_spark import display, spark
from pyspark.sql.functions import concat_ws

readings = (
    spark.read.format("cosmos.olap")
    .option("spark.synapse.linkedService", "weather")
    .option("spark.cosmos.container", "readings")
    .load()
)
days = readings.groupBy("station", "day").pivot("key").sum("value")
(
    days.withColumn("id", concat_ws(" ", "station", "day"))
    .write.format("cosmos.oltp")
    .option("spark.synapse.linkedService", "weather")
    .option("spark.cosmos.container", "days")
    .option("spark.cosmos.write.upsertEnabled", "true")
    .mode("append")
    .save()
)

written = (
    spark.read.format("cosmos.oltp")
    .option("spark.synapse.linkedService", "weather")
    .option("spark.cosmos.container", "days")
    .load()
)
display(written.orderBy("id"))
