package parallax.spark.oltp;

import java.util.Arrays;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.sources.*;
import org.apache.spark.sql.types.StructType;
import parallax.spark.Json;
import parallax.spark.Pruning;

/** Spark's columns and filters as a NoSQL query. Names and values appear only as JSON literals. */
final class QueryText {
  private static final long LARGEST_EXACT = 1L << 53;
  private static final int LONGEST_CONDITION = 20_000;

  private QueryText() {}

  static String of(StructType columns, Filter[] filters) {
    String selected = Arrays.stream(columns.fieldNames())
                          .map(name -> Json.of(name) + ": " + property(name))
                          .collect(Collectors.joining(", ", "VALUE {", "}"));
    boolean needsAll = Arrays.asList(columns.fieldNames()).contains(RowDecoder.RAW_BODY);
    String conditions = Arrays.stream(filters)
                            .flatMap(filter -> conditionOf(filter).stream())
                            .collect(Collectors.joining(" AND "));
    return "SELECT " + (needsAll ? "*" : selected) + " FROM c"
        + (conditions.isEmpty() ? "" : " WHERE " + conditions);
  }

  /** True of every document whose row passes the filter, and perhaps of others. */
  static Optional<String> conditionOf(Filter filter) {
    if (filter instanceof EqualTo f)
      return compare(f.attribute(), "%s = %s", f.value());
    if (filter instanceof In f)
      return compare(f.attribute(), "%s IN (%s)", f.values());
    if (filter instanceof StringStartsWith f) {
      return compare(f.attribute(), "STARTSWITH(%s, %s)", f.value());
    }
    if (filter instanceof LessThan f)
      return order(f.attribute(), "<=", f.value());
    if (filter instanceof LessThanOrEqual f)
      return order(f.attribute(), "<=", f.value());
    if (filter instanceof GreaterThan f)
      return order(f.attribute(), ">=", f.value());
    if (filter instanceof GreaterThanOrEqual f)
      return order(f.attribute(), ">=", f.value());
    if (filter instanceof And || filter instanceof Or)
      return join(filter);
    return Optional.empty();
  }

  private static Optional<String> join(Filter chain) {
    StringJoiner text = new StringJoiner(chain instanceof And ? " AND " : " OR ", "(", ")");
    for (Filter operand : Pruning.operandsOf(chain)) {
      Optional<String> condition = conditionOf(operand);
      if (condition.isEmpty() || text.add(condition.get()).length() > LONGEST_CONDITION)
        return Optional.empty();
    }
    return Optional.of(text.toString());
  }

  private static Optional<String> order(String attribute, String operator, Object value) {
    return value instanceof Number ? compare(attribute, "%s " + operator + " %s", value)
                                   : Optional.empty();
  }

  private static Optional<String> compare(String attribute, String form, Object... values) {
    if (values.length == 0 || attribute.equals(RowDecoder.RAW_BODY)
        || !Arrays.stream(values).allMatch(QueryText::isExact)) {
      return Optional.empty();
    }
    String path = property(Expressions.column(attribute).fieldNames());
    String literals = Arrays.stream(values)
                          .map(value -> Json.of(value).toString())
                          .collect(Collectors.joining(", "));
    String test = form.formatted(path, literals);
    // A column of strings also shows values of the other types, as JSON.
    if (!attribute.equals("id") && Arrays.stream(values).anyMatch(QueryText::mayBeJson)) {
      test = "(%s OR NOT IS_STRING(%s))".formatted(test, path);
    }
    return Optional.of(test).filter(text -> text.length() <= LONGEST_CONDITION);
  }

  private static boolean mayBeJson(Object value) {
    return value instanceof String text
        && (text.matches("(?s)[-0-9{\\[].*") || "true".startsWith(text)
            || "false".startsWith(text));
  }

  private static boolean isExact(Object value) {
    if (value instanceof Long number)
      return -LARGEST_EXACT < number && number < LARGEST_EXACT;
    if (value instanceof Double number)
      return Math.abs(number) < LARGEST_EXACT;
    return value instanceof String || value instanceof Boolean || value instanceof Integer;
  }

  private static String property(String... path) {
    return Stream.of(path)
        .map(name -> "[" + Json.of(name) + "]")
        .collect(Collectors.joining("", "c", ""));
  }
}
