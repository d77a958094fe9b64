#pragma once

#include "base/result.h"
#include "index/reader.h"

namespace parallax::index {

// Gives the candidates in the order that a scan would, so a result and its continuations are the
// same with or without an index.
[[nodiscard]] Status SearchInKeyOrder(const View& view, const Request& request, const Costs& costs,
                                      const Visitor& visit);

}  // namespace parallax::index
