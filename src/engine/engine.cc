#include "engine/engine.h"

#include <algorithm>
#include <bit>
#include <future>

#include <duckdb.hpp>
#include <duckdb/main/query_result_stream.hpp>
#include <duckdb/main/settings.hpp>

#include "base/memory.h"
#include "base/thread_pool.h"
#include "engine/dense_groups.h"
#include "engine/errors.h"
#include "engine/partial_cache.h"
#include "engine/pruning.h"
#include "engine/sandbox.h"
#include "engine/scan.h"
#include "engine/sql_writer.h"
#include "engine/statement_cache.h"
#include "engine/vectors.h"

namespace parallax::engine {
namespace {

constexpr std::chrono::seconds kPatienceForMemory(2);
constexpr std::size_t kBytesPerMeasure = 32;  // In each group, for most functions.

Status Deliver(duckdb::DataChunk& chunk, const RowSink& sink) {
  std::vector<duckdb::UnifiedVectorFormat> columns(chunk.ColumnCount());
  for (std::size_t i = 0; i < columns.size(); ++i) chunk.data[i].ToUnifiedFormat(columns[i]);
  std::vector<plan::Value> values(columns.size());
  for (duckdb::idx_t row = 0; row < chunk.size(); ++row) {
    for (std::size_t i = 0; i < columns.size(); ++i) values[i] = ReadValue(columns[i], row);
    RETURN_IF_ERROR(sink(values));
  }
  return {};
}

// DuckDB then keeps groups in an array, if their keys are integers with so few combinations.
void AllowArraysOf(std::size_t groups, duckdb::Connection& connection) {
  constexpr int kUsualBits = 12;
  constexpr int kMostBits = 20;
  const int bits = std::clamp(std::bit_width(groups) - 1, kUsualBits, kMostBits);
  connection.context->config.user_settings.SetUserSetting(
      duckdb::PerfectHtThresholdSetting::SettingIndex, duckdb::Value::UBIGINT(bits));
}

Statement Prepare(const plan::Query& query, std::vector<PrunedTable> tables) {
  Statement statement = WriteSql(query);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    statement.scans[i].snapshot.version = tables[i].coding.AddedTo(std::move(tables[i].version));
    statement.scans[i].coding = std::move(tables[i].coding);
    statement.scans[i].files.files = std::move(tables[i].files);
  }
  return statement;
}

class DuckDbEngine final : public Engine {
 public:
  explicit DuckDbEngine(EngineOptions options)
      : options_(std::move(options)), database_(std::async(std::launch::async, [this] {
          SetUpThread("engine", Priority::kBackground);
          return OpenSandbox(options_);
        })) {}

  Status Run(const plan::Query& query, const RowSink& sink, std::stop_token stop) override {
    const auto& database = database_.get();
    if (!database) return std::unexpected(database.error());
    std::stop_source either;
    const std::stop_callback on_stop(stop, [&] { either.request_stop(); });
    const std::stop_callback on_shutdown(shutdown_.get_token(), [&] { either.request_stop(); });
    const bool has_room = memory::AwaitRoom(kPatienceForMemory, either.get_token());
    // DuckDB's own budget misses some of what it allocates, and all that scans decode.
    const memory::Claim claim(memory::Use::kAnalytics, "the query", either);
    if (has_room && !either.stop_requested()) {
      Status status = PlanAndExecute(**database, query, sink, either.get_token());
      if (status || status.error().code != ErrorCode::kCancelled) return status;
    }
    if (shutdown_.stop_requested()) return Fail(ErrorCode::kUnavailable, "the server is stopping");
    if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the query was cancelled");
    if (!has_room || claim.is_stopped()) return memory::Shortage("the query");
    return Fail(ErrorCode::kExhausted, "the query ran past the time limit of {:g} s",
                std::chrono::duration<double>(options_.time_limit).count());
  }

