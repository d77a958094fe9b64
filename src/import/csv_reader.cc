#include "import/csv_reader.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "import/csv_cells.h"
#include "import/csv_columns.h"
#include "import/csv_layout.h"
#include "import/csv_rows.h"
#include "import/formula.h"

namespace parallax::import {
namespace {

bool IsTotalLabel(std::string_view cell) {
  constexpr auto kLabels =
      std::to_array<std::string_view>({"total", "totals", "total:", "grand total", "sum"});
  return std::ranges::any_of(
      kLabels, [cell](std::string_view label) { return EqualsIgnoreAsciiCase(cell, label); });
}

class CsvReader {
 public:
  CsvReader(CsvLayout layout, const CsvOptions& options, Sink& sink)
      : layout_(std::move(layout)), options_(options), sink_(sink) {}

  Status ChooseTypes(Window& text) {
    std::vector<ColumnProfile> profiles(layout_.header.size());
    ColumnProfile::Tally totals;
    std::uint64_t last_line = 0;
    CsvRows rows(text, layout_.separator);
    while (const CsvRow* row = NextBelowHeader(rows)) {
      if (RepeatsHeader(*row) || !CheckShape(*row)) continue;
      for (std::size_t i = 0; i < std::min(row->cells.size(), profiles.size()); ++i) {
        profiles[i].Add(row->line, row->cells[i]);
      }
      const std::string_view label =
          *std::ranges::find_if_not(row->cells, &std::string_view::empty);
      if (IsTotalLabel(label)) totals.Add(row->line, label);
      last_line = row->line;
    }
    ASSIGN_OR_RETURN(columns_, ChooseColumns(layout_, profiles, options_, sink_));
    if (totals && totals.line == last_line) {
      sink_.Note(last_line, Formatted("the last row, '{}', is imported like the others; if it "
                                      "holds their totals, take it out or sums will count twice",
                                      totals.example));
    }
    for (const CsvColumn& column : columns_) {
      document::JsonWriter(keys_.emplace_back()).Key(TextOf(column.name, layout_.header_line));
    }
    return {};
  }

  Status AddDocuments(Window& text) {
    CsvRows rows(text, layout_.separator);
    while (const CsvRow* row = NextBelowHeader(rows)) {
      if (RepeatsHeader(*row)) {
        sink_.Note(row->line, "passed over a repeat of the header");
        continue;
      }
      Status status = CheckShape(*row).and_then([&] { return WriteDocument(*row); });
      RETURN_IF_ERROR(status ? sink_.Add(row->line, json_)
                             : sink_.Reject(row->line, std::move(status).error().message));
    }
    if (text.status()) return {};
    return WithContext(Formatted("nothing could be read from line {} on", rows.line()),
                       text.status().error());
  }

 private:
  const CsvRow* NextBelowHeader(CsvRows& rows) const {
    const CsvRow* row = rows.Next();
    while (row && (row->line <= layout_.header_line || row->is_blank())) {
      row = rows.Next();
    }
    return row;
  }

  // As where files were joined. A lone value may well equal the name of its column.
  bool RepeatsHeader(const CsvRow& row) const {
    return layout_.named_cells > 1 && std::ranges::equal(row.cells, layout_.header);
  }

  // A row with too few or too many cells cannot show which of them are out of place.
  Status CheckShape(const CsvRow& row) const {
    if (!row.problem.empty()) return Fail(ErrorCode::kInvalidArgument, "{}", row.problem);
    const std::size_t extent = row.extent();
    if (extent > layout_.header.size() || row.cells.size() > layout_.most_cells) {
      return Fail(ErrorCode::kInvalidArgument,
                  "the row has {} cells, ending with '{}', but the header has {}; quote any value "
                  "that holds a separator, or pass --header-line or --columns",
                  row.cells.size(), Abbreviate(row.cells[extent - 1]), layout_.header.size());
    }
    if (row.cells.size() < layout_.named_cells && !options_.pad_rows) {
      return Fail(ErrorCode::kInvalidArgument,
                  "the row has only {} of {} cells, ending with '{}'; if the rest are meant to be "
                  "empty, pass --pad-rows",
                  row.cells.size(), layout_.named_cells, Abbreviate(row.cells[extent - 1]));
    }
    return {};
  }

  Status WriteDocument(const CsvRow& row) {
    json_ = '{';
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const CsvColumn& column = columns_[i];
      if (i > 0) json_ += ',';
      json_ += keys_[i];
      RETURN_IF_ERROR(WriteCell(column.index < row.cells.size() ? row.cells[column.index] : "",
                                column, row.line));
    }
    json_ += '}';
    if (json_.size() > limits::kDocumentBytes) {
      return Fail(ErrorCode::kTooLarge, "{}", TooLargeReason());
    }
    if (!document::IsValidUtf8(json_)) {
      return Fail(
          ErrorCode::kInvalidArgument,
          "the row is not UTF-8 text; save the file as CSV UTF-8, or pipe it through iconv");
    }
    return {};
  }

  std::string_view TextOf(std::string_view cell, std::uint64_t line) {
    if (options_.keep_apostrophes || !HasAddedApostrophe(cell)) return cell;
    if (!std::exchange(has_dropped_apostrophe_, true)) {
      sink_.Note(line, Formatted("dropped the apostrophe that keeps a spreadsheet from running {}, "
                                 "and any like it; to keep them, pass --keep-apostrophes",
                                 Abbreviate(cell)));
    }
    return cell.substr(1);
  }

  Status WriteCell(std::string_view cell, const CsvColumn& column, std::uint64_t line) {
    document::JsonWriter writer(json_);
    const bool is_number = column.type == ColumnType::kNumber;
    if (column.type == ColumnType::kText && !cell.empty()) {
      writer.String(TextOf(cell, line));
    } else if (is_number && ReadNumber(cell, column.decimal_mark, number_) != NumberForm::kNone) {
      writer.Json(number_);
    } else if (const auto boolean = ReadBoolean(cell); boolean && !is_number) {
      writer.Boolean(*boolean);
    } else if (cell.empty() || IsMissingMarker(cell)) {
      writer.Null();
    } else {
      return Fail(ErrorCode::kInvalidArgument, "'{}' in column '{}' is not a {}", Abbreviate(cell),
                  Abbreviate(column.name), is_number ? "number" : "boolean");
    }
    return {};
  }

  CsvLayout layout_;
  const CsvOptions& options_;
  Sink& sink_;
  std::vector<CsvColumn> columns_;
  std::vector<std::string> keys_;  // The name of each column as JSON, with its colon.
  std::string json_;
  std::string number_;
  bool has_dropped_apostrophe_ = false;
};

}  // namespace

Status ReadCsv(const Rewind& rewind, const CsvOptions& options, Sink& sink) {
  ASSIGN_OR_RETURN(Window * text, rewind("Checking"));
  ASSIGN_OR_RETURN(CsvLayout layout, FindCsvLayout(*text, options, sink));
  CsvReader reader(std::move(layout), options, sink);
  RETURN_IF_ERROR(reader.ChooseTypes(*text));
  ASSIGN_OR_RETURN(text, rewind("Importing"));
  return reader.AddDocuments(*text);
}

}  // namespace parallax::import
