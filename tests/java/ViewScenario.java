import com.azure.cosmos.*;
import com.azure.cosmos.models.*;
import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;

/** Makes a materialized view with the Java SDK, and prints what it then sees, one line a step. */
public final class ViewScenario {
  private static final String QUERY = "SELECT c.userId, COUNT(1) AS total FROM c GROUP BY c.userId";

  /** Takes the endpoint and the key. */
  public static void main(String[] arguments) {
    var builder = new CosmosClientBuilder().endpoint(arguments[0]).key(arguments[1]);
    try (CosmosClient client = builder.gatewayMode().buildClient()) {
      client.createDatabase("java");
      CosmosDatabase database = client.getDatabase("java");
      database.createContainer("source", "/topic");
      var wanted = new CosmosGlobalSecondaryIndexDefinition("source", QUERY);
      database.createContainer(new CosmosContainerProperties("totals", "/userId")
              .setGlobalSecondaryIndexDefinition(wanted));
      CosmosContainer view = database.getContainer("totals");
      for (int n = 1; n <= 12; n++) {
        var item = Map.of("id", "1", "topic", "topic " + n, "userId", "ann");
        String token = database.getContainer("source").createItem(item).getSessionToken();
        System.out.println("saw " + (n <= 6 ? read(view, token) : query(view, token)));
      }
      try {
        view.upsertItem(Map.of("id", "ann", "userId", "ann"));
      } catch (CosmosException refusal) {
        System.out.println("saw " + refusal.getStatusCode());
      }
      var made = view.read().getProperties().getGlobalSecondaryIndexDefinition();
      System.out.println("saw " + made.getSourceContainerId() + " " + made.getStatus());
    }
  }

  private static int read(CosmosContainer view, String token) {
    var options = new CosmosItemRequestOptions().setSessionToken(token);
    var reply = view.readItem("ann", new PartitionKey("ann"), options, JsonNode.class);
    return reply.getItem().get("total").asInt();
  }

  private static int query(CosmosContainer view, String token) {
    var options = new CosmosQueryRequestOptions().setSessionToken(token);
    List<Integer> totals =
        view.queryItems("SELECT VALUE c.total FROM c", options, Integer.class).stream().toList();
    return totals.get(0);
  }
}
