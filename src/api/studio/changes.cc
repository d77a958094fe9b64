#include "api/studio/changes.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iterator>
#include <utility>

#include "api/admin/lake_routes.h"
#include "base/limits.h"
#include "base/thread_pool.h"
#include "document/json_writer.h"
#include "feed/cursor.h"
#include "feed/versions.h"
#include "store/item.h"

namespace parallax::api::studio {
namespace {

using store::Sequence;

constexpr std::size_t kTailChanges = 100;
constexpr std::size_t kTailBytes = limits::kMebibyte;
constexpr Sequence kTailReach = 10'000;  // How far back a tail looks, so that its cost is bounded.
constexpr std::chrono::milliseconds kWatchInterval{50};
constexpr std::chrono::seconds kLongestWait{20};

// A change that owns its body.
struct TailEntry {
  store::Change change;
  std::string body;

  std::size_t bytes() const { return body.size() + change.previous_bytes; }
};

struct Tail {
  std::deque<TailEntry> entries;
  bool has_skipped = false;
};

Result<Tail> LastChanges(const store::Store& store, store::ContainerId container, Sequence after,
                         Sequence through) {
  const Sequence start = std::max(after, through - std::min(through, kTailReach));
  ASSIGN_OR_RETURN(feed::Cursor earlier, feed::Cursor::Open(store, container, after, start));
  ASSIGN_OR_RETURN(const store::Change* change, earlier.Next());
  Tail tail{.has_skipped = change != nullptr};
  ASSIGN_OR_RETURN(feed::Cursor cursor, feed::Cursor::Open(store, container, start, through));
  for (std::size_t bytes = 0;;) {
    ASSIGN_OR_RETURN(change, cursor.Next());
    if (change == nullptr) return tail;
    bytes += tail.entries.emplace_back(*change, std::string(change->body)).bytes();
    while (tail.entries.size() > (bytes > kTailBytes ? 1 : kTailChanges)) {
      bytes -= tail.entries.front().bytes();
      tail.entries.pop_front();
      tail.has_skipped = true;
    }
  }
}

Status WriteTailEntry(document::JsonWriter& json, const store::Store& store,
                      const store::Container& container, const TailEntry& entry) {
  constexpr auto kOperations = std::to_array({"create", "replace", "delete", "expire"});
  const store::Change& change = entry.change;
  // As text, since parsing in a browser would round its numbers and reorder its properties.
  const auto write_item = [&](std::string_view name, const store::Stamp& stamp,
                              std::string_view body) {
    std::string item;
    store::AppendItem(item, container, stamp, body);
    json.Key(name).String(item);
  };
  json.BeginObject().Key("sequence").Integer(static_cast<std::int64_t>(change.stamp.sequence));
  json.Key("time").Integer(change.stamp.time.time_since_epoch().count());
  json.Key("operation").String(kOperations[std::to_underlying(change.kind)]);
  if (!change.is_removal()) write_item("current", change.stamp, entry.body);
  ASSIGN_OR_RETURN(const auto previous, feed::ReadPrevious(store, container.id, change));
  if (previous) write_item("previous", previous->stamp, previous->body);
  json.EndObject();
  return {};
}

// KQL's own tables count too.
Sequence LatestChangeIn(const store::Store& store, std::string_view database) {
  if (database.empty()) return store.committed();
  Sequence latest = 0;
  for (const auto catalog = store.catalog(); const auto& [id, container] : catalog->containers) {
    if (container->database_name != database) continue;
    latest = std::max(latest, store.EndOfLog(id).value_or(store::LogEnd()).sequence);
  }
  return latest;
}

}  // namespace

Result<std::string> ReadTail(const store::Store& store, std::string_view body) {
  using document::Type;
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* request, admin::ReadBody(parser, body,
                                                                   {{"database", Type::kString},
                                                                    {"container", Type::kString},
                                                                    {"after", Type::kInteger}}));
  ASSIGN_OR_RETURN(const auto container,
                   store.catalog()->FindContainer((*request)["database"].string(),
                                                  (*request)["container"].string()));
  ASSIGN_OR_RETURN(const store::LogEnd end, store.EndOfLog(container->id));
  const auto after = std::min(static_cast<Sequence>((*request)["after"].integer()), end.sequence);
  ASSIGN_OR_RETURN(const Tail tail, LastChanges(store, container->id, after, end.sequence));
  std::string reply;
  document::JsonWriter json(reply);
  json.BeginObject().Key("sequence").Integer(static_cast<std::int64_t>(end.sequence));
  json.Key("skipped").Boolean(tail.has_skipped).Key("changes").BeginArray();
  for (const TailEntry& entry : tail.entries)
    RETURN_IF_ERROR(WriteTailEntry(json, store, *container, entry));
  json.EndArray().EndObject();
  return reply;
}

void ChangeWatch::Await(std::string database, std::optional<Sequence> seen, Answer answer) {
  const std::scoped_lock lock(mutex_);
  arrivals_.push_back({std::move(database), seen, std::chrono::steady_clock::now() + kLongestWait,
                       std::move(answer)});
  changed_.notify_one();
}

void ChangeWatch::Release() {
  const std::scoped_lock lock(mutex_);
  is_released_ = true;
}

void ChangeWatch::Watch(const std::stop_token& stop) {
  SetUpThread("studio-watch", Priority::kNormal);
  std::vector<Waiter> waiters;
  const auto has_arrivals = [this] { return !arrivals_.empty(); };
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (waiters.empty()) changed_.wait(lock, stop, has_arrivals);
    changed_.wait_for(lock, stop, kWatchInterval, has_arrivals);
    std::ranges::move(std::exchange(arrivals_, {}), std::back_inserter(waiters));
    const bool is_released = is_released_;
    lock.unlock();

    const auto now = std::chrono::steady_clock::now();
    for (Waiter& waiter : waiters) {
      const Sequence latest = LatestChangeIn(store_, waiter.database);
      if (is_released || latest != waiter.seen || now >= waiter.deadline)
        std::exchange(waiter.answer, nullptr)(latest);
    }
    std::erase_if(waiters, [](const Waiter& waiter) { return !waiter.answer; });
  }
}

}  // namespace parallax::api::studio
