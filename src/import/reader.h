#pragma once

#include <string>

#include "base/result.h"
#include "import/input.h"
#include "import/options.h"
#include "import/sink.h"

namespace parallax::import {

// Gives `sink` every record of a JSON, CSV or Parquet file, gzipped or not, in memory that does not
// grow with the file. "-" is standard input. A bad record goes to the sink and is no failure; this
// fails if the file cannot be read to its end, or cannot be read without a guess.
[[nodiscard]] Status ReadFile(const std::string& path, const Options& options, Sink& sink,
                              ProgressObserver observer = {});

}  // namespace parallax::import
