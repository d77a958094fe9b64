#include "lake/chore.h"

#include "base/log.h"

namespace parallax::lake {
namespace {

constexpr auto kRetryDelay = std::chrono::seconds(5);

}  // namespace

bool Chore::StartIfNeeded(ThreadPool& threads) {
  if (is_running_ || std::chrono::steady_clock::now() < resting_until_) return true;
  const Result<store::Sequence> last_change = table_->LastChange();
  if (!last_change || *last_change == finished_through_) return false;
  is_running_ = true;
  threads.Submit(
      [self = shared_from_this(), last_change = *last_change] { self->Run(last_change); });
  return true;
}

void Chore::Run(store::Sequence last_change) {
  const Result<bool> has_more = ((*table_).*work_)();
  finished_through_ = has_more.value_or(true) ? std::nullopt : std::optional(last_change);
  if (!has_more && table_->LastChange()) {
    log::Warning(std::format("cannot {} {}; will retry: {}", verb_,
                             table_->folder().path().string(), has_more.error().message));
    resting_until_ = std::chrono::steady_clock::now() + kRetryDelay;
  }
  is_running_ = false;
}

}  // namespace parallax::lake
