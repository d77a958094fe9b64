#pragma once

#include <stop_token>
#include <string_view>

#include "base/result.h"
#include "lang/tsql/batch/batch.h"
#include "sql/state.h"

// The statements that change the metastore. Each is on disk when it returns, and each first
// refuses any caller but the owner, so that its errors tell the others nothing.
namespace parallax::sql {

[[nodiscard]] Status RequireOwner(const SessionState& state, std::string_view action);

[[nodiscard]] Status ApplyDefinition(SessionState& state, const lang::tsql::batch::Define& define,
                                     const std::stop_token& stop);
[[nodiscard]] Status ApplyGrant(SessionState& state, const lang::tsql::batch::Grant& grant);
[[nodiscard]] Status ApplyMembership(SessionState& state,
                                     const lang::tsql::batch::Membership& membership);

}  // namespace parallax::sql
