#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "base/result.h"
#include "region/freshness.h"
#include "region/options.h"
#include "store/store.h"

namespace parallax::region {

// The region's side: fetches the primary's commits and applies them, for as long as it lasts.
// A second connection asks where the primary is, whenever reads need to know. Thread-safe.
class Follower {
 public:
  enum class State : std::uint8_t {
    kConnecting,
    kFollowing,
    kDisconnected,
    kDiverged,  // Its history is not part of the primary's, so it keeps what it has.
    kCopying,   // It has fallen too far behind.
  };
  static std::string_view StateName(State state);

  struct Health {
    State state = State::kConnecting;
    std::string error;
  };

  // Requires a read-only store. All three must outlive it.
  Follower(store::Store& store, const Options& options, Freshness& freshness);

  Health health() const;

 private:
  void Follow(const std::stop_token& stop);
  [[nodiscard]] Status Join(PrimaryClient& client);
  [[nodiscard]] Status Fetch(PrimaryClient& client);
  void Probe(const std::stop_token& stop);

  // Sends a request that gives a Page, and tells `freshness_`.
  [[nodiscard]] Result<Page> Ask(PrimaryClient& client, std::string_view method,
                                 std::string_view action);
  void Report(State state, const std::string& error = {});

  store::Store& store_;
  const Options& options_;
  Freshness& freshness_;

  mutable std::mutex mutex_;
  Health health_;  // Guarded by mutex_.
  std::jthread fetcher_;
  std::jthread prober_;
};

}  // namespace parallax::region
