#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace parallax {

// Which offset a local time has if a change of clocks skips or repeats it. By default, the old one.
struct LocalTimeRule {
  bool skipped_has_new_offset = false;
  bool repeated_has_new_offset = false;
};

// The milliseconds by which the zone's clocks are ahead of UTC at a time, which is counted from
// 1970, and is a local time if it has a rule. Empty if IANA has no zone of that name. Thread-safe.
std::optional<std::int32_t> ZoneOffset(std::string_view zone_name, std::int64_t milliseconds,
                                       std::optional<LocalTimeRule> local = std::nullopt);

}  // namespace parallax
