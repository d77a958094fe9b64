#include "feed/read_ahead.h"

#include <string_view>
#include <utility>

#include "base/limits.h"

namespace parallax::feed {
namespace {

constexpr std::size_t kPageBytes = 2 * limits::kMebibyte;

}  // namespace

Result<const store::Change*> ReadAhead::Next() {
  while (position_ == current_.changes.size()) {
    if (current_.is_last) return nullptr;
    RETURN_IF_ERROR(filling_.valid() ? filling_.get() : Fill(next_));
    std::swap(current_, next_);
    position_ = 0;
    if (!current_.is_last) {
      filling_ =
          std::async(std::launch::async | std::launch::deferred, [this] { return Fill(next_); });
    }
  }
  return &current_.changes[position_++];
}

Status ReadAhead::Fill(Page& page) {
  page.changes.clear();
  page.bytes.clear();
  while (page.bytes.size() + page.changes.size() * sizeof(store::Change) < kPageBytes) {
    ASSIGN_OR_RETURN(const store::Change* change, cursor_.Next());
    page.is_last = change == nullptr;
    if (page.is_last) break;
    page.changes.push_back(*change);
    page.bytes.append_range(change->key);
    page.bytes.append_range(change->body);
  }
  // Only now have the bytes stopped moving.
  const char* next = page.bytes.data();
  for (store::Change& change : page.changes) {
    for (std::string_view* text : {&change.key, &change.body}) {
      *text = {next, text->size()};
      next += text->size();
    }
  }
  return {};
}

}  // namespace parallax::feed
