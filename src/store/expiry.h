#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "document/value.h"
#include "store/record.h"

namespace parallax::store {

// Which of a container's documents have outlived their time to live, as of one moment. An expired
// document is gone for every reader at once, however much later it is swept away.
class Expiry {
 public:
  // With no default, nothing expires, whatever its own `ttl` says.
  Expiry(std::optional<std::int32_t> default_ttl_seconds, Timestamp now)
      : default_ttl_seconds_(default_ttl_seconds), now_(now) {}

  // Nothing if the document never expires.
  std::optional<Timestamp> DeadlineOf(const Stamp& stamp, std::string_view body) const;

  bool Hides(const Stamp& stamp, std::string_view body) const {
    return default_ttl_seconds_ && DeadlineOf(stamp, body).value_or(Timestamp::max()) <= now_;
  }

 private:
  std::optional<std::int32_t> default_ttl_seconds_;
  Timestamp now_;
};

// Reads a `ttl` or a `defaultTtl`: seconds, or kKeepForever. Missing and null give nothing.
[[nodiscard]] Result<std::optional<std::int32_t>> ReadTtl(const document::Value& ttl);

}  // namespace parallax::store
