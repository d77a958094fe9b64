#pragma once

#include "base/result.h"
#include "index/reader.h"
#include "index/route.h"

namespace parallax::index {

// Walks the route, so that the query can stop once it has its page. If the filter or the spans turn
// out to leave too little of that, it gives the rest in no order instead.
[[nodiscard]] Status SearchSorted(const View& view, const Request& request, const Route& route,
                                  const Costs& costs, const Visitor& visit);

}  // namespace parallax::index
