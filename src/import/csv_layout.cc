#include "import/csv_layout.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/parser.h"
#include "import/csv_cells.h"
#include "import/csv_rows.h"

namespace parallax::import {
namespace {

constexpr std::size_t kSampleRows = 200;
constexpr std::string_view kSeparators = "\t;|,";  // The least likely to be part of a value first.

struct SampleRow {
  std::uint64_t line = 0;
  std::vector<std::string> cells;
  std::string problem;
  std::size_t extent = 0;
  bool follows_gap = false;
};

// The first rows from `first_line` on that are not blank.
std::vector<SampleRow> Sample(std::string_view head, char separator, std::uint64_t first_line) {
  Window text(SourceOf(head));
  CsvRows rows(text, separator);
  std::vector<SampleRow> sample;
  bool follows_gap = false;
  for (const CsvRow* row = rows.Next(); row && sample.size() < kSampleRows; row = rows.Next()) {
    if (row->line < first_line) continue;
    if (!row->is_blank()) {
      sample.push_back({row->line,
                        {row->cells.begin(), row->cells.end()},
                        row->problem,
                        row->extent(),
                        follows_gap});
    }
    follows_gap = row->is_blank();
  }
  return sample;
}

struct Width {
  std::size_t cells = 0;
  std::size_t rows = 0;
};

// The commonest number of cells that is at least `least`; of two as common, the greater.
Width UsualWidth(std::span<const SampleRow> sample, std::size_t least) {
  std::map<std::size_t, std::size_t> rows_by_cells;
  for (const SampleRow& row : sample) ++rows_by_cells[row.cells.size()];
  Width usual;
  for (const auto [cells, rows] : rows_by_cells) {
    if (cells >= least && rows >= usual.rows) usual = {cells, rows};
  }
  return usual;
}

// The separator that splits the most rows, and the most of them alike.
char ChooseSeparator(std::string_view head, std::uint64_t first_line) {
  char best = ',';
  std::pair<std::size_t, std::size_t> best_score;
  for (const char separator : kSeparators) {
    const auto sample = Sample(head, separator, first_line);
    const std::size_t split =
        std::ranges::count_if(sample, [](const SampleRow& row) { return row.cells.size() > 1; });
    // In a file of one column, a few values may hold any of the separators.
    if (2 * split < sample.size()) continue;
    const Width usual = UsualWidth(sample, 2);
    if (const std::pair score(split + usual.rows, usual.cells); score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

// The separator that a first line such as "sep=;" declares to Excel.
std::optional<char> DeclaredSeparator(std::string_view head) {
  std::string_view line = head.substr(0, head.find_first_of("\r\n"));
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, 5);
  if (line.size() != 5 || !EqualsIgnoreAsciiCase(line.substr(0, 4), "sep=")) return std::nullopt;
  return line.back();
}

// Years name columns often enough; other numbers are taken for data.
bool IsData(const std::string& cell) {
  const int year = ParseNumber<int>(cell).value_or(0);
  std::string json;
  return (year < 1800 || year > 2200) && (ReadNumber(cell, '.', json) != NumberForm::kNone ||
                                          ReadNumber(cell, ',', json) != NumberForm::kNone);
}

// The index of the header. Above it may lie titles of one cell, remarks that start with '#', and
// details narrower than the table that a gap sets off from it.
std::size_t FindHeader(std::span<const SampleRow> sample) {
  const Width usual = UsualWidth(sample, 2);
  const bool has_one_column = sample.size() > 2 * usual.rows && UsualWidth(sample, 1).cells == 1;
  if (has_one_column) return 0;
  std::size_t widest = 0;
  for (const SampleRow& row : sample) {
    if (row.cells.size() == usual.cells) widest = std::max(widest, row.extent);
  }
  const auto is_narrow = [&](const SampleRow& row) { return row.extent < widest; };
  const auto is_title = [&](const SampleRow& row) {
    return is_narrow(row) && row.problem.empty() &&
           (row.extent == 1 || row.cells.front().starts_with('#'));
  };
  const auto table = std::ranges::find_if_not(sample, is_narrow);
  if (table != sample.end() && table->follows_gap && std::ranges::none_of(table->cells, IsData)) {
    return table - sample.begin();
  }
  const auto header = std::ranges::find_if_not(sample, is_title);
  return header == sample.end() ? 0 : header - sample.begin();
}

Status CheckHeader(const SampleRow& row, const CsvOptions& options) {
  if (!row.problem.empty()) {
    return Fail(ErrorCode::kInvalidArgument, "the header on line {} is malformed: {}", row.line,
                row.problem);
  }
  if (row.cells.size() > limits::kCsvColumns) {
    return Fail(ErrorCode::kTooLarge, "the header on line {} has more than {} columns", row.line,
                limits::kCsvColumns);
  }
  if (!std::ranges::all_of(row.cells, document::IsValidUtf8)) {
    return Fail(ErrorCode::kInvalidArgument,
                "the header on line {} is not UTF-8 text; save the file as CSV UTF-8", row.line);
  }
  const auto data = std::ranges::find_if(row.cells, IsData);
  if (options.header_line || data == row.cells.end()) return {};
  return Fail(ErrorCode::kInvalidArgument,
              "line {0} should name the columns, but has the number '{1}'; if it is the header, "
              "pass --header-line {0}, and if there is none, pass --columns NAME,NAME,...",
              row.line, Abbreviate(*data));
}

}  // namespace

Result<CsvLayout> FindCsvLayout(Window& text, const CsvOptions& options, Sink& sink) {
  const std::string_view head = text.Head(limits::kDocumentBytes);
  const std::optional<char> declared = DeclaredSeparator(head);
  const std::uint64_t first_line = options.header_line.value_or(declared ? 2 : 1);
  const std::optional<char> stated = options.separator ? options.separator : declared;
  CsvLayout layout{.separator = stated ? *stated : ChooseSeparator(head, first_line),
                   .header_line = first_line - 1};
  const std::vector<SampleRow> sample = Sample(head, layout.separator, first_line);
  if (options.header_line && (sample.empty() || sample.front().line != first_line)) {
    return Fail(ErrorCode::kInvalidArgument, "line {} has no column names", first_line);
  }

  std::span<const SampleRow> rows = sample;
  if (!rows.empty() && (options.header_line || options.columns.empty())) {
    const std::size_t index = options.header_line ? 0 : FindHeader(rows);
    const SampleRow& header = rows[index];
    RETURN_IF_ERROR(CheckHeader(header, options));
    for (const SampleRow& title : rows.first(index)) {
      sink.Note(title.line,
                Formatted("passed over '{}' as a title above the header on line {}; "
                          "if that is wrong, pass --header-line",
                          title.extent > 0 ? Abbreviate(title.cells[0]) : "", header.line));
    }
    layout.header_line = header.line;
    layout.header = header.cells;
    layout.named_cells = header.extent;
    rows = rows.subspan(index + 1);
  }
  if (!options.columns.empty()) {
    layout.header = options.columns;
    layout.named_cells = options.columns.size();
  }
  layout.most_cells = std::max(layout.header.size(), UsualWidth(rows, 1).cells);
  return layout;
}

}  // namespace parallax::import
