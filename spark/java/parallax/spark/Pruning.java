package parallax.spark;

import java.util.Arrays;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownFilters;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.StructType;

/** Collects a query's columns and filters. Filters only save work: Spark tests each row again. */
public final class Pruning implements SupportsPushDownFilters, SupportsPushDownRequiredColumns {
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

  @Override
  public Filter[] pushFilters(Filter[] offered) {
    filters = Arrays.stream(offered).filter(isUnderstood).toArray(Filter[] ::new);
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
