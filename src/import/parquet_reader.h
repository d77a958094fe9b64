#pragma once

#include "base/result.h"
#include "import/input.h"
#include "import/sink.h"

namespace parallax::import {

// Turns each row into a document. A row with a value that JSON cannot hold is rejected; a file with
// a column of a type that JSON cannot hold fails.
[[nodiscard]] Status ReadParquet(Input& input, bool nan_as_null, Sink& sink);

}  // namespace parallax::import
