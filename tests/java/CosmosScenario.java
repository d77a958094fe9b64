import com.azure.cosmos.CosmosClient;
import com.azure.cosmos.CosmosClientBuilder;
import com.azure.cosmos.CosmosContainer;
import com.azure.cosmos.CosmosDatabase;
import com.azure.cosmos.CosmosException;
import com.azure.cosmos.models.CosmosBatch;
import com.azure.cosmos.models.CosmosBulkOperations;
import com.azure.cosmos.models.CosmosContainerProperties;
import com.azure.cosmos.models.CosmosItemIdentity;
import com.azure.cosmos.models.CosmosItemOperation;
import com.azure.cosmos.models.CosmosItemRequestOptions;
import com.azure.cosmos.models.CosmosPatchOperations;
import com.azure.cosmos.models.CosmosQueryRequestOptions;
import com.azure.cosmos.models.CosmosStoredProcedureProperties;
import com.azure.cosmos.models.CosmosStoredProcedureRequestOptions;
import com.azure.cosmos.models.FeedRange;
import com.azure.cosmos.models.PartitionKey;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** Microsoft's Java SDK in gateway mode. Unlike the others, it plans and merges queries itself. */
public final class CosmosScenario {
  private static final int ORDERS = 40;

  private final CosmosContainer orders;

  private CosmosScenario(CosmosContainer orders) {
    this.orders = orders;
  }

  /** Takes the endpoint and the key. */
  public static void main(String[] arguments) {
    try (CosmosClient client = new CosmosClientBuilder()
             .endpoint(arguments[0])
             .key(arguments[1])
             .gatewayMode()
             .contentResponseOnWriteEnabled(true)
             .buildClient()) {
      client.createDatabaseIfNotExists("java");
      CosmosDatabase database = client.getDatabase("java");
      CosmosContainerProperties definition = new CosmosContainerProperties("orders", "/customer");
      database.createContainerIfNotExists(definition.setAnalyticalStoreTimeToLiveInSeconds(-1));
      CosmosScenario scenario = new CosmosScenario(database.getContainer("orders"));
      scenario.documents();
      scenario.bulk();
      scenario.queries();
      scenario.transactions();
    }
  }

  private void documents() {
    PartitionKey key = customer(1);
    String etag = orders.createItem(order(1)).getETag();
    expect(409, statusOf(() -> orders.createItem(order(1))));
    CosmosItemRequestOptions unchanged = new CosmosItemRequestOptions().setIfMatchETag(etag);
    orders.replaceItem(order(1).put("total", 100), "1", key, unchanged);
    expect(412, statusOf(() -> orders.upsertItem(order(1), unchanged)));
    orders.patchItem(
        "1", key, CosmosPatchOperations.create().increment("/total", 5), JsonNode.class);
    expect(105, orders.readItem("1", key, JsonNode.class).getItem().get("total").asInt());
    orders.deleteItem("1", key, new CosmosItemRequestOptions());
    expect(404, statusOf(() -> orders.readItem("1", key, JsonNode.class)));
  }

  private void bulk() {
    List<CosmosItemOperation> creations =
        IntStream.range(0, ORDERS)
            .mapToObj(n -> CosmosBulkOperations.getCreateItemOperation(order(n), customer(n)))
            .toList();
    orders.executeBulkOperations(creations).forEach(
        each -> expect(201, each.getResponse().getStatusCode()));
    List<CosmosItemIdentity> wanted =
        IntStream.range(0, 9).mapToObj(n -> new CosmosItemIdentity(customer(n), "" + n)).toList();
    expect(9, orders.readMany(wanted, JsonNode.class).getResults().size());
  }

