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
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.*;
import org.apache.spark.sql.execution.datasources.DataSource;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.v2.FileDataSourceV2;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;
import scala.util.control.ControlThrowable;

/**
 * Tells the server of each table that Spark makes, changes or drops, before the statement returns.
 * A catalog that lives in memory also gets back the tables of earlier sessions.
 */
final class LakeDatabases implements ExternalCatalogEventListener {
  private static final Logger LOG = LoggerFactory.getLogger(LakeDatabases.class);
  private static final Set<ExternalCatalog> ATTACHED =
      Collections.newSetFromMap(new WeakHashMap<>());

  private static final Pattern CREDENTIAL =
      Pattern.compile("(?i)\\bfs\\.|secret|password|token|key");

  /** Fails the statement. Spark would log any ordinary exception of a listener's, and go on. */
  private static final class Refusal extends ControlThrowable {
    private static final long serialVersionUID = 1;

    Refusal(String message) {
      super(message);
    }
  }

  private final Account account;
  private final ExternalCatalog catalog;
  private final ThreadLocal<CatalogTable> formerTable = new ThreadLocal<>(); // Of an ALTER.
  // The name under which the statement in hand has withdrawn its table, if it has.
  private final ThreadLocal<String> movingName = new ThreadLocal<>();
  private volatile String warehouse; // Null until the server has answered.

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
      JsonNode tables = databases.listTables();
      if (catalog.unwrapped() instanceof InMemoryCatalog)
        databases.restore(tables);
    } catch (Exception error) { // The query in hand may have nothing to do with Parallax.
      LOG.error("The server's lake databases are not loaded: {}", error.getMessage());
    }
  }

  @Override
  public void onEvent(ExternalCatalogEvent event) {
    try {
      follow(event);
    } catch (ParallaxException error) {
      throw Http.<RuntimeException>unchecked(new Refusal(error.getMessage()));
    }
  }

  // A table is withdrawn before its files are deleted or moved, so a failure then changes nothing.
  private void follow(ExternalCatalogEvent event) {
    if (event instanceof CreateTableEvent made) {
      created(made.database(), made.name());
    } else if (event instanceof AlterTablePreEvent old) {
      formerTable.set(catalog.getTable(old.database(), old.name()));
    } else if (event instanceof AlterTableEvent changed) {
      altered(formerTable.get(), catalog.getTable(changed.database(), changed.name()));
    } else if (event instanceof RenameTablePreEvent old) {
      movingName.remove();
      tell(old.database(), old.name(), this::beginMove);
    } else if (event instanceof RenameTableEvent moved) {
      renamed(moved.database(), moved.name(), moved.newName());
    } else if (event instanceof DropTablePreEvent old) {
      tell(old.database(), old.name(), this::withdraw);
    } else if (event instanceof DropDatabasePreEvent old) {
      // This does not say whether it cascades, so Spark may yet refuse it.
      requireRightToDrop(old.database());
    } else if (event instanceof DropDatabaseEvent dropped) {
      dropDatabase(dropped.database());
    }
  }

  private void created(String database, String name) {
    try {
      tell(database, name, this::publish);
    } catch (ParallaxException refusal) {
      catalog.dropTable(database, name, true, false);
      throw refusal;
    }
  }

  // If the new place is refused, T-SQL must not go on reading the old one.
  private void altered(CatalogTable former, CatalogTable table) {
    movingName.remove();
    if (!former.storage().locationUri().equals(table.storage().locationUri()))
      tell(former, this::beginMove);
    tell(table, this::endMove);
  }

  private void renamed(String database, String name, String newName) {
    try {
      tell(database, newName, this::endMove);
    } catch (ParallaxException refusal) {
      catalog.renameTable(database, newName, name);
      tell(database, name, this::endMove);
      throw refusal;
    }
  }

  private void tell(String database, String name, Consumer<CatalogTable> action) {
    if (catalog.tableExists(database, name))
      tell(catalog.getTable(database, name), action);
  }

  // A table outside the lake may be the job's own business, so it never fails a statement.
  private void tell(CatalogTable table, Consumer<CatalogTable> action) {
    if (!isFiles(table))
      return;
    try {
      action.accept(table);
    } catch (ParallaxException error) {
      if (warehouse != null && locationOf(table).startsWith(warehouse + "/")) {
        throw new ParallaxException("cannot keep the table %s in step with T-SQL: %s",
            table.qualifiedName(), error.getMessage());
      }
      LOG.error(
          "T-SQL does not follow the table {}: {}", table.qualifiedName(), error.getMessage());
    }
  }

  // Spark gives other tables a folder too, such as JDBC's, whose options are not for the server.
  private static boolean isFiles(CatalogTable table) {
    if (table.provider().isEmpty() || table.storage().locationUri().isEmpty())
      return false;
    String format = table.provider().get();
    if (format.equalsIgnoreCase("delta") || format.equalsIgnoreCase("hive"))
      return true;
    Class<?> source = DataSource.lookupDataSource(format, SQLConf.get());
    return FileFormat.class.isAssignableFrom(source)
        || FileDataSourceV2.class.isAssignableFrom(source);
  }

  private static String locationOf(CatalogTable table) {
    String path = new Path(table.location()).toString();
    return path.replaceFirst("^file:/+", "/").replaceFirst("^s3a:", "s3:");
  }

  private JsonNode listTables() {
    JsonNode reply = Json.parse(account.call("GET", null, "spark", "catalog"));
    warehouse = reply.get("warehouse").asText();
    return reply.get("tables");
  }

  // The server's table of that name may be another session's, in another place.
  private boolean withdraw(CatalogTable table) {
    String name = table.identifier().table();
    for (JsonNode known : listTables()) {
      if (known.get("database").asText().equalsIgnoreCase(table.database())
          && known.get("name").asText().equalsIgnoreCase(name)
          && known.at("/definition/location").asText().equals(locationOf(table))) {
        account.call("DELETE", null, "spark", "catalog", table.database(), name);
        return true;
      }
    }
    return false;
  }

  private void beginMove(CatalogTable table) {
    if (withdraw(table))
      movingName.set(table.identifier().table());
  }

  // The server gives the table the permissions that it had under the name that it is from.
  private void endMove(CatalogTable table) {
    if (movingName.get() == null) {
      publish(table);
      return;
    }
    account.call("PUT", definitionOf(table), "spark", "catalog", table.database(),
        table.identifier().table(), "from", movingName.get());
  }

  // Publishing a table again changes nothing, but fails if the server would not hear of its end.
  private void requireRightToDrop(String database) {
    if (catalog.databaseExists(database)) {
      CollectionConverters.asJava(catalog.listTables(database))
          .forEach(name -> tell(database, name, this::publish));
    }
  }

  private void dropDatabase(String database) {
    try {
      account.call("DELETE", null, "spark", "catalog", database);
    } catch (ParallaxException error) {
      LOG.error("T-SQL may still have the database {}: {}", database, error.getMessage());
    }
  }

  private void publish(CatalogTable table) {
    String name = table.identifier().table();
    account.call("PUT", definitionOf(table), "spark", "catalog", table.database(), name);
  }

  private static ObjectNode definitionOf(CatalogTable table) {
    ObjectNode definition = Json.object()
                                .put("location", locationOf(table))
                                .put("uri", table.location().toString())
                                .put("type", table.tableType().name())
                                .put("format", table.provider().get());
    definition.set("schema", Json.parse(table.schema().json()));
    definition.set(
        "partitionedBy", Json.of(CollectionConverters.asJava(table.partitionColumnNames())));
    ObjectNode options = definition.putObject("options");
    CollectionConverters.asJava(table.storage().properties()).forEach((key, value) -> {
      if (!CREDENTIAL.matcher(key).find())
        options.put(key, value);
    });
    return definition;
  }

  private void restore(JsonNode tables) {
    Path home = new Path(catalog.getDatabase("default").locationUri());
    for (JsonNode table : tables) {
      String database = table.get("database").asText();
      URI folder = new Path(home, database + ".db").toUri();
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
