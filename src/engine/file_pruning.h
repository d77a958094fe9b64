#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "plan/plan.h"

namespace parallax::engine {

// A query that gives the index of each of the table's files whose constants, such as its path,
// pass `conditions`. Those may use the columns of `projects`, which lie between them and the scan,
// outermost first. Empty if no part of a condition is about the constants alone.
std::optional<plan::Query> QueryForFiles(const plan::Table& table,
                                         std::span<const plan::Project* const> projects,
                                         std::span<const plan::Expression* const> conditions);

}  // namespace parallax::engine
