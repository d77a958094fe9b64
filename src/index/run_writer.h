#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "base/result.h"
#include "index/run.h"
#include "index/run_format.h"

namespace parallax::index {

// Makes the bytes of a run. Not thread-safe.
class RunWriter {
 public:
  // Requires an entry that comes after the last.
  void Add(const Entry& entry);

  // Moves the finished blocks to `file`, once there are enough for a write.
  [[nodiscard]] Status Drain(WritableFile& file);

  // Writes the rest, and syncs it.
  [[nodiscard]] Status Finish(const Stretch& stretch, WritableFile& file) &&;

  // Requires that nothing was drained.
  [[nodiscard]] Result<RunPointer> FinishInMemory(const Stretch& stretch) &&;

 private:
  void StartGroup(const Entry& first);
  void EndBlock();
  void EndPath();
  void AppendSummary(const Stretch& stretch);

  std::string out_;
  std::uint64_t drained_bytes_ = 0;

  std::string block_;
  std::vector<format::GroupOffset> groups_;
  std::size_t group_entries_ = 0;
  std::string last_term_;  // Empty at the start of a group.
  Sequence last_created_ = 0;

  PathId path_ = kDirectory;
  std::uint64_t path_entries_ = 0;
  std::uint64_t documents_ = 0;
  std::uint64_t entries_ = 0;
  std::string common_paths_;
  std::string fences_;
};

}  // namespace parallax::index
