#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "lake/column.h"
#include "lake/table_version.h"

namespace duckdb {
struct string_t;
}

namespace parallax::engine {

// The codes of a part's rows: an array of unsigned integers for each block.
using PartCodes = std::vector<std::shared_ptr<arrow::Array>>;

// A column of text as codes, for one scan. Code 0 is null. See engine/code_books.h.
struct CodedColumn {
  // What a scan reads to get the codes, as integers that are never null.
  lake::Column column() const { return {.type = lake::ColumnType::kInteger, .fields = {&field}}; }

  lake::Field field;                                    // Of no schema.
  std::vector<std::shared_ptr<const PartCodes>> parts;  // One for each of the scan's.
  const duckdb::string_t* texts = nullptr;              // By code.
  std::int64_t size = 0;                                // Every code is less.
  std::shared_ptr<const void> owner_of_texts;
};

// What a scan has to do with code books.
struct Coding {
  // `version`, with the coded columns in its parts. It is good only for scanning.
  std::shared_ptr<const lake::TableVersion> AddedTo(
      std::shared_ptr<const lake::TableVersion> version) const;

  std::vector<std::shared_ptr<const CodedColumn>> columns;
  std::vector<std::shared_ptr<std::atomic<std::int64_t>>> credits;  // Each gains the rows it gives.
};

}  // namespace parallax::engine
