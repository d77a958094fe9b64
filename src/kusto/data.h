#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "kusto/entity.h"
#include "kusto/rows.h"

// The formats that can be ingested.
namespace parallax::kusto {

// How data is to be read.
struct DataOptions {
  std::string format = "csv";
  std::string mapping;  // As Mapper takes it.
  bool skips_first_record = false;
  bool is_streamed = false;  // It is not part of a command.
};

// Fails at the first bad record, and gives its line.
[[nodiscard]] Result<RowBatch> ReadRows(const Entity& table, std::string_view data,
                                        const DataOptions& options);

// Leaves bytes that are not gzip as they are.
[[nodiscard]] Result<std::string> Unzip(std::string_view bytes);

}  // namespace parallax::kusto
