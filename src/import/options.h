#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace parallax::import {

enum class Format : std::uint8_t { kJson, kCsv, kParquet };
enum class ColumnType : std::uint8_t { kText, kNumber, kBoolean };

// What the user says about a CSV file. Whatever is left unset is worked out from the file.
struct CsvOptions {
  std::optional<char> separator;
  std::optional<char> decimal_mark;  // '.' or ','
  std::optional<std::uint64_t> header_line;
  std::vector<std::string> columns;  // Without header_line, says that the file has no header.
  std::map<std::string, ColumnType> types;
  bool pad_rows = false;          // The cells that a short row lacks are its last, and empty.
  bool keep_apostrophes = false;  // Those that formula.h describes.
};

struct Options {
  std::optional<Format> format;
  CsvOptions csv;
  bool nan_as_null = false;  // For Parquet; covers the infinities too.
};

// The words by which users make these choices.
inline std::map<std::string, Format> FormatsByName() {
  return {{"json", Format::kJson}, {"csv", Format::kCsv}, {"parquet", Format::kParquet}};
}
inline std::map<std::string, char> SeparatorsByName() {
  return {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"pipe", '|'}};
}
inline std::map<std::string, char> DecimalMarksByName() { return {{"point", '.'}, {"comma", ','}}; }
inline std::map<std::string, ColumnType> ColumnTypesByName() {
  using enum ColumnType;
  return {{"text", kText}, {"number", kNumber}, {"boolean", kBoolean}};
}

}  // namespace parallax::import
