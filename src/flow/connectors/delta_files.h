#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <roaring/roaring.hh>

#include "external/delta_log.h"
#include "flow/connectors/delta_schema.h"
#include "flow/connectors/rows.h"

namespace parallax::flow {

// A data file of a Delta table that a flow writes.
struct DataFile {
  // Finds a row by 96 bits of its hash.
  struct Entry {
    std::uint64_t high = 0;
    std::uint32_t low = 0;
    std::uint32_t row = 0;

    auto operator<=>(const Entry&) const = default;
  };

  [[nodiscard]] static Result<DataFile> Of(const external::Place& table,
                                           external::DeltaVersion::File logged);

  std::uint64_t live_rows() const { return rows - dead.cardinality(); }

  // Visits the rows in order, but for those in `skipped`.
  [[nodiscard]] Status Read(const external::Place& table, std::span<const dataflow::Column> columns,
                            const roaring::Roaring& skipped,
                            const std::function<Status(Row)>& visit) const;

  [[nodiscard]] Status BuildIndex(const external::Place& table,
                                  std::span<const dataflow::Column> identity);
  // Dead rows included. Requires an index.
  std::span<const Entry> Find(const RowHasher::Hash& hash) const;

  external::DeltaVersion::File logged;  // Its `action` is empty until it has been committed.
  std::uint64_t rows = 0;               // Dead ones included.
  roaring::Roaring dead;
  bool has_new_deaths = false;
  std::optional<std::vector<Entry>> index;  // Sorted.
};

}  // namespace parallax::flow
