package com.microsoft.azure.cosmos.analytics.spark.connector.datasource;

import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.jdk.javaapi.CollectionConverters;

/** Synapse's entry point for time travel, under the name that notebooks call it by. */
public final class CosmosOlapTimeTravel {
  private CosmosOlapTimeTravel() {}

  public static Dataset<Row> load(Map<String, String> options) {
    // Any option of time travel turns it on, so one is given its default.
    return SparkSession.active()
        .read()
        .format("cosmos.olap")
        .option("spark.cosmos.timetravel.fullFidelity", false)
        .options(options)
        .load();
  }

  public static Dataset<Row> load(scala.collection.Map<String, String> options) {
    return load(CollectionConverters.asJava(options));
  }
}
