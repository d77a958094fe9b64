package parallax.spark;

import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.unsafe.types.UTF8String;
import scala.jdk.javaapi.CollectionConverters;

/**
 * The options of one read or write, over the session's settings. Names ignore case, and are given
 * here without their "spark.cosmos." or "spark.synapse.".
 */
public final class Options {
  private static final String PREFIX = "spark\\.(cosmos|synapse)\\.";
  private static final String OWN_PREFIX = "spark.parallax.";

  private static final String ACTED_ON = """
      accountEndpoint accountKey auth.type container database linkedService
      dropColumn dropMultiColumnSeparator asns.execute.partitioning asns.partition.keys
      timetravel.timestampAsOf timetravel.startTimestamp timetravel.fullFidelity
      timetravel.ignoreTransactionalUserDeletes timetravel.ignoreTransactionalTTLDeletes
      read.customQuery read.maxItemCount read.schemaConversionMode read.inferSchema.enabled
      read.inferSchema.query read.inferSchema.samplingSize read.inferSchema.includeTimestamp
      read.inferSchema.includeSystemProperties
      write.strategy write.upsertEnabled write.patch.defaultOperationType
      write.patch.columnConfigs write.patch.filter
      serialization.inclusionMode serialization.dateTimeConversionMode
      changeFeed.readEnabled changeFeed.startFromTheBeginning changeFeed.checkpointLocation
      changeFeed.queryName changeFeed.startFrom changeFeed.mode changeFeed.itemCountPerTriggerHint
      changeFeed.batchCheckpointLocation
      """;
  // These tune Azure's connector, or turn on what is always on here.
  private static final String HARMLESS = """
      preferredRegions preferredRegionsList applicationName useGatewayMode diagnostics
      autoSchemaMerge allowWhiteSpaceInFieldNames asns.basePath asns.merge.partitioned.files
      asns.partitioning.maxRecordsPerFile asns.partitioning.shuffle.partitions
      read.forceEventualConsistency read.partitioning.strategy partitioning.targetedCount
      read.inferSchema.forceNullableProperties write.bulk.enabled write.bulk.maxPendingOperations
      write.point.maxConcurrency write.maxRetryCount
      """;
  private static final Set<String> KNOWN = Set.of(lower(ACTED_ON + HARMLESS).split("\\s+"));

  private final Map<String, String> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  /** Refuses any option of the connector's that it does not know. */
  public Options(SparkSession session, Map<String, String> given) {
    CollectionConverters.asJava(session.conf().getAll()).forEach(this::add);
    // An option that names the account one way hides the settings that name it the other way.
    Predicate<String> isGiven =
        wanted -> given.keySet().stream().anyMatch(name -> lower(name).matches(PREFIX + wanted));
    if (isGiven.test("linkedservice"))
      values.remove("database");
    if (isGiven.test("accountendpoint"))
      values.remove("linkedService");
    given.forEach((name, value) -> {
      if (!add(name, value) && lower(name).matches(PREFIX + ".*")) {
        throw new ParallaxException("the option %s is not supported", name);
      }
    });
  }

  public static Options of(Map<String, String> given) {
    return new Options(SparkSession.active(), given);
  }

  private boolean add(String name, String value) {
    String shortened = lower(name).replaceFirst("^" + PREFIX, "");
    boolean isKnown = shortened.length() < name.length() && KNOWN.contains(shortened);
    if (isKnown || name.startsWith(OWN_PREFIX))
      values.put(shortened, value);
    return isKnown;
  }

  private static String lower(String text) {
    return text.toLowerCase(Locale.ROOT);
  }

  /** A setting that is Parallax's own, by what follows "spark.parallax.". */
  public Optional<String> own(String name) {
    return text(OWN_PREFIX + name);
  }

  public Optional<String> text(String name) {
    return Optional.ofNullable(values.get(name)).filter(value -> !value.isBlank());
  }

  public boolean hasAny(String prefix) {
    return values.keySet().stream().anyMatch(name -> name.startsWith(prefix));
  }

  public String required(String name) {
    return text(name).orElseThrow(
        () -> new ParallaxException("the option spark.cosmos.%s is needed", name));
  }

  public boolean flag(String name, boolean otherwise) {
    return choice(name, String.valueOf(otherwise), "true", "false").equals("true");
  }

  /** One of `choices`, spelled as it is there. */
  public String choice(String name, String otherwise, String... choices) {
    String value = text(name).orElse(otherwise).strip();
    return Arrays.stream(choices)
        .filter(value::equalsIgnoreCase)
        .findAny()
        .orElseThrow(() -> invalid(name, "one of " + String.join(", ", choices)));
  }

  public <E extends Enum<E>> E choice(String name, E otherwise) {
    Class<E> type = otherwise.getDeclaringClass();
    String[] names = Arrays.stream(type.getEnumConstants()).map(E::name).toArray(String[] ::new);
    return Enum.valueOf(type, choice(name, otherwise.name(), names));
  }

  public int count(String name, int otherwise) {
    String value = text(name).orElse(String.valueOf(otherwise)).strip();
    if (!value.matches("[1-9][0-9]{0,8}"))
      throw invalid(name, "a number from 1 to 999999999");
    return Integer.parseInt(value);
  }

  /** In UTC, unless it has an offset. */
  public Optional<Instant> time(String name) {
    return text(name).map(value -> {
      var micros = DateTimeUtils.stringToTimestamp(UTF8String.fromString(value), ZoneOffset.UTC);
      if (micros.isEmpty())
        throw invalid(name, "a time such as 2030-01-31 12:00:00");
      return DateTimeUtils.microsToInstant((Long) micros.get());
    });
  }

  public ParallaxException invalid(String name, String wanted) {
    return new ParallaxException(
        "the option spark.cosmos.%s must be %s, not '%s'", name, wanted, values.get(name));
  }

  /** The connection strings of the linked services, by name in lower case. */
  Map<String, String> linkedServices() {
    String prefix = lower(OWN_PREFIX + "linkedService.");
    return values.entrySet()
        .stream()
        .filter(entry -> entry.getKey().startsWith(prefix))
        .collect(Collectors.toMap(
            entry -> entry.getKey().substring(prefix.length()), Map.Entry::getValue));
  }
}
