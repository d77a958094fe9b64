#include "api/cosmos/region_gate.h"

#include <utility>

#include "api/cosmos/replies.h"
#include "api/cosmos/session.h"
#include "region/node.h"

namespace parallax::api::cosmos {

std::optional<RegionWait> RegionWait::Of(const Call& call, Read read,
                                         const region::Freshness& freshness) {
  using Need = region::Freshness::Need;
  const region::Consistency account = region::Consistency::Of(*call.catalog);
  const region::Level level = LevelAskedFor(call).value_or(account.level);
  if (read != Read::kMetadata) {
    std::optional<Need> need = Need::Of(level, account);
    if (need && !freshness.Meets(*need))
      return RegionWait{*std::move(need), Otherwise::kRefuseLevel, level};
  }
  if (read != Read::kMetadata && HasSession(call)) {
    RegionWait wait{Need::Latest(), Otherwise::kRefuseSession, level};
    if (read == Read::kItems) wait.need.is_enough = SessionTest(call);
    if (read == Read::kUnknown || !wait.need.is_enough()) return wait;
  }
  // Clients read a resource straight after they make it, with no token to say so.
  if (read == Read::kItems || !freshness.is_in_touch()) return std::nullopt;
  return RegionWait{Need::Latest()};
}

// SDKs take the first refusal to their next region, and the second to the primary.
Status RegionWait::Outcome(const Status& waited) const {
  if (waited || otherwise == Otherwise::kGoOn) return {};
  std::unexpected<Error> refusal = region::TooStale(level, waited.error());
  if (otherwise == Otherwise::kRefuseLevel) return refusal;
  refusal.error().code = ErrorCode::kNotFound;
  return WithSubStatus(std::move(refusal), kSessionNotAvailable);
}

}  // namespace parallax::api::cosmos
