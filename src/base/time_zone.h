#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace parallax {

// What a time is a reading of. A local time that is repeated has the offset from before the change
// of clocks. One that is skipped has the offset from before it, or from after.
enum class TimeReading : std::uint8_t { kUtc, kLocalBeforeGap, kLocalAfterGap };

// The milliseconds by which the zone's clocks are ahead of UTC at a time, which is counted from
// 1970. Empty if IANA has no zone of that name. Thread-safe.
std::optional<std::int32_t> ZoneOffset(std::string_view zone_name, std::int64_t milliseconds,
                                       TimeReading reading);

}  // namespace parallax
