#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string_view>

#include "flow/connectors/endpoint.h"
#include "store/store.h"

namespace parallax::flow {

// With the numbers of `__usr_opType`.
enum class Operation : std::uint8_t { kUpdate = 1, kInsert, kDelete, kExpire };

// Some versions of a container's documents, told by the stretch (after, through] of its log.
struct Window {
  enum class Kind : std::uint8_t {
    kStanding,  // Written within it, and still there at its end. Each counts as an insert.
    kEnded,     // Written in (floor, after], and replaced or removed within it.
    kChanges,   // What the source captures. A removal comes as the version that it removed.
  };

  bool is_whole() const { return kind == Kind::kStanding && after == 0; }
  auto operator<=>(const Window&) const = default;

  Kind kind = Kind::kStanding;
  store::Sequence after = 0;
  store::Sequence through = 0;
  store::Sequence floor = 0;
};

// `sequence` is the version's, or that of its removal.
using VersionVisitor = std::function<Status(store::Sequence sequence, Operation,
                                            const store::Stamp&, std::string_view body)>;

// Visits them in rising order. Requires a pin. Fails with kExpired if some have been trimmed.
[[nodiscard]] Status VisitVersions(const store::Store& store, store::ContainerId container,
                                   const Endpoint& source, const Window& window,
                                   const std::stop_token& stop, const VersionVisitor& visit);

}  // namespace parallax::flow
