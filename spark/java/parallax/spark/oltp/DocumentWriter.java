package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.UUID;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory;
import parallax.spark.Container;
import parallax.spark.Json;
import parallax.spark.ParallaxException;
import parallax.spark.oltp.Operations.Operation;

/** One task's rows, sent in order as bulk requests. */
final class DocumentWriter implements DataWriter<InternalRow> {
  /** `writeId` is the same for each attempt of a task, and for a stream after it is restarted. */
  record Factory(Container container, String writeId, RowEncoder encoder, Operations operations)
      implements DataWriterFactory, StreamingDataWriterFactory {
    @Override
    public DataWriter<InternalRow> createWriter(int partition, long attempt) {
      return createWriter(partition, attempt, 0);
    }

    @Override
    public DataWriter<InternalRow> createWriter(int partition, long attempt, long epoch) {
      return new DocumentWriter(this, writeId + " " + epoch + " " + partition);
    }
  }

  private static final int REPLACED = 200;
  private static final int MOST_OPERATIONS = 100;
  private static final int MOST_CHARACTERS = (2 << 20) / 3; // Each takes up to three bytes.
  private static final Map<String, String> BULK =
      Map.of("x-ms-cosmos-is-batch-request", "true", "x-ms-cosmos-batch-atomic", "false",
          "x-ms-cosmos-batch-continue-on-error", "true", "prefer", "return=minimal");

  private final Container container;
  private final RowEncoder encoder;
  private final Operations operations;
  private final String task;
  private final Map<String, Integer> idsMade = new HashMap<>(); // By partition key.
  private boolean isRerun; // Perhaps: ids have been made, and a document was there already.
  private final List<Operation> pending = new ArrayList<>();
  private final StringBuilder text = new StringBuilder();

  private DocumentWriter(Factory factory, String task) {
    container = factory.container();
    encoder = factory.encoder();
    operations = factory.operations();
    this.task = task;
  }

  @Override
  public void write(InternalRow row) {
    ObjectNode document = encoder.encode(row);
    JsonNode id = document.path("id");
    if (id.isNumber())
      document.put("id", id.asText());
    if (!id.isMissingNode() && !id.isNull()) {
      add(operations.of(document));
    } else if (operations.creates()) {
      String key = operations.partitionKeyOf(document).toString();
      add(List.of(operations.upsert(document.put("id", nextId(key)))));
    } else {
      throw new ParallaxException("%s needs each row's id", operations.strategy());
    }
  }

  // Another attempt may get the rows in another order. Since they are counted for each partition
  // key, it still writes over just the same documents.
  private String nextId(String key) {
    String name = task + " " + idsMade.merge(key, 1, Integer::sum) + " " + key;
    return UUID.nameUUIDFromBytes(name.getBytes(StandardCharsets.UTF_8)).toString();
  }

  // The operations for one document stay in one request.
  private void add(List<Operation> added) {
    StringBuilder json = new StringBuilder();
    for (Operation operation : added) json.append(',').append(operation.json());
    if (pending.size() + added.size() > MOST_OPERATIONS
        || text.length() + json.length() > MOST_CHARACTERS) {
      flush();
    }
    pending.addAll(added);
    text.append(json);
  }

  private void flush() {
    if (pending.isEmpty())
      return;
    boolean isRepeatable = operations.creates() || operations.patches().areRepeatable();
    JsonNode outcomes = send(text.substring(1), isRepeatable);
    for (int i = 0; i < pending.size(); i++) {
      Operation operation = pending.get(i);
      int status = outcomes.get(i).get("statusCode").asInt();
      isRerun |= status == REPLACED && !idsMade.isEmpty();
      if (status < 300 || operation.harmless().contains(status))
        continue;
      if (status == Operations.CONFLICT && isStored(operation.json().get("resourceBody")))
        continue;
      throw new ParallaxException("cannot write the document %s to %s: %s (status %d)",
          operation.json().get("id"), container, outcomes.get(i).path("message").asText(), status);
    }
    pending.clear();
    text.setLength(0);
  }

  // An earlier attempt may have had more rows, as when the feed has since replaced a version. What
  // it wrote under the ids after this one's last would be duplicates.
  private void deleteSurplus() {
    Deque<String> keys = new ArrayDeque<>(idsMade.keySet());
    while (!keys.isEmpty()) {
      List<String> asked = new ArrayList<>();
      while (!keys.isEmpty() && asked.size() < MOST_OPERATIONS) asked.add(keys.pop());
      StringJoiner deletes = new StringJoiner(",");
      for (String key : asked)
        deletes.add(operations.delete(nextId(key), Json.parse(key)).toString());
      JsonNode outcomes = send(deletes.toString(), false);
      for (int i = 0; i < asked.size(); i++) {
        int status = outcomes.get(i).get("statusCode").asInt();
        if (status < 300) {
          keys.add(asked.get(i));
        } else if (status != Operations.NOT_FOUND) {
          throw new ParallaxException(
              "cannot delete an earlier attempt's document from %s (status %d)", container, status);
        }
      }
    }
  }

  // True if an earlier attempt has written it.
  private boolean isStored(JsonNode document) {
    JsonNode stored = send(operations.read(document).json().toString(), true).at("/0/resourceBody");
    ObjectNode wanted = (ObjectNode) Json.parse(document.toString());
    return stored instanceof ObjectNode found
        && found.remove(Operations.SYSTEM_PROPERTIES)
               .equals(wanted.remove(Operations.SYSTEM_PROPERTIES));
  }

  private JsonNode send(String list, boolean isRepeatable) {
    return Json.parse(container.send("POST", "docs", BULK, "[" + list + "]", isRepeatable).body());
  }

  @Override
  public WriterCommitMessage commit() {
    flush();
    if (isRerun)
      deleteSurplus();
    return null;
  }

  @Override
  public void abort() {}

  @Override
  public void close() {}
}
