#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lake/lake.h"
#include "plan/plan.h"

namespace parallax::lang::tsql {

struct NamedColumn {
  // Where in a stored table the values come from, unchanged. Nested fields are found from here.
  struct Origin {
    std::size_t table = 0;
    std::vector<std::string> path;
  };

  std::string name;
  plan::ExpressionPtr value;
  std::optional<Origin> origin;
  std::string property;     // If it came from *, the property's own name, which finds it too.
  bool lacks_type = false;  // Its text may stand for a number, so it must not be used as text.
};

// The column that `name` means, if it is exactly some property's name and no column's.
std::optional<std::size_t> FindByProperty(std::span<const NamedColumn> columns,
                                          std::string_view name);

// Refuses a column that lacks a type. Such a one can only be selected, cast or tested for NULL.
[[nodiscard]] Status CheckHasType(const NamedColumn& column);

// Numbers a query's columns, and notes those of stored tables as they are asked for.
class ColumnRegistry {
 public:
  plan::ColumnId NewId() { return next_id_++; }

  std::size_t AddTable(lake::Snapshot snapshot,
                       plan::Collation collation = plan::Collation::kBinary);
  std::vector<NamedColumn> TopLevelColumns(std::size_t table);
  // Named by the last step of the path. Empty if no document has had that path. A table that is
  // past its limit on columns may have any top-level name, but to say so is a guess.
  std::optional<NamedColumn> Find(NamedColumn::Origin origin, bool may_guess = true);
  std::optional<lake::Column> SourceOf(const NamedColumn::Origin& origin) const;
  const lake::Field& SchemaOf(std::size_t table) const { return *tables_[table].snapshot.schema; }
  // `most_characters` is as in plan::Table::Column.
  plan::ExpressionPtr Read(std::size_t table, const lake::Column& source,
                           std::size_t most_characters = 0);
  bool HasFullFidelityTable() const;
  bool HasFields(const NamedColumn& column) const;  // Whether a dot could reach into it.

  std::size_t AddFiles(std::shared_ptr<const plan::FileSet> files);
  plan::ExpressionPtr ReadFile(std::size_t table, plan::FileColumn source);

  std::vector<plan::Table> TakeTables() { return std::move(tables_); }

 private:
  plan::ColumnId next_id_ = 0;
  std::vector<plan::Table> tables_;
  std::vector<plan::Collation> collations_;  // Of each table's text.
};

}  // namespace parallax::lang::tsql
