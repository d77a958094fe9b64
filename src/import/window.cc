#include "import/window.h"

#include <algorithm>
#include <cstring>

#include "base/limits.h"

namespace parallax::import {

void Window::Fill(std::size_t size) {
  if (begin_ + size > buffer_.size()) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
    // With room for two looks, no byte is moved more than once.
    buffer_.resize(std::max({buffer_.size(), 2 * size, 256 * limits::kKibibyte}));
  }
  while (end_ - begin_ < size && !ended_) {
    const Result<std::size_t> count = source_(std::span(buffer_).subspan(end_));
    if (!count) status_ = std::unexpected(count.error());
    end_ += count.value_or(0);
    ended_ = count.value_or(0) == 0;
  }
}

Window::Source SourceOf(std::string_view text) {
  return [text](std::span<char> buffer) mutable -> Result<std::size_t> {
    const std::size_t size = text.copy(buffer.data(), buffer.size());
    text.remove_prefix(size);
    return size;
  };
}

}  // namespace parallax::import
