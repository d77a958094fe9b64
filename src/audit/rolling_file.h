#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/descriptor.h"
#include "base/result.h"

namespace parallax::audit {

// Lines of JSON in STEM.jsonl, which when full becomes STEM.1.jsonl, and so on until the oldest is
// dropped. Thread-safe.
class RollingFile {
 public:
  static constexpr int kFiles = 8;

  RollingFile(std::filesystem::path stem, std::uint64_t file_bytes)
      : stem_(std::move(stem)), file_bytes_(file_bytes) {}

  // Requires a line that ends in its only newline. No other caller waits for the sync.
  [[nodiscard]] Status Append(std::string_view line, bool is_synced);

  // Oldest first. Leaves out any line that a crash or a full disk cut short.
  [[nodiscard]] Result<std::vector<std::string>> Last(std::size_t count) const;

 private:
  std::filesystem::path PathOf(int age) const;
  // These require mutex_.
  Status Write(std::string_view line);
  Status Open();
  Status Roll();

  const std::filesystem::path stem_;
  const std::uint64_t file_bytes_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Descriptor> file_;  // Null until used, and after a failure. Guarded.
  std::uint64_t size_ = 0;                  // Guarded by mutex_.
};

}  // namespace parallax::audit
