#pragma once

#include <memory>

#include "base/result.h"
#include "engine/engine.h"

namespace duckdb {
class DuckDB;
}

namespace parallax::engine {

// An empty DuckDB with the engine's functions. SQL that it runs can reach no file outside the spill
// folder, load no extension and change no setting. Its threads inherit the caller's priority.
[[nodiscard]] Result<std::unique_ptr<duckdb::DuckDB>> OpenSandbox(const EngineOptions& options);

}  // namespace parallax::engine
