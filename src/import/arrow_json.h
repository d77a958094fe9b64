#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <arrow/type_fwd.h>

#include "base/result.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::import {

// Writes Arrow values as JSON, in the forms that docs/import.md lists. Not thread-safe.
class ArrowJsonWriter {
 public:
  explicit ArrowJsonWriter(bool nan_as_null) : nan_as_null_(nan_as_null) {}

  // The text is valid until the next call. Fails with kUnsupported for a type that has no JSON
  // form, and with kInvalidArgument for a value that has none.
  [[nodiscard]] Result<std::string_view> Write(const arrow::Array& array, std::int64_t index);

 private:
  using Writer = document::JsonWriter;

  Status WriteValue(const arrow::Array& array, std::int64_t index, Writer& out);
  Status WriteStruct(const arrow::StructArray& array, std::int64_t index, Writer& out);
  Status WriteMap(const arrow::MapArray& array, std::int64_t index, Writer& out);
  Status WriteExtension(const arrow::ExtensionArray& array, std::int64_t index, Writer& out);
  template <typename List>
  Status WriteList(const arrow::Array& array, std::int64_t index, Writer& out);
  template <typename Float>
  Status WriteFloat(Float value, Writer& out) const;

  bool nan_as_null_;
  std::string json_;
  document::Parser parser_;
};

}  // namespace parallax::import
