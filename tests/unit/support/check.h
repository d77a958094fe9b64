#pragma once

#include <cstdlib>
#include <filesystem>
#include <source_location>
#include <stdexcept>
#include <string>

#include "base/format.h"
#include "base/result.h"

namespace parallax::test {

// The value of a result that must have one. Otherwise the test ends here.
template <typename T>
T Must(Result<T> result, std::source_location where = std::source_location::current()) {
  if (!result) {
    throw std::runtime_error(
        Formatted("{}:{}: {}", where.file_name(), where.line(), result.error().message));
  }
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "parallax-XXXXXX";
    path_ = ::mkdtemp(pattern.data());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace parallax::test