  Result<plan::Query> Explain(const plan::Query& query, std::stop_token stop) override {
    const auto& database = database_.get();
    if (!database) return std::unexpected(database.error());
    return engine::Explain(query, Prune(**database, query, stop));
  }

  std::uint64_t segments_reused() const override { return partials_.segments_reused(); }
  std::uint64_t columns_coded() const override { return books_.columns_coded(); }

  void Shutdown() override { shutdown_.request_stop(); }

 private:
  Status PlanAndExecute(duckdb::DuckDB& database, const plan::Query& query, const RowSink& sink,
                        const std::stop_token& stop) {
    const auto run = [&](Statement statement, const RowSink& rows) {
      return Execute(database, std::move(statement), rows, stop);
    };
    std::vector<PrunedTable> tables = Prune(database, query, stop);
    ASSIGN_OR_RETURN(const std::optional<plan::Query> shorter,
                     partials_.Shorten(query, tables, run));
    // Each thread has arrays and sets of its own, as has the result, and they cannot spill.
    const std::size_t threads = database.NumberOfThreads();
    const std::size_t dense_bytes = options_.memory_bytes / 8 / (threads + 1);
    const DenseQuery dense =
        MakeDense(shorter ? *shorter : query, tables, books_, {dense_bytes, {threads, stop}});
    Statement statement = Prepare(dense.query, std::move(tables));
    const std::size_t fitting = dense_bytes / (kBytesPerMeasure * statement.measures + 1);
    return Execute(database, std::move(statement), sink, stop,
                   std::min(dense.most_groups, fitting));
  }

  std::vector<PrunedTable> Prune(duckdb::DuckDB& database, const plan::Query& query,
                                 const std::stop_token& stop) {
    return PruneFiles(query, [&](const plan::Query& choice, const RowSink& sink) {
      Statement statement = WriteSql(choice);
      statement.scans[0].files.files = AllFilesOf(*choice.tables[0].files);
      return Execute(database, std::move(statement), sink, stop);
    });
  }

  Status Execute(duckdb::DuckDB& database, Statement statement, const RowSink& sink,
                 const std::stop_token& stop, std::size_t most_groups_in_array = 0) {
    try {
      duckdb::Connection connection(database);
      AllowArraysOf(most_groups_in_array, connection);
      const std::stop_callback interrupt(stop, [&] { connection.Interrupt(); });
      SetScans(connection, std::move(statement.scans));
      auto result = connection.Submit(statements_.Parse(statement.sql, connection));
      if (result->HasError()) return std::unexpected(TranslateError(result->GetErrorObject()));
      // Starting a query clears an interrupt that came before.
      if (stop.stop_requested()) connection.Interrupt();
      duckdb::QueryResultStream<> stream(std::move(result));
      while (const auto chunk = stream.Fetch()) RETURN_IF_ERROR(Deliver(*chunk, sink));
      if (stream.HasError()) return std::unexpected(TranslateError(stream.GetErrorObject()));
      return {};
    } catch (const std::exception& exception) {
      return std::unexpected(TranslateError(duckdb::ErrorData(exception)));
    }
  }

  const EngineOptions options_;
  StatementCache statements_;
  PartialCache partials_{options_.reuse_bytes};
  CodeBooks books_{options_.code_bytes};
  std::stop_source shutdown_;
  const std::shared_future<Result<std::unique_ptr<duckdb::DuckDB>>> database_;
  const memory::Shrinker shrinker_{duckdb::Allocator::FlushAll};  // It has a heap of its own.
};

}  // namespace

Result<std::unique_ptr<Engine>> Engine::Open(EngineOptions options) {
  // Headers of one version link against a library of another, and then crash.
  const std::string_view version = duckdb::DuckDB::LibraryVersion();
  if (version != PARALLAX_DUCKDB_VERSION) {
    return Fail(ErrorCode::kInternal, "this program was built for DuckDB {}, but loaded {}",
                PARALLAX_DUCKDB_VERSION, version);
  }
  return std::make_unique<DuckDbEngine>(std::move(options));
}

}  // namespace parallax::engine
