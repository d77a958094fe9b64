package parallax.spark;

import java.util.function.UnaryOperator;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.internal.config.package$;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import scala.runtime.BoxedUnit;

/** What the jar does to each session. Spark finds it by itself. */
public final class Extension implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    hideKeys(SparkEnv.get().conf());
    // The server may be named only after the session is made, so this is tried before each query.
    extensions.injectHintResolutionRule(session -> rule(plan -> {
      LakeDatabases.attach(session);
      return plan;
    }));
    extensions.injectResolutionRule(session -> rule(Source::resolve));
    return BoxedUnit.UNIT;
  }

  private static Rule<LogicalPlan> rule(UnaryOperator<LogicalPlan> change) {
    return new Rule<>() {
      @Override
      public LogicalPlan apply(LogicalPlan plan) {
        return change.apply(plan);
      }
    };
  }

  // Plans, DESCRIBE, SET and the UI hide each setting whose name or value matches this pattern.
  private static void hideKeys(SparkConf conf) {
    var setting = package$.MODULE$.SECRET_REDACTION_PATTERN();
    String pattern = conf.get(setting.key(), setting.defaultValueString());
    if (!pattern.contains("accountkey"))
      conf.set(setting.key(), pattern + "|(?i)accountkey");
    // The plan of CREATE TABLE heeds only this one, which hides the text that it matches.
    conf.setIfMissing("spark.redaction.string.regex", "(?i)(?<=accountkey( -> |,|=))[\\w+/=]+");
  }
}
