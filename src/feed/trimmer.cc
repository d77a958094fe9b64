#include "feed/trimmer.h"

#include <algorithm>
#include <functional>

#include "base/format.h"
#include "base/log.h"
#include "base/thread_pool.h"
#include "feed/sleep.h"

namespace parallax::feed {
namespace {

using std::chrono::steady_clock;

constexpr auto kRetryAfter = std::chrono::minutes(1);
constexpr auto kLongestSleep = std::chrono::hours(24);

}  // namespace

Trimmer::Trimmer(store::Store& store, const TrimmerOptions& options)
    : store_(store), options_(options), thread_(std::bind_front(&Trimmer::Run, this)) {}

void Trimmer::Run(const std::stop_token& stop) {
  SetUpThread("trimmer", Priority::kNormal);
  while (!stop.stop_requested()) {
    const auto next_round = steady_clock::now() + options_.pace;
    const store::Sequence seen = store_.committed();
    Timestamp due;
    do {
      const auto started = steady_clock::now();
      due = TrimAll();
      SleepUntil(steady_clock::now() + (steady_clock::now() - started), stop);
    } while (due == Timestamp() && steady_clock::now() < next_round && !stop.stop_requested());
    due = std::min(due, ReclaimSpace(stop));
    SleepUntil(next_round, stop);
    const Timestamp now = store_.clock().Now();
    store_.WaitForMoreToTrim(seen, std::clamp<Timestamp>(due, now, now + kLongestSleep) - now,
                             stop);
  }
}

Timestamp Trimmer::TrimAll() {
  const auto catalog = store_.catalog();
  std::erase_if(visits_,
                [&](const auto& visit) { return !catalog->containers.contains(visit.first); });
  Timestamp due = Timestamp::max();
  for (const auto& [id, container] : catalog->containers)
    due = std::min(due, TrimIfDue(*container, visits_[id]));
  return due;
}

Timestamp Trimmer::TrimIfDue(const store::Container& container, Visit& visit) {
  const Result<store::LogEnd> end = store_.EndOfLog(container.id);
  if (!end) return Timestamp::max();
  const Timestamp now = store_.clock().Now();
  // A new change cannot come of age before one that is already waiting.
  const bool is_due =
      visit.due == Timestamp::max() ? visit.last_change != end->sequence : visit.due <= now;
  if (!is_due && !visit.is_held_by_pin && visit.settings == container.version) return visit.due;

  const auto& own_minutes = container.settings.feed_retention_minutes;
  const std::chrono::seconds retention =
      own_minutes ? std::chrono::minutes(*own_minutes) : options_.retention;
  const Result<store::TrimProgress> progress = store_.TrimLog(container.id, now - retention);
  visit = {.settings = container.version, .last_change = end->sequence};
  if (!progress) {
    if (!store_.EndOfLog(container.id)) return Timestamp::max();
    log::Warning(Formatted("cannot trim the change log of '{}'; will retry: {}", container.name,
                           progress.error().message));
    return visit.due = now + kRetryAfter;
  }
  visit.is_held_by_pin = progress->is_held_by_pin;
  if (progress->has_more) {
    visit.due = Timestamp();
  } else if (progress->oldest_spared != Timestamp::max()) {
    visit.due = progress->oldest_spared + retention;
  }
  return visit.due;
}

Timestamp Trimmer::ReclaimSpace(const std::stop_token& stop) {
  if (store_.clock().Now() < reclaim_not_before_) return reclaim_not_before_;
  const Status status = store_.ReclaimTrimmedSpace(stop);
  if (status || stop.stop_requested()) return Timestamp::max();
  log::Warning("cannot compact the change log; will retry: " + status.error().message);
  return reclaim_not_before_ = store_.clock().Now() + kRetryAfter;
}

}  // namespace parallax::feed
