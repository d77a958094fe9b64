package parallax.spark.olap;

import com.fasterxml.jackson.databind.node.ArrayNode;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.spark.sql.connector.catalog.*;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import parallax.spark.Container;
import parallax.spark.Json;
import parallax.spark.Options;
import parallax.spark.ParallaxException;
import parallax.spark.Pruning;

/** A container's analytical store, as it was when this was made. */
final class OlapTable implements SupportsRead, SupportsMetadataColumns {
  private record HiddenColumn(String name, DataType dataType) implements MetadataColumn {}

  private static final MetadataColumn RESIDUAL =
      new HiddenColumn("_residual", DataTypes.StringType);

  private final Snapshot snapshot;
  private final StructType shown;

  OlapTable(Options options) {
    snapshot = Snapshot.take(options);
    String names = options.text("dropColumn").orElse("");
    Optional<String> separator = options.text("dropMultiColumnSeparator").map(Pattern::quote);
    List<String> dropped =
        separator.isPresent() ? List.of(names.split(separator.get())) : List.of(names);
    StructField[] fields = snapshot.schema().fields();
    StructField last = fields[fields.length - 1];
    shown = new StructType(Arrays.stream(fields)
            .filter(field -> field != last || !field.name().equals(RESIDUAL.name()))
            .filter(field -> !dropped.contains(field.name()))
            .toArray(StructField[] ::new));
    if (options.flag("asns.execute.partitioning", false)) {
      partitionBy(StructType.fromDDL(options.required("asns.partition.keys")));
    }
  }

  // The server rewrites the files in the background, and every reader gains from it.
  private void partitionBy(StructType keys) {
    ArrayNode paths = Json.array();
    for (String key : keys.fieldNames()) {
      Optional<String> column =
          Arrays.stream(shown.fieldNames()).filter(key::equalsIgnoreCase).findAny();
      if (column.isEmpty()) {
        throw new ParallaxException(
            "spark.cosmos.asns.partition.keys names '%s', which is no column of %s", key, name());
      }
      paths.add("/" + column.get());
    }
    Container container = snapshot.container();
    container.account().call("PUT", Json.object().set("partitionBy", paths), "lake",
        container.database(), container.name(), "partitioning");
  }

  StructType shownColumns() {
    return shown;
  }

  @Override
  public String name() {
    return snapshot.container().toString();
  }

  @Override
  public Column[] columns() {
    return CatalogV2Util.structTypeToV2Columns(shown);
  }

  @Override
  public MetadataColumn[] metadataColumns() {
    return new MetadataColumn[] {RESIDUAL};
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new Pruning(shown,
        filter
        -> Conditions.of(filter).isPresent(),
        (columns, filters) -> new OlapScan(snapshot, columns, filters));
  }
}
