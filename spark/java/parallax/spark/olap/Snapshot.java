package parallax.spark.olap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import parallax.spark.Container;
import parallax.spark.Json;
import parallax.spark.Options;

/** A moment of an analytical store. `folder` is where executors are to look for its files. */
record Snapshot(Container container, JsonNode token, StructType schema, Optional<String> folder) {
  static Snapshot take(Options options) {
    Container container = Container.of(options);
    ObjectNode request =
        Json.object().put("database", container.database()).put("container", container.name());
    if (options.hasAny("timetravel."))
      describePast(options, request.putObject("past"));
    JsonNode reply = Json.parse(container.account().call("POST", request, "spark", "snapshot"));
    Optional<String> lake =
        options.own("lake").or(() -> asHadoopSeesIt(reply.get("lake").asText()));
    return new Snapshot(container, reply.get("token"), parseSchema(reply.get("schema")),
        lake.filter(root -> !root.equals("none"))
            .map(root -> root + "/" + reply.get("table").asText()));
  }

  static StructType parseSchema(JsonNode json) {
    return (StructType) DataType.fromJson(json.toString());
  }

  private static void describePast(Options options, ObjectNode past) {
    options.time("timetravel.timestampAsOf").ifPresent(at -> past.put("time", at.toEpochMilli()));
    options.time("timetravel.startTimestamp").ifPresent(at -> past.put("since", at.toEpochMilli()));
    past.put("allVersions", options.flag("timetravel.fullFidelity", false))
        .put("keepsDeleted", options.flag("timetravel.ignoreTransactionalUserDeletes", false))
        .put("keepsExpired", options.flag("timetravel.ignoreTransactionalTTLDeletes", false));
  }

  // Unless it has been set up, S3A would search the network for credentials and for the bucket.
  private static Optional<String> asHadoopSeesIt(String lake) {
    if (lake.startsWith("/"))
      return Optional.of("file:" + lake);
    Configuration hadoop = SparkSession.active().sessionState().newHadoopConf();
    boolean hasS3 = Stream.of("fs.s3a.endpoint", "fs.s3a.endpoint.region", "fs.s3a.access.key")
                        .anyMatch(name -> !hadoop.get(name, "").isBlank());
    return Optional.of(lake)
        .filter(uri -> hasS3 && uri.startsWith("s3:"))
        .map(uri -> uri.replaceFirst("s3", "s3a"));
  }
}
