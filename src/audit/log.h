#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "audit/event.h"
#include "audit/rolling_file.h"
#include "base/clock.h"
#include "base/result.h"

namespace parallax::audit {

// Who did what, as the lines that docs/audit.md describes. Failures have files of their own and a
// rate limit, so that those who can do nothing cannot push out what was done. Thread-safe.
class Log {
 public:
  using Moment = std::chrono::sys_time<std::chrono::microseconds>;
  static constexpr std::uint64_t kFileBytes = 8U << 20U;

  // `clock` must outlive it.
  Log(const std::filesystem::path& folder, const Clock& clock,
      std::uint64_t file_bytes = kFileBytes)
      : clock_(clock),
        actions_(folder / "actions", file_bytes),
        failures_(folder / "failures", file_bytes) {}
  Log(const Log&) = delete;
  ~Log();

  // Call it before the client is answered. It waits for the disk only after a success, so a network
  // thread may record failures. A line that cannot be written goes to the server's own log.
  void Record(const Event& event, const Status& outcome);

  template <typename Value>
  void Record(const Event& event, const Result<Value>& outcome) {
    Record(event, outcome ? Status() : std::unexpected(outcome.error()));
  }

  // Oldest first.
  [[nodiscard]] Result<std::vector<std::string>> Last(std::size_t count);

 private:
  // How many failures of one sort may be written in a minute.
  struct Allowance {
    bool Take(const std::string& source);

    const int most_for_one;
    const int most_for_all;
    std::map<std::string, int> taken;
    int total = 0;
  };

  // Lines of one millisecond are put a microsecond apart, so that the two files merge in order.
  Moment Stamp();
  bool AdmitFailure(const Actor& actor, Timestamp now);
  bool AdmitRoutine(const Event& event, Timestamp now);
  void ReportOmitted();           // Requires mutex_.
  void EndMinute(Timestamp now);  // Likewise. Does nothing until the minute is over.

  const Clock& clock_;
  RollingFile actions_;
  RollingFile failures_;
  std::atomic<Moment> last_stamp_;

  std::mutex mutex_;  // Guards all below.
  std::chrono::sys_time<std::chrono::minutes> minute_;
  Allowance of_strangers_{10, 100};
  Allowance of_known_{200, 1000};
  std::int64_t omitted_ = 0;
  std::chrono::sys_time<std::chrono::hours> hour_;
  std::set<std::string> routines_;  // Those recorded in this hour.
};

}  // namespace parallax::audit
