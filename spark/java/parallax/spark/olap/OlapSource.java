package parallax.spark.olap;

import java.util.Map;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import parallax.spark.Options;
import parallax.spark.Source;

/** The format cosmos.olap. Each load, and each mention of a table, takes a new snapshot. */
public final class OlapSource extends Source {
  // Spark asks for the schema and then for the table, which must be of one snapshot.
  private final ThreadLocal<OlapTable> inferred = new ThreadLocal<>();

  @Override
  public String shortName() {
    return "cosmos.olap";
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    inferred.set(new OlapTable(Options.of(options.asCaseSensitiveMap())));
    return inferred.get().shownColumns();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> options) {
    OlapTable table = inferred.get();
    inferred.remove();
    return table != null ? table : new OlapTable(Options.of(options));
  }
}
