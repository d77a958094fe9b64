#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/file_system.h"

namespace parallax {

class MemoryFile final : public ReadableFile {
 public:
  explicit MemoryFile(std::string bytes) : bytes_(std::move(bytes)) {}

  std::uint64_t size() const override { return bytes_.size(); }

  Status ReadAt(std::uint64_t offset, std::span<char> out) const override {
    if (offset > size() || out.size() > size() - offset)
      return Fail(ErrorCode::kCorruption, "it is cut short");
    bytes_.copy(out.data(), out.size(), offset);
    return {};
  }

 private:
  const std::string bytes_;
};

}  // namespace parallax
