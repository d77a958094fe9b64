#include "store/expiry.h"

#include <cmath>
#include <limits>

#include "base/text.h"
#include "document/parser.h"
#include "store/catalog.h"

namespace parallax::store {
namespace {

// A value from before the container had a default may be no TTL at all, and is then passed over.
std::optional<std::int32_t> OwnTtl(std::string_view body) {
  // MakeItem leaves no escapes in the names at a body's top level.
  if (!body.contains(R"("ttl":)")) return std::nullopt;
  thread_local document::Parser parser;
  return parser.Parse(body)
      .and_then([](const document::Value* object) { return ReadTtl((*object)["ttl"]); })
      .value_or(std::nullopt);
}

}  // namespace

std::optional<Timestamp> Expiry::DeadlineOf(const Stamp& stamp, std::string_view body) const {
  const bool is_uncommitted = stamp.time == Timestamp();
  if (!default_ttl_seconds_ || is_uncommitted) return std::nullopt;
  const std::int32_t seconds = OwnTtl(body).value_or(*default_ttl_seconds_);
  if (seconds == kKeepForever) return std::nullopt;
  return stamp.time + std::chrono::seconds(seconds);
}

Result<std::optional<std::int32_t>> ReadTtl(const document::Value& ttl) {
  if (!ttl.exists() || ttl.is(document::Type::kNull)) return std::nullopt;
  const double seconds = ttl.number();
  if (seconds != kKeepForever &&
      (seconds < 1 || seconds > std::numeric_limits<std::int32_t>::max() ||
       seconds != std::floor(seconds))) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "{} must be -1 (never expire) or a whole number of seconds from 1 to 2147483647, not {}",
        ttl.key(), Abbreviate(ttl.json()));
  }
  return static_cast<std::int32_t>(seconds);
}

}  // namespace parallax::store
