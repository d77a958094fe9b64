#include "cli/progress_bar.h"

#include <algorithm>
#include <cstdio>
#include <print>
#include <string>
#include <utility>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/format.h"
#include "base/text.h"

namespace parallax::cli {
namespace {

constexpr std::size_t kBarCells = 24;
constexpr std::string_view kEraseLine = "\r\x1B[K";

std::size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string Counted(std::uint64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return Formatted("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::Show(std::optional<double> fraction, std::string_view text) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);

  std::string line;
  if (fraction) {
    const double done = std::clamp(*fraction, 0.0, 1.0);
    const std::string filled(static_cast<std::size_t>(done * kBarCells), '#');
    line = Formatted("[{:-<{}}] {:3.0f}%  ", filled, kBarCells, done * 100);
  }
  line += text;
  // A line that wrapped could not be drawn over.
  std::size_t size = std::min(line.size(), TerminalWidth() - 1);
  while (size > 0 && IsUtf8Continuation(line[size])) --size;
  std::print(stderr, "{}{}", kEraseLine, line.substr(0, size));
  is_shown_ = true;
}

void ProgressBar::Clear() {
  if (std::exchange(is_shown_, false)) std::print(stderr, "{}", kEraseLine);
}

}  // namespace parallax::cli
