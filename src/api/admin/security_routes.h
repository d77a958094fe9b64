#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/common/account_key.h"
#include "audit/log.h"
#include "base/result.h"

namespace parallax::region {
class Node;
}

// /api/keys and /api/audit, whose replies docs/access.md and docs/audit.md give.
namespace parallax::api::admin {

// `region` names the caller, if that is a region.
std::string ListKeys(const AccountKey& keys, region::Node& node,
                     const std::optional<std::string>& region);
// Gives the keys as they then are. It waits for the regions, since one that missed a change of both
// keys would be locked out of its primary, and would go on honouring the old ones.
[[nodiscard]] Result<std::string> RegenerateKey(AccountKey& keys, region::Node& node,
                                                std::string_view name);

[[nodiscard]] Result<std::string> ReadAudit(audit::Log& log,
                                            const std::optional<std::string>& last);

}  // namespace parallax::api::admin
