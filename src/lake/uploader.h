#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/clock.h"
#include "base/result.h"
#include "lake/outages.h"

namespace parallax::lake {

// A thread that sends files to an object store, and tries again until they are there. No Delta log
// file goes before a data file that was added earlier, or before a log file with a lower name.
// Thread-safe.
class Uploader {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Send = std::function<Status(const std::string& key)>;
  // Follows a Send, unless the key was added again meanwhile. It never overlaps an Add.
  using Finish = std::function<void(const std::string& key)>;

  // `clock` and `outages` must outlive it.
  Uploader(const Clock& clock, Outages& outages, Send send, Finish finish);

  // `place` puts the file where Send will find it. If it fails, nothing is added.
  [[nodiscard]] Status Add(const std::string& key, const std::function<Status()>& place = nullptr);

  // Starts sending. Files left from an earlier run must all have been added by then.
  void Start();

  // Blocks until all that was added before the call has been sent, or an attempt fails.
  [[nodiscard]] Status Await(Time deadline);

  // As ObjectMirror::RetentionCutoff.
  std::optional<Timestamp> RetentionCutoff() const;

 private:
  void Work(const std::stop_token& stop);
  [[nodiscard]] Status SendAll(const std::stop_token& stop);

  const Clock& clock_;
  Outages& outages_;
  const Send send_;
  const Finish finish_;

  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable_any changed_;
  std::map<std::string, std::uint64_t> waiting_;  // With the number of the Add.
  std::uint64_t added_ = 0;
  std::uint64_t sent_ = 0;  // Every Add up to this one is done.
  std::uint64_t failures_ = 0;
  std::optional<Error> error_;  // Of the last attempt.
  Timestamp waiting_since_;     // No file in waiting_ was added before this.
  std::jthread thread_;
};

}  // namespace parallax::lake
