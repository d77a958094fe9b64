#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace parallax::api {

enum class KeyRole : std::uint8_t { kAccount, kReadOnly };

// The secret that opens every route, and the read-only key. That one is derived from the first, so
// it needs no storage, and gives no way back to it.
class AccountKey {
 public:
  static constexpr std::array kRoles = {KeyRole::kAccount, KeyRole::kReadOnly};

  static AccountKey Random();
  [[nodiscard]] static Result<AccountKey> FromBase64(std::string_view text);

  // As users write it.
  const std::string& text(KeyRole role = KeyRole::kAccount) const {
    return texts_[std::to_underlying(role)];
  }
  // As signatures use it.
  const std::string& bytes(KeyRole role = KeyRole::kAccount) const {
    return bytes_[std::to_underlying(role)];
  }

  // Which key a client has sent as a password, if either.
  std::optional<KeyRole> RoleOf(std::string_view password) const;

 private:
  AccountKey(std::string_view text, const std::string& bytes);

  std::array<std::string, kRoles.size()> bytes_;
  std::array<std::string, kRoles.size()> texts_;
};

}  // namespace parallax::api
