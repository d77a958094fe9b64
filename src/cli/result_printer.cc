#include "cli/result_printer.h"

#include <algorithm>
#include <format>
#include <set>
#include <string_view>
#include <vector>

#include <utf8proc.h>

#include "base/text.h"
#include "document/json_writer.h"

namespace parallax::cli {
namespace {

using document::Type;
using document::Value;

// A longer cell is printed whole, but does not widen its column for every other row.
constexpr std::size_t kWidestColumn = 120;

void ForEachCharacter(std::string_view utf8, auto visit) {
  while (!utf8.empty()) {
    utf8proc_int32_t code = 0;
    const auto bytes = std::max<utf8proc_ssize_t>(
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(utf8.data()), std::ssize(utf8),
                         &code),
        1);
    visit(code, utf8.substr(0, bytes));
    utf8.remove_prefix(bytes);
  }
}

// Also those that reorder the text around them.
bool IsControl(utf8proc_int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::size_t WidthOf(std::string_view text) {
  std::size_t width = 0;
  ForEachCharacter(text, [&](auto code, auto /*bytes*/) { width += utf8proc_charwidth(code); });
  return width;
}

std::string TableCell(const Value& value) {
  if (value.is(Type::kNull)) return "NULL";
  return EscapeControls(value.is(Type::kString) ? value.string() : value.json());
}

struct TableColumn {
  std::size_t width = 0;
  bool is_numeric = false;

  void Widen(std::string_view cell) {
    width = std::max(width, std::min(WidthOf(cell), kWidestColumn));
  }

  void Append(std::string& out, std::string_view cell, bool is_last) const {
    const std::size_t padding = width - std::min(width, WidthOf(cell));
    out.append(is_numeric ? padding : 0, ' ').append(cell);
    out += is_last ? "\n" : std::string((is_numeric ? 0 : padding) + 2, ' ');
  }
};

bool LooksLikeFormula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const std::string_view trimmed = TrimWhitespace(text);
  return !trimmed.empty() && std::string_view("=+-@").contains(trimmed[0]);
}

void AppendCsvField(std::string& out, const Value& value, bool escape_controls) {
  if (!value.is(Type::kString)) {
    if (!value.is(Type::kNull)) out += value.json();
    return;
  }
  std::string text = escape_controls ? EscapeControls(value.string()) : std::string(value.string());
  if (LooksLikeFormula(text)) text.insert(0, "'");
  // Some spreadsheets split at semicolons and tabs too.
  if (!text.empty() && text.find_first_of(",\"\r\n;\t") == std::string::npos) {
    out += text;
    return;
  }
  out += '"';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

std::vector<std::string> UniqueNames(const Value& columns) {
  std::set<std::string, std::less<>> given;
  for (const Value& column : columns) given.emplace(column["name"].string());
  std::set<std::string, std::less<>> used;
  std::vector<std::string> names;
  for (const Value& column : columns) {
    std::string name(column["name"].string());
    if (name.empty() || used.contains(name)) {
      name = std::format("{}_{}", name.empty() ? "column" : name, names.size() + 1);
      while (given.contains(name) || used.contains(name)) name += '_';
    }
    used.insert(name);
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

std::string EscapeControls(std::string_view text) {
  std::string escaped;
  ForEachCharacter(text, [&](utf8proc_int32_t code, std::string_view bytes) {
    if (code == '\n' || code == '\t') {
      escaped += code == '\n' ? "\\n" : "\\t";
    } else if (IsControl(code)) {
      escaped += std::format("\\u{:04x}", code);
    } else {
      escaped += bytes;
    }
  });
  return escaped;
}

std::string FormatTable(const Value& result) {
  std::vector<std::string> header;
  std::vector<TableColumn> columns;
  for (const Value& column : result["columns"]) {
    header.push_back(TableCell(column["name"]));
    columns.push_back({.width = 1});
    columns.back().Widen(header.back());
  }
  std::size_t rows = 0;
  for (const Value& row : result["rows"]) {
    ++rows;
    for (auto column = columns.begin(); const Value& cell : row) {
      column->is_numeric |= cell.is_number();
      column++->Widen(TableCell(cell));
    }
  }
  std::string out;
  const auto append = [&](std::size_t i, std::string_view cell) {
    columns[i].Append(out, cell, i + 1 == columns.size());
  };
  for (std::size_t i = 0; i < columns.size(); ++i) append(i, header[i]);
  for (std::size_t i = 0; i < columns.size(); ++i) append(i, std::string(columns[i].width, '-'));
  for (const Value& row : result["rows"]) {
    for (std::size_t i = 0; const Value& cell : row) append(i++, TableCell(cell));
  }
  out += std::format("({} row{})\n", rows, rows == 1 ? "" : "s");
  return out;
}

std::string FormatJson(const Value& result) {
  const std::vector<std::string> names = UniqueNames(result["columns"]);
  std::string out;
  for (const Value& row : result["rows"]) {
    std::string object;
    document::JsonWriter json(object);
    json.BeginObject();
    for (auto name = names.begin(); const Value& cell : row) json.Key(*name++).Write(cell);
    json.EndObject();
    out.append(out.empty() ? "[\n  " : ",\n  ").append(EscapeControls(object));
  }
  out += out.empty() ? "[]\n" : "\n]\n";
  return out;
}

std::string FormatCsv(const Value& result, bool escape_controls) {
  std::string out;
  for (const Value& column : result["columns"]) {
    AppendCsvField(out, column["name"], escape_controls);
    out += ',';
  }
  out.back() = '\n';
  for (const Value& row : result["rows"]) {
    for (const Value& cell : row) {
      AppendCsvField(out, cell, escape_controls);
      out += ',';
    }
    out.back() = '\n';
  }
  return out;
}

}  // namespace parallax::cli
