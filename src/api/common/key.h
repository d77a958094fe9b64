#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

namespace parallax::api {

enum class KeyRole : std::uint8_t { kAccount, kReadOnly };

enum class KeyName : std::uint8_t {
  kPrimary,
  kPrimaryReadOnly,
  kSecondary,
  kSecondaryReadOnly,
  // For client commands on this machine, so that no regeneration interrupts them. It is made at
  // each start, and opens only the routes that take a bearer token.
  kLocal,
};

// One value of one key. A regeneration revokes it, and makes another.
struct Key {
  bool is_revoked() const { return revoked.stop_requested(); }

  KeyRole role = KeyRole::kReadOnly;
  KeyName name = KeyName::kPrimaryReadOnly;
  std::string_view title;  // Such as "primary read-only key".
  std::string text;        // As users write it.
  std::string bytes;       // As signatures use it.
  std::stop_token revoked;
};

}  // namespace parallax::api
