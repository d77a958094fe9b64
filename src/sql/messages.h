#pragma once

#include <cstdint>
#include <span>

#include "base/result.h"
#include "lang/tsql/batch/batch.h"
#include "sql/evaluator.h"
#include "sql/listener.h"

namespace parallax::sql {

// `line` is the statement's, for an error that gives no position of its own.
Message MessageOf(Error error, std::uint32_t line);

// What PRINT, THROW or RAISERROR says, given its values.
[[nodiscard]] Result<Message> ComposeMessage(lang::tsql::batch::Command::Kind kind,
                                             std::span<const Constant> values,
                                             const Evaluator& evaluator);

}  // namespace parallax::sql
