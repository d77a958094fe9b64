"""Saves an aggregate in the lake. T-SQL can then read it as climate.dbo.rainfall."""

from parallax_spark import spark
from pyspark.sql.functions import sum as total

readings = (
    spark.read.format("cosmos.olap")
    .option("spark.synapse.linkedService", "weather")
    .option("spark.cosmos.container", "readings")
    .load()
)
rainfall = readings.where("key = 'rain'").groupBy("station").agg(total("value").alias("mm"))
spark.sql("CREATE DATABASE IF NOT EXISTS climate")
rainfall.write.mode("overwrite").saveAsTable("climate.rainfall")
