#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <roaring/roaring64map.hh>

#include "base/file_system.h"
#include "base/lru_cache.h"
#include "base/result.h"
#include "index/terms.h"
#include "store/types.h"

namespace parallax::index {

using store::Sequence;
using Versions = roaring::Roaring64Map;

// Says that one version of a document has a term. Entries order by term, and then by `created`.
struct Entry {
  std::string_view term;
  Sequence created = 0;
  Sequence version = 0;
  Rank rank = 0;

  bool operator<(const Entry& other) const {
    const int order = term.compare(other.term);
    return order != 0 ? order < 0 : created < other.created;
  }
};

// Marks a place among the entries: true of each one before it, and of no other. It may look at the
// term and at `created` alone.
using IsBefore = std::function<bool(const Entry&)>;

// What a run stands for: the container's log in (after, through].
struct Stretch {
  Sequence after = 0;
  Sequence through = 0;
  Versions kills;  // The versions from before the stretch that it replaces or removes.
};

class Run;
using RunPointer = std::shared_ptr<const Run>;

// The sorted entries of the versions that a stretch of the log wrote and left alive. It is the same
// bytes in memory and in a file; run_format.h gives them. Immutable, and thread-safe.
class Run {
 public:
  // `name` is for messages.
  [[nodiscard]] static Result<RunPointer> Open(std::unique_ptr<ReadableFile> file,
                                               std::string name);

  const Stretch& stretch() const { return stretch_; }
  std::uint64_t documents() const { return documents_; }
  std::uint64_t bytes() const { return file_->size(); }

  // About how many entries lie in the range, to the nearest block. It reads nothing.
  std::uint64_t Estimate(const TermRange& range) const;

  // Makes entries that say `undefined` for the documents that lack a path with no array step. Null
  // if none does. The first call for a path reads all of its entries.
  [[nodiscard]] Result<RunPointer> Lacking(PathId path) const;

 private:
  friend class RunCursor;

  // Where a block is, and its first entry.
  struct Fence {
    std::uint64_t offset = 0;
    std::string_view term;  // Points into summary_.
    Sequence created = 0;
  };

  Run(std::unique_ptr<ReadableFile> file, std::string name)
      : file_(std::move(file)), name_(std::move(name)) {}

  [[nodiscard]] Status ReadSummary();
  // Reads the bytes in [start, end), and leaves out their checksum.
  [[nodiscard]] Status ReadChecked(std::uint64_t start, std::uint64_t end, std::string& out) const;
  [[nodiscard]] Status ReadBlock(std::size_t block, std::string& out) const;
  [[nodiscard]] std::unexpected<Error> Damaged() const;

  // How many blocks start before the place.
  std::size_t BlocksBefore(const IsBefore& is_before) const;

  const std::unique_ptr<ReadableFile> file_;
  const std::string name_;
  std::string summary_;
  std::uint64_t summary_offset_ = 0;
  Stretch stretch_;
  std::uint64_t documents_ = 0;
  std::uint64_t entries_ = 0;
  std::vector<PathId> common_paths_;  // Ascending. Every document has these.
  std::vector<Fence> fences_;

  mutable std::mutex mutex_;
  mutable LruCache<RunPointer> lacking_{0};  // Guarded by mutex_.
};

}  // namespace parallax::index
