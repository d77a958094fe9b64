#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::import {

// Looks ahead in a stream of bytes, in memory proportional to the longest look. Not thread-safe.
class Window {
 public:
  // Fills some of a buffer and says how much; 0 means the end.
  using Source = std::function<Result<std::size_t>(std::span<char>)>;

  explicit Window(Source source) : source_(std::move(source)) {}

  // The unread bytes at hand: at least `size`, unless the stream ends or fails first. They are
  // valid until the next call of Peek.
  std::string_view Peek(std::size_t size = 1) {
    if (end_ - begin_ < size && !ended_) Fill(size);
    return {buffer_.data() + begin_, end_ - begin_};
  }

  // As Peek, but never more than `size`, so that what is seen does not depend on how reads fell.
  std::string_view Head(std::size_t size) { return Peek(size).substr(0, size); }

  // Requires that Peek has shown that many bytes.
  void Skip(std::size_t size) { begin_ += size; }

  // A stream that fails seems to end after its last good byte. This tells the two apart.
  const Status& status() const { return status_; }

 private:
  void Fill(std::size_t size);

  Source source_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool ended_ = false;
  Status status_;
};

// `text` must outlive the result.
Window::Source SourceOf(std::string_view text);

}  // namespace parallax::import
