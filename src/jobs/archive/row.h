#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/file_system.h"
#include "base/result.h"
#include "store/types.h"

// An *archive* is a copy into files. Each of its rows is one change to a document.
namespace parallax::jobs::archive {

struct Row {
  store::Sequence sequence = 0;
  Timestamp time;
  std::string_view operation;  // A constant: upsert, delete, expire or unfit.
  std::string id;
  std::string partition_key;  // A JSON array, with {} for a value that is missing.
  std::string document;       // JSON. Empty for a delete or an expiry.

  std::size_t bytes() const {
    return sizeof(Row) + id.size() + partition_key.size() + document.size();
  }
};

// These sync the file.
[[nodiscard]] Status WriteJsonLines(std::span<const Row> rows, std::unique_ptr<WritableFile> file);
[[nodiscard]] Status WriteParquet(std::span<const Row> rows, std::unique_ptr<WritableFile> file);

}  // namespace parallax::jobs::archive
