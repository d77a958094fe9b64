#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "base/result.h"
#include "lang/mongo/limits.h"
#include "lang/mongo/spool.h"

namespace parallax::lang::mongo {

// Puts records in the order of their keys' bytes, and ties in the order that they were added.
// It keeps to a budget of memory, or to what the server can spare, by merging sorted runs from
// disk.
class Sorter {
 public:
  struct Record {
    std::string_view key, payload;
  };

  // Only the first `limit` records are wanted, unless that is 0.
  Sorter(std::filesystem::path spill_folder, std::size_t limit,
         std::size_t memory_bytes = kMostStageBytes)
      : spill_folder_(std::move(spill_folder)), limit_(limit), memory_bytes_(memory_bytes) {}

  Status Add(std::string_view key, std::string_view payload);

  // Valid until the next call, and empty at the end. Nothing may be added afterwards.
  Result<std::optional<Record>> Next();

  std::size_t held_bytes() const { return records_.size() + entries_.size() * sizeof(Entry); }

 private:
  struct Entry {
    std::uint64_t prefix;  // The first bytes of the key, which settle most comparisons.
    std::uint32_t offset, size;
  };
  struct Run {
    Spool::Reader reader;
    std::optional<Record> head;
  };

  std::string_view Encoded(const Entry& entry) const;
  void SortEntries();
  void DropBeyondLimit();
  Status SpillRun();
  void FreeBuffers();  // Requires that they are empty.
  Status StartMerge();
  Result<std::optional<Record>> NextOfMerge();

  std::filesystem::path spill_folder_;
  std::size_t limit_;
  std::size_t memory_bytes_;

  std::string records_;  // Each is the size of its key, its key, and its payload.
  std::vector<Entry> entries_;
  std::optional<std::string> cutoff_;  // No key from this one on is within the limit.

  memory::Claim claim_{memory::Use::kKept, "the sort"};
  std::deque<Spool> spools_;
  std::deque<Run> runs_;
  Run* last_taken_ = nullptr;
  std::size_t taken_ = 0;
};

// The documents that `fill` adds as payloads, in order. It is called by the first Next.
StreamPtr Sorted(std::move_only_function<Status(Sorter&)> fill, std::size_t limit,
                 const std::filesystem::path& spill_folder);

}  // namespace parallax::lang::mongo
