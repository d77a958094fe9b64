#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "plan/plan.h"
#include "store/catalog.h"

namespace parallax::lang::kql {

struct Column {
  std::string name;
  plan::Type type;
};

// A column of a table that has a declared schema. Its values are a top-level property of the
// table's documents, which is absent for null, and otherwise holds:
//
//   bool                           true or false
//   int, long, datetime, timespan  an integer, which for the last two counts ticks
//   real                           a number, or the string "NaN", "Infinity" or "-Infinity"
//   string, guid, decimal          a string
//   dynamic                        a string of its JSON
struct DeclaredColumn {
  Column column;
  std::string property;
};

struct StoredTable {
  store::ContainerId container = 0;
  std::optional<std::vector<DeclaredColumn>> schema;  // Without one, its documents decide.
  std::int64_t oldest_second = 0;                     // Rows whose _ts is lower are hidden.
  // So are those whose sequences are outside (after, through].
  store::Sequence after = 0;
  store::Sequence through = std::numeric_limits<store::Sequence>::max();
};

// A stored function, or a view, which is one with no parameters. It sees none of its caller's
// names, and finds others in its own database.
struct StoredFunction {
  std::string parameters = "()";
  std::string body;  // With its braces.
};

// A table made on the spot.
struct Rows {
  std::vector<Column> columns;
  std::vector<std::vector<plan::OwnedValue>> values;
};

using Entity = std::variant<StoredTable, StoredFunction, std::shared_ptr<const Rows>>;

// All that the compiler asks of its caller, for one request. Errors come with no position.
class Environment {
 public:
  virtual ~Environment() = default;

  // Names are exact. Gives nothing if the database has no such name, and fails if there is no such
  // database, or if the name is that of something that cannot be read.
  [[nodiscard]] virtual Result<std::optional<Entity>> Find(std::string_view database,
                                                           std::string_view name) = 0;

  // What `union *` and `search` reach.
  [[nodiscard]] virtual Result<std::vector<std::string>> ListTables(std::string_view database) = 0;

  // As Engine::Run. For the parts of a query that decide its columns, as the input of a pivot does.
  [[nodiscard]] virtual Status Run(
      const plan::Query& query,
      const std::function<Status(std::span<const plan::Value>)>& sink) = 0;
};

}  // namespace parallax::lang::kql
