#include "region/freshness.h"

#include <algorithm>
#include <future>
#include <utility>

#include "base/thread_pool.h"

namespace parallax::region {
namespace {

constexpr std::size_t kMostWaiters = 4096;
// Forgetting a fact can only make the region seem staler than it is.
constexpr std::size_t kMostFactsAhead = 4096;

std::unexpected<Error> NotFollowing() {
  return Fail(ErrorCode::kUnavailable, "this region is not following a primary");
}

}  // namespace

std::optional<Freshness::Need> Freshness::Need::Of(Level level, const Consistency& account) {
  if (level == Level::kStrong) return Latest();
  if (level != Level::kBoundedStaleness) return std::nullopt;
  return Need{Time::clock::now() - account.most_age, account.most_changes};
}

Freshness::Freshness(const store::Store& store) : store_(store) {}

void Freshness::Open() {
  const std::scoped_lock lock(mutex_);
  is_open_ = true;
  thread_ = std::jthread(std::bind_front(&Freshness::Run, this));
}

void Freshness::Close() {
  std::unique_lock lock(mutex_);
  is_open_ = false;
  std::jthread thread = std::move(thread_);
  std::vector<Waiter> waiters = std::exchange(waiters_, {});
  lock.unlock();
  thread = {};
  for (Waiter& waiter : waiters) waiter.done(NotFollowing());
}

void Freshness::Hold(Need need, Done done) {
  std::unique_lock lock(mutex_);
  if (const bool is_open = is_open_; !is_open || waiters_.size() == kMostWaiters) {
    lock.unlock();
    return done(is_open
                    ? Fail(ErrorCode::kUnavailable, "too many reads are waiting for the primary")
                    : NotFollowing());
  }
  waiters_.emplace_back(std::move(need), std::move(done), Time::clock::now());
  has_question_ = has_news_ = true;
  asked_.notify_one();
  changed_.notify_one();
}

Status Freshness::Await(Need need) {
  if (Meets(need)) return {};
  std::promise<Status> promise;
  std::future<Status> outcome = promise.get_future();
  Hold(std::move(need), [promise = std::move(promise)](Status status) mutable {
    promise.set_value(std::move(status));
  });
  return outcome.get();
}

Freshness::Lag Freshness::lag() const {
  const std::scoped_lock lock(mutex_);
  Lag lag{.changes = primary_sequence_ - std::min(primary_sequence_, store_.committed())};
  if (as_of_.load() != Time::min()) lag.staleness = Time::clock::now() - as_of_.load();
  return lag;
}

bool Freshness::AwaitQuestion(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  asked_.wait(lock, stop, [this] { return std::exchange(has_question_, false); });
  return !stop.stop_requested();
}

void Freshness::Learn(Time at, store::Sequence committed) {
  const std::scoped_lock lock(mutex_);
  heard_at_ = Time::clock::now();
  primary_sequence_ = std::max(primary_sequence_, committed);
  if (ahead_.size() == kMostFactsAhead) ahead_.pop_back();
  ahead_.emplace_back(at, committed);
  for (Waiter& waiter : waiters_) {
    if (!waiter.primary_sequence && waiter.arrived <= at) waiter.primary_sequence = committed;
  }
  Settle();
}

void Freshness::FailToLearn(Time asked, const Error& error) {
  const std::scoped_lock lock(mutex_);
  for (Waiter& waiter : waiters_) {
    if (!waiter.primary_sequence && waiter.arrived <= asked)
      waiter.outcome = Fail(ErrorCode::kUnavailable, "{}", error.message);
  }
  Settle();
}

void Freshness::NoteProgress() {
  const std::scoped_lock lock(mutex_);
  Settle();
}

void Freshness::Settle() {
  const store::Sequence applied = store_.committed();
  std::erase_if(ahead_, [&](const Fact& fact) {
    if (fact.committed <= applied) as_of_ = std::max(as_of_.load(), fact.at);
    return fact.committed <= applied;
  });
  has_news_ = !waiters_.empty();
  if (has_news_) changed_.notify_one();
}

bool Freshness::IsOver(Waiter& waiter, Time now) const {
  const Need& need = waiter.need;
  const bool is_near =
      !need.most_changes || (waiter.primary_sequence &&
                             *waiter.primary_sequence <= store_.committed() + *need.most_changes);
  if ((is_near && as_of_.load() >= need.as_of) || (need.is_enough && need.is_enough())) {
    waiter.outcome = {};
    return true;
  }
  if (waiter.outcome && now >= waiter.arrived + kPatience) {
    waiter.outcome = Fail(ErrorCode::kUnavailable, "{} in {} seconds",
                          waiter.primary_sequence ? "it has not caught up with the primary"
                                                  : "the primary has not answered",
                          kPatience.count());
  }
  return !waiter.outcome;
}

void Freshness::Run(const std::stop_token& stop) {
  SetUpThread("region-reads", Priority::kNormal);
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Time now = Time::clock::now();
    has_news_ = false;
    std::vector<Waiter> over;
    for (Waiter& waiter : std::exchange(waiters_, {}))
      (IsOver(waiter, now) ? over : waiters_).push_back(std::move(waiter));
    lock.unlock();
    for (Waiter& waiter : over) waiter.done(std::move(waiter.outcome));
    over.clear();
    lock.lock();
    const Time wake =
        waiters_.empty() ? now + std::chrono::hours(1) : waiters_.front().arrived + kPatience;
    changed_.wait_until(lock, stop, wake, [this] { return has_news_; });
  }
}

}  // namespace parallax::region
