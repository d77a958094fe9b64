#pragma once

#include <functional>
#include <string_view>

#include "base/result.h"
#include "import/options.h"
#include "import/sink.h"
#include "import/window.h"

namespace parallax::import {

// Gives the text from its start, for a stage that progress reports may name.
using Rewind = std::function<Result<Window*>(std::string_view stage)>;

// Turns each row into a document. The text is read twice, so that the type of a column suits its
// last value as well as its first, and so that an ambiguous file fails before any of it is added.
[[nodiscard]] Status ReadCsv(const Rewind& rewind, const CsvOptions& options, Sink& sink);

}  // namespace parallax::import
