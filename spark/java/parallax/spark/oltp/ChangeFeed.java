package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;
import java.time.Instant;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.apache.spark.sql.connector.read.InputPartition;
import parallax.spark.Container;
import parallax.spark.Json;
import parallax.spark.Options;
import parallax.spark.ParallaxException;

/** One container's change feed. It is told from a later one of the same name by its `rid`. */
record ChangeFeed(Container container, String rid, int ranges, boolean hasAllVersions, int pageRows)
    implements Serializable {
  private static final String SIZE_HINT = "changeFeed.itemCountPerTriggerHint";

  private record Page(List<JsonNode> changes, long end) {}

  /** The changes of a range in (after, through]. */
  private record Stretch(ChangeFeed feed, int range, long after, long through) implements Slice {
    @Override
    public Iterator<JsonNode> read() {
      return new Pages() {
        private long reached = after;

        @Override
        Iterator<JsonNode> nextPage() {
          if (reached >= through)
            return null;
          Page page = feed.readPage(range, reached, feed.pageRows());
          reached = page.changes().isEmpty() ? through : page.end();
          return page.changes().stream().filter(change -> lsnOf(change) <= through).iterator();
        }
      };
    }
  }

  static ChangeFeed of(Options options) {
    Container container = Container.of(options);
    return new ChangeFeed(container, ridOf(container), container.countRanges(),
        hasAllVersions(options), options.count("read.maxItemCount", 1000));
  }

  private static String ridOf(Container container) {
    return Json.parse(container.get("", Map.of()).body()).get("_rid").asText();
  }

  static boolean hasAllVersions(Options options) {
    String mode = options.choice("changeFeed.mode", "LatestVersion", "LatestVersion", "Incremental",
        "AllVersionsAndDeletes", "FullFidelity");
    return mode.equals("AllVersionsAndDeletes") || mode.equals("FullFidelity");
  }

  /** Where the options say to start, if there is no checkpoint. */
  Position start(Options options) {
    boolean isSpark2 = options.flag("changeFeed.readEnabled", false);
    boolean isWhole = options.flag("changeFeed.startFromTheBeginning", !isSpark2);
    String from =
        options.text("changeFeed.startFrom").orElse(isWhole ? "Beginning" : "Now").strip();
    if (from.equalsIgnoreCase("Beginning"))
      return positionOf(range -> 0);
    if (from.equalsIgnoreCase("Now"))
      return end();
    Instant time = options.time("changeFeed.startFrom").orElseThrow();
    Map<String, String> since = Map.of("if-modified-since", Container.HTTP_DATE.format(time));
    return positionOf(range -> {
      Page page = readPage(range, since, 1);
      return page.changes().isEmpty() ? page.end() : lsnOf(page.changes().get(0)) - 1;
    });
  }

  Position end() {
    requireOwn(ridOf(container));
    return positionOf(range -> readPage(range, Map.of("if-none-match", "*"), 1).end());
  }

  /** `end`, or sooner if the options hint at a size of batch. Transactions are never split. */
  Position limit(Options options, Position start, Position end) {
    requireOwn(start.rid);
    if (options.text(SIZE_HINT).isEmpty())
      return end;
    int changes = options.count(SIZE_HINT, 1);
    long busy = IntStream.range(0, ranges).filter(i -> start.lsns[i] < end.lsns[i]).count();
    return positionOf(range -> {
      long reached = start.lsns[range];
      for (long left = Math.max(changes / Math.max(busy, 1), 1);
          left > 0 && reached < end.lsns[range];) {
        Page page = readPage(range, reached, (int) left);
        left -= page.changes().size();
        reached = page.end();
      }
      return Math.min(reached, end.lsns[range]);
    });
  }

  InputPartition[] between(Position start, Position end) {
    requireOwn(start.rid);
    for (int range = 0; range < ranges; range++) {
      if (start.lsns[range] <= end.lsns[range])
        continue;
      throw new ParallaxException("the checkpoint is ahead of the change feed of %s", container);
    }
    return IntStream.range(0, ranges)
        .filter(range -> start.lsns[range] < end.lsns[range])
        .mapToObj(range -> new Stretch(this, range, start.lsns[range], end.lsns[range]))
        .toArray(InputPartition[] ::new);
  }

  private void requireOwn(String other) {
    if (other.equals(rid))
      return;
    throw new ParallaxException("the checkpoint is of another container than %s, or of one of "
            + "that name that was deleted: start again with a new checkpoint",
        container);
  }

  private Position positionOf(IntToLongFunction lsnOfRange) {
    return new Position(rid, IntStream.range(0, ranges).mapToLong(lsnOfRange).toArray());
  }

  private Page readPage(int range, long after, int rows) {
    return readPage(range, Map.of("if-none-match", "\"" + after + "\""), rows);
  }

  private Page readPage(int range, Map<String, String> start, int rows) {
    Map<String, String> headers = new HashMap<>(start);
    headers.put("a-im", hasAllVersions ? "Full-Fidelity Feed" : "Incremental Feed");
    if (hasAllVersions)
      headers.put("x-ms-cosmos-changefeed-wire-format-version", "2021-09-15");
    headers.put("x-ms-documentdb-partitionkeyrangeid", String.valueOf(range));
    headers.put("x-ms-max-item-count", String.valueOf(rows));
    var reply = container.get("docs", headers);
    long end = Long.parseLong(reply.headers().firstValue("etag").orElseThrow().replace("\"", ""));
    var changes = Json.parse(reply.body()).path("Documents").valueStream();
    return new Page((hasAllVersions ? changes.map(ChangeFeed::flatten) : changes).toList(), end);
  }

  private static long lsnOf(JsonNode change) {
    return change.get("_lsn").asLong();
  }

  // From {current, metadata, previous} to the columns of a row.
  private static JsonNode flatten(JsonNode envelope) {
    JsonNode metadata = envelope.get("metadata");
    ObjectNode row = (ObjectNode) envelope.get("current");
    row.put(RowDecoder.RAW_BODY, row.isEmpty() ? null : row.toString());
    if (metadata.has("id"))
      row.set("id", metadata.get("id"));
    for (String name : List.of("operationType", "crts", "previousImageLSN")) {
      row.set(name, metadata.get(name));
    }
    row.set("_lsn", metadata.get("lsn"));
    row.set("metadata", metadata);
    return row.set("previous", envelope.get("previous"));
  }
}
