#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"
#include "store/store.h"

// What a region and its primary say to each other. Each request has ?epoch=ID&after=SEQUENCE.
//
//   PUT  /api/regions/NAME           The body is its endpoint. It joins; with no epoch, to be
//   copied. GET  /api/regions/NAME/commits   Gives a Page, once there is a commit or kLongestPoll
//   has passed. GET  /api/regions/NAME/position  Gives a Page with no commits, at once. POST
//   /api/regions/NAME/handover  The same, once the primary has stopped taking writes.
//
// The primary refuses with kPreconditionFailed a history that is not part of its own, with kExpired
// one that needs a fresh copy, and with kNotFound a region that has not joined.
namespace parallax::region {

inline constexpr std::chrono::milliseconds kLongestPoll{500};
inline constexpr std::size_t kMostRegions = 8;

// A server of the account, as clients know it.
struct Location {
  [[nodiscard]] static Status CheckName(std::string_view name);
  // Gives it with a final slash.
  [[nodiscard]] static Result<std::string> CheckEndpoint(std::string_view endpoint);

  // Whom a read-only store takes for its primary. All empty if it has never heard.
  [[nodiscard]] static Result<Location> LoadPrimary(const store::Store& store);
  [[nodiscard]] Status SaveAsPrimary(store::Store& store) const;

  bool operator==(const Location&) const = default;

  std::string name;
  std::string endpoint;  // Empty if clients are not to be sent there.
};

// How far a store's history goes.
struct Position {
  static Position Of(const store::Store& store);

  // The target of a request. `action` is empty, or such as "/commits".
  std::string Target(std::string_view region, std::string_view action) const;

  std::string epoch;
  store::Sequence sequence = 0;
};

struct Page {
  std::string Encode() const;
  [[nodiscard]] static Result<Page> Decode(std::string_view bytes);

  std::string primary_name;
  store::Sequence committed = 0;   // No later change had been acknowledged...
  std::chrono::microseconds held;  // ...this long after the request came.
  std::string commits;
};

}  // namespace parallax::region
