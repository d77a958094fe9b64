#pragma once

#include <chrono>
#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace parallax::lake {

// The times in which commits could not reach the object store. Outside readers still took an older
// version for the newest then, so those times do not count towards the retention. A file keeps them
// across restarts. Thread-safe.
class Outages {
 public:
  Outages(std::filesystem::path file, std::chrono::milliseconds retention)
      : file_(std::move(file)), retention_(retention) {}

  [[nodiscard]] Status Load();

  // Begin does nothing during an outage, and End nothing outside one.
  void Begin(Timestamp time);
  void End(Timestamp time);

  // The time since which uploads have worked for one retention. Nothing during an outage.
  std::optional<Timestamp> Cutoff(Timestamp now) const;

 private:
  struct Outage {
    Timestamp start;
    Timestamp end = Timestamp::max();  // Until it is over.
  };

  // These require mutex_.
  bool IsOngoing() const { return !outages_.empty() && outages_.back().end == Timestamp::max(); }
  Timestamp Rewind(Timestamp now) const;
  void Save() const;

  const std::filesystem::path file_;
  const std::chrono::milliseconds retention_;
  mutable std::mutex mutex_;
  std::vector<Outage> outages_;  // Oldest first. Guarded by mutex_.
};

}  // namespace parallax::lake
