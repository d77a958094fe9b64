#include "engine/sandbox.h"

#include <algorithm>
#include <thread>

#include <duckdb.hpp>

#include "engine/code_functions.h"
#include "engine/exact_sum.h"
#include "engine/expansions.h"
#include "engine/functions.h"
#include "engine/scan.h"

namespace parallax::engine {
namespace {

// Room for a plan that is within the front ends' limits.
constexpr std::uint64_t kExpressionDepth = 16 * limits::kQueryDepth;
// With less, the threads' own tables fill the budget before anything can spill.
constexpr std::size_t kBytesPerThread = 48 * limits::kMebibyte;

void Configure(duckdb::DBConfig& config, const EngineOptions& options) {
  using duckdb::Value;
  config.options.maximum_memory = options.memory_bytes;
  if (const std::size_t threads = options.memory_bytes / kBytesPerThread;
      threads < std::thread::hardware_concurrency()) {
    config.options.maximum_threads = std::max<std::size_t>(threads, 1);
  }
  config.options.temporary_directory = options.spill_folder;
  config.options.use_temporary_directory = !options.spill_folder.empty();
  const std::initializer_list<std::pair<const char*, Value>> settings = {
      {"max_execution_time", Value::BIGINT(options.time_limit.count())},
      {"max_expression_depth", Value::UBIGINT(kExpressionDepth)},
      {"preserve_insertion_order", Value::BOOLEAN(false)},
      {"error_on_division_by_zero", Value::BOOLEAN(true)},
      {"ieee_floating_point_ops", Value::BOOLEAN(false)},  // Or floats are exempt from that.
      // It holds no data that a failed query could have damaged.
      {"disable_database_invalidation", Value::BOOLEAN(true)},
      {"autoinstall_known_extensions", Value::BOOLEAN(false)},
      {"autoload_known_extensions", Value::BOOLEAN(false)},
      {"allow_community_extensions", Value::BOOLEAN(false)},
  };
  for (const auto& [name, value] : settings) config.SetOptionByName(name, value);
}

}  // namespace

Result<std::unique_ptr<duckdb::DuckDB>> OpenSandbox(const EngineOptions& options) {
  try {
    duckdb::DBConfig config;
    Configure(config, options);
    auto database = std::make_unique<duckdb::DuckDB>(nullptr, &config);
    RegisterKernels(*database->instance);
    RegisterExpansions(*database->instance);
    RegisterExactSum(*database->instance);
    RegisterCodeFunctions(*database->instance);
    duckdb::Connection connection(*database);
    RegisterScanFunction(connection);
    // Only on a running database does this leave the spill folder open.
    connection.Query("SET enable_external_access = false")->ThrowIfError();
    connection.Query("SET lock_configuration = true")->ThrowIfError();
    return database;
  } catch (const std::exception& exception) {
    return Fail(ErrorCode::kInternal, "the query engine could not start: {}",
                duckdb::ErrorData(exception).RawMessage());
  }
}

}  // namespace parallax::engine
