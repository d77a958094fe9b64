#pragma once

#include <string>
#include <string_view>

#include "plan/plan.h"

// DuckDB's words for the parts of a plan's operators.
namespace parallax::engine {

std::string_view AggregateName(plan::AggregateFunction function);
std::string_view JoinName(plan::JoinKind kind);
std::string SqlFrame(const plan::Frame& frame);

}  // namespace parallax::engine
