#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file_system.h"
#include "base/packing.h"
#include "base/result.h"

namespace parallax::flow {

// Records, in blocks of about a mebibyte, which move to a file once there are too many for memory.
// After Finish it is thread-safe.
class Spool {
 public:
  Spool(std::filesystem::path path, std::size_t blocks_in_memory)
      : path_(std::move(path)), blocks_in_memory_(blocks_in_memory) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  // The finished spool that an earlier one has kept in this file.
  [[nodiscard]] static Result<std::unique_ptr<Spool>> Reopen(const std::filesystem::path& path);

  // Pack a record's fields, and then end it with a guess at its size.
  Packer& record() { return open_block_; }
  [[nodiscard]] Status EndRecord(std::size_t bytes);

  [[nodiscard]] Status Finish(bool is_durable);

  // Whether the file, if there is one, is to outlast this object.
  void SetKept(bool is_kept) { is_kept_ = is_kept; }

  std::size_t records() const { return records_; }
  std::size_t blocks() const { return blocks_.size() + extents_.size(); }
  [[nodiscard]] Result<std::string> Read(std::size_t block) const;

 private:
  Status EndBlock();

  const std::filesystem::path path_;
  const std::size_t blocks_in_memory_;
  Packer open_block_;
  std::size_t open_bytes_ = 0;
  std::size_t records_ = 0;
  std::vector<std::string> blocks_;                               // Until there is a file.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> extents_;  // Offsets and sizes, in the file.
  std::unique_ptr<WritableFile> output_;
  std::unique_ptr<ReadableFile> input_;
  bool is_kept_ = false;
};

}  // namespace parallax::flow
