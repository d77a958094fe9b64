#pragma once

#include <optional>
#include <vector>

#include "plan/plan.h"

// Works out simple expressions in a microsecond, where starting a query takes hundreds. Both give
// nothing for what they cannot do, and for whatever would fail: Engine::Run then has the answer.
namespace parallax::engine {

std::optional<plan::OwnedValue> Fold(const plan::Expression& expression);

// The one row of a query that reads no table.
std::optional<std::vector<plan::OwnedValue>> FoldRow(const plan::Query& query);

}  // namespace parallax::engine
