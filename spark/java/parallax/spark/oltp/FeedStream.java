package parallax.spark.oltp;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.streaming.*;
import parallax.spark.Options;

/**
 * The change feed in micro-batches. Spark's checkpoint decides where it resumes. Where that has
 * nothing, the source's own does, which is how Spark 2's connector kept its place.
 */
final class FeedStream implements MicroBatchStream, SupportsTriggerAvailableNow {
  private final Options options;
  private final ChangeFeed feed;
  private final RowDecoder decoder;
  private final Optional<Path> ownCheckpoint;
  private final Path folder;
  private final Position start;
  private Offset saved;
  private volatile Position planned; // The end of the latest batch.
  private Position finalEnd; // Set for a query that stops once it has caught up.

  /** `folder` is the one that Spark's checkpoint has for this source. */
  FeedStream(Options options, ChangeFeed feed, RowDecoder decoder, Path folder) {
    this.options = options;
    this.feed = feed;
    this.decoder = decoder;
    this.folder = folder;
    ownCheckpoint = options.text("changeFeed.checkpointLocation").map(this::fileOfQuery);
    Path startFile = new Path(folder, "start"); // So that a first batch is the same if tried again.
    start = Position.load(startFile).orElseGet(() -> {
      Position chosen = ownCheckpoint.flatMap(Position::load).orElseGet(() -> feed.start(options));
      chosen.save(startFile);
      return chosen;
    });
  }

  private Path fileOfQuery(String location) {
    String name =
        URLEncoder.encode(options.required("changeFeed.queryName"), StandardCharsets.UTF_8);
    return new Path(location, name.replace(".", "%2E").replace("*", "%2A") + "/position");
  }

  @Override
  public Offset initialOffset() {
    return start;
  }

  @Override
  public Offset deserializeOffset(String json) {
    return Position.parse(json);
  }

  @Override
  public void prepareForTriggerAvailableNow() {
    finalEnd = feed.end();
  }

  @Override
  public Offset latestOffset(Offset done, ReadLimit limit) {
    // Spark asks only once it has finished with `done`, whereas it commits a whole batch later.
    if (!done.equals(saved))
      ownCheckpoint.ifPresent(((Position) done)::save);
    saved = done;
    Position end = finalEnd != null ? finalEnd : feed.end();
    return limit instanceof ReadAllAvailable ? end : feed.limit(options, (Position) done, end);
  }

  /** It only lets a trigger that wants everything at once say so. */
  @Override
  public ReadLimit getDefaultReadLimit() {
    return ReadLimit.maxRows(Long.MAX_VALUE);
  }

  @Override
  public Offset latestOffset() {
    return feed.end();
  }

  @Override
  public InputPartition[] planInputPartitions(Offset from, Offset to) {
    planned = (Position) to;
    return feed.between((Position) from, (Position) to);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return decoder;
  }

  @Override
  public void commit(Offset end) {}

  @Override
  public void stop() {
    // Spark tells a source nothing of its last batch, which with Trigger.Once is its only one.
    if (ownCheckpoint.isPresent() && planned != null && planned.isLastCommitOf(folder))
      planned.save(ownCheckpoint.get());
  }

  @Override
  public String toString() {
    return "cosmos.oltp.changeFeed " + feed.container();
  }
}
