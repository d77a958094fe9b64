package parallax.spark.olap;

import java.util.Map;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import parallax.spark.Options;

/** The format cosmos.olap. Spark makes one for each load, and for each mention of a table. */
public final class OlapSource implements TableProvider, DataSourceRegister {
  private OlapTable table; // One snapshot gives both the schema and the rows.

  @Override
  public String shortName() {
    return "cosmos.olap";
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    table = new OlapTable(Options.of(options.asCaseSensitiveMap()));
    return table.shownColumns();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> options) {
    return table != null ? table : new OlapTable(Options.of(options));
  }
}