  private void queries() {
    List<String> descending =
        IntStream.range(0, ORDERS).mapToObj(n -> "" + (ORDERS - 1 - n)).toList();
    for (int pageSize : new int[] {1, 7, 100}) {
      expect(descending, resumed("SELECT VALUE c.total FROM c ORDER BY c.total DESC", pageSize));
      expect(descending.subList(0, 3),
          resumed("SELECT TOP 3 VALUE c.total FROM c ORDER BY c.total DESC", pageSize));
      expect(List.of("5", "6"),
          resumed("SELECT VALUE c.total FROM c ORDER BY c.total OFFSET 5 LIMIT 2", pageSize));
      expect((long) ORDERS,
          resumed("SELECT VALUE c.id FROM c ORDER BY c.parity", pageSize)
              .stream()
              .distinct()
              .count());
      expect(ORDERS, resumed("SELECT c.id FROM c", pageSize).size());
    }
    CosmosQueryRequestOptions everywhere = new CosmosQueryRequestOptions();
    expect(List.of("40"), drained("SELECT VALUE COUNT(1) FROM c", everywhere));
    expect(List.of("19.5"), drained("SELECT VALUE AVG(c.total) FROM c", everywhere));
    expect(List.of("0", "1"), drained("SELECT DISTINCT VALUE c.parity FROM c", everywhere));
    expect(List.of("{\"parity\":0,\"most\":38}", "{\"parity\":1,\"most\":39}"),
        drained("SELECT c.parity, MAX(c.total) AS most FROM c GROUP BY c.parity", everywhere));

    int found = 0;
    for (FeedRange range : orders.getFeedRanges()) {
      found +=
          drained("SELECT c.id FROM c", new CosmosQueryRequestOptions().setFeedRange(range)).size();
    }
    expect(ORDERS, found);
  }

  private void transactions() {
    CosmosBatch failing = CosmosBatch.createCosmosBatch(customer(0));
    failing.createItemOperation(order(0).put("id", "extra"));
    failing.createItemOperation(order(0));
    expect(List.of(424, 409),
        orders.executeCosmosBatch(failing)
            .getResults()
            .stream()
            .map(each -> each.getStatusCode())
            .toList());
    expect(404, statusOf(() -> orders.readItem("extra", customer(0), JsonNode.class)));

    orders.getScripts().createStoredProcedure(new CosmosStoredProcedureProperties(
        "twice", "function (n) { getContext().getResponse().setBody(2 * n); }"));
    CosmosStoredProcedureRequestOptions options =
        new CosmosStoredProcedureRequestOptions().setPartitionKey(customer(0));
    expect("42",
        orders.getScripts()
            .getStoredProcedure("twice")
            .execute(List.of(21), options)
            .getResponseAsString());
  }

  /** Starts the query anew for each page, from the last page's token. */
  private List<String> resumed(String query, int pageSize) {
    List<String> rows = new ArrayList<>();
    String token = null;
    do {
      var pages = orders.queryItems(query, new CosmosQueryRequestOptions(), JsonNode.class)
                      .iterableByPage(token, pageSize)
                      .iterator();
      if (!pages.hasNext()) {
        break;
      }
      var page = pages.next();
      page.getResults().forEach(row -> rows.add(row.toString()));
      token = page.getContinuationToken();
    } while (token != null);
    return rows;
  }

  private List<String> drained(String query, CosmosQueryRequestOptions options) {
    return orders.queryItems(query, options, JsonNode.class)
        .stream()
        .map(JsonNode::toString)
        .sorted()
        .toList();
  }

  private static ObjectNode order(int n) {
    return JsonNodeFactory.instance.objectNode()
        .put("id", "" + n)
        .put("customer", "customer " + n % 13)
        .put("total", n)
        .put("parity", n % 2);
  }

  private static PartitionKey customer(int n) {
    return new PartitionKey(order(n).get("customer").asText());
  }

  private static int statusOf(Runnable request) {
    try {
      request.run();
      return 200;
    } catch (CosmosException refusal) {
      return refusal.getStatusCode();
    }
  }

  private static void expect(Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError("expected " + expected + ", got " + actual);
    }
  }
}
