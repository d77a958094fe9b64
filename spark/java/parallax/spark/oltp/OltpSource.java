package parallax.spark.oltp;

import java.util.Map;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import parallax.spark.Options;
import parallax.spark.Source;

/** The format cosmos.oltp. */
public class OltpSource extends Source {
  @Override
  public String shortName() {
    return "cosmos.oltp";
  }

  boolean readsFeed(Options options) {
    return options.flag("changeFeed.readEnabled", false);
  }

  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap given) {
    Options options = Options.of(given.asCaseSensitiveMap());
    return Inference.schemaOf(options, readsFeed(options));
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> given) {
    Options options = Options.of(given);
    return new DocumentTable(options, schema, readsFeed(options));
  }
}
