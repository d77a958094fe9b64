#include "lake/history.h"

#include <chrono>
#include <utility>

namespace parallax::lake {

Status History::FindOldest() {
  if (oldest_.version >= 0) return {};
  if (newest_ < 0) return Fail(ErrorCode::kUnavailable, "the table has no version yet");
  ASSIGN_OR_RETURN(const std::optional<TableFacts> facts, record_.Read());
  ASSIGN_OR_RETURN(DeltaLog::Found found, log_.Read(facts ? facts->oldest_version : 0));
  oldest_ = std::move(found.state);
  return {};
}

Result<std::int64_t> History::VersionAt(Timestamp time) const {
  if (time < oldest_.time) {
    return Fail(ErrorCode::kExpired, "the table's history starts at {:%FT%T}Z", oldest_.time);
  }
  std::int64_t low = oldest_.version;
  for (std::int64_t high = newest_; low < high;) {
    const std::int64_t middle = high - (high - low) / 2;
    ASSIGN_OR_RETURN(const Timestamp made, log_.TimeOf(middle));
    if (made <= time) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

Result<TableVersion> History::Load(AsOf moment) {
  // Once it is released, the segments are in use, and that keeps their files.
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(FindOldest());
  if (const auto* time = std::get_if<Timestamp>(&moment)) {
    ASSIGN_OR_RETURN(moment, VersionAt(*time));
  }
  const std::int64_t version = std::get<std::int64_t>(moment);
  if (const std::int64_t newest = newest_; version < oldest_.version || version > newest) {
    return Fail(version > newest ? ErrorCode::kNotFound : ErrorCode::kExpired,
                "the table has versions {} to {}, not {}", oldest_.version, newest, version);
  }
  ASSIGN_OR_RETURN(const DeltaLog::Found found, log_.Read(version));
  return found.state.Load(folder_);
}

Result<std::optional<Timestamp>> History::Shorten(Timestamp cutoff) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(FindOldest());
  std::optional<Timestamp> next_made;
  std::optional<DeltaState> state;
  std::set<std::string> unneeded;
  for (std::int64_t next = oldest_.version + 1; next <= newest_; ++next) {
    ASSIGN_OR_RETURN(next_made, log_.TimeOf(next));
    if (next_made > cutoff) break;
    next_made.reset();
    if (!state) state = oldest_;
    unneeded.merge(state->FileNames());
    RETURN_IF_ERROR(log_.Advance(*state));
  }
  if (!state) return next_made;

  RETURN_IF_ERROR(
      record_.Update([&](TableFacts& facts) { facts.oldest_version = state->version; }));
  oldest_ = *std::move(state);
  // A file that has left the table never comes back, so no later version needs the rest.
  for (const std::string& name : oldest_.FileNames()) unneeded.erase(name);
  for (const std::string& name : unneeded) folder_.Discard(name);
  return next_made;
}

Status History::TrimLog() {
  std::unique_lock lock(mutex_);
  const std::int64_t oldest = oldest_.version;
  lock.unlock();
  if (oldest <= trimmed_before_) return {};
  RETURN_IF_ERROR(log_.RemoveBefore(oldest));
  trimmed_before_ = oldest;
  return {};
}

Status History::DiscardStrays(bool again) {
  if (!has_strays_ && !again) return {};
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(FindOldest());
  if (oldest_.version < inherited_) return {};
  const std::set<std::string> needed = oldest_.FileNames();
  lock.unlock();
  ASSIGN_OR_RETURN(const std::vector<std::string> names, folder_.ListInherited());
  for (const std::string& name : names) {
    if (!needed.contains(name)) folder_.Discard(name);
  }
  has_strays_ = false;
  return {};
}

}  // namespace parallax::lake
