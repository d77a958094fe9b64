#pragma once

#include <string>
#include <string_view>

#include "document/value.h"

// Lays out a query result, {columns: [{name, type}], rows: [[...]]}, for standard output.
namespace parallax::cli {

// Makes text safe for a terminal, with JSON's escapes.
std::string EscapeControls(std::string_view text);

// Aligned by the width of text on a terminal. Control characters are shown as escapes.
std::string FormatTable(const document::Value& result);

// An array with one object per row. Columns with no name, or a repeated one, are given their own.
std::string FormatJson(const document::Value& result);

// RFC 4180, with a header. NULL is an empty field and the empty string is "". Text that a
// spreadsheet would run as a formula gets an apostrophe before it.
std::string FormatCsv(const document::Value& result, bool escape_controls);

}  // namespace parallax::cli
