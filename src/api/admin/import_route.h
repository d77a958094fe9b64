#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "store/store.h"

namespace parallax::api::admin {

struct ImportTarget {
  std::string database;
  std::string container;
  std::optional<std::string> partition_key;
  bool overwrite = false;
};

// POST /api/import/DB/CONTAINER. Writes the good lines of `json_lines` in order, making
// the container first if need be, and gives a report of the rest. Blocks until they are on disk.
[[nodiscard]] Result<std::string> RunImport(store::Store& store, const ImportTarget& target,
                                            std::string_view json_lines);

}  // namespace parallax::api::admin
