#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "jobs/link/settings.h"
#include "store/catalog.h"
#include "store/record.h"

namespace parallax::jobs::link {

// What the source says of one document.
struct Row {
  enum class Kind : std::uint8_t {
    kPut,
    kDelete,
    kExpire,
    kGone,     // The source does not say why. It has expired if its time was up.
    kLeftOut,  // Parallax cannot store it, for the reason in `body`.
  };

  Kind kind = Kind::kPut;
  store::DocumentKey key;
  std::string body;
  std::optional<Timestamp> time;  // At the source.

  bool operator==(const Row& other) const {
    return kind == other.kind && body == other.body && time == other.time;
  }
};

// A connection to a source, for looking at it as it is now. Not thread-safe.
class Upstream {
 public:
  virtual ~Upstream() = default;

  // Fails if the source can be read, but not followed.
  [[nodiscard]] virtual Status CheckHasFeed() { return {}; }

  // All that is in the link's scope.
  [[nodiscard]] virtual Result<std::vector<Name>> ListNames(const std::stop_token& stop) = 0;

  // Visits each document at least once, unless it is written meanwhile.
  using Visitor = std::function<Status(const Row&)>;
  [[nodiscard]] virtual Status Scan(const store::Container& local, const Visitor& visit,
                                    const std::stop_token& stop) = 0;

  // Reads the document that has the same key as the body `like`. Gives kGone if there is none.
  [[nodiscard]] virtual Result<Row> Fetch(const store::Container& local, std::string_view like,
                                          const std::stop_token& stop) = 0;
};

// Fails with kCancelled as soon as a stop is requested.
[[nodiscard]] Status SleepUntil(std::chrono::steady_clock::time_point time,
                                const std::stop_token& stop);

}  // namespace parallax::jobs::link
