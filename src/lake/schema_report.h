#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <vector>

#include "base/result.h"
#include "lake/lake.h"
#include "lake/schema.h"

namespace parallax::lake {

// Some of a table's live rows.
struct RowTally {
  std::size_t rows = 0;
  std::string example_id;
};

// The values of one type, or for numbers one family, at one path.
struct TypeReport {
  document::Type type = document::Type::kNull;  // That of the field, if there is one.
  bool has_field = false;
  std::vector<std::string> column;  // As FindColumn takes it. Empty without a field, or in arrays.
  std::string suffix;               // In a collection, which has more types than `type` can name.
  bool is_conflict = false;         // Rows have it, and it is not the first type of this path.
  RowTally having;
  RowTally rounded;  // Rows whose field holds only the nearest double.
};

struct PathReport {
  // /device/model, /tags/[] for elements, or /map/* for all the properties that have no field.
  std::string path;
  std::vector<TypeReport> types;
};

struct SchemaReport {
  std::size_t rows = 0;
  std::vector<PathReport> paths;  // Each is followed by those below it.
};

// Reads every row that a query would see.
[[nodiscard]] Result<SchemaReport> ReportSchema(const Snapshot& snapshot,
                                                const std::stop_token& stop);

}  // namespace parallax::lake
