#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "import/window.h"

namespace parallax::import {

// LF, CRLF and CR each count once.
std::uint64_t CountLineEnds(std::string_view text);

struct CsvRow {
  std::uint64_t line = 0;
  std::vector<std::string_view> cells;  // Without their quotes, or the spaces outside them.
  std::string problem;                  // If set, the row is malformed and has no cells.

  // The number of cells up to the last that is not empty.
  std::size_t extent() const;
  bool is_blank() const { return extent() == 0 && problem.empty(); }
};

// Splits CSV text into rows. A line ends with LF, CRLF or CR. Not thread-safe.
//
// Arrow's CSV reader does not serve: it knows no line numbers, and cannot carry on after a stray
// quote or a row that is too large.
class CsvRows {
 public:
  CsvRows(Window& text, char separator) : text_(text), separator_(separator) {}

  // The next row, valid until the next call, or null at the end. A row that a failing stream cuts
  // short is withheld.
  const CsvRow* Next();

  // The first line that has not been read.
  std::uint64_t line() const { return line_; }

 private:
  enum class Outcome : std::uint8_t { kCell, kMalformed, kNeedsMore };

  bool ParseRow(std::string_view text, bool is_all);
  Outcome ParseCell(std::string_view text, bool is_all, std::size_t& at);
  Outcome ParseQuotedCell(std::string_view text, bool is_all, std::size_t& at);
  void ParseBareCell(std::string_view text, std::size_t& at);
  std::size_t SkipPadding(std::string_view text, std::size_t at) const;
  bool EndsCell(char c) const { return c == separator_ || c == '\n' || c == '\r'; }
  void SkipLargeRow();

  Window& text_;
  char separator_;
  std::uint64_t line_ = 1;
  CsvRow row_;
  std::deque<std::string> unescaped_;  // Backs the cells that had doubled quotes.
  bool has_quotes_ = false;
};

}  // namespace parallax::import
