package parallax.spark.oltp;

import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.types.StructType;
import parallax.spark.Options;

/** A reading of the change feed: as a stream, or as one batch that ends where the feed now does. */
record FeedScan(Options options, ChangeFeed feed, RowDecoder decoder) implements Scan, Batch {
  @Override
  public StructType readSchema() {
    return decoder.schema();
  }

  @Override
  public String description() {
    return "cosmos.oltp.changeFeed";
  }

  @Override
  public MicroBatchStream toMicroBatchStream(String checkpoint) {
    return new FeedStream(options, feed, decoder, new Path(checkpoint));
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    Optional<String> folder = options.text("changeFeed.batchCheckpointLocation");
    Position start = folder.flatMap(path -> Position.load(new Path(path, "startOffset/0")))
                         .orElseGet(() -> feed.start(options));
    // Once it is recorded, every reading ends there, so none goes further than the record says.
    Optional<Path> latest = folder.map(path -> new Path(path, "latestOffset/0"));
    Position end = latest.flatMap(Position::load).orElseGet(() -> {
      Position reached = feed.limit(options, start, feed.end());
      latest.ifPresent(reached::save);
      return reached;
    });
    return feed.between(start, end);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return decoder;
  }
}
