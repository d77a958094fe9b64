#pragma once

#include "base/result.h"
#include "import/sink.h"
#include "import/window.h"

namespace parallax::import {

// Finds the records of JSON Lines, of objects in a row however they are laid out, of arrays of
// objects, and of Cosmos DB feed pages. It looks only for where each record ends.
//
// After a record whose brackets or quotes are broken, reading resumes at the next line that opens
// an object and is indented no deeper than the broken one.
[[nodiscard]] Status ReadJson(Window& text, Sink& sink);

}  // namespace parallax::import
