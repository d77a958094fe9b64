#include "jobs/trigger/delivery.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"

namespace parallax::jobs::trigger {
namespace {

constexpr int kContentTooLarge = 413;

// Whether the status may be due to the changes, rather than to the endpoint or the way to it.
bool BlamesContent(int status) {
  constexpr auto kStatuses = std::to_array({400, 409, 412, kContentTooLarge, 422, 500});
  return std::ranges::contains(kStatuses, status);
}

}  // namespace

Status Delivery::Write(Batch& batch, const std::stop_token& stop) {
  while (!batch.events.empty()) {
    batch.Truncate(items_);
    const Message message = format_.Compose(batch.events, clock_.Now());
    ASSIGN_OR_RETURN(const int status, endpoint_->Post(message.headers, message.body, stop));
    if (status / 100 == 2) {
      items_ = std::min(items_ * 2, most_items_);
      break;
    }
    auto refusal =
        Fail(ErrorCode::kUnavailable, "{} answered with status {}{}", endpoint_->origin(), status,
             status / 100 == 3 ? ", and redirects are not followed" : "");
    const bool may_set_aside = dead_letters_ && BlamesContent(status);
    if (batch.events.size() > 1 && (may_set_aside || status == kContentTooLarge)) {
      items_ = batch.events.size() / 2;
    } else if (may_set_aside) {
      return CountRefusal(*dead_letters_, batch.events.front(), std::move(refusal).error());
    } else {
      return refusal;
    }
  }
  return {};
}

Status Delivery::CountRefusal(DeadLetters& letters, const Event& event, Error refusal) {
  const store::Sequence change = event.change.stamp.sequence;
  refusals_ = std::exchange(refused_change_, change) == change ? refusals_ + 1 : 1;
  items_ = 1;
  if (refusals_ < letters.attempts()) return std::unexpected(std::move(refusal));
  if (const Status added = letters.Add(event, refusal.message); !added)
    return WithContext("cannot keep a dead letter", added.error());
  return {};
}

std::vector<std::string> Delivery::warnings() const {
  if (!dead_letters_ || dead_letters_->count() == 0) return {};
  return {Formatted("refused changes set aside in {}: {}", dead_letters_->place(),
                    dead_letters_->count())};
}

}  // namespace parallax::jobs::trigger
