package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import parallax.spark.Options;

/** The type that holds all the values seen at one place in a sample of documents. */
final class Inference {
  private static final String RAW = "_rawBody STRING, id STRING, _ts LONG, _etag STRING";
  private static final String ALL_VERSIONS = RAW + ", _lsn LONG, metadata STRING, previous STRING, "
      + "operationType STRING, crts LONG, previousImageLSN LONG";

  private enum Kind { NULL, BOOLEAN, LONG, DOUBLE, STRING, ARRAY, OBJECT }

  private Kind kind = Kind.NULL;
  private final Map<String, Inference> children = new LinkedHashMap<>(); // Elements are under "".

  private Inference() {}

  static StructType schemaOf(Options options, boolean readsFeed) {
    if (readsFeed && ChangeFeed.hasAllVersions(options))
      return StructType.fromDDL(ALL_VERSIONS);
    Inference root =
        options.flag("read.inferSchema.enabled", true) ? sample(options) : new Inference();
    if (root.children.isEmpty())
      return StructType.fromDDL(readsFeed ? RAW + ", _lsn LONG" : RAW);
    // Spark 2's connector always showed them.
    boolean hasSystem = options.flag(
        "read.inferSchema.includeSystemProperties", options.flag("changeFeed.readEnabled", false));
    boolean hasTime = options.flag("read.inferSchema.includeTimestamp", false);
    if (!hasSystem && root.children.containsKey("_attachments")) {
      root.children.keySet().removeIf(
          name -> Operations.SYSTEM_PROPERTIES.contains(name) && !(hasTime && name.equals("_ts")));
    }
    StructType schema = (StructType) root.type();
    return readsFeed && hasSystem ? schema.add("_lsn", DataTypes.LongType) : schema;
  }

  private static Inference sample(Options options) {
    String text = options.text("read.inferSchema.query")
                      .or(() -> options.text("read.customQuery"))
                      .orElse("SELECT * FROM c");
    Iterator<JsonNode> documents = Query.of(options, text, Query.WHOLE).read();
    Inference root = new Inference();
    int wanted = options.count("read.inferSchema.samplingSize", 1000);
    for (int seen = 0; seen < wanted && documents.hasNext(); seen++) {
      root.add(RowDecoder.requireObject(documents.next()));
    }
    return root;
  }

  private void add(JsonNode value) {
    Kind seen = kindOf(value);
    if (kind == Kind.NULL || (kind == Kind.LONG && seen == Kind.DOUBLE)) {
      kind = seen;
    } else if (seen != kind && seen != Kind.NULL && !(kind == Kind.DOUBLE && seen == Kind.LONG)) {
      kind = Kind.STRING;
    }
    if (kind == Kind.ARRAY)
      value.forEach(child("")::add);
    if (kind == Kind.OBJECT)
      value.forEachEntry((name, member) -> child(name).add(member));
  }

  private Inference child(String name) {
    return children.computeIfAbsent(name, ignored -> new Inference());
  }

  private static Kind kindOf(JsonNode value) {
    if (value.isNull())
      return Kind.NULL;
    if (value.isBoolean())
      return Kind.BOOLEAN;
    if (value.isNumber())
      return value.isInt() || value.isLong() ? Kind.LONG : Kind.DOUBLE;
    if (value.isArray())
      return Kind.ARRAY;
    return value.isObject() ? Kind.OBJECT : Kind.STRING;
  }

  private DataType type() {
    if (kind == Kind.BOOLEAN)
      return DataTypes.BooleanType;
    if (kind == Kind.LONG)
      return DataTypes.LongType;
    if (kind == Kind.DOUBLE)
      return DataTypes.DoubleType;
    if (kind == Kind.ARRAY)
      return DataTypes.createArrayType(child("").type());
    if (kind != Kind.OBJECT || children.isEmpty())
      return DataTypes.StringType;
    return new StructType(children.entrySet()
            .stream()
            .map(each -> DataTypes.createStructField(each.getKey(), each.getValue().type(), true))
            .toArray(StructField[] ::new));
  }
}
