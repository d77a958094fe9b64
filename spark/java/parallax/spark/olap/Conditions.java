package parallax.spark.olap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Arrays;
import java.util.Optional;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.sources.*;
import parallax.spark.Json;
import parallax.spark.Pruning;

/** Spark's filters as the server takes them. Each means exactly the same, so any can be negated. */
final class Conditions {
  private Conditions() {}

  static Optional<JsonNode> of(Filter filter) {
    if (filter instanceof EqualTo f)
      return test("in", f.attribute(), f.value());
    if (filter instanceof In f)
      return test("in", f.attribute(), f.values());
    if (filter instanceof LessThan f)
      return test("<", f.attribute(), f.value());
    if (filter instanceof LessThanOrEqual f)
      return test("<=", f.attribute(), f.value());
    if (filter instanceof GreaterThan f)
      return test(">", f.attribute(), f.value());
    if (filter instanceof GreaterThanOrEqual f)
      return test(">=", f.attribute(), f.value());
    if (filter instanceof IsNull f)
      return test("isNull", f.attribute());
    if (filter instanceof IsNotNull f)
      return join("not", new IsNull(f.attribute()));
    if (filter instanceof Not f)
      return join("not", f.child());
    if (filter instanceof And || filter instanceof Or) {
      Filter[] operands = Pruning.operandsOf(filter).toArray(Filter[] ::new);
      return join(filter instanceof And ? "and" : "or", operands);
    }
    if (filter instanceof StringStartsWith f && f.value().matches("(?s).*[ -~]")) {
      int last = f.value().length() - 1;
      String next = f.value().substring(0, last) + (char) (f.value().charAt(last) + 1);
      return join("and", new GreaterThanOrEqual(f.attribute(), f.value()),
          new LessThan(f.attribute(), next));
    }
    return Optional.empty();
  }

  static String[] pathOf(String attribute) {
    return Expressions.column(attribute).fieldNames();
  }

  private static Optional<JsonNode> test(String operator, String attribute, Object... values) {
    if (!Arrays.stream(values).allMatch(Conditions::isPlain))
      return Optional.empty();
    ObjectNode test = Json.object().put("op", operator);
    test.set("path", Json.of(pathOf(attribute)));
    return Optional.of(test.set("values", Json.of(values)));
  }

  private static boolean isPlain(Object value) {
    return value instanceof String || value instanceof Long || value instanceof Boolean
        || (value instanceof Double number && Double.isFinite(number));
  }

  private static Optional<JsonNode> join(String operator, Filter... operands) {
    ObjectNode joined = Json.object().put("op", operator);
    ArrayNode all = joined.putArray("of");
    for (Filter operand : operands) of(operand).ifPresent(all::add);
    return all.size() == operands.length ? Optional.of(joined) : Optional.empty();
  }
}
