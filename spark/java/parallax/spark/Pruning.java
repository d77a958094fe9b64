package parallax.spark;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownFilters;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.sources.And;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.Not;
import org.apache.spark.sql.sources.Or;
import org.apache.spark.sql.types.StructType;

/** Collects a query's columns and filters. Filters only save work: Spark tests each row again. */
public final class Pruning implements SupportsPushDownFilters, SupportsPushDownRequiredColumns {
  private static final int DEEPEST = 20; // Well within what the server parses.

  private final Predicate<Filter> isUnderstood;
  private final BiFunction<StructType, Filter[], Scan> makeScan;
  private StructType columns;
  private Filter[] filters = {};

  public Pruning(StructType columns, Predicate<Filter> isUnderstood,
      BiFunction<StructType, Filter[], Scan> makeScan) {
    this.columns = columns;
    this.isUnderstood = isUnderstood;
    this.makeScan = makeScan;
  }

  /** The operands of a whole chain of And, or of Or, which Spark nests two at a time. */
  public static List<Filter> operandsOf(Filter chain) {
    List<Filter> operands = new ArrayList<>();
    Deque<Filter> rest = new ArrayDeque<>(List.of(chain));
    while (!rest.isEmpty()) {
      Filter next = rest.pop();
      if (chain instanceof And && next instanceof And both) {
        rest.push(both.right());
        rest.push(both.left());
      } else if (chain instanceof Or && next instanceof Or either) {
        rest.push(either.right());
        rest.push(either.left());
      } else {
        operands.add(next);
      }
    }
    return operands;
  }

  private static int depthOf(Filter filter) {
    if (filter instanceof Not not)
      return 1 + depthOf(not.child());
    if (!(filter instanceof And || filter instanceof Or))
      return 0;
    return 1 + operandsOf(filter).stream().mapToInt(Pruning::depthOf).max().orElseThrow();
  }

  @Override
  public Filter[] pushFilters(Filter[] offered) {
    filters = Arrays.stream(offered)
                  .filter(each -> depthOf(each) <= DEEPEST)
                  .filter(isUnderstood)
                  .toArray(Filter[] ::new);
    return offered;
  }

  @Override
  public Filter[] pushedFilters() {
    return filters;
  }

  @Override
  public void pruneColumns(StructType required) {
    columns = required;
  }

  @Override
  public Scan build() {
    return makeScan.apply(columns, filters);
  }
}
