#include "index/search.h"

#include <functional>

#include "index/key_order_search.h"
#include "index/route.h"
#include "index/sorted_search.h"

namespace parallax::index {

Result<bool> HoldAtMost(const store::Store& store, store::ContainerId container,
                        std::span<const store::KeySpan> spans, std::size_t most) {
  std::size_t count = 0;
  RETURN_IF_ERROR(store.Scan(container, spans, [&](auto&&...) { return ++count <= most; }));
  return count <= most;
}

Result<bool> MayRepayIndex(const store::Store& store, store::ContainerId container,
                           const Request& request, const Costs& costs) {
  if (request.condition.is_always_true() && request.order.empty()) return false;
  if (!request.is_narrow) return true;
  // Bringing the index up to date and seeking in it costs about as much as this many documents.
  constexpr std::size_t kSeeksPerSearch = 25;
  const std::size_t few = request.spans.size() + kSeeksPerSearch * costs.seek / costs.scan;
  return HoldAtMost(store, container, request.spans, few).transform(std::logical_not());
}

Status Search(const View& view, const Request& request, const Costs& costs, const Visitor& visit) {
  const std::optional<Route> route =
      request.order.empty() ? std::nullopt
                            : Route::Choose(view.policy, request.condition, request.order);
  return route ? SearchSorted(view, request, *route, costs, visit)
               : SearchInKeyOrder(view, request, costs, visit);
}

}  // namespace parallax::index
