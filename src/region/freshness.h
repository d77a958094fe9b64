#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/result.h"
#include "region/consistency.h"
#include "store/store.h"

namespace parallax::region {

// Knows how far behind its primary a region may be, and holds back reads that need it nearer.
// Thread-safe.
//
// All rests on one kind of fact: at some time by this server's steady clock, the primary had
// acknowledged nothing past some sequence. Once the store has that sequence, it is *fresh as of*
// that time. So no two machines' clocks are ever compared.
class Freshness {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // How long a read waits.
  static constexpr std::chrono::seconds kPatience{2};

  struct Need {
    static Need Latest() { return {Time::clock::now()}; }
    // Nothing for the levels below bounded staleness.
    static std::optional<Need> Of(Level level, const Consistency& account);

    Time as_of;
    std::optional<store::Sequence> most_changes;  // Behind the primary as it is now, besides.
    std::function<bool()> is_enough;              // If set, it can end the wait early. Quick.
  };

  explicit Freshness(const store::Store& store);
  ~Freshness() { Close(); }

  // --- For readers.

  bool Meets(const Need& need) const { return !need.most_changes && as_of_.load() >= need.as_of; }
  // Whether the primary has answered lately.
  bool is_in_touch() const { return Time::clock::now() - kPatience < heard_at_.load(); }

  // Calls `done` once: on a thread that all waits share or, if it fails at once, on this one.
  // Every failure is kUnavailable.
  using Done = std::move_only_function<void(Status)>;
  void Hold(Need need, Done done);
  [[nodiscard]] Status Await(Need need);

  struct Lag {
    std::optional<std::chrono::duration<double>> staleness;  // At most. Unknown at first.
    store::Sequence changes = 0;                             // When the primary last answered.
  };
  Lag lag() const;

  // --- For the follower.

  // Until this is called, and after Close, nothing can be learnt, so every wait fails at once.
  void Open();
  void Close();

  // Blocks until some read needs a newer fact. False if stopped first.
  bool AwaitQuestion(const std::stop_token& stop);

  void Learn(Time at, store::Sequence committed);
  void FailToLearn(Time asked, const Error& error);
  void NoteProgress();  // The store has applied more.

 private:
  struct Fact {
    Time at;
    store::Sequence committed = 0;
  };

  struct Waiter {
    Need need;
    Done done;
    Time arrived;
    std::optional<store::Sequence> primary_sequence;  // At some time since it arrived.
    Status outcome;
  };

  void Run(const std::stop_token& stop);
  // These require mutex_.
  void Settle();
  bool IsOver(Waiter& waiter, Time now) const;

  const store::Store& store_;
  std::atomic<Time> as_of_ = Time::min();     // Written under mutex_.
  std::atomic<Time> heard_at_ = Time::min();  // Written under mutex_.

  mutable std::mutex mutex_;  // Guards the rest.
  std::condition_variable_any changed_;
  std::condition_variable_any asked_;
  std::deque<Fact> ahead_;  // Those past the store's sequence, as they were learnt.
  store::Sequence primary_sequence_ = 0;
  std::vector<Waiter> waiters_;  // In order of arrival.
  bool has_question_ = false;
  bool has_news_ = false;
  bool is_open_ = false;
  std::jthread thread_;
};

}  // namespace parallax::region
