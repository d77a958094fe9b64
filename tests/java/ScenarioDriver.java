import com.azure.cosmos.*;
import com.azure.cosmos.models.*;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** The scenario's steps in the Java SDK, in gateway mode. It plans and merges queries itself. */
public final class ScenarioDriver {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final JsonNode step;
  private final CosmosClient client;
  private final CosmosDatabase database;
  private final CosmosContainer container;

  private ScenarioDriver(JsonNode step, CosmosClient client) {
    this.step = step;
    this.client = client;
    database = client.getDatabase(text("database"));
    container = step.hasNonNull("container") ? database.getContainer(text("container")) : null;
  }

  /** Takes the endpoint and the key. */
  public static void main(String[] arguments) throws IOException {
    Map<String, CosmosClient> clients = new HashMap<>();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        JsonNode step = JSON.readTree(line);
        CosmosClient client = clients.computeIfAbsent(
            step.path("credential").asText(arguments[1]), secret -> connect(arguments[0], secret));
        Map<String, Object> outcome = new HashMap<>();
        try {
          outcome.put("value", new ScenarioDriver(step, client).perform());
        } catch (CosmosException refusal) {
          outcome = Map.of("status", refusal.getStatusCode(), "message", refusal.getShortMessage());
        }
        System.out.write(JSON.writeValueAsBytes(outcome));
        System.out.println();
      }
    } finally {
      clients.values().forEach(CosmosClient::close);
    }
  }

  private static CosmosClient connect(String endpoint, String secret) {
    var builder = new CosmosClientBuilder().endpoint(endpoint).gatewayMode();
    builder = secret.startsWith("type=") ? builder.resourceToken(secret) : builder.key(secret);
    return builder.contentResponseOnWriteEnabled(true).buildClient();
  }

  private Object perform() throws IOException {
    JsonNode item = step.get("item");
    return switch (text("do")) {
      case "createDatabase" ->
        client.createDatabase(text("database"), throughput()).getStatusCode();
      case "createContainer" ->
        database.createContainer(definition(), throughput()).getStatusCode();
      case "throughput" -> readThroughput();
      case "setThroughput" ->
        (container == null ? database.replaceThroughput(throughput())
                           : container.replaceThroughput(throughput()))
            .getMinThroughput();
      case "create" -> container.createItem(item, options()).getItem();
      case "upsert" -> container.upsertItem(item, options()).getItem();
      case "replace" -> container.replaceItem(item, text("id"), key(), options()).getItem();
      case "read" -> container.readItem(text("id"), key(), JsonNode.class).getItem();
      case "delete" -> container.deleteItem(text("id"), key(), options()).getStatusCode();
      case "deletePartition" ->
        container.deleteAllItemsByPartitionKey(key(), options()).getStatusCode();
      case "patch" -> patch();
      case "batch" -> batch();
      case "bulk" -> bulk();
      case "readMany" -> readMany();
      case "query" -> query();
      case "ranges" -> container.getFeedRanges().size();
      case "queryEachRange" -> queryEachRange();
      case "conflicts" ->
        asynchronous().readAllConflicts(new CosmosQueryRequestOptions()).collectList().block();
      case "defineProcedure", "defineFunction", "defineTrigger" -> define();
      case "execute" -> execute();
      case "permit" -> permit();
      case "deleteUser" -> database.getUser(text("user")).delete().getStatusCode();
      default -> throw new IllegalArgumentException(text("do"));
    };
  }

  private CosmosContainerProperties definition() {
    List<String> paths = each("paths").map(JsonNode::asText).toList();
    var key = new PartitionKeyDefinition().setPaths(paths).setKind(PartitionKind.HASH);
    if (paths.size() > 1) {
      key.setKind(PartitionKind.MULTI_HASH).setVersion(PartitionKeyDefinitionVersion.V2);
    }
    var definition = new CosmosContainerProperties(text("container"), key);
    if (step.has("ttl")) {
      definition.setDefaultTimeToLiveInSeconds(step.get("ttl").asInt());
    }
    if (step.has("unique")) {
      var unique = new UniqueKey(each("unique").map(JsonNode::asText).toList());
      definition.setUniqueKeyPolicy(new UniqueKeyPolicy().setUniqueKeys(List.of(unique)));
    }
    return definition.setAnalyticalStoreTimeToLiveInSeconds(-1);
  }

  private ThroughputProperties throughput() {
    if (step.has("autoscale")) {
      return ThroughputProperties.createAutoscaledThroughput(step.get("autoscale").asInt());
    }
    int manual = step.path("manual").asInt();
    return manual == 0 ? null : ThroughputProperties.createManualThroughput(manual);
  }

  private Object readThroughput() {
    var found = (container == null ? database.readThroughput() : container.readThroughput())
                    .getProperties();
    int most = found.getAutoscaleMaxThroughput();
    return most > 0 ? Map.of("autoscale", most) : Map.of("manual", found.getManualThroughput());
  }

  private Object patch() {
    var options = new CosmosPatchItemRequestOptions().setFilterPredicate(text("condition"));
    return container.patchItem(text("id"), key(), patchOf(step), options, JsonNode.class).getItem();
  }

  private static CosmosPatchOperations patchOf(JsonNode request) {
    var patch = CosmosPatchOperations.create();
    for (JsonNode operation : request.get("operations")) {
      String path = operation.get("path").asText();
      JsonNode value = operation.get("value");
      switch (operation.get("op").asText()) {
        case "add" -> patch.add(path, value);
        case "set" -> patch.set(path, value);
        case "replace" -> patch.replace(path, value);
        case "remove" -> patch.remove(path);
        case "incr" -> patch.increment(path, value.asLong());
        default -> patch.move(operation.get("from").asText(), path);
      }
    }
    return patch;
  }

  private Object batch() {
    var batch = CosmosBatch.createCosmosBatch(key());
    for (JsonNode operation : step.get("operations")) {
      String id = operation.path("id").asText();
      JsonNode body = operation.get("resourceBody");
      switch (operation.get("operationType").asText()) {
        case "Create" -> batch.createItemOperation(body);
        case "Upsert" -> batch.upsertItemOperation(body);
        case "Replace" -> batch.replaceItemOperation(id, body);
        case "Patch" -> batch.patchItemOperation(id, patchOf(body));
        case "Delete" -> batch.deleteItemOperation(id);
        default -> batch.readItemOperation(id);
      }
    }
    var results = container.executeCosmosBatch(batch).getResults();
    return results.stream().map(CosmosBatchOperationResult::getStatusCode).toList();
  }

  private Object bulk() {
    var creations = each("items").map(
        item -> CosmosBulkOperations.getCreateItemOperation(item, keyOf(item.get("pk"))));
    List<Integer> statuses = new ArrayList<>();
    container.executeBulkOperations(creations.toList())
        .forEach(result -> statuses.add(result.getResponse().getStatusCode()));
    return statuses;
  }

  private Object readMany() {
    var wanted =
        each("items").map(pair -> new CosmosItemIdentity(keyOf(pair.get(1)), pair.get(0).asText()));
    var found = container.readMany(wanted.toList(), JsonNode.class).getResults();
    return found.stream().map(item -> item.get("id")).toList();
  }

  private Object query() {
    var parameters =
        each("parameters")
            .map(pair -> new SqlParameter(pair.get("name").asText(), pair.get("value")));
    var query = new SqlQuerySpec(text("text"), parameters.toList());
    int pageSize = step.path("pageSize").asInt(100);
    List<JsonNode> rows = new ArrayList<>();
    String token = null;
    do {
      var options = new CosmosQueryRequestOptions().setPartitionKey(step.has("key") ? key() : null);
      var pages =
          container.queryItems(query, options, JsonNode.class).iterableByPage(token, pageSize);
      token = null;
      for (var page : pages) {
        rows.addAll(page.getResults());
        if (step.get("resume").asBoolean()) {
          token = page.getContinuationToken();
          break;
        }
      }
    } while (token != null);
    return rows;
  }

  private Object queryEachRange() {
    return container.getFeedRanges()
        .stream()
        .map(range -> new CosmosQueryRequestOptions().setFeedRange(range))
        .flatMap(options -> container.queryItems(text("text"), options, JsonNode.class).stream())
        .toList();
  }

  /** Only this client has conflicts and permissions. */
  private CosmosAsyncContainer asynchronous() {
    return CosmosBridgeInternal.getCosmosAsyncContainer(container);
  }

  private Object define() {
    CosmosScripts scripts = container.getScripts();
    String id = text("id");
    String body = text("text");
    CosmosResponse<?> response = switch (text("do")) {
      case "defineProcedure" ->
        scripts.createStoredProcedure(new CosmosStoredProcedureProperties(id, body));
      case "defineFunction" ->
        scripts.createUserDefinedFunction(new CosmosUserDefinedFunctionProperties(id, body));
      default ->
        scripts.createTrigger(new CosmosTriggerProperties(id, body)
                .setTriggerType(TriggerType.PRE)
                .setTriggerOperation(TriggerOperation.ALL));
    };
    return response.getStatusCode();
  }

  private Object execute() throws IOException {
    var options = new CosmosStoredProcedureRequestOptions().setPartitionKey(key());
    List<Object> arguments = Arrays.asList(JSON.treeToValue(step.get("arguments"), Object[].class));
    var procedure = container.getScripts().getStoredProcedure(text("id"));
    return JSON.readTree(procedure.execute(arguments, options).getResponseAsString());
  }

  private Object permit() {
    database.createUser(new CosmosUserProperties().setId(text("user")));
    var permission =
        new CosmosPermissionProperties().setId("p").setContainerName(text("container"));
    permission.setPermissionMode(PermissionMode.valueOf(text("mode").toUpperCase(Locale.ROOT)));
    permission.setResourcePartitionKey(step.has("key") ? key() : null);
    var user = asynchronous().getDatabase().getUser(text("user"));
    var options = new CosmosPermissionRequestOptions();
    user.createPermission(permission, options).block();
    return user.getPermission("p").read(options).block().getProperties().getToken();
  }

  private CosmosItemRequestOptions options() {
    var options = new CosmosItemRequestOptions().setIfMatchETag(text("etag"));
    return step.has("trigger") ? options.setPreTriggerInclude(List.of(text("trigger"))) : options;
  }

  private PartitionKey key() {
    return keyOf(step.get("key"));
  }

  private static PartitionKey keyOf(JsonNode key) {
    if (!key.isArray()) {
      return new PartitionKey(key.asText());
    }
    var builder = new PartitionKeyBuilder();
    key.forEach(value -> builder.add(value.asText()));
    return builder.build();
  }

  private String text(String name) {
    return step.path(name).textValue();
  }

  private Stream<JsonNode> each(String name) {
    return StreamSupport.stream(step.path(name).spliterator(), false);
  }
}
