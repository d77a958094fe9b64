#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "import/window.h"

namespace parallax::import {

// Hears how far a stage, such as "Importing", has come: from 0 to 1, or nothing for a pipe.
using ProgressObserver = std::function<void(std::string_view stage, std::optional<double>)>;

// The content of a file or pipe, with any gzip taken off. Not thread-safe.
class Input {
 public:
  // "-" is standard input.
  [[nodiscard]] static Result<std::unique_ptr<Input>> Open(const std::string& path,
                                                           ProgressObserver observer);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  Window& content() { return unzipped_ ? *unzipped_ : raw_; }

  // Starts content() afresh, for a stage of that name. A pipe is copied to a nameless temporary
  // file, so the first call must come before any content is skipped.
  [[nodiscard]] Status Rewind(std::string_view stage);

  // A descriptor, which the caller closes, of a regular file that holds exactly the content.
  // Requires that no content has been skipped.
  [[nodiscard]] Result<int> OpenForRandomAccess();

  // For readers that bypass content(), which reports by itself.
  void ReportProgress(std::optional<double> fraction) const;

 private:
  Input(int descriptor, ProgressObserver observer);

  Window MakeRawWindow();
  Result<std::size_t> Read(std::span<char> buffer);
  Status CopyToTemporaryFile();

  int descriptor_;
  ProgressObserver observer_;
  std::string_view stage_ = "Importing";
  std::optional<std::uint64_t> size_;  // Set if the descriptor can be rewound.
  std::uint64_t offset_ = 0;
  Status ending_;  // How the original of a temporary copy ended.
  Window raw_;
  std::optional<Window> unzipped_;
};

}  // namespace parallax::import
