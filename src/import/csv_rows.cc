#include "import/csv_rows.h"

#include <algorithm>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "import/sink.h"

namespace parallax::import {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

constexpr bool StartsLineEnd(char previous, char c) {
  return c == '\r' || (c == '\n' && previous != '\r');
}

// The first quote from `at` on that is not one of a pair.
std::size_t FindClosingQuote(std::string_view text, std::size_t at) {
  at = text.find('"', at);
  while (at != kNone && text.substr(at + 1).starts_with('"')) at = text.find('"', at + 2);
  return at;
}

std::string UndoubleQuotes(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) plain += text[i];
  return plain;
}

}  // namespace

std::uint64_t CountLineEnds(std::string_view text) {
  if (!text.contains('\r')) return std::ranges::count(text, '\n');
  std::uint64_t count = 0;
  char previous = 0;
  for (const char c : text) count += StartsLineEnd(std::exchange(previous, c), c) ? 1 : 0;
  return count;
}

std::size_t CsvRow::extent() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

const CsvRow* CsvRows::Next() {
  row_.line = line_;
  for (std::size_t size = 4 * limits::kKibibyte; size <= limits::kDocumentBytes; size *= 2) {
    const std::string_view text = text_.Head(size);
    const bool is_all = text.size() < size;
    if (text.empty()) return nullptr;
    if (ParseRow(text, is_all && text_.status())) return &row_;
    if (is_all) return nullptr;
  }
  SkipLargeRow();
  return &row_;
}

// False, having read nothing, if the row may go on past `text`.
bool CsvRows::ParseRow(std::string_view text, bool is_all) {
  row_.cells.clear();
  row_.problem.clear();
  if (std::exchange(has_quotes_, false)) unescaped_.clear();
  std::size_t at = 0;
  Outcome outcome = ParseCell(text, is_all, at);
  while (outcome == Outcome::kCell && at < text.size() && text[at] == separator_) {
    outcome = ParseCell(text, is_all, ++at);
  }
  if (outcome == Outcome::kNeedsMore) return false;
  // A stray quote costs only its own line, not those that it seemed to enclose.
  if (outcome == Outcome::kMalformed) at = std::min(text.find_first_of("\r\n", at), text.size());
  const std::string_view ending = text.substr(at, 2);
  if (!is_all && (ending.empty() || ending == "\r")) return false;

  if (has_quotes_) line_ += CountLineEnds(text.substr(0, at));
  if (outcome == Outcome::kMalformed) {
    row_.cells.clear();
    row_.problem = WithExtent(std::move(row_.problem), row_.line, line_);
  }
  ++line_;
  text_.Skip(at + (ending == "\r\n" ? 2 : std::min(ending.size(), 1UZ)));
  return true;
}

// Moves `at` to the end of the cell, or to its opening quote if it is malformed.
CsvRows::Outcome CsvRows::ParseCell(std::string_view text, bool is_all, std::size_t& at) {
  at = SkipPadding(text, at);
  if (at < text.size() && text[at] == '"') return ParseQuotedCell(text, is_all, at);
  ParseBareCell(text, at);
  return Outcome::kCell;
}

CsvRows::Outcome CsvRows::ParseQuotedCell(std::string_view text, bool is_all, std::size_t& at) {
  has_quotes_ = true;
  const std::size_t close = FindClosingQuote(text, at + 1);
  if (close == kNone && !is_all) return Outcome::kNeedsMore;
  std::string_view cell = text.substr(at + 1, close - at - 1);
  const std::size_t end = close == kNone ? kNone : SkipPadding(text, close + 1);
  if (close != kNone && (end == text.size() || EndsCell(text[end]))) {
    if (cell.contains('"')) cell = unescaped_.emplace_back(UndoubleQuotes(cell));
    row_.cells.push_back(cell);
    at = end;
    return Outcome::kCell;
  }
  const bool is_closed_on_line = close != kNone && cell.find_first_of("\r\n") == kNone;
  // Many writers of tab-separated text give quotes no meaning.
  if (is_closed_on_line && separator_ == '\t') {
    ParseBareCell(text, at);
    return Outcome::kCell;
  }
  const std::string start = Abbreviate(text.substr(at, text.find_first_of("\r\n", at) - at));
  row_.problem = is_closed_on_line
                     ? Formatted("a quote inside a quoted value must be doubled: {}", start)
                     : Formatted("a quote is never closed: {}", start);
  return Outcome::kMalformed;
}

void CsvRows::ParseBareCell(std::string_view text, std::size_t& at) {
  const std::size_t start = at;
  while (at < text.size() && !EndsCell(text[at])) ++at;
  std::size_t end = at;
  while (end > start && (text[end - 1] == ' ' || text[end - 1] == '\t')) --end;
  row_.cells.emplace_back(text.data() + start, end - start);
}

std::size_t CsvRows::SkipPadding(std::string_view text, std::size_t at) const {
  while (at < text.size() && (text[at] == ' ' || text[at] == '\t') && text[at] != separator_) ++at;
  return at;
}

void CsvRows::SkipLargeRow() {
  bool is_quoted = false;
  bool quote_opens = true;  // At the start of a cell, or right after a closing quote.
  char previous = 0;
  for (auto next = text_.Head(1); !next.empty(); next = text_.Head(1)) {
    const char c = next.front();
    text_.Skip(1);
    if (!is_quoted && (c == '\n' || c == '\r')) {
      if (c == '\r' && text_.Head(1) == "\n") text_.Skip(1);
      break;
    }
    if (c == '"' && (is_quoted || quote_opens)) {
      quote_opens = std::exchange(is_quoted, !is_quoted);
    } else if (!is_quoted) {
      quote_opens = c == separator_ || (quote_opens && c == ' ');
    }
    if (StartsLineEnd(std::exchange(previous, c), c)) ++line_;
  }
  const std::uint64_t last_line = previous == '\n' || previous == '\r' ? line_ - 1 : line_;
  row_.cells.clear();
  row_.problem =
      WithExtent(is_quoted ? "a quote is never closed" : TooLargeReason(), row_.line, last_line);
  ++line_;
}

}  // namespace parallax::import
