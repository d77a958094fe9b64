#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "store/replication.h"
#include "store/rocks.h"

namespace parallax::store {

// The commits that regions have yet to fetch. Replication gives the contracts. Thread-safe.
//
// While there are subscribers, each group carries a copy of itself, so no crash can part the two.
// Each copy names the sequence that it follows, so a gap is always seen.
class Outbox {
 public:
  explicit Outbox(Rocks& rocks) : rocks_(rocks) {}

  [[nodiscard]] Status Load();

  bool has_subscribers() const { return has_subscribers_; }

  // Adds the copy to a group that is about to be written. For the commit thread.
  void Record(Rocks::Batch& group, Sequence after, Sequence last);

  [[nodiscard]] Status Subscribe(std::string_view name, std::string_view details, Sequence at);
  [[nodiscard]] Status Unsubscribe(std::string_view name);
  std::vector<Subscriber> subscribers() const;

  // The name of a subscriber that may lack this change.
  std::optional<std::string> FindBehind(Sequence sequence) const;

  // As Replication::Ship, with nothing past `through`.
  [[nodiscard]] Result<std::string> Read(std::string_view subscriber, Sequence after,
                                         Sequence through, std::size_t budget_bytes);

  struct Trimmed {
    bool has_more = false;  // It stopped only to keep its batch short.
    std::uint64_t bytes_kept = 0;
  };
  // `committed` is from before the call.
  [[nodiscard]] Result<Trimmed> Trim(std::uint64_t most_bytes, Sequence committed);

  // Whether most of a large backlog has been dropped since the last Compact. RocksDB would keep it
  // on disk, and so in every backup, since the rest of its family is small.
  bool needs_compacting() const { return needs_compacting_; }
  [[nodiscard]] Status Compact(const std::stop_token& stop);

 private:
  // The least position of the subscribers that have not lapsed.
  Sequence LeastPosition() const;
  // Gives up on those that lack a commit which has been dropped.
  void LapseBefore(Sequence dropped);

  Rocks& rocks_;
  std::atomic<bool> has_subscribers_ = false;
  std::atomic<bool> needs_compacting_ = false;
  std::atomic<std::uint64_t> end_offset_ = 0;  // Counts the bytes recorded.
  Sequence last_at_load_ = 0;  // No subscriber that has been silent since is past this.
  std::string scratch_;        // The commit thread's.

  std::mutex writing_mutex_;      // Held for the whole of a write. Taken before mutex_.
  Sequence trimmed_through_ = 0;  // Guarded by writing_mutex_.
  std::uint64_t peak_bytes_ = 0;  // Since needs_compacting_ was set. Guarded by writing_mutex_.
  mutable std::mutex mutex_;
  std::map<std::string, Subscriber, std::less<>> subscribers_;  // Guarded by mutex_.
  std::set<std::string, std::less<>> lapsed_;  // Nothing is kept for them. Guarded by mutex_.
};

}  // namespace parallax::store
