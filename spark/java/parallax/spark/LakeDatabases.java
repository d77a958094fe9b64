package parallax.spark;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.*;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Tells the server of each table that Spark makes, changes or drops, before the statement returns.
 * A catalog that lives in memory also gets back the tables of earlier sessions.
 */
final class LakeDatabases implements ExternalCatalogEventListener {
  private static final Logger LOG = LoggerFactory.getLogger(LakeDatabases.class);
  private static final Set<ExternalCatalog> ATTACHED =
      Collections.newSetFromMap(new WeakHashMap<>());

  private final Account account;
  private final ExternalCatalog catalog;

  private LakeDatabases(Account account, ExternalCatalog catalog) {
    this.account = account;
    this.catalog = catalog;
  }

  /** Does nothing until the session names a server, nor after the first time that it has. */
  static synchronized void attach(SparkSession session) {
    ExternalCatalogWithListener catalog = session.sharedState().externalCatalog();
    if (ATTACHED.contains(catalog))
      return;
    Optional<Account> home = Connection.home(new Options(session, Map.of()));
    if (home.isEmpty())
      return;
    ATTACHED.add(catalog);
    LakeDatabases databases = new LakeDatabases(home.get(), catalog.unwrapped());
    catalog.addListener(databases);
    try {
      if (catalog.unwrapped() instanceof InMemoryCatalog)
        databases.restore();
    } catch (Exception error) { // The query in hand may have nothing to do with Parallax.
      LOG.warn("The server's lake databases are not loaded: {}", error.getMessage());
    }
  }

  @Override
  public void onEvent(ExternalCatalogEvent event) {
    try {
      if (event instanceof CreateTableEvent made) {
        publish(made.database(), made.name());
      } else if (event instanceof AlterTableEvent changed) {
        publish(changed.database(), changed.name());
      } else if (event instanceof RenameTableEvent renamed) {
        account.call("DELETE", null, "spark", "catalog", renamed.database(), renamed.name());
        publish(renamed.database(), renamed.newName());
      } else if (event instanceof DropTableEvent dropped) {
        account.call("DELETE", null, "spark", "catalog", dropped.database(), dropped.name());
      } else if (event instanceof DropDatabaseEvent dropped) {
        account.call("DELETE", null, "spark", "catalog", dropped.database());
      }
    } catch (ParallaxException error) {
      LOG.warn("T-SQL will not see {}: {}", event, error.getMessage());
    }
  }

  private void publish(String database, String name) {
    CatalogTable table = catalog.getTable(database, name);
    if (table.provider().isEmpty() || table.provider().get().startsWith("cosmos."))
      return;
    if (table.storage().locationUri().isEmpty())
      return;
    String location = new Path(table.location()).toString();
    ObjectNode definition =
        Json.object()
            .put("location", location.replaceFirst("^file:/+", "/").replaceFirst("^s3a:", "s3:"))
            .put("uri", table.location().toString())
            .put("type", table.tableType().name())
            .put("format", table.provider().get());
    definition.set("schema", Json.parse(table.schema().json()));
    definition.set(
        "partitionedBy", Json.of(CollectionConverters.asJava(table.partitionColumnNames())));
    ObjectNode options = definition.putObject("options");
    CollectionConverters.asJava(table.storage().properties()).forEach((key, value) -> {
      if (!key.startsWith("fs."))
        options.put(key, value); // Those may be credentials.
    });
    account.call("PUT", definition, "spark", "catalog", database, name);
  }

  private void restore() {
    Path warehouse = new Path(catalog.getDatabase("default").locationUri());
    for (JsonNode table : Json.parse(account.call("GET", null, "spark", "catalog")).get("tables")) {
      String database = table.get("database").asText();
      URI folder = new Path(warehouse, database + ".db").toUri();
      catalog.createDatabase(new CatalogDatabase(database, "", folder, scalaMap(Map.of())), true);
      var name = new TableIdentifier(table.get("name").asText(), Option.apply(database));
      catalog.createTable(describe(name, table.get("definition")), true);
    }
  }

  // Spark finds the partitions of such a table by listing its folder.
  private static CatalogTable describe(TableIdentifier name, JsonNode definition) {
    Map<String, String> options = new HashMap<>();
    definition.get("options").properties().forEach(
        option -> options.put(option.getKey(), option.getValue().asText()));
    List<String> partitions = new ArrayList<>();
    definition.get("partitionedBy").forEach(column -> partitions.add(column.asText()));
    var storage = new CatalogStorageFormat(Option.apply(URI.create(definition.get("uri").asText())),
        Option.empty(), Option.empty(), Option.empty(), false, scalaMap(options));
    boolean isManaged = definition.get("type").asText().equals("MANAGED");
    return new CatalogTable(name,
        isManaged ? CatalogTableType.MANAGED() : CatalogTableType.EXTERNAL(), storage,
        (StructType) DataType.fromJson(definition.get("schema").toString()),
        Option.apply(definition.get("format").asText()),
        CollectionConverters.asScala(partitions).toList(), Option.empty(), "",
        System.currentTimeMillis(), -1, "", scalaMap(Map.of()), Option.empty(), Option.empty(),
        Option.empty(), Option.empty(), scala.collection.immutable.List$.MODULE$.empty(), false,
        true, scalaMap(Map.of()), Option.empty());
  }

  private static scala.collection.immutable.Map<String, String> scalaMap(Map<String, String> map) {
    return scala.collection.immutable.Map.from(CollectionConverters.asScala(map));
  }
}
