import com.azure.cosmos.ChangeFeedProcessor;
import com.azure.cosmos.ChangeFeedProcessorBuilder;
import com.azure.cosmos.CosmosAsyncClient;
import com.azure.cosmos.CosmosAsyncContainer;
import com.azure.cosmos.CosmosAsyncDatabase;
import com.azure.cosmos.CosmosClientBuilder;
import com.azure.cosmos.models.ChangeFeedProcessorItem;
import com.azure.cosmos.models.ChangeFeedProcessorOptions;
import com.azure.cosmos.models.ChangeFeedProcessorState;
import com.azure.cosmos.models.CosmosChangeFeedRequestOptions;
import com.azure.cosmos.models.FeedRange;
import com.azure.cosmos.models.FeedResponse;
import com.azure.cosmos.models.PartitionKey;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.function.Consumer;

/**
 * One host of Microsoft's change feed processor, in each of its three forms. It prints every change
 * as a line of JSON, and answers the commands on its standard input in the same way.
 */
public final class ProcessorHost {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final String name;
  private final CosmosAsyncContainer source;
  private final CosmosAsyncContainer leases;
  private final Map<String, ChangeFeedProcessor> processors = new LinkedHashMap<>();

  private ProcessorHost(String name, CosmosAsyncDatabase database) {
    this.name = name;
    source = database.getContainer("source");
    leases = database.getContainer("leases");
    add("documents",
        builder -> builder.handleChanges(documents -> printChanges("documents", documents)));
    add("latest", builder -> builder.handleLatestVersionChanges(printItems("latest")));
    add("all", builder -> builder.handleAllVersionsAndDeletesChanges(printItems("all")));
  }

  /** Takes the endpoint, the key and the host's name. */
  public static void main(String[] arguments) {
    try (CosmosAsyncClient client = new CosmosClientBuilder()
             .endpoint(arguments[0])
             .key(arguments[1])
             .gatewayMode()
             .contentResponseOnWriteEnabled(true)
             .buildAsyncClient();
        Scanner commands = new Scanner(System.in)) {
      ProcessorHost host = new ProcessorHost(arguments[2], client.getDatabase("d"));
      while (commands.hasNextLine()) {
        print(Map.of("answer", host.run(commands.nextLine())));
      }
    }
  }

  private Object run(String command) {
    Map<String, Object> answers = new LinkedHashMap<>();
    switch (command) {
      case "start" -> processors.values().forEach(processor -> processor.start().block());
      case "lag" -> processors.forEach((form, processor) -> answers.put(form, lagOf(processor)));
      case "usage" -> answers.putAll(usage());
      default -> answers.put("ids", idsInPartition(command));
    }
    return answers;
  }

  private void add(String form, Consumer<ChangeFeedProcessorBuilder> setHandler) {
    ChangeFeedProcessorOptions options = new ChangeFeedProcessorOptions()
                                             .setLeasePrefix(form)
                                             .setStartFromBeginning(!form.equals("all"))
                                             .setMaxItemCount(7)
                                             .setFeedPollDelay(Duration.ofMillis(200))
                                             .setLeaseAcquireInterval(Duration.ofSeconds(1))
                                             .setLeaseRenewInterval(Duration.ofSeconds(1))
                                             .setLeaseExpirationInterval(Duration.ofSeconds(5));
    ChangeFeedProcessorBuilder builder = new ChangeFeedProcessorBuilder()
                                             .hostName(name)
                                             .feedContainer(source)
                                             .leaseContainer(leases)
                                             .options(options);
    setHandler.accept(builder);
    processors.put(form, builder.buildChangeFeedProcessor());
  }

  private static int lagOf(ChangeFeedProcessor processor) {
    List<ChangeFeedProcessorState> states = processor.getCurrentState().block();
    return states.stream().mapToInt(ChangeFeedProcessorState::getEstimatedLag).sum();
  }

  /** As Spark's connector plans its partitions. */
  private Map<String, Long> usage() {
    long documents = 0;
    long kilobytes = 0;
    for (FeedRange range : source.getFeedRanges().block()) {
      CosmosChangeFeedRequestOptions now =
          CosmosChangeFeedRequestOptions.createForProcessingFromNow(range).setMaxItemCount(1);
      now.setQuotaInfoEnabled(true);
      FeedResponse<JsonNode> page =
          source.queryChangeFeed(now, JsonNode.class).byPage().blockFirst();
      documents += page.getDocumentCountUsage();
      kilobytes += page.getDocumentUsage();
    }
    return Map.of("documents", documents, "kilobytes", kilobytes);
  }

  private List<String> idsInPartition(String key) {
    FeedRange partition = FeedRange.forLogicalPartition(new PartitionKey(key));
    return source
        .queryChangeFeed(CosmosChangeFeedRequestOptions.createForProcessingFromBeginning(partition),
            JsonNode.class)
        .map(document -> document.get("id").asText())
        .collectList()
        .block();
  }

  private static Consumer<List<ChangeFeedProcessorItem>> printItems(String form) {
    return items -> printChanges(form, items.stream().map(ProcessorHost::describe).toList());
  }

  /** The document as it became, or else as it last was, with the operation. */
  private static Object describe(ChangeFeedProcessorItem item) {
    String operation = item.getChangeFeedMetaData().getOperationType().name();
    JsonNode document = operation.equals("DELETE") ? item.getPrevious() : item.getCurrent();
    return Map.of("id", document.get("id"), "v", document.get("v"), "operation", operation);
  }

  private static void printChanges(String form, List<?> changes) {
    print(Map.of("form", form, "time", System.currentTimeMillis(), "changes", changes));
  }

  private static void print(Object line) {
    System.out.println(JSON.valueToTree(line).toString());
  }
}
