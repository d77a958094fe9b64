import com.fasterxml.jackson.databind.ObjectMapper;
import java.math.BigDecimal;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Uses Microsoft's JDBC driver, unmodified, and prints what it finds at each URL as JSON. */
public class JdbcClient {
  private final Connection connection;
  private final Map<String, Object> found = new TreeMap<>();

  private JdbcClient(Connection connection) {
    this.connection = connection;
  }

  public static void main(String[] urls) throws Exception {
    List<Object> reports = new ArrayList<>();
    for (String url : urls) {
      try (Connection connection = DriverManager.getConnection(url)) {
        JdbcClient client = new JdbcClient(connection);
        client.readCatalog();
        client.runQueries();
        client.meetErrors();
        reports.add(client.found);
      }
    }
    new ObjectMapper().writeValue(System.out, reports);
  }

  /** The named columns of each row, or else all of them, as text. */
  private static List<List<String>> rows(ResultSet result, String... names) throws SQLException {
    List<List<String>> rows = new ArrayList<>();
    while (result.next()) {
      List<String> row = new ArrayList<>();
      for (String name : names) row.add(result.getString(name));
      for (int i = 1; names.length == 0 && i <= result.getMetaData().getColumnCount(); i++) {
        row.add(result.getString(i));
      }
      rows.add(row);
    }
    return rows;
  }

  private void readCatalog() throws SQLException {
    DatabaseMetaData catalog = connection.getMetaData();
    found.put("user", catalog.getUserName());
    found.put("catalogs", rows(catalog.getCatalogs()));
    found.put("schemas", rows(catalog.getSchemas("shop", "db_"), "TABLE_SCHEM"));
    String[] kinds = {"TABLE", "VIEW"};
    found.put(
        "tables", rows(catalog.getTables("shop", "dbo", "%", kinds), "TABLE_NAME", "TABLE_TYPE"));
    found.put("columns",
        rows(catalog.getColumns("shop", null, "totals", "%"), "COLUMN_NAME", "DATA_TYPE",
            "COLUMN_SIZE", "DECIMAL_DIGITS"));
    found.put("wideColumns", rows(catalog.getColumns(null, null, "wide", null)).size());
    found.put("types", rows(catalog.getTypeInfo(), "TYPE_NAME").size());
    List<Object> none = new ArrayList<>();
    none.addAll(rows(catalog.getPrimaryKeys("shop", "dbo", "orders")));
    none.addAll(rows(catalog.getImportedKeys("shop", "dbo", "orders")));
    none.addAll(rows(catalog.getIndexInfo("shop", "dbo", "orders", false, true)));
    none.addAll(rows(catalog.getBestRowIdentifier("shop", "dbo", "orders", 0, true)));
    none.addAll(rows(catalog.getProcedures("shop", "dbo", "%")));
    none.addAll(rows(catalog.getProcedureColumns("shop", "dbo", "%", "%")));
    none.addAll(rows(catalog.getFunctions("shop", "dbo", "%")));
    none.addAll(rows(catalog.getTablePrivileges("shop", "dbo", "%")));
    none.addAll(rows(catalog.getColumnPrivileges("shop", "dbo", "orders", "%")));
    found.put("none", none);
  }

  private void runQueries() throws SQLException {
    connection.setAutoCommit(false);
    String query = "SELECT id, note FROM orders WHERE total < ? ORDER BY id";
    try (PreparedStatement statement = connection.prepareStatement(query)) {
      found.put("described", statement.getMetaData().getColumnName(2));
      for (int most : new int[] {0, 99, 25}) { // It is prepared at its second use.
        statement.setInt(1, most);
        found.put("notes", rows(statement.executeQuery()));
      }
    }
    connection.commit();
    connection.setAutoCommit(true);
    try (PreparedStatement statement = connection.prepareStatement("SELECT ?, ?, ?, ?")) {
      statement.setString(1, "\u00e9\u8a9e");
      statement.setBigDecimal(2, new BigDecimal("-1234567890123456789012345678.9012345678"));
      statement.setObject(3, LocalDate.of(2024, 2, 29));
      statement.setObject(4, OffsetDateTime.parse("2024-02-29T23:00:00.1234567+05:30"));
      found.put("echo", rows(statement.executeQuery()));
    }
    String call = "{call sp_executesql(N'SELECT @n = COUNT(*) FROM orders', N'@n int OUTPUT', ?)}";
    try (CallableStatement statement = connection.prepareCall(call)) {
      statement.registerOutParameter(1, Types.INTEGER);
      statement.execute();
      found.put("count", statement.getInt(1));
    }
  }

  private void meetErrors() throws SQLException {
    Statement plain = connection.createStatement();
    plain.setQueryTimeout(1);
    Statement scrolling =
        connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY);
    found.put("errors",
        List.of(failure(plain, "WHILE 1 = 1 SET NOCOUNT OFF"),
            failure(plain, "SELECT * FROM nothing"), failure(scrolling, "SELECT 1")));
  }

  private static String failure(Statement statement, String query) {
    try {
      return rows(statement.executeQuery(query)).toString();
    } catch (SQLException error) {
      return error.getErrorCode() == 0 ? error.getSQLState() : "" + error.getErrorCode();
    }
  }
}
