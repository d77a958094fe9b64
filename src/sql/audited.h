#pragma once

#include "audit/event.h"
#include "lang/tsql/batch/batch.h"
#include "sql/state.h"

// Administrative statements, as the audit log has them.
namespace parallax::sql {

audit::Event EventOf(const SessionState& state, const lang::tsql::batch::Define& define);
audit::Event EventOf(const SessionState& state, const lang::tsql::batch::Grant& grant);
audit::Event EventOf(const SessionState& state, const lang::tsql::batch::Membership& membership);

}  // namespace parallax::sql
