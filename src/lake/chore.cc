#include "lake/chore.h"

#include <algorithm>

#include "base/format.h"
#include "base/log.h"

namespace parallax::lake {
namespace {

using std::chrono::steady_clock;

constexpr auto kRetryDelay = std::chrono::seconds(5);
// A long rest ends at a time on the wall clock, which may have been set meanwhile.
constexpr steady_clock::duration kLongestRest = std::chrono::hours(1);

}  // namespace

Rest Sooner(Rest a, Rest b) { return a && b ? std::min(a, b) : a ? a : b; }

ChorePool::ChorePool(const std::string& name, std::size_t threads, Priority priority) {
  threads_.reserve(threads);
  while (threads_.size() < threads) {
    threads_.emplace_back([this, name, priority](const std::stop_token& stop) {
      SetUpThread(name, priority);
      Work(stop);
    });
  }
}

void ChorePool::Wake(const std::shared_ptr<Chore>& chore) {
  const std::scoped_lock lock(mutex_);
  Schedule(chore, steady_clock::now());
}

void ChorePool::Schedule(const std::shared_ptr<Chore>& chore, Chore::Time due) {
  due = std::max(due, chore->not_before_);
  if (chore->due_ && *chore->due_ <= due) return;
  if (!chore->is_running_) {
    if (chore->due_) queue_.erase({*chore->due_, chore});
    queue_.emplace(due, chore);
    changed_.notify_all();
  }
  chore->due_ = due;
}

void ChorePool::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto first_due = [this] {
    return queue_.empty() ? Chore::Time::max() : queue_.begin()->first;
  };
  while (!stop.stop_requested()) {
    if (const Chore::Time due = first_due(); due > steady_clock::now()) {
      const auto has_changed = [&] { return first_due() != due; };
      queue_.empty() ? changed_.wait(lock, stop, has_changed)
                     : changed_.wait_until(lock, stop, due, has_changed);
      continue;
    }
    const std::shared_ptr<Chore> chore = queue_.extract(queue_.begin()).value().second;
    chore->due_.reset();
    chore->is_running_ = true;
    lock.unlock();
    const Result<Rest> rest = chore->work_();
    if (!rest) {
      log::Warning(
          Formatted("cannot {}; will retry: {}", chore->description_, rest.error().message));
    }
    lock.lock();
    chore->is_running_ = false;
    const Chore::Time now = steady_clock::now();
    if (!rest) chore->not_before_ = now + kRetryDelay;
    const Rest next = std::exchange(chore->due_, std::nullopt) ? kNoRest : rest.value_or(kNoRest);
    if (next) Schedule(chore, now + std::min(*next, kLongestRest));
  }
}

}  // namespace parallax::lake
