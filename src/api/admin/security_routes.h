#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/common/account_key.h"
#include "audit/log.h"
#include "base/result.h"

// /api/keys and /api/audit, whose replies docs/access.md and docs/audit.md give.
namespace parallax::api::admin {

std::string ListKeys(const AccountKey& keys);
// Gives the keys as they then are.
[[nodiscard]] Result<std::string> RegenerateKey(AccountKey& keys, std::string_view name);

[[nodiscard]] Result<std::string> ReadAudit(audit::Log& log,
                                            const std::optional<std::string>& last);

}  // namespace parallax::api::admin
