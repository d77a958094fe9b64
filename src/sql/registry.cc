#include "sql/registry.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/secrets.h"

namespace parallax::sql {
namespace {

constexpr int kFirstId = 51;
constexpr int kLastId = 32767;
constexpr std::size_t kShownBytes = 8000;

// Cut only after its secrets are hidden, since what gives one away may come later in the text.
Activity FitToShow(Activity activity) {
  if (!activity.request) return activity;
  std::string& text = activity.request->text;
  text = lang::tsql::HideSecrets(text);
  text.resize(Utf8Prefix(text, kShownBytes).size());
  return activity;
}

}  // namespace

Registry::Seat::~Seat() {
  const std::scoped_lock lock(registry_.mutex_);
  registry_.seats_.erase(id());
}

Activity Registry::Seat::Copy() const {
  Activity copy = activity_;
  copy.client.disconnect = nullptr;
  if (copy.request) copy.request->rows = rows_;
  return copy;
}

Activity Registry::Seat::Describe() const {
  std::unique_lock lock(registry_.mutex_);
  Activity copy = Copy();
  lock.unlock();
  return FitToShow(std::move(copy));
}

void Registry::Seat::Begin(std::string_view text, Timestamp now, std::stop_source stop) {
  const std::scoped_lock lock(registry_.mutex_);
  activity_.request = {std::string(text), now};
  rows_ = 0;
  stop_ = std::move(stop);
  if (!CheckIsWanted()) stop_.request_stop();
}

void Registry::Seat::Show(std::string_view text) {
  const std::scoped_lock lock(registry_.mutex_);
  if (activity_.request) activity_.request->text = text;
}

void Registry::Seat::End() {
  const std::scoped_lock lock(registry_.mutex_);
  activity_.request.reset();
  stop_ = std::stop_source(std::nostopstate);
}

void Registry::Seat::Update(std::string_view database, int open_transactions) {
  const std::scoped_lock lock(registry_.mutex_);
  activity_.database = database;
  activity_.open_transactions = open_transactions;
}

Status Registry::Seat::CheckIsWanted() const {
  if (registry_.is_stopping_) return Fail(ErrorCode::kUnavailable, "the server is stopping");
  if (!is_killed_) return {};
  const bool is_revoked = client().credential.revoked.stop_requested();
  return std::unexpected(
      Error{ErrorCode::kUnavailable,
            is_revoked ? "the session's key has been regenerated" : "the session was killed",
            kSessionKilled});
}

Result<std::unique_ptr<Registry::Seat>> Registry::Admit(Activity activity) {
  std::unique_lock lock(mutex_);
  if (seats_.size() > kLastId - kFirstId) {
    return Fail(ErrorCode::kOverloaded, "there are too many SQL sessions");
  }
  // Ids go round, so that a late KILL does not hit a newcomer.
  do {
    last_id_ = last_id_ == kLastId ? kFirstId : std::max(last_id_ + 1, kFirstId);
  } while (seats_.contains(last_id_));
  activity.session_id = last_id_;
  auto seat = std::make_unique<Seat>(*this, std::move(activity));
  seats_[last_id_] = seat.get();
  lock.unlock();
  seat->on_revocation_.emplace(seat->client().credential.revoked,
                               [this, id = seat->id()] { std::ignore = Kill(id); });
  return seat;
}

std::vector<Activity> Registry::List() const {
  std::vector<Activity> sessions;
  std::unique_lock lock(mutex_);
  for (const auto& [id, seat] : seats_) {
    if (!seat->is_killed_) sessions.push_back(seat->Copy());
  }
  lock.unlock();
  for (Activity& session : sessions) session = FitToShow(std::move(session));
  return sessions;
}

Status Registry::Cancel(int id) {
  const std::scoped_lock lock(mutex_);
  const auto found = seats_.find(id);
  if (found == seats_.end() || !found->second->activity_.request) {
    return Fail(ErrorCode::kNotFound, "no query {} is running", id);
  }
  found->second->stop_.request_stop();
  return {};
}

Status Registry::Kill(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = seats_.find(id);
  if (found == seats_.end()) return lang::tsql::NotFound(6106, "there is no session {}", id);
  Seat& seat = *found->second;
  seat.is_killed_ = true;
  seat.stop_.request_stop();
  if (seat.client().disconnect) seat.client().disconnect();
  return {};
}

void Registry::Shutdown() {
  const std::scoped_lock lock(mutex_);
  is_stopping_ = true;
  for (const auto& [id, seat] : seats_) seat->stop_.request_stop();
}

}  // namespace parallax::sql
