#pragma once

#include <cstddef>
#include <future>
#include <vector>

#include "base/result.h"
#include "feed/cursor.h"

namespace parallax::feed {

// A Cursor for a reader with much to do for each change: while it works on one page of the log,
// another thread fetches the next. A stretch that fits one page starts no thread.
// Not thread-safe.
class ReadAhead {
 public:
  explicit ReadAhead(Cursor cursor) : cursor_(std::move(cursor)) {}
  ReadAhead(const ReadAhead&) = delete;

  // As Cursor::Next.
  [[nodiscard]] Result<const store::Change*> Next();

 private:
  struct Page {
    std::vector<store::Change> changes;
    std::vector<char> bytes;  // Their keys and bodies.
    bool is_last = false;
  };

  [[nodiscard]] Status Fill(Page& page);

  Cursor cursor_;
  Page current_;
  std::size_t position_ = 0;
  Page next_;
  // While it is valid, its thread has cursor_ and next_. It stands last because it waits for that
  // thread when it is destroyed.
  std::future<Status> filling_;
};

}  // namespace parallax::feed
