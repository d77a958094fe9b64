#include "mongo/page_cache.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "lang/mongo/errors.h"

namespace parallax::mongo {
namespace {

constexpr std::size_t kCachedPageBytes = 64 * limits::kKibibyte;

std::size_t BytesOf(const Page& page) {
  return sizeof page + page.span.start.size() + 2 * page.span.end.size() + page.bodies.size();
}

std::unexpected<Error> CollectionDropped() {
  return lang::mongo::Refuse(lang::mongo::Code::kQueryPlanKilled, "collection dropped");
}

// Nothing if the log no longer has them all, or if they come with more than `most_bytes`.
Result<std::optional<std::vector<std::string>>> ChangedKeys(const store::Store& store,
                                                            store::ContainerId collection,
                                                            store::Sequence after,
                                                            store::Sequence through,
                                                            std::size_t most_bytes) {
  ASSIGN_OR_RETURN(const auto log, store.ReadLog(collection, 0, after, through));
  ASSIGN_OR_RETURN(const store::LogHorizon horizon, store.HorizonOfLog(collection));
  if (horizon.sequence > after) return std::nullopt;
  std::vector<std::string> keys;
  for (std::size_t bytes = 0; bytes <= most_bytes;) {
    ASSIGN_OR_RETURN(const store::Change* change, log->Next());
    if (change == nullptr) return keys;
    bytes += keys.emplace_back(change->key).size() + change->body.size();
  }
  return std::nullopt;
}

}  // namespace

Result<Page> ReadPage(const store::Store& store, store::ContainerId collection, store::KeySpan span,
                      bool is_backward, std::size_t bytes) {
  Page page{span};
  const store::Store::Visitor keep = [&](std::string_view key, const auto&, std::string_view body) {
    page.bodies += body;
    if (page.bodies.size() < bytes) return true;
    is_backward ? page.span.start.assign(key) : page.span.end.assign(key).append(1, '\0');
    return false;
  };
  RETURN_IF_ERROR(is_backward ? store.ScanBackward(collection, span, keep)
                              : store.Scan(collection, {&span, 1}, keep));
  // A scan of what has been erased finds nothing, which must not pass for the end.
  if (!store.EndOfLog(collection)) return CollectionDropped();
  return page;
}

Result<std::shared_ptr<const Page>> PageCache::Read(store::ContainerId collection,
                                                    const std::string& start) {
  const Result<store::LogEnd> end = store_.EndOfLog(collection);
  if (!end) return CollectionDropped();
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(CatchUp(lock, collection, end->sequence));
  Shelf& shelf = shelves_[collection];
  shelf.last_use = ++uses_;
  const store::Sequence through = shelf.through;
  store::KeySpan missing{start};
  if (const auto next = shelf.pages.upper_bound(start); next != shelf.pages.end()) {
    const store::KeySpan& span = next->second->span;
    if (span.start == start) return next->second;
    missing.end = span.start > start ? span.start : span.end;
  }
  lock.unlock();

  ASSIGN_OR_RETURN(Page read, ReadPage(store_, collection, std::move(missing),
                                       /*is_backward=*/false, kCachedPageBytes));
  read.bodies.shrink_to_fit();
  auto page = std::make_shared<const Page>(std::move(read));
  lock.lock();
  // Otherwise, a change that it lacks may have been passed already.
  if (shelves_[collection].through == through) Keep(collection, page);
  return page;
}

Status PageCache::CatchUp(std::unique_lock<std::mutex>& lock, store::ContainerId collection,
                          store::Sequence through) {
  const store::Sequence after = shelves_[collection].through;
  const std::size_t kept_bytes = shelves_[collection].bytes;
  if (after >= through) return {};
  std::optional<std::vector<std::string>> keys;
  if (kept_bytes > 0) {
    lock.unlock();
    ASSIGN_OR_RETURN(keys, ChangedKeys(store_, collection, after, through, kept_bytes / 2));
    lock.lock();
  }
  Shelf& shelf = shelves_[collection];
  shelf.through = std::max(shelf.through, through);
  if (!keys) Clear(shelf);
  for (const std::string& key : std::move(keys).value_or(std::vector<std::string>())) {
    const auto page = shelf.pages.upper_bound(key);
    if (page != shelf.pages.end() && page->second->span.start <= key) Erase(shelf, page);
  }
  return {};
}

// A collection never evicts its own pages, or one that does not fit would get no good of any.
void PageCache::Keep(store::ContainerId collection, const std::shared_ptr<const Page>& page) {
  Shelf& shelf = shelves_[collection];
  const auto next = shelf.pages.upper_bound(page->span.start);
  if (next != shelf.pages.end() && next->second->span.start < page->span.end) return;
  if (shelf.pages.empty()) {
    const auto catalog = store_.catalog();
    std::erase_if(shelves_, [&](auto& each) {
      const bool is_gone = each.first != collection && !catalog->containers.contains(each.first);
      if (is_gone) bytes_ -= each.second.bytes;
      return is_gone;
    });
  }
  const std::size_t bytes = BytesOf(*page);
  while (bytes_ + bytes > capacity_bytes_) {
    Shelf* oldest = nullptr;
    for (auto& [id, other] : shelves_) {
      if (id == collection || other.pages.empty()) continue;
      if (oldest == nullptr || other.last_use < oldest->last_use) oldest = &other;
    }
    if (oldest == nullptr) return;
    Erase(*oldest, std::prev(oldest->pages.end()));
  }
  shelf.pages.emplace(page->span.end, page);
  shelf.bytes += bytes;
  bytes_ += bytes;
}

void PageCache::DropHalf() {
  const std::scoped_lock lock(mutex_);
  for (auto& [id, shelf] : shelves_) {
    for (const std::size_t half = shelf.bytes / 2; shelf.bytes > half;)
      Erase(shelf, std::prev(shelf.pages.end()));
  }
}

void PageCache::Erase(Shelf& shelf, Pages::iterator page) {
  const std::size_t bytes = BytesOf(*page->second);
  shelf.bytes -= bytes;
  bytes_ -= bytes;
  shelf.pages.erase(page);
}

void PageCache::Clear(Shelf& shelf) {
  bytes_ -= std::exchange(shelf.bytes, 0);
  shelf.pages.clear();
}

}  // namespace parallax::mongo
