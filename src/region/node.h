#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "region/follower.h"
#include "region/freshness.h"
#include "region/options.h"
#include "region/publisher.h"
#include "store/replication.h"
#include "store/store.h"

namespace parallax::region {

// This server's part in its account: the primary if its store is writable, and otherwise a read
// region. A change of role ends with Options::restart, so nothing else need know of one.
// Thread-safe.
class Node {
 public:
  // Call it before the store is opened. It gives a new region its first copy of the primary.
  [[nodiscard]] static Status PrepareFolder(const Options& options);

  // Refuses to follow with a primary's store. `store` must outlive the node.
  [[nodiscard]] static Result<std::unique_ptr<Node>> Open(store::Store& store, Options options);

  Node(store::Store& store, Options options);  // For Open.

  // Stops following, and fails the reads that wait.
  void Stop();

  bool is_region() const { return replication_.is_read_only(); }
  bool is_promoted() const { return is_promoted_; }  // It is then a region until it restarts.
  const Location& self() const { return options_.self; }
  Freshness& freshness() { return freshness_; }
  Publisher& publisher() { return publisher_; }

  // The primary, and then the regions that clients can read from. This server has `own_endpoint`.
  [[nodiscard]] Result<std::vector<Location>> Locations(const std::string& own_endpoint) const;

  // Nothing unless it is following, or trying to.
  std::optional<Follower::Health> health() const;

  // Blocks until the store is as fresh as the account's level asks.
  [[nodiscard]] Status AwaitAccountLevel();

  // Makes this region the primary. Unless forced, the old one first stops taking writes and sends
  // all that it has. Gives the epoch that ends.
  [[nodiscard]] Result<store::Epoch> Promote(bool is_forced);

 private:
  [[nodiscard]] Status TakeOver();

  store::Store& store_;
  store::Replication& replication_;
  const Options options_;
  Freshness freshness_;
  Publisher publisher_;

  std::mutex promoting_mutex_;  // Held for the whole of a promotion. Taken before mutex_.
  std::atomic<bool> is_promoted_ = false;
  mutable std::mutex mutex_;
  std::unique_ptr<Follower> follower_;  // Guarded by mutex_.
};

// The error for a read that its region could not serve at `level`.
[[nodiscard]] std::unexpected<Error> TooStale(Level level, const Error& cause);

}  // namespace parallax::region
