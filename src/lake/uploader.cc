#include "lake/uploader.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/thread_pool.h"
#include "lake/delta_log.h"

namespace parallax::lake {
namespace {

constexpr auto kUploadRetryDelay = std::chrono::seconds(2);

}  // namespace

Uploader::Uploader(const Clock& clock, Outages& outages, Send send, Finish finish)
    : clock_(clock), outages_(outages), send_(std::move(send)), finish_(std::move(finish)) {}

Status Uploader::Add(const std::string& key, const std::function<Status()>& place) {
  const std::scoped_lock lock(mutex_);
  if (place) RETURN_IF_ERROR(place());
  if (waiting_.empty()) waiting_since_ = clock_.Now();
  waiting_[key] = ++added_;
  changed_.notify_all();
  return {};
}

void Uploader::Start() {
  const std::scoped_lock lock(mutex_);
  if (waiting_.empty()) outages_.End(clock_.Now());  // The last run may have died before it could.
  thread_ = std::jthread(std::bind_front(&Uploader::Work, this));
}

Status Uploader::Await(Time deadline) {
  std::unique_lock lock(mutex_);
  const std::uint64_t wanted = added_;
  const std::uint64_t failures = failures_;
  changed_.wait_until(lock, deadline, [&] { return sent_ >= wanted || failures_ != failures; });
  if (sent_ >= wanted) return {};
  return Fail(ErrorCode::kUnavailable, "{} files are safe on disk and waiting to be uploaded: {}",
              waiting_.size(), error_ ? error_->message : "there was no time left");
}

std::optional<Timestamp> Uploader::RetentionCutoff() const {
  const std::scoped_lock lock(mutex_);
  // An upload that is under way may yet turn out to be the start of an outage.
  return outages_.Cutoff(waiting_.empty() ? clock_.Now() : waiting_since_);
}

void Uploader::Work(const std::stop_token& stop) {
  SetUpThread("lake-upload", Priority::kNormal);
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) &&
         !stop.stop_requested()) {
    const Timestamp since = waiting_since_;
    const Timestamp started = clock_.Now();
    lock.unlock();
    const Status sent = SendAll(stop);
    if (stop.stop_requested()) return;
    sent ? outages_.End(clock_.Now()) : outages_.Begin(since);
    lock.lock();
    if (sent) waiting_since_ = std::max(waiting_since_, started);
    if (sent && error_) log::Info("uploads to the object store have resumed");
    if (!sent && !error_) log::Warning("cannot upload; will retry: " + sent.error().message);
    error_ = sent ? std::nullopt : std::optional(sent.error());
    failures_ += sent ? 0 : 1;
    changed_.notify_all();
    if (!sent) changed_.wait_for(lock, stop, kUploadRetryDelay, [] { return false; });
  }
}

Status Uploader::SendAll(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::vector<std::pair<std::string, std::uint64_t>> round(waiting_.begin(), waiting_.end());
  const std::uint64_t added = added_;
  std::ranges::stable_partition(round, [](const auto& entry) {
    return std::filesystem::path(entry.first).parent_path().filename() != DeltaLog::kFolderName;
  });
  for (const auto& [key, number] : round) {
    lock.unlock();
    if (stop.stop_requested()) return {};
    RETURN_IF_ERROR(send_(key));
    lock.lock();
    if (waiting_.at(key) != number) continue;
    waiting_.erase(key);
    finish_(key);
  }
  sent_ = added;
  return {};
}

}  // namespace parallax::lake
