#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "external/locations.h"
#include "metastore/metastore.h"

namespace parallax::spark {

// The tables of Spark's catalog, each kept as an external table in the SQL database of the same
// name. It never changes an object that Spark did not make. Thread-safe. What it is given must
// outlive it.
//
// Spark overwrites a table by dropping it and making another, and renames one in two steps. So a
// table with permissions leaves its id under a name, for the next table of that name to take.
class LakeDatabases {
 public:
  LakeDatabases(metastore::Metastore& metastore, const external::Locations& locations)
      : metastore_(metastore), locations_(locations) {}

  // {warehouse, tables: [{database, name, definition}]}
  std::string List() const;

  // `definition` is as external::SparkTable takes it. Makes the database if need be.
  [[nodiscard]] Status PutTable(std::string_view database, std::string_view name,
                                std::string_view definition);

  // These do nothing if there is no such thing.
  // The name keeps the table's denials.
  [[nodiscard]] Status DropTable(std::string_view database, std::string_view name);
  // Drops it until it is put back under either name, with all of its permissions.
  [[nodiscard]] Status MoveTable(std::string_view database, std::string_view name,
                                 std::string_view new_name);
  [[nodiscard]] Status DropDatabase(std::string_view database);

 private:
  metastore::Metastore& metastore_;
  const external::Locations& locations_;
};

}  // namespace parallax::spark
