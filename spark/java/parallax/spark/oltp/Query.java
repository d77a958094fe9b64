package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import parallax.spark.Container;
import parallax.spark.Json;
import parallax.spark.Options;

/** A NoSQL query of one partition key range, or of the whole container. */
record Query(Container container, String text, int range, int pageRows) implements Slice {
  static final int WHOLE = -1;

  static Query of(Options options, String text, int range) {
    return new Query(Container.of(options), text, range, options.count("read.maxItemCount", 1000));
  }

  @Override
  public Iterator<JsonNode> read() {
    Map<String, String> headers = new HashMap<>();
    headers.put("x-ms-documentdb-isquery", "true");
    headers.put("x-ms-max-item-count", String.valueOf(pageRows));
    if (range != WHOLE)
      headers.put("x-ms-documentdb-partitionkeyrangeid", String.valueOf(range));
    String body = Json.object().put("query", text).toString();
    return new Pages() {
      private boolean hasMore = true;

      @Override
      Iterator<JsonNode> nextPage() {
        if (!hasMore)
          return null;
        var reply = container.send("POST", "docs", headers, body, true);
        String continuation = reply.headers().firstValue("x-ms-continuation").orElse("");
        headers.put("x-ms-continuation", continuation);
        hasMore = !continuation.isEmpty();
        return Json.parse(reply.body()).get("Documents").iterator();
      }
    };
  }
}
