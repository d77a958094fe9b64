#include "base/time_zone.h"

#include <cstddef>
#include <memory>

#include <unicode/basictz.h>

#include "base/text.h"

namespace parallax {
namespace {

// Null if there is none. Valid until the thread's next call.
const icu::BasicTimeZone* FindZone(std::string_view name) {
  constexpr std::size_t kMostKept = 64;
  thread_local StringMap<std::unique_ptr<icu::TimeZone>> zones;
  auto found = zones.find(name);
  if (found == zones.end()) {
    if (zones.size() == kMostKept) zones.clear();
    std::unique_ptr<icu::TimeZone> zone(
        icu::TimeZone::createTimeZone(icu::UnicodeString::fromUTF8(name)));
    if (*zone == icu::TimeZone::getUnknown()) return nullptr;
    found = zones.emplace(name, std::move(zone)).first;
  }
  return dynamic_cast<const icu::BasicTimeZone*>(found->second.get());
}

}  // namespace

std::optional<std::int32_t> ZoneOffset(std::string_view zone_name, std::int64_t milliseconds,
                                       std::optional<LocalTimeRule> local) {
  const icu::BasicTimeZone* zone = FindZone(zone_name);
  if (zone == nullptr) return std::nullopt;
  const auto time = static_cast<UDate>(milliseconds);
  std::int32_t standard = 0;
  std::int32_t saving = 0;
  UErrorCode error = U_ZERO_ERROR;
  if (!local) {
    zone->getOffset(time, 0, standard, saving, error);
  } else {
    const auto option = [](bool is_new) {
      return is_new ? UCAL_TZ_LOCAL_LATTER : UCAL_TZ_LOCAL_FORMER;
    };
    zone->getOffsetFromLocal(time, option(local->skipped_has_new_offset),
                             option(local->repeated_has_new_offset), standard, saving, error);
  }
  return standard + saving;
}

}  // namespace parallax
