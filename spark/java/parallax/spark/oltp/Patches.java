package parallax.spark.oltp;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.types.StructType;
import parallax.spark.Json;
import parallax.spark.Options;
import parallax.spark.ParallaxException;

/** What each column does to the stored document, for the strategies that patch. */
record Patches(List<Rule> rules, String condition) implements Serializable {
  private static final String[] VERBS = {"none", "add", "set", "replace", "remove", "increment"};
  private static final String CONFIGS = "write.patch.columnConfigs";
  private static final Pattern CONFIG = Pattern.compile(
      "\\G[\\[,\\s]*col\\((.+?)\\)(?:\\.path\\((.+?)\\))?\\.op\\((%s)\\)(\\.rawJson)?[\\]\\s]*"
          .formatted(String.join("|", VERBS)),
      Pattern.CASE_INSENSITIVE);

  record Rule(String column, String path, String verb, boolean isJson) implements Serializable {}

  static Patches of(Options options, StructType schema, List<String> keyPaths, boolean isUpdate) {
    String verb =
        options.choice("write.patch.defaultOperationType", isUpdate ? "set" : "replace", VERBS);
    Map<String, Rule> rules = new LinkedHashMap<>();
    for (String column : schema.fieldNames()) {
      boolean isFixed = column.equals("id") || Operations.SYSTEM_PROPERTIES.contains(column)
          || keyPaths.contains("/" + column);
      rules.put(column, new Rule(column, pointerTo(column), isFixed ? "none" : verb, false));
    }
    for (Rule rule : parseRules(options)) {
      if (rules.put(rule.column(), rule) == null) {
        throw new ParallaxException(
            "spark.cosmos.%s names '%s', which is no column", CONFIGS, rule.column());
      }
    }
    String condition = options.text("write.patch.filter").orElse("");
    if (isUpdate && !condition.isEmpty()) {
      throw new ParallaxException(
          "spark.cosmos.write.patch.filter is not supported with ItemBulkUpdate");
    }
    return new Patches(
        rules.values().stream().filter(rule -> !rule.verb().equals("none")).toList(), condition);
  }

  private static List<Rule> parseRules(Options options) {
    String text = options.text(CONFIGS).orElse("").replaceFirst("^\\[\\s*]$", "");
    List<Rule> rules = new ArrayList<>();
    Matcher found = CONFIG.matcher(text);
    for (int end = 0; end < text.length(); end = found.end()) {
      if (!found.find())
        throw options.invalid(CONFIGS, "like [col(a).op(set), col(b).path(/c).op(add)]");
      String path = found.group(2) == null ? pointerTo(found.group(1)) : found.group(2);
      String verb = found.group(3).toLowerCase(Locale.ROOT);
      rules.add(new Rule(found.group(1), path, verb, found.group(4) != null));
    }
    return rules;
  }

  private static String pointerTo(String property) {
    return "/" + property.replace("~", "~0").replace("/", "~1");
  }

  /** False if doing a patch twice differs from doing it once, as adding to an array does. */
  boolean areRepeatable() {
    return rules.stream().allMatch(
        rule -> rule.verb().equals("set") || rule.verb().equals("replace"));
  }

  List<JsonNode> steps(JsonNode document) {
    List<JsonNode> steps = new ArrayList<>();
    for (Rule rule : rules) {
      JsonNode value = document.get(rule.column());
      ObjectNode step = Json.object()
                            .put("op", rule.verb().replace("increment", "incr"))
                            .put("path", rule.path());
      if (rule.verb().equals("remove")) {
        steps.add(step);
      } else if (value != null) {
        steps.add(step.set("value", rule.isJson() ? Json.parse(value.asText()) : value));
      }
    }
    return steps;
  }

  JsonNode request(List<JsonNode> steps) {
    ObjectNode request = Json.object();
    request.putArray("operations").addAll(steps);
    return condition.isEmpty() ? request : request.put("condition", condition);
  }
}
