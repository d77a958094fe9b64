#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "document/json_writer.h"
#include "store/catalog.h"

// A resource token names a permission, what that granted when the token was made, and an expiry.
// It is sealed with the key that asked for it and stored nowhere, and each use looks the permission
// up.
namespace parallax::api::cosmos {

// What a permission allows. It is kept in the permission's body, under kProperty.
struct Grant {
  static constexpr std::string_view kProperty = "_grant";

  store::ContainerId container = 0;
  std::string partition;  // What the keys of its documents start with. Empty for every partition.
  std::string feed;       // With `name`, one document or script. Empty for all of them.
  std::string name;
  bool can_write = false;
  const store::Child* permission = nullptr;  // Set by RedeemToken. Points into the call's catalog.

  static Grant Of(const store::Child& permission);
  void Write(document::JsonWriter& json) const;

  bool operator==(const Grant&) const = default;
};

// How long the request wants its tokens to last.
[[nodiscard]] Result<std::chrono::seconds> TokenLifetime(const Call& call);

// A whole authorization header, before its percent-encoding. Requires a call with a signer.
[[nodiscard]] Result<std::string> MintToken(const Call& call, const store::Child& permission);

// `secret` is what follows "sig=" in a token.
[[nodiscard]] Result<Grant> RedeemToken(const Call& call, std::string_view secret);

}  // namespace parallax::api::cosmos
