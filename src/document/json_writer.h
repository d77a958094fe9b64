#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "document/value.h"

namespace parallax::document {

// Appends compact JSON to a string, and places the commas. The caller balances the brackets.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& BeginObject() { return Open('{'); }
  JsonWriter& EndObject() { return Close('}'); }
  JsonWriter& BeginArray() { return Open('['); }
  JsonWriter& EndArray() { return Close(']'); }
  JsonWriter& Key(std::string_view key);

  JsonWriter& Null() { return Json("null"); }
  JsonWriter& Boolean(bool value) { return Json(value ? "true" : "false"); }
  JsonWriter& Integer(std::int64_t value);
  JsonWriter& Double(double value);  // The fewest digits that read back. Requires a finite value.
  JsonWriter& String(std::string_view utf8);
  JsonWriter& Strings(std::span<const std::string> array);
  JsonWriter& Json(std::string_view json);  // A value that is JSON text already.

  // Drops white space; numbers and strings keep their spelling.
  JsonWriter& Write(const Value& value);

 private:
  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);
  void Separate();

  std::string& out_;
  bool needs_comma_ = false;
};

}  // namespace parallax::document
