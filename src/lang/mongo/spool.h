#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/descriptor.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/result.h"
#include "lang/mongo/stream.h"

namespace parallax::lang::mongo {

inline constexpr std::size_t kSpoolBlockBytes = 256 * limits::kKibibyte;  // What a reader holds.

// Fails if there is nowhere to spill to.
Status CheckCanSpill(const std::filesystem::path& folder);

// A list of byte strings that is written once and then read, any number of times. Beyond a budget
// of memory, or what the server can spare, it goes to a file that has no name, and so never
// outlasts the process.
class Spool {
 public:
  // Must not outlive the spool.
  class Reader {
   public:
    explicit Reader(const Spool& spool) : spool_(&spool) {}

    // Valid until the next call. Empty at the end.
    Result<std::optional<std::string_view>> Next();

   private:
    Result<std::string_view> Take(std::size_t size);

    const Spool* spool_;
    std::uint64_t offset_ = 0;
    std::uint64_t block_offset_ = 0;
    std::string block_;
  };

  Spool(std::filesystem::path folder, std::size_t memory_bytes)
      : folder_(std::move(folder)), memory_bytes_(memory_bytes) {}

  Status Append(std::string_view record);

 private:
  Status Spill();

  std::filesystem::path folder_;
  std::size_t memory_bytes_;
  memory::Claim claim_{memory::Use::kKept, "the stage"};
  std::optional<Descriptor> file_;
  std::uint64_t file_bytes_ = 0;
  std::string tail_;  // What comes after the file. No record is partly in each.
};

// A stream whose first Next reads all of its input.
class GatheringStream : public Stream {
 public:
  // The memory that it keeps from then on.
  virtual std::size_t held_bytes() const = 0;
};

// The same documents. Thousands of cursors may be left unread, so once such results hold
// kMostHeldBytes in the whole process, or their share of its memory, a large one goes to a file, if
// there is a folder.
StreamPtr HeldOrSpooled(std::unique_ptr<GatheringStream> result, std::filesystem::path folder);

}  // namespace parallax::lang::mongo
