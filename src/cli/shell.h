#pragma once

#include "base/result.h"
#include "cli/kql_session.h"
#include "cli/sql_session.h"

namespace parallax::cli {

// Takes statements from the terminal until its user leaves. Fails only if it cannot start.
[[nodiscard]] Status RunShell(SqlSession& session);
[[nodiscard]] Status RunShell(KqlSession& session);

}  // namespace parallax::cli
