package parallax.spark;

import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Utils;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.sources.RelationProvider;
import org.apache.spark.sql.sources.SchemaRelationProvider;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import scala.Option;
import scala.PartialFunction;
import scala.collection.immutable.Map;
import scala.jdk.javaapi.CollectionConverters;

/**
 * One of the connector's formats. Under another session catalog, such as Delta's, Spark opens a
 * table only by its older interface. That gives a stand-in here, which `resolve` then replaces.
 */
public abstract class Source
    implements TableProvider, DataSourceRegister, RelationProvider, SchemaRelationProvider {
  @Override
  public final BaseRelation createRelation(SQLContext context, Map<String, String> options) {
    return createRelation(context, options, new StructType());
  }

  @Override
  public final BaseRelation createRelation(
      SQLContext context, Map<String, String> options, StructType schema) {
    return new StandIn(context, options, schema);
  }

  /** Must run before the plan's column names are resolved. */
  static LogicalPlan resolve(LogicalPlan plan) {
    return plan.resolveOperatorsUp(PartialFunction.fromFunction(node -> {
      if (!(node instanceof InsertIntoStatement insert))
        return open(node);
      LogicalPlan table = open(insert.table());
      if (table == insert.table())
        return insert;
      return insert.copy(table, insert.partitionSpec(), insert.userSpecifiedCols(), insert.query(),
          insert.overwrite(), insert.ifPartitionNotExists(), insert.byName());
    }));
  }

  private static LogicalPlan open(LogicalPlan node) {
    if (node instanceof LogicalRelation old && old.relation() instanceof StandIn standIn) {
      return DataSourceV2Relation.create(standIn.open(), Option.empty(), Option.empty());
    }
    return node;
  }

  private final class StandIn extends BaseRelation {
    private final SQLContext context;
    private final CaseInsensitiveStringMap options;
    private final StructType schema;

    StandIn(SQLContext context, Map<String, String> options, StructType schema) {
      this.context = context;
      this.options = new CaseInsensitiveStringMap(CollectionConverters.asJava(options));
      this.schema = schema;
    }

    Table open() {
      Option<StructType> declared = Option.apply(schema.isEmpty() ? null : schema);
      return DataSourceV2Utils.getTableFromProvider(Source.this, options, declared);
    }

    @Override
    public SQLContext sqlContext() {
      return context;
    }

    @Override
    public StructType schema() {
      return schema;
    }
  }
}
