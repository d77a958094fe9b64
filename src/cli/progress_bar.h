#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace parallax::cli {

// As in "1 document" and "12,000 documents".
std::string Counted(std::uint64_t count, std::string_view noun);

// One line on standard error that is drawn over in place, or nothing if that is not a terminal.
// Not thread-safe.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Clear(); }

  // Redraws at most ten times a second. With no fraction, shows only the text.
  void Show(std::optional<double> fraction, std::string_view text);

  // Call before printing anything else.
  void Clear();

 private:
  bool is_terminal_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace parallax::cli
