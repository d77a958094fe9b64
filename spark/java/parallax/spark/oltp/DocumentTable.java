package parallax.spark.oltp;

import static org.apache.spark.sql.connector.catalog.TableCapability.*;

import java.util.Set;
import org.apache.spark.sql.connector.catalog.*;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import parallax.spark.Container;
import parallax.spark.Options;
import parallax.spark.Pruning;

/** A container's documents, or its changes, as rows of one schema. */
final class DocumentTable implements SupportsRead, SupportsWrite {
  private final Options options;
  private final Container container;
  private final StructType schema;
  private final ChangeFeed feed; // Null if the documents themselves are read.

  DocumentTable(Options options, StructType schema, boolean readsFeed) {
    this.options = options;
    this.container = Container.of(options);
    this.schema = schema;
    this.feed = readsFeed ? ChangeFeed.of(options) : null;
  }

  @Override
  public String name() {
    return container.toString();
  }

  @Override
  public Column[] columns() {
    return CatalogV2Util.structTypeToV2Columns(schema);
  }

  @Override
  public Set<TableCapability> capabilities() {
    return feed == null
        ? Set.of(BATCH_READ, BATCH_WRITE, STREAMING_WRITE, TRUNCATE)
        : Set.of(BATCH_READ, BATCH_WRITE, STREAMING_WRITE, TRUNCATE, MICRO_BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap ignored) {
    if (feed != null)
      return () -> new FeedScan(options, feed, RowDecoder.of(options, schema));
    boolean isCustom = options.text("read.customQuery").isPresent();
    return new Pruning(schema,
        filter
        -> !isCustom && QueryText.conditionOf(filter).isPresent(),
        (columns, filters) -> new QueryScan(options, RowDecoder.of(options, columns), filters));
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    return new DocumentWrite(new DocumentWriter.Factory(container, info.queryId(),
        RowEncoder.of(options, info.schema()), Operations.of(options, container, info.schema())));
  }
}
