#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "backup/client.h"
#include "backup/series.h"
#include "backup/site.h"
#include "base/clock.h"
#include "base/result.h"
#include "store/store.h"

// Makes a data folder. It opens only once it is whole, and a failure leaves it empty.
namespace parallax::backup {

// The last backup, the one with a number, or a time.
using Point = std::variant<std::monostate, std::int64_t, Timestamp>;

struct Restored {
  std::int64_t number = 0;  // Of the backup that it started from, if any.
  store::Sequence sequence = 0;
  Timestamp time;
  std::vector<std::string> paused_jobs;
};

// The result has a new epoch and a new lake, and no keys yet.
[[nodiscard]] Result<Restored> Restore(const Series& series, const Point& point,
                                       const Destination& destination, const Progress& progress);

// Copies a running server, for a region. `adopt` gets the store while it is closed, and just as the
// server had it. After that, only the notes of the lake are changed.
[[nodiscard]] Result<Restored> Seed(const Send& server, const Destination& destination,
                                    const std::function<Status(const store::StoreOptions&)>& adopt);

}  // namespace parallax::backup
