package parallax.spark;

import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Finds the server and the database that options name. No error quotes a connection string. */
final class Connection {
  private final Options options;
  private final Map<String, String> parts = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  private Connection(Options options, String connectionString) {
    this.options = options;
    for (String part : connectionString.split(";")) {
      String[] pair = part.split("=", 2);
      if (pair.length == 2)
        parts.put(pair[0].strip(), pair[1].strip());
    }
  }

  static Connection of(Options options) {
    options.choice("auth.type", "MasterKey", "MasterKey");
    Optional<String> name = options.text("linkedService");
    if (name.isPresent())
      return ofLinkedService(options, name.get());
    boolean hasEndpoint = options.text("accountEndpoint").isPresent();
    Connection connection =
        new Connection(options, hasEndpoint ? "" : options.own("account").orElse(""));
    for (String part : new String[] {"accountEndpoint", "accountKey", "database"}) {
      options.text(part).ifPresent(value -> connection.parts.put(part, value.strip()));
    }
    return connection;
  }

  private static Connection ofLinkedService(Options options, String name) {
    String defined = options.linkedServices().get(name.toLowerCase(Locale.ROOT));
    String text = defined != null ? defined : options.own("account").orElse(null);
    if (text == null) {
      String form = "AccountEndpoint=...;AccountKey=...;Database=...";
      throw new ParallaxException(
          "there is no linked service '%s': set spark.parallax.linkedService.%1$s to %s", name,
          form);
    }
    Connection connection = new Connection(options, text);
    if (defined == null)
      connection.parts.put("Database", name);
    options.text("database").ifPresent(database -> connection.parts.put("Database", database));
    return connection;
  }

  /** The session's own server: the account that is set, or else that of all its linked services. */
  static Optional<Account> home(Options options) {
    Optional<String> own = options.own("account");
    Set<Account> accounts = new HashSet<>();
    try {
      for (String text : own.isPresent() ? List.of(own.get()) : options.linkedServices().values()) {
        accounts.add(new Connection(options, text).account());
      }
    } catch (ParallaxException malformed) {
      return Optional.empty(); // Whatever uses that string will say so.
    }
    return accounts.size() == 1 ? accounts.stream().findAny() : Optional.empty();
  }

  Account account() {
    return Account.of(part("AccountEndpoint"), part("AccountKey"), options.own("certificate"));
  }

  String database() {
    return part("Database");
  }

  private String part(String name) {
    String value = parts.getOrDefault(name, "");
    if (!value.isEmpty())
      return value;
    throw new ParallaxException("no %s is given: spark.synapse.linkedService must name a "
            + "connection string that has one, or else give spark.cosmos.accountEndpoint, "
            + "accountKey and database",
        name);
  }
}
