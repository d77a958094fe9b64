"""Loads a container's analytical store, drops the system columns, sorts it and shows it."""

from parallax_spark import spark

stations = (
    spark.read.format("cosmos.olap")
    .option("spark.synapse.linkedService", "weather")
    .option("spark.cosmos.container", "stations")
    .load()
)
stations.drop("_rid", "_ts", "_etag").orderBy("elevation", ascending=False).show()
