#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "store/types.h"

namespace parallax::store {

// A stretch of an account's history that had one writer. Promotion and restore each begin one.
struct Epoch {
  std::string id;      // Random, so two epochs that fork from one history differ.
  Sequence first = 0;  // Its changes come after this.
  Sequence last = 0;   // Where the next epoch forked from it. 0 for the current one.
};

// A region that a store keeps its commits for.
struct Subscriber {
  std::string name;
  std::string details;    // As given to Subscribe.
  Sequence position = 0;  // It has all up to here. 0 if it has not said so since the store opened.
};

// Work that the primary has done outside the store, and that a region must repeat.
struct Errand {
  Sequence sequence = 0;
  std::string text;
};

// Notes whose names start with this belong to one server. They are not sent to regions, and a
// read-only store takes them. So it is with those of the lake, which start with "lake/".
inline constexpr std::string_view kLocalNotePrefix = "local/";

// How one store becomes, and stays, a copy of another: it applies the other's commits, byte for
// byte, so sequences and all that is made from them are the same in both. Each trims its own log,
// a region never further than its primary has. Thread-safe.
class Replication {
 public:
  virtual ~Replication() = default;

  // --- The role.

  // A read-only store refuses every change with kReadOnly, but for local notes and trimming.
  virtual bool is_read_only() const = 0;
  [[nodiscard]] virtual Status CheckWritable() const = 0;

  // Makes the store read-only, durably. Once it returns, only Apply moves Store::committed().
  [[nodiscard]] virtual Status StopWriting() = 0;

  // Oldest first, and never empty.
  virtual std::vector<Epoch> epochs() const = 0;

  // Forks the history here. Sequences, LSNs and ids leap past any that another fork can have
  // reached, so none is given out twice, and a token from that fork goes on from this point.
  // Subscribers are forgotten. The store is then read-only until it is next opened, and writable
  // from there on. Requires that Apply is not under way.
  [[nodiscard]] virtual Status BeginEpoch() = 0;

  // As Store::WaitForCommitAfter, but it ends after `timeout`.
  virtual void AwaitCommit(Sequence after, std::chrono::milliseconds timeout) const = 0;

  // --- On the primary.

  // Every commit from now on is kept until this subscriber has it. Calling again only replaces the
  // details.
  [[nodiscard]] virtual Status Subscribe(std::string_view name, std::string_view details) = 0;
  [[nodiscard]] virtual Status Unsubscribe(std::string_view name) = 0;
  virtual std::vector<Subscriber> subscribers() const = 0;  // By name.

  // Records that the subscriber has all up to `after`, and gives the next commits, for Apply. They
  // may pass `budget_bytes` by one commit. Empty if there are none yet, and kExpired if the next is
  // not kept.
  [[nodiscard]] virtual Result<std::string> Ship(std::string_view subscriber, Sequence after,
                                                 std::size_t budget_bytes) = 0;

  // Drops a short batch of the commits that every subscriber has, or that are more than
  // `most_bytes` behind. Gives the bytes that are still kept.
  [[nodiscard]] virtual Result<std::uint64_t> TrimShipped(std::uint64_t most_bytes) = 0;

  // Regions find it with NextErrand, once they have applied all that came before.
  [[nodiscard]] virtual Status SendErrand(std::string_view text) = 0;

  // --- On a region.

  // Each commit is durable before it is shown, and is shown whole. Fails if they do not start at
  // Store::committed(). Requires a read-only store, and one caller at a time.
  [[nodiscard]] virtual Status Apply(std::string_view commits) = 0;

  // The oldest that is not finished.
  [[nodiscard]] virtual Result<std::optional<Errand>> NextErrand() const = 0;
  [[nodiscard]] virtual Status FinishErrand(const Errand& errand) = 0;
};

}  // namespace parallax::store
