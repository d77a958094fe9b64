#pragma once

#include <span>
#include <string>
#include <string_view>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "store/catalog.h"

// From a path, of names or of rids, to the resources along it.
namespace parallax::api::cosmos {

inline constexpr std::string_view kDocuments = "docs";
inline constexpr std::string_view kUsers = "users";
inline constexpr std::string_view kPermissions = "permissions";

// Fills in the call's database, container, user, feed and id, as far as the steps go.
[[nodiscard]] Status FindResources(Call& call, std::span<const std::string> steps);

// The name of the document or child that the path ends in. One given as a name need not exist.
[[nodiscard]] Result<std::string> NameOf(const Call& call);

// The same, for a document in this partition.
[[nodiscard]] Result<std::string> DocumentNameOf(const Call& call,
                                                 const store::PartitionKey& partition);

}  // namespace parallax::api::cosmos
