#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "external/row_writer.h"
#include "external/storage.h"
#include "flow/connectors/target.h"

namespace parallax::flow {

// The type as Parquet and Delta hold it: what has no one type there is a string.
dataflow::Type StoredType(const dataflow::Type& type);

// Converts rows to the columns of a file. Not thread-safe.
class RowFitter {
 public:
  // A column of `to` takes the one of its name, in any case, or else is null. Requires that its
  // type is that one's, or a wider number, or a string.
  RowFitter(std::span<const dataflow::Column> from, std::span<const dataflow::Column> to);

  // Valid until the next call, and for as long as `row` is.
  Row Fit(Row row);

 private:
  enum class Change : std::uint8_t { kNone, kToNull, kToText, kToDouble, kToMicroseconds };
  struct Cell {
    Change change = Change::kToNull;
    std::size_t source = 0;
    dataflow::Type type;  // The source's.
    std::string text;
  };

  std::vector<Cell> cells_;
  std::vector<plan::Value> values_;
};

// A file of rows in the draft folder, which is removed with this object. Not thread-safe.
class Draft {
 public:
  // Parquet requires stored types, and delimited text requires strings.
  [[nodiscard]] static Result<std::unique_ptr<Draft>> Make(
      const Services& services, Endpoint::Kind kind, const external::Format& format,
      std::span<const dataflow::Column> columns);

  explicit Draft(std::filesystem::path path) : path_(std::move(path)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  std::size_t rows() const { return rows_; }

  [[nodiscard]] Status Add(Row row) {
    ++rows_;
    return writer_->Add(row);
  }

  // Gives the file's size.
  [[nodiscard]] Result<std::uint64_t> Publish(const external::Place& folder,
                                              const std::string& name);

 private:
  const std::filesystem::path path_;
  std::unique_ptr<external::RowWriter> writer_;
  std::size_t rows_ = 0;
};

// A sink's folder, whose path has no final slash.
[[nodiscard]] Result<external::Place> FindFolder(const Services& services, const Endpoint& sink);

// The names of the files in a folder, which need not exist.
[[nodiscard]] Result<std::vector<std::string>> FilesIn(external::Storage& storage,
                                                       const std::string& folder);

// Succeeds if there is no such file.
[[nodiscard]] Status RemoveFile(const external::Place& folder, std::string_view name);

}  // namespace parallax::flow
