#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "import/csv_layout.h"
#include "import/options.h"
#include "import/sink.h"

namespace parallax::import {

struct CsvColumn {
  std::size_t index = 0;  // Among the cells of a row.
  std::string name;       // Unique, and not empty.
  ColumnType type = ColumnType::kText;
  char decimal_mark = '.';
};

// What all the cells of one column have in common.
struct ColumnProfile {
  // How many cells are of some kind, and the first of them.
  struct Tally {
    void Add(std::uint64_t cell_line, std::string_view cell);
    explicit operator bool() const { return count > 0; }

    std::uint64_t count = 0;
    std::uint64_t line = 0;
    std::string example;
  };

  // How the cells fare as numbers with one decimal mark.
  struct Reading {
    Tally misfits;
    Tally fractions;
    Tally grouped;
  };

  void Add(std::uint64_t line, std::string_view cell);

  std::uint64_t values = 0;  // Cells that are neither empty nor markers.
  Tally markers;
  Tally codes;
  Tally quantities;        // Counted only until has_prose is set.
  bool has_prose = false;  // Some value is neither a number nor a quantity.
  Tally non_booleans;
  Reading point;
  Reading comma;
  std::string scratch;
};

// Names the columns and gives each the one type that holds all of its values. Leaves out those with
// neither a name nor a value. Fails if a number could be read in two ways.
[[nodiscard]] Result<std::vector<CsvColumn>> ChooseColumns(const CsvLayout& layout,
                                                           std::span<const ColumnProfile> profiles,
                                                           const CsvOptions& options, Sink& sink);

}  // namespace parallax::import
