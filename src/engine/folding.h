#pragma once

#include <optional>
#include <vector>

#include "plan/plan.h"

namespace parallax::engine {

// The one row of a simple query that reads no table, in a small part of the time that starting a
// query takes. Nothing for any other, or if it would fail: Engine::Run then has the answer.
std::optional<std::vector<plan::OwnedValue>> FoldRow(const plan::Query& query);

}  // namespace parallax::engine
