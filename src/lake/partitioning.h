#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lake/schema.h"
#include "lake/shredder.h"
#include "store/store.h"

namespace parallax::lake {

// How a table's rows are sorted into key=value folders. The folders only keep like rows together:
// readers skip a file by its statistics, so no answer depends on which folder a row is in.
class Partitioning {
 public:
  enum class DatePart : std::uint8_t { kNone, kYear, kMonth, kDay, kHour };

  struct Key {
    std::string path_text;
    std::vector<std::string> path;
    DatePart finest = DatePart::kNone;  // Each coarser part gets a folder too.
  };

  // Each key is a path, such as /device/model, or a date part of one, such as month(/createdAt).
  [[nodiscard]] static Result<Partitioning> Parse(std::span<const std::string> keys);

  // The setting belongs to the container, so it outlasts turning the analytical store off and on.
  [[nodiscard]] static Result<Partitioning> Of(const store::Catalog& catalog,
                                               store::ContainerId container);
  [[nodiscard]] Status Save(store::Store& store, store::ContainerId container) const;
  // Changes whenever the setting does.
  static store::Sequence VersionOf(const store::Catalog& catalog, store::ContainerId container);

  const std::vector<Key>& keys() const { return keys_; }

  // A JSON array that is the same for all spellings of these keys.
  std::string text() const;

 private:
  std::vector<Key> keys_;
};

// Finds the folders of rows that have exactly one schema. Not thread-safe.
class FolderFinder {
 public:
  // Both must outlive the finder.
  FolderFinder(const Partitioning& partitioning, const Field& schema);

  // The columns that the keys read, by PathName.
  std::vector<std::string> KeyColumns() const;
  // The text columns that the date keys read.
  std::vector<std::vector<const Field*>> DateColumns() const;
  // The paths of the keys that have no column to read.
  std::vector<std::string> UnknownPaths() const;

  void MoveTo(const Batch& batch);
  // With a slash after each step. Valid until the next call.
  const std::string& FolderOf(std::int64_t row);

 private:
  struct KeyColumn {
    const Partitioning::Key* key = nullptr;
    std::string label;  // The folder's name, or else what goes before that of each date part.
    std::vector<const Field*> fields;  // Empty if the schema has no such scalar column.
    std::shared_ptr<arrow::Array> values;
  };

  std::vector<KeyColumn> columns_;
  std::string folder_;
};

// True if each value starts with the date that it converts to. Requires text.
bool HoldsOnlyDates(const arrow::Array& values);

}  // namespace parallax::lake
