#include "engine/engine.h"

#include <fstream>
#include <thread>

#include <duckdb.hpp>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/format.h"
#include "engine/sandbox.h"
#include "query/fixture.h"

namespace parallax::engine {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

class EngineTest : public testing::Test {
 protected:
  EngineTest() { fs::create_directories(folder_); }
  ~EngineTest() override { fs::remove_all(folder_); }

  // `select` reads "numbers", whose column n has 10 ^ digits distinct values.
  plan::Query OverNumbers(int digits, std::string_view select) {
    std::string sum = "CAST(0 AS bigint)";
    std::string tables;
    for (int i = 0; i < digits; ++i) {
      sum = Formatted("({}) * 10 + t{}.d", sum, i);
      tables += Formatted("{}digits t{}", i > 0 ? ", " : "", i);
    }
    return lake_
        .Compile(Formatted("WITH digits AS (SELECT d FROM (VALUES (0), (1), (2), (3), (4), (5), "
                           "(6), (7), (8), (9)) v(d)), numbers AS (SELECT {} AS n FROM {}) {}",
                           sum, tables, select))
        .value();
  }

  plan::Query Endless() { return OverNumbers(14, "SELECT MAX(n % 7) FROM numbers"); }
  static Status Ignore(std::span<const plan::Value> /*row*/) { return {}; }

  const fs::path folder_ = fs::temp_directory_path() / Formatted("engine-test-{}", getpid());
  SchemaOnlyLake lake_;
};

TEST_F(EngineTest, SandboxReachesNoFileAndKeepsItsSettings) {
  const std::string file = folder_ / "private.csv";
  const std::string absent = folder_ / "new";
  std::ofstream(file) << "a\n1\n";
  const auto database = OpenSandbox({.spill_folder = folder_ / "spill"}).value();
  duckdb::Connection connection(*database);
  ASSERT_FALSE(connection.Query("SELECT 1")->HasError());
  for (const std::string& sql :
       {"FROM read_csv('" + file + "')", "FROM glob('" + file + "*')",
        "FROM read_text('" + (folder_ / "spill/../private.csv").string() + "')",
        "COPY (SELECT 1) TO '" + absent + "'", "ATTACH '" + absent + "'", "LOAD '" + file + "'"}) {
    const auto result = connection.Query(sql);
    ASSERT_TRUE(result->HasError()) << sql;
    EXPECT_EQ(result->GetErrorType(), duckdb::ExceptionType::PERMISSION) << result->GetError();
  }
  EXPECT_FALSE(fs::exists(absent));
  for (const std::string setting : {"enable_external_access = true", "lock_configuration = false",
                                    "autoload_known_extensions = true", "memory_limit = '1TB'"}) {
    EXPECT_TRUE(connection.Query("SET " + setting)->HasError()) << setting;
  }
}

TEST_F(EngineTest, WorkersHaveLowPriority) {
  const auto engine = Engine::Open({}).value();
  ASSERT_TRUE(engine->Run(lake_.Compile("SELECT 1").value(), Ignore, {}));
  int workers = 0;
  for (const auto& task : fs::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    if (!name.contains("engine")) continue;
    EXPECT_GT(getpriority(PRIO_PROCESS, std::stoi(task.path().filename())), 0);
    ++workers;
  }
  EXPECT_GT(workers, 0);
}

TEST_F(EngineTest, StreamsUntilTheSinkFails) {
  int rows = 0;
  const auto take_some = [&](auto /*row*/) -> Status {
    if (++rows < 5000) return {};
    return Fail(ErrorCode::kIo, "enough");
  };
  const auto engine = Engine::Open({}).value();
  EXPECT_EQ(engine->Run(OverNumbers(14, "SELECT n FROM numbers"), take_some, {}).error().message,
            "enough");
  EXPECT_EQ(rows, 5000);
}

TEST_F(EngineTest, StopsWhenAskedAtAnyMoment) {
  const auto engine = Engine::Open({}).value();
  const plan::Query query = Endless();
  for (auto delay = 0us; delay < 100ms; delay = delay * 2 + 50us) {
    std::jthread runner([&](const std::stop_token& stop) {
      EXPECT_EQ(engine->Run(query, Ignore, stop).error().code, ErrorCode::kCancelled);
    });
    std::this_thread::sleep_for(delay);
  }
}

TEST_F(EngineTest, ShutdownStopsQueriesAndRefusesMore) {
  const auto engine = Engine::Open({}).value();
  const plan::Query query = Endless();
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(100ms);
    engine->Shutdown();
  });
  EXPECT_EQ(engine->Run(query, Ignore, {}).error().code, ErrorCode::kUnavailable);
  EXPECT_EQ(engine->Run(query, Ignore, {}).error().code, ErrorCode::kUnavailable);
}

TEST_F(EngineTest, EnforcesTheTimeLimit) {
  const Error error =
      Engine::Open({.time_limit = 50ms}).value()->Run(Endless(), Ignore, {}).error();
  EXPECT_EQ(error.code, ErrorCode::kExhausted);
  EXPECT_EQ(error.message, "the query ran past the time limit of 0.05 s");
}

TEST_F(EngineTest, SpillsPastItsMemoryOrFailsAlone) {
  const plan::Query query = OverNumbers(7, "SELECT n FROM numbers ORDER BY n DESC");
  EngineOptions options{.memory_bytes = 64 * limits::kMebibyte};
  EXPECT_EQ(Engine::Open(options).value()->Run(query, Ignore, {}).error().code,
            ErrorCode::kExhausted);

  options.spill_folder = folder_ / "spill";
  std::int64_t next = 10'000'000;
  const auto count_down = [&](std::span<const plan::Value> row) -> Status {
    if (std::get<std::int64_t>(row[0]) == --next) return {};
    return Fail(ErrorCode::kInternal, "out of order");
  };
  const Status status = Engine::Open(options).value()->Run(query, count_down, {});
  ASSERT_TRUE(status) << status.error().message;
  EXPECT_EQ(next, 0);
}

}  // namespace
}  // namespace parallax::engine
