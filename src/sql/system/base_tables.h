#pragma once

#include <span>
#include <string_view>

#include "lang/tsql/environment.h"
#include "sql/system_catalog.h"

namespace parallax::sql::system {

struct SystemObject {
  std::string_view name;  // With its schema.
  bool is_procedure = false;
};

// What the base tables are made from.
struct Sources {
  const Inspector& inspector;
  const Database& database;
  std::span<const SystemObject> system_objects;
};

// Adds the rows of a table in base_tables.sql, whose columns `rows` has. Any other table is empty.
void Fill(std::string_view table, const Sources& sources, lang::tsql::Rows& rows);

}  // namespace parallax::sql::system
