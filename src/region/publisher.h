#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "feed/follower.h"
#include "region/options.h"
#include "store/replication.h"
#include "store/store.h"

namespace parallax::region {

// The primary's side of protocol.h. Thread-safe.
class Publisher {
 public:
  struct Member {
    Location location;
    bool is_connected = false;  // It has asked for commits lately.
    store::Sequence position = 0;
  };

  // Both must outlive it.
  Publisher(store::Store& store, const Options& options);

  [[nodiscard]] Result<Page> Join(const Location& region, const Position& position);
  [[nodiscard]] Result<Page> Commits(std::string_view region, const Position& position);
  [[nodiscard]] Result<Page> Locate(std::string_view region, const Position& position);
  [[nodiscard]] Result<Page> HandOver(std::string_view region, const Position& position);

  // Call it before reading the keys that a region asks for.
  void NoteKeysAsked(std::string_view region);
  // Gives connected regions a few seconds to take the keys as they now are. Names every region that
  // has not.
  std::vector<std::string> AwaitKeysTaken() const;

  // Keeps no more commits for it. One that is still running joins again.
  [[nodiscard]] Status Remove(std::string_view region);

  std::vector<Member> members() const;  // By name.
  std::uint64_t backlog_bytes() const { return backlog_bytes_; }

 private:
  using Time = std::chrono::steady_clock::time_point;

  // A region asks for commits only once it has stored the keys that it last asked for.
  struct KeyTimes {
    Time asked;
    Time taken;  // When it asked for those that it is known to have.
  };

  // A server that has handed over goes on serving its successor, and no other.
  [[nodiscard]] Status CheckServes(std::string_view region) const;
  [[nodiscard]] Status CheckHistory(const Position& position) const;
  [[nodiscard]] Result<store::Subscriber> Admit(std::string_view region,
                                                const Position& position) const;
  [[nodiscard]] Result<store::Subscriber> Find(std::string_view region) const;
  Page PageSince(Time asked) const;

  store::Store& store_;
  store::Replication& replication_;
  const Options& options_;

  std::mutex changing_mutex_;  // Held while a region joins, or takes over.
  mutable std::mutex mutex_;
  std::map<std::string, Time, std::less<>> last_asked_;     // Guarded by mutex_.
  std::map<std::string, KeyTimes, std::less<>> key_times_;  // Guarded by mutex_.
  std::atomic<std::uint64_t> backlog_bytes_ = 0;
  feed::Follower trimmer_;
};

}  // namespace parallax::region
