#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "import/options.h"
#include "import/sink.h"
#include "import/window.h"

namespace parallax::import {

// Where the table lies in a CSV file.
struct CsvLayout {
  char separator = ',';
  std::uint64_t header_line = 0;    // The rows come after it. 0 if there is no header.
  std::vector<std::string> header;  // As written, so names may be empty or repeated.
  std::size_t named_cells = 0;      // Up to the last name in the header.
  std::size_t most_cells = 0;       // More than the header has if rows end with a separator.
};

// Works the layout out from the first rows of `text`, without moving it, and notes what it passes
// over. The header is empty if the file has no rows. Fails if the header may be a row of data.
[[nodiscard]] Result<CsvLayout> FindCsvLayout(Window& text, const CsvOptions& options, Sink& sink);

}  // namespace parallax::import
