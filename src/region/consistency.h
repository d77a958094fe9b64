#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "store/store.h"

namespace parallax::region {

// From the weakest.
enum class Level : std::uint8_t {
  kEventual,
  kConsistentPrefix,
  kSession,
  kBoundedStaleness,
  kStrong,
};

// As Cosmos spells them, such as "BoundedStaleness".
std::string_view LevelName(Level level);
// In any case. Nothing if it names no level.
std::optional<Level> ParseLevel(std::string_view name);

// The account's default level, which is also the strongest that a read may ask for. It is kept in
// the catalog, so regions have it too.
struct Consistency {
  static Consistency Of(const store::Catalog& catalog);
  [[nodiscard]] Status Save(store::Store& store) const;

  // {level, maxSeconds, maxChanges}, of which the last two may be left out.
  [[nodiscard]] static Result<Consistency> FromJson(std::string_view json);
  std::string ToJson() const;

  Level level = Level::kSession;
  // How far behind the primary a read with bounded staleness may be.
  std::chrono::seconds most_age{5};
  std::optional<store::Sequence> most_changes;
};

}  // namespace parallax::region
