#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "jobs/preset.h"
#include "store/store.h"

// A *mirror* is a view, or a copy into a container. Each of its rows has an *origin*: a document of
// the source or, under GROUP BY, a group. All that it knows is in memos of the target, which commit
// with the rows. It remembers what every document last gave it, so it needs no earlier versions,
// and taking a change twice does no harm.
namespace parallax::jobs::mirror {

enum class Memo : char {
  kProgress = 's',
  kSettings = 'q',    // Those of the source when the mirror began, which fix what its query means.
  kOutput = 'o',      // By origin: the key of its row, or what a document adds to its group.
  kHolder = 'h',      // By key in the target: a fingerprint of the row put there.
  kProblem = 'p',     // By origin: why its row is not in the target.
  kTally = 'g',       // By group.
  kCandidates = 'm',  // A tree for each MIN or MAX of each group.
  kColliding = 'c',   // A tree of the origins that wait for another's key, by key and then by age.
  kBlocked = 'b',     // A tree of the origins that something else in the target keeps out.
};

inline constexpr char kDocumentOrigin = 'd';  // Then its key.
inline constexpr char kGroupOrigin = 'g';     // Then its name.

std::string MemoPrefix(JobId job);
std::string MemoName(JobId job, Memo kind, std::string_view name = {});

// One mirror's memos, within a transaction on its target.
class Memos {
 public:
  Memos(store::Transaction& transaction, JobId job) : transaction_(transaction), job_(job) {}

  // Empty if there is none. Valid until it is next written.
  [[nodiscard]] Result<std::string_view> Read(Memo kind, std::string_view name = {});

  // An empty value erases it.
  [[nodiscard]] Status Write(Memo kind, std::string_view name, std::string value);

 private:
  store::Transaction& transaction_;
  JobId job_;
};

// The same, outside any transaction.
[[nodiscard]] Result<std::string> ReadMemo(const store::Snapshot& target, JobId job, Memo kind,
                                           std::string_view name = {});

struct Progress {
  store::Sequence checkpoint = 0;
  store::Sequence built_at = 0;  // Where the source's log ended when the last build began.
  std::int64_t problems = 0;
  std::int64_t problems_ever = 0;
  std::string next_to_retry;  // Among the blocked origins.

  std::string Encode() const;
  static Progress Decode(std::string_view memo);
};

}  // namespace parallax::jobs::mirror
