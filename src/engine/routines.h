#pragma once

#include <string_view>

#include "plan/type.h"

namespace duckdb {
class DatabaseInstance;
}

namespace parallax::engine {

// The SQL name of the function that computes a Function::kRoutine which gives that type.
std::string_view RoutineName(const plan::Type& type);

void RegisterRoutines(duckdb::DatabaseInstance& database);

}  // namespace parallax::engine
