package parallax.spark.olap;

import org.apache.spark.sql.connector.metric.CustomSumMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/** How a scan got its rows, for the SQL tab of Spark's UI. Spark makes these by reflection. */
public final class Metrics {
  private Metrics() {}

  record Count(String name, long value) implements CustomTaskMetric {}

  public static final class FromFiles extends CustomSumMetric {
    static final String NAME = "piecesFromFiles";

    @Override
    public String name() {
      return NAME;
    }

    @Override
    public String description() {
      return "pieces read from the lake's files";
    }
  }

  public static final class FromServer extends CustomSumMetric {
    static final String NAME = "piecesFromServer";

    @Override
    public String name() {
      return NAME;
    }

    @Override
    public String description() {
      return "pieces read through the server";
    }
  }
}
