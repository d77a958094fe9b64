#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"
#include "store/store.h"

// What a region and its primary say to each other, under /api/regions/NAME. Each request has a
// Position, as ?epoch=ID&term=ID&after=SEQUENCE, and each reply is a Page.
//
//   PUT              Joins; with no epoch, in order to be copied. The body is its endpoint.
//   POST /commits    Answered once there is a commit, or kLongestPoll has passed.
//   GET  /position   Answered at once, with no commits.
//   POST /handover   The same, once the primary has stopped taking writes.
//
// /commits is no GET, since the reply to one is refused if it is too large for the server's memory.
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
  [[nodiscard]] static Result<Position> Of(const store::Store& store);

  // The target of a request. `action` is empty, or such as "/commits".
  std::string Target(std::string_view region, std::string_view action) const;

  std::string epoch;
  std::string term;  // See terms.h.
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
