package parallax.spark.oltp;

import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.StructType;
import parallax.spark.Container;
import parallax.spark.Options;

/** A batch read of documents, with a task for each partition key range. */
final class QueryScan implements Scan, Batch {
  private final Options options;
  private final RowDecoder decoder;
  private final Optional<String> custom;
  private final String text;

  QueryScan(Options options, RowDecoder decoder, Filter[] filters) {
    this.options = options;
    this.decoder = decoder;
    custom = options.text("read.customQuery");
    text = custom.orElseGet(() -> QueryText.of(decoder.schema(), filters));
  }

  @Override
  public StructType readSchema() {
    return decoder.schema();
  }

  @Override
  public String description() {
    return "cosmos.oltp, Query: " + text;
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    // The user's own query may aggregate or sort, which only one task can do for all ranges.
    IntStream ranges = custom.isPresent() ? IntStream.of(Query.WHOLE)
                                          : IntStream.range(0, Container.of(options).countRanges());
    return ranges.mapToObj(range -> Query.of(options, text, range)).toArray(InputPartition[] ::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return decoder;
  }
}
