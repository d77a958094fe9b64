package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.types.StructType;
import parallax.spark.Container;
import parallax.spark.Json;
import parallax.spark.Options;
import parallax.spark.ParallaxException;

/** What a write strategy makes of each document: operations of a bulk request. */
record Operations(Strategy strategy, boolean refusesConflicts, List<String> keyPaths,
    Patches patches) implements Serializable {
  static final Set<String> SYSTEM_PROPERTIES =
      Set.of("_rid", "_self", "_etag", "_attachments", "_ts", "_lsn");

  static final int NOT_FOUND = 404;
  static final int CONFLICT = 409;
  private static final int CHANGED = 412;
  private static final int PATCH_STEPS = 10;

  enum Strategy {
    ItemOverwrite,
    ItemAppend,
    ItemOverwriteIfNotModified,
    ItemDelete,
    ItemDeleteIfNotModified,
    ItemPatch,
    ItemPatchIfExists,
    ItemBulkUpdate
  }

  /** A status in `harmless` means that there was nothing to do. */
  record Operation(ObjectNode json, Set<Integer> harmless) {}

  static Operations of(Options options, Container container, StructType schema) {
    boolean inserts = !options.flag("write.upsertEnabled", true);
    Strategy strategy =
        options.choice("write.strategy", inserts ? Strategy.ItemAppend : Strategy.ItemOverwrite);
    JsonNode paths = Json.parse(container.get("", Map.of()).body()).at("/partitionKey/paths");
    List<String> keyPaths =
        paths.valueStream().map(path -> path.asText().replace("\"", "")).toList();
    return new Operations(strategy, inserts && options.text("write.strategy").isEmpty(), keyPaths,
        Patches.of(options, schema, keyPaths, strategy == Strategy.ItemBulkUpdate));
  }

  /** True if a document can do without an id. */
  boolean creates() {
    return strategy.compareTo(Strategy.ItemOverwriteIfNotModified) <= 0;
  }

  /** A key that the document lacks is {}. */
  ArrayNode partitionKeyOf(JsonNode document) {
    ArrayNode key = Json.array();
    for (String path : keyPaths) {
      JsonNode value = document.at(path);
      key.add(value.isMissingNode() ? Json.object() : value);
    }
    return key;
  }

  List<Operation> of(ObjectNode document) {
    String etag = document.path("_etag").asText("");
    return switch (strategy) {
      case ItemOverwrite -> List.of(upsert(document));
      case ItemAppend ->
        List.of(refusesConflicts ? make("Create", document, document) : create(document, document));
      case ItemOverwriteIfNotModified ->
        List.of(etag.isEmpty()
                ? create(document, document)
                : ifMatch(make("Replace", document, document, NOT_FOUND, CHANGED), etag));
      case ItemDelete -> List.of(make("Delete", document, null, NOT_FOUND));
      case ItemDeleteIfNotModified ->
        List.of(ifMatch(make("Delete", document, null, NOT_FOUND, CHANGED), etag));
      case ItemPatch ->
        List.of(make("Patch", document, patches.request(patches.steps(document)), CHANGED));
      case ItemPatchIfExists ->
        List.of(
            make("Patch", document, patches.request(patches.steps(document)), CHANGED, NOT_FOUND));
      case ItemBulkUpdate -> update(document);
    };
  }

  Operation upsert(ObjectNode document) {
    return make("Upsert", document, document);
  }

  /** `key` is that of the document before it was given the id. */
  JsonNode delete(String id, JsonNode key) {
    if (keyPaths.contains("/id"))
      ((ArrayNode) key).set(keyPaths.indexOf("/id"), id);
    return Json.object().put("operationType", "Delete").put("id", id).set("partitionKey", key);
  }

  Operation read(JsonNode document) {
    return make("Read", document, null, NOT_FOUND);
  }

  private Operation create(JsonNode document, JsonNode body) {
    return make("Create", document, body, CONFLICT);
  }

  // One request is one transaction, so no reader sees the document between these.
  private List<Operation> update(ObjectNode document) {
    ObjectNode keys = Json.object().set("id", document.get("id"));
    for (String path : keyPaths) {
      String property = path.split("/")[1];
      if (document.has(property))
        keys.set(property, document.get(property));
    }
    List<Operation> all = new ArrayList<>(List.of(create(document, keys)));
    List<JsonNode> steps = patches.steps(document);
    for (int first = 0; first < steps.size(); first += PATCH_STEPS) {
      List<JsonNode> some = steps.subList(first, Math.min(first + PATCH_STEPS, steps.size()));
      all.add(make("Patch", document, patches.request(some)));
    }
    return all;
  }

  private static Operation ifMatch(Operation operation, String etag) {
    if (etag.isEmpty())
      throw new ParallaxException("ItemDeleteIfNotModified needs each row's _etag");
    operation.json().put("ifMatch", etag);
    return operation;
  }

  private Operation make(String type, JsonNode document, JsonNode body, Integer... harmless) {
    ObjectNode json = Json.object().put("operationType", type).set("id", document.get("id"));
    json.set("partitionKey", partitionKeyOf(document));
    if (body != null)
      json.set("resourceBody", body);
    return new Operation(json, Set.of(harmless));
  }
}
