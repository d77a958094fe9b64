#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "lake/column.h"
#include "lake/lake.h"
#include "lang/kql/environment.h"
#include "lang/kql/planner.h"

namespace parallax::lang::kql {

// The lake's tables as KQL sees them. A top-level property of one scalar type is a column of that
// type. Any other is dynamic, and so is every path, but each reads only its own fields.
class StoredTables {
 public:
  explicit StoredTables(Planner& planner) : planner_(planner) {}

  Table Scan(const StoredTable& stored, lake::Snapshot snapshot);

  // `value.key`, for a value that has this origin.
  Value Member(const Origin& origin, std::string_view key);

  // Each property that its objects have had, by name. Nothing if some have no field.
  std::optional<Values> Members(const Origin& origin);

  // A column that is not shown: one type of a property, such as price__string, or a property that
  // is past the table's limit on columns.
  std::optional<Value> FindHidden(const Table& table, std::string_view name);

 private:
  using Path = std::vector<const lake::Field*>;

  const lake::Field& Parent(const Origin& origin) const;
  // The path to the field of each type that the property has had, the first type first.
  std::vector<Path> FieldsOf(const Origin& origin) const;

  plan::ExpressionPtr Read(std::size_t table, lake::Column source);
  plan::ExpressionPtr ReadField(std::size_t table, Path path);
  plan::ExpressionPtr ReadBsonNumbers(std::size_t table, const std::vector<Path>& fields);
  Value ReadProperty(Origin origin);
  plan::ExpressionPtr ReadAnyType(const Origin& origin, const std::vector<Path>& fields);
  plan::ExpressionPtr ReadDeclared(std::size_t table, const DeclaredColumn& declared);

  Planner& planner_;
  std::map<std::tuple<std::size_t, Path, std::vector<std::string>, lake::Column::View>,
           plan::ExpressionPtr>
      columns_;
};

}  // namespace parallax::lang::kql
