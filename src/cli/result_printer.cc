#include "cli/result_printer.h"

#include <algorithm>
#include <print>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "import/formula.h"

namespace parallax::cli {
namespace {

using document::Type;
using document::Value;

// A longer cell is printed whole, but does not widen its column for every other row.
constexpr std::size_t kWidestColumn = 120;
constexpr std::size_t kPageBytes = 8 * limits::kMebibyte;

std::string TableCell(const Value& value) {
  if (value.is(Type::kNull)) return "NULL";
  return EscapeControls(value.is(Type::kString) ? value.string() : value.json());
}

struct TableColumn {
  std::size_t width = 0;
  bool is_numeric = false;

  void Widen(std::string_view cell) {
    width = std::max(width, std::min(PrintedWidth(cell), kWidestColumn));
  }

  void Append(std::string& out, std::string_view cell, bool is_last) const {
    const std::size_t padding = width - std::min(width, PrintedWidth(cell));
    out.append(is_numeric ? padding : 0, ' ').append(cell);
    out += is_last ? "\n" : std::string((is_numeric ? 0 : padding) + 2, ' ');
  }
};

void AppendCsvField(std::string& out, const Value& value, bool escape_controls) {
  if (value.type() < Type::kString) {
    if (!value.is(Type::kNull)) out += value.json();
    return;
  }
  const std::string_view raw = value.is(Type::kString) ? value.string() : value.json();
  std::string text = escape_controls ? EscapeControls(raw) : std::string(raw);
  if (import::NeedsApostrophe(text)) text.insert(0, "'");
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
      name = Formatted("{}_{}", name.empty() ? "column" : name, names.size() + 1);
      while (given.contains(name) || used.contains(name)) name += '_';
    }
    used.insert(name);
    names.push_back(std::move(name));
  }
  return names;
}

// Widths are settled a page at a time, and only grow.
class TablePrinter final : public ResultPrinter {
 public:
  TablePrinter(const Value& columns, std::string& out) : out_(out) {
    for (const Value& column : columns) {
      header_.push_back(TableCell(column["name"]));
      columns_.emplace_back(1).Widen(header_.back());
    }
  }

  void AddRow(const Value& row) override {
    auto cell = row.begin();
    for (auto column = columns_.begin(); column != columns_.end() && cell != row.end(); ++cell) {
      column->is_numeric |= (*cell).is_number();
      page_.push_back(TableCell(*cell));
      page_bytes_ += sizeof(std::string) + page_.back().size();
      column++->Widen(page_.back());
    }
    ++rows_;
    if (page_bytes_ >= kPageBytes) PrintPage();
  }

  void Finish() override {
    PrintPage();
    out_ += Formatted("({} row{})\n", rows_, rows_ == 1 ? "" : "s");
  }

  void Abandon() override {
    if (rows_ > 0) PrintPage();
  }

 private:
  void PrintPage() {
    Print(header_);
    for (std::size_t i = 0; i < header_.size(); ++i) header_[i].assign(columns_[i].width, '-');
    Print(std::exchange(header_, {}));
    Print(std::exchange(page_, {}));
    page_bytes_ = 0;
  }

  void Print(const std::vector<std::string>& cells) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t column = i % columns_.size();
      columns_[column].Append(out_, cells[i], column + 1 == columns_.size());
    }
  }

  std::string& out_;
  std::vector<TableColumn> columns_;
  std::vector<std::string> header_;  // Until it is printed.
  std::vector<std::string> page_;
  std::size_t page_bytes_ = 0;
  std::size_t rows_ = 0;
};

class JsonPrinter final : public ResultPrinter {
 public:
  JsonPrinter(const Value& columns, std::string& out) : out_(out), names_(UniqueNames(columns)) {}

  void AddRow(const Value& row) override {
    object_.clear();
    document::JsonWriter json(object_);
    json.BeginObject();
    auto cell = row.begin();
    for (auto name = names_.begin(); name != names_.end() && cell != row.end(); ++name, ++cell) {
      json.Key(*name).Write(*cell);
    }
    json.EndObject();
    out_.append(std::exchange(has_rows_, true) ? ",\n  " : "[\n  ").append(EscapeControls(object_));
  }

  void Finish() override { out_ += has_rows_ ? "\n]\n" : "[]\n"; }
  // The array stays open, so that no program takes it for the whole.
  void Abandon() override { out_ += has_rows_ ? "\n" : ""; }

 private:
  std::string& out_;
  const std::vector<std::string> names_;
  std::string object_;
  bool has_rows_ = false;
};

class CsvPrinter final : public ResultPrinter {
 public:
  CsvPrinter(const Value& columns, bool escape_controls, std::string& out)
      : out_(out), escape_controls_(escape_controls) {
    for (const Value& column : columns) {
      AppendCsvField(header_, column["name"], escape_controls_);
      header_ += ',';
    }
    if (!header_.empty()) header_.back() = '\n';
  }

  void AddRow(const Value& row) override {
    out_ += std::exchange(header_, {});
    for (std::string_view comma; const Value& cell : row) {
      AppendCsvField(out_ += std::exchange(comma, ","), cell, escape_controls_);
    }
    out_ += '\n';
  }

  void Finish() override { out_ += header_; }
  void Abandon() override {}

 private:
  std::string& out_;
  const bool escape_controls_;
  std::string header_;  // Until it is printed.
};

}  // namespace

Result<ResultFormat> ParseResultFormat(std::string_view name) {
  if (EqualsIgnoreAsciiCase(name, "table")) return ResultFormat::kTable;
  if (EqualsIgnoreAsciiCase(name, "json")) return ResultFormat::kJson;
  if (EqualsIgnoreAsciiCase(name, "csv")) return ResultFormat::kCsv;
  return Fail(ErrorCode::kInvalidArgument, "the formats are table, json and csv");
}

std::unique_ptr<ResultPrinter> ResultPrinter::Make(ResultFormat format, const Value& columns,
                                                   bool is_for_terminal, std::string& out) {
  switch (format) {
    case ResultFormat::kJson: return std::make_unique<JsonPrinter>(columns, out);
    case ResultFormat::kCsv: return std::make_unique<CsvPrinter>(columns, is_for_terminal, out);
    default: return std::make_unique<TablePrinter>(columns, out);
  }
}

std::string FormatTable(const Value& result) {
  std::string out;
  TablePrinter printer(result["columns"], out);
  for (const Value& row : result["rows"]) printer.AddRow(row);
  printer.Finish();
  return out;
}

Status PrintTable(std::initializer_list<std::string_view> columns, const Value& items,
                  void (*write_row)(document::JsonWriter&, const Value&)) {
  if (items.empty()) return {};
  std::string table;
  document::JsonWriter json(table);
  json.BeginObject().Key("columns").BeginArray();
  for (const std::string_view name : columns)
    json.BeginObject().Key("name").String(name).EndObject();
  json.EndArray().Key("rows").BeginArray();
  for (const Value& item : items) {
    write_row(json.BeginArray(), item);
    json.EndArray();
  }
  json.EndArray().EndObject();
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* parsed, parser.Parse(table));
  std::print("\n{}", FormatTable(*parsed));
  return {};
}

}  // namespace parallax::cli
