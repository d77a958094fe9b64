#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "document/value.h"

// The commands about read regions, on the terms of commands.h.
namespace parallax::cli {

struct RegionArguments {
  std::string format = "table";  // Or "json".
  std::optional<std::string> removed;
  bool is_forced = false;
  std::optional<std::string> level;
  std::optional<std::int64_t> most_seconds;
  std::optional<std::int64_t> most_changes;
};

using RegionCommand = Status (*)(const RegionArguments&);

// Takes what GET /api/regions gives.
void PrintRole(const document::Value& server);

[[nodiscard]] Status ShowRegions(const RegionArguments& arguments);
// Returns once the server takes writes.
[[nodiscard]] Status Promote(const RegionArguments& arguments);
// Sets the account's level, if one is given, and shows it.
[[nodiscard]] Status ShowConsistency(const RegionArguments& arguments);

}  // namespace parallax::cli
