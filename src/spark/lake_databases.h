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
// table with permissions leaves its id under its name, for a later table to take.
class LakeDatabases {
 public:
  LakeDatabases(metastore::Metastore& metastore, const external::Locations& locations)
      : metastore_(metastore), locations_(locations) {}

  // {warehouse, tables: [{database, name, definition}]}
  std::string List() const;

  // `definition` is as external::SparkTable takes it. Makes the database if need be. A table gets
  // the denials that its name has had and, with `former_name`, all the permissions that it had when
  // it was dropped under that.
  [[nodiscard]] Status PutTable(std::string_view database, std::string_view name,
                                std::string_view definition, std::string_view former_name = {});

  // These do nothing if there is no such thing.
  [[nodiscard]] Status DropTable(std::string_view database, std::string_view name);
  [[nodiscard]] Status DropDatabase(std::string_view database);

 private:
  metastore::Metastore& metastore_;
  const external::Locations& locations_;
};

}  // namespace parallax::spark
