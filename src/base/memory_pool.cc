#include "base/memory_pool.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace parallax::memory {

Pool& Pool::Instance() {
  static auto& pool = *new Pool;  // Never destroyed, since a claim may be static too.
  return pool;
}

void Pool::Add(Entry& entry) {
  if (entry.use > Use::kQuery) return;
  const std::scoped_lock lock(mutex_);
  entry.number = ++last_number_;
  stoppable_.insert(&entry);
}

void Pool::Remove(Entry& entry) {
  const std::scoped_lock lock(mutex_);
  Count(entry, 0);
  stoppable_.erase(&entry);
}

bool Pool::Resize(Entry& entry, std::size_t bytes, bool insists) {
  std::vector<std::stop_source> stops;
  {
    const std::scoped_lock lock(mutex_);
    if (bytes > entry.bytes && !MakeRoom(entry, bytes, stops) && !insists) return false;
    Count(entry, bytes);
  }
  for (std::stop_source& stop : stops) stop.request_stop();  // Its callbacks may take locks.
  return true;
}

bool Pool::StopOne() {
  std::unique_lock lock(mutex_);
  const std::vector<Entry*> entries = Stoppable();
  if (entries.empty()) return false;
  std::stop_source stop = MarkStopped(*entries.front());
  lock.unlock();
  stop.request_stop();
  return true;
}

// Among equals the newest goes first, since it loses the least work.
std::vector<Pool::Entry*> Pool::Stoppable() const {
  std::vector<Entry*> entries(stoppable_.begin(), stoppable_.end());
  std::ranges::sort(entries, [](const Entry* a, const Entry* b) {
    return std::tie(a->use, b->bytes, b->number) < std::tie(b->use, a->bytes, a->number);
  });
  return entries;
}

// Stopped work is trusted to give its memory back soon, so that nobody waits for it.
bool Pool::MakeRoom(const Entry& entry, std::size_t bytes, std::vector<std::stop_source>& stops) {
  const std::size_t capacity = capacity_bytes;
  const std::size_t growth = bytes - entry.bytes;
  std::size_t wanted = claimed_bytes_ - leaving_bytes_ + growth;
  if (entry.use == Use::kKept) return wanted <= capacity && kept_bytes_ + growth <= capacity / 2;
  if (wanted <= capacity) return true;

  std::vector<Entry*> victims;
  for (Entry* other : Stoppable()) {
    if (std::tie(other->use, bytes) >= std::tie(entry.use, other->bytes)) break;
    if (other->bytes == 0) continue;
    victims.push_back(other);
    wanted -= other->bytes;
    if (wanted > capacity) continue;
    for (Entry* victim : victims) stops.push_back(MarkStopped(*victim));
    return true;
  }
  return false;
}

void Pool::Count(Entry& entry, std::size_t bytes) {
  const std::size_t change = bytes - std::exchange(entry.bytes, bytes);  // It may wrap around.
  claimed_bytes_ += change;
  if (entry.use == Use::kKept) kept_bytes_ += change;
  if (entry.is_stopped) leaving_bytes_ += change;
}

std::stop_source Pool::MarkStopped(Entry& entry) {
  entry.is_stopped = true;
  leaving_bytes_ += entry.bytes;
  stoppable_.erase(&entry);
  return entry.stop;
}

void Pool::Add(const Shrinker& shrinker) {
  const std::scoped_lock lock(shrinkers_mutex_);
  shrinkers_.insert(&shrinker);
}

void Pool::Remove(const Shrinker& shrinker) {
  const std::scoped_lock lock(shrinkers_mutex_);
  shrinkers_.erase(&shrinker);
}

void Pool::ShrinkCaches() {
  const std::scoped_lock lock(shrinkers_mutex_);
  for (const Shrinker* shrinker : shrinkers_) shrinker->shrink_();
}

std::size_t Pool::claimed_bytes() const {
  const std::scoped_lock lock(mutex_);
  return claimed_bytes_;
}

}  // namespace parallax::memory
