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
    RegionWait for_session{Need::Latest(), Otherwise::kRefuseSession, level};
    if (read == Read::kItems && HasSession(call)) for_session.need.is_enough = SessionTest(call);
    const bool lacks_session =
        HasSession(call) && (read == Read::kUnknown || !for_session.need.is_enough());
    // A read waits only once, so one that lacks both waits for everything.
    if (const auto need = Need::Of(level, account); need && !freshness.Meets(*need))
      return RegionWait{lacks_session ? Need::Latest() : *need, Otherwise::kRefuseLevel, level};
    if (lacks_session) return for_session;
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
