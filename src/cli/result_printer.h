#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "base/printable.h"
#include "base/result.h"
#include "document/json_writer.h"
#include "document/value.h"

// Lays out query results for standard output.
namespace parallax::cli {

enum class ResultFormat : std::uint8_t {
  // Aligned by the width of text on a terminal. Control characters are shown as escapes.
  kTable,
  // An array with one object per row. Columns with no name, or a repeated one, are given their own.
  kJson,
  // RFC 4180, with a header. NULL is an empty field and the empty string is "". Text that a
  // spreadsheet would run as a formula gets an apostrophe before it.
  kCsv,
};

[[nodiscard]] Result<ResultFormat> ParseResultFormat(std::string_view name);

// Appends one result to a string, which may be emptied between calls. It holds back a bounded part.
class ResultPrinter {
 public:
  // `columns` is [{name}].
  static std::unique_ptr<ResultPrinter> Make(ResultFormat format, const document::Value& columns,
                                             bool is_for_terminal, std::string& out);

  virtual ~ResultPrinter() = default;

  virtual void AddRow(const document::Value& row) = 0;
  virtual void Finish() = 0;
  // For a result that has failed. With no rows, it leaves no trace.
  virtual void Abandon() = 0;
};

// Takes {columns: [{name}], rows: [[...]]}.
std::string FormatTable(const document::Value& result);

// A blank line and a table with a row for each of `items`, if there are any.
[[nodiscard]] Status PrintTable(std::initializer_list<std::string_view> columns,
                                const document::Value& items,
                                void (*write_row)(document::JsonWriter&, const document::Value&));

}  // namespace parallax::cli
