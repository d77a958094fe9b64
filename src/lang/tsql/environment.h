#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "lang/tsql/ast.h"
#include "metastore/entry.h"
#include "plan/calendar.h"
#include "plan/expression.h"
#include "store/catalog.h"

namespace parallax::external {
class Files;
}

namespace parallax::lang::tsql {

class Environment;

struct ResultColumn {
  std::string name;  // May be empty or repeated.
  plan::Type type;
  bool is_nullable = true;
};

// A table made on the spot, such as a system view or a table variable.
struct Rows {
  std::vector<ResultColumn> columns;
  std::vector<std::vector<plan::OwnedValue>> values;
};

// What the name of a table stands for.
struct NamedTable {
  struct View {
    std::string query;
    std::vector<std::string> column_names;  // In place of the query's own, if there are any.
  };

  std::vector<std::string> name;  // Database, schema and table, as they were defined.
  std::variant<std::shared_ptr<const store::Container>, View,
               metastore::Entry,  // An external table.
               std::shared_ptr<const Rows>>
      source;
  // For a view or an external table: where its definition is bound. That is in its own database,
  // with its owner's rights, and with no variables.
  std::shared_ptr<Environment> inside;
  plan::Collation collation = plan::Collation::kBinary;  // Of a container's text.
};

// The settings of a session that bear on what a query means.
struct QuerySettings {
  plan::Ticks now = 0;
  int first_day_of_week = 7;       // DATEFIRST: Monday is 1.
  std::string date_order = "mdy";  // DATEFORMAT.
};

// All that the compiler asks of its caller, for one statement. Each answer has been checked against
// the caller's rights, and what they may not see fails exactly as what does not exist. Errors come
// with no position.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual const QuerySettings& settings() const = 0;
  virtual plan::Collation collation() const = 0;  // The current database's.

  // A table variable's name is one part that starts with '@'.
  [[nodiscard]] virtual Result<NamedTable> FindTable(const ast::Name& name) = 0;

  // For OPENROWSET('CosmosDB', ...). A key or a credential must open this account, and then opens
  // any container. With neither, the caller's own rights decide.
  [[nodiscard]] virtual Result<std::shared_ptr<const store::Container>> FindContainer(
      const ast::ContainerAddress& address) = 0;

  // A data source, file format or credential of the current database, or a server credential, with
  // its secret. Only an owner may use a data source, unless its credential was granted.
  [[nodiscard]] virtual Result<metastore::Entry> FindEntry(metastore::Kind kind,
                                                           std::string_view name) = 0;

  // Null if statements may name no files here.
  virtual const external::Files* files() const { return nullptr; }
  // Ends a search for files.
  virtual std::stop_token stop_token() const { return {}; }

  // Whether the caller may read every container, and so the files of the lake too.
  virtual bool reads_everything() const = 0;

  // The value of @name or @@name, as a constant.
  [[nodiscard]] virtual Result<plan::ExpressionPtr> FindVariable(std::string_view name) = 0;

  // Told what a variable that has no type is compared with, converted to, or the like.
  virtual void SuggestType(std::string_view /*variable*/, const plan::Type& /*type*/) {}

  // A function about the session or the catalog, such as DB_NAME. Null if there is no such one.
  [[nodiscard]] virtual Result<plan::ExpressionPtr> CallFunction(
      std::string_view name, const plan::Expressions& arguments) = 0;
};

}  // namespace parallax::lang::tsql
