package parallax.spark.olap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Arrays;
import java.util.OptionalLong;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.read.*;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.StructType;
import parallax.spark.Json;

/** One query's reading of a snapshot. The server chooses the files, and shares them out. */
final class OlapScan implements SupportsReportStatistics, Batch {
  record Task(JsonNode pieces) implements InputPartition {}

  private record Size(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}

  private static final int LONGEST_CONDITION = 100_000; // Each request for rows repeats it.

  private final SparkSession session = SparkSession.active();
  private final Snapshot snapshot;
  private final StructType columns;
  private final Filter[] filters;
  private final ObjectNode request = Json.object();
  private JsonNode plan; // Asked for on first use.

  OlapScan(Snapshot snapshot, StructType columns, Filter[] filters) {
    this.snapshot = snapshot;
    this.columns = columns;
    this.filters = filters;
    request.set("token", snapshot.token());
    request.set("columns", Json.parse(columns.json()));
    ArrayNode conditions = request.putArray("filters");
    for (Filter filter : filters) {
      Conditions.of(filter)
          .filter(condition -> condition.toString().length() <= LONGEST_CONDITION)
          .ifPresent(conditions::add);
    }
  }

  private synchronized JsonNode plan() {
    if (plan == null) {
      ObjectNode asked =
          request.deepCopy()
              .put("taskBytes", session.sessionState().conf().filesMaxPartitionBytes())
              .put("parallelism", session.sparkContext().defaultParallelism());
      plan = Json.parse(snapshot.container().account().call("POST", asked, "spark", "plan"));
    }
    return plan;
  }

  @Override
  public StructType readSchema() {
    return columns;
  }

  @Override
  public String description() {
    return "cosmos.olap, PushedFilters: " + Arrays.toString(filters);
  }

  @Override
  public Statistics estimateStatistics() {
    long rows = plan().get("rows").asLong();
    return new Size(
        OptionalLong.of(rows * (Long.BYTES + columns.defaultSize())), OptionalLong.of(rows));
  }

  @Override
  public CustomMetric[] supportedCustomMetrics() {
    return new CustomMetric[] {new Metrics.FromFiles(), new Metrics.FromServer()};
  }

  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    return plan().get("tasks").valueStream().map(Task::new).toArray(InputPartition[] ::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    StructType stored = Snapshot.parseSchema(plan().get("storedColumns"));
    // A name that files spell otherwise might be that of another column there.
    Filter[] forFiles =
        Arrays.stream(filters)
            .filter(filter -> Arrays.stream(filter.references()).allMatch(attribute -> {
              int index = columns.fieldIndex(Conditions.pathOf(attribute)[0]);
              return columns.apply(index).toDDL().equals(stored.apply(index).toDDL());
            }))
            .toArray(Filter[] ::new);
    boolean hasDead = plan().get("tasks").findValue("dead") != null;
    LakeFiles files =
        snapshot.folder()
            .flatMap(folder -> LakeFiles.of(session, folder, stored, forFiles, hasDead))
            .orElse(null);
    return new TaskReader.Factory(files, new ServerRows(snapshot.container().account(), request));
  }

  // Spark computes equal scans once.
  @Override
  public boolean equals(Object other) {
    return other instanceof OlapScan scan && snapshot.equals(scan.snapshot)
        && request.equals(scan.request);
  }

  @Override
  public int hashCode() {
    return request.hashCode();
  }
}
