#include "feed/sweeper.h"

#include "base/format.h"
#include "base/log.h"

namespace parallax::feed {
namespace {

using std::chrono::steady_clock;

constexpr auto kPace = std::chrono::seconds(1);
constexpr int kRestPerWork = 19;

}  // namespace

Sweeper::Sweeper(store::Store& store)
    : store_(store), follower_(store, "sweeper", kPace, std::bind_front(&Sweeper::Step, this)) {}

bool Sweeper::Step(const std::stop_token& stop) {
  const auto catalog = store_.catalog();
  std::erase_if(visits_,
                [&](const auto& visit) { return !catalog->containers.contains(visit.first); });
  bool has_more = false;
  for (const auto& [id, container] : catalog->containers) {
    if (container->settings.ttl_in_force()) has_more |= SweepIfDue(*container, visits_[id], stop);
  }
  return has_more;
}

bool Sweeper::SweepIfDue(const store::Container& container, Visit& visit,
                         const std::stop_token& stop) {
  const Result<store::LogEnd> end = store_.EndOfLog(container.id);
  if (!end) return false;
  const bool has_changed =
      visit.settings != container.version || visit.last_change != end->sequence;
  if (!has_changed && store_.clock().Now() < visit.next_deadline)
    return visit.next_deadline != Timestamp::max();
  const auto started = steady_clock::now();
  if (started < visit.resting_until) return true;

  const Result<Timestamp> next_deadline = store_.SweepExpired(container.id, stop);
  visit = {container.version, end->sequence, next_deadline.value_or(Timestamp()),
           steady_clock::now() + kRestPerWork * (steady_clock::now() - started)};
  if (!next_deadline && store_.EndOfLog(container.id)) {
    log::Warning(Formatted("cannot remove expired documents of '{}'; will retry: {}",
                           container.name, next_deadline.error().message));
    visit.resting_until += std::chrono::minutes(1);
  }
  return true;
}

}  // namespace parallax::feed
