#pragma once

#include <cerrno>
#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>

#include "base/file_system.h"
#include "base/result.h"

namespace parallax {

// Owns a POSIX file descriptor.
class Descriptor {
 public:
  // `flags` are those of open(2). Only the owner may read a file that this creates.
  [[nodiscard]] static Result<Descriptor> Open(const std::filesystem::path& path, int flags);

  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

// For files that are already open. Errors call them `path`.
[[nodiscard]] Result<std::unique_ptr<ReadableFile>> ReadableFileOf(
    Descriptor file, const std::filesystem::path& path);
std::unique_ptr<WritableFile> WritableFileOf(Descriptor file, const std::filesystem::path& path);

// The error for a system call that could not `verb` the path.
[[nodiscard]] std::unexpected<Error> FailedCall(std::string_view verb,
                                                const std::filesystem::path& path,
                                                int error_number = errno);

}  // namespace parallax
