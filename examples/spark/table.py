"""Makes a Spark table of a container. Each query of it sees the latest writes."""

from parallax_spark import display, spark

spark.sql("""
    CREATE TABLE IF NOT EXISTS readings USING cosmos.olap
    OPTIONS (spark.synapse.linkedService 'weather', spark.cosmos.container 'readings')
""")
display(
    spark.sql("""
        SELECT station, MAX(value) AS highest FROM readings
        WHERE key = 'temperature' GROUP BY station ORDER BY station
    """)
)
