#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "kusto/data.h"
#include "kusto/tables.h"
#include "lake/lake.h"
#include "lang/kql/compiler.h"
#include "sql/activity.h"
#include "sql/registry.h"

namespace parallax::audit {
class Log;
}

namespace parallax::kusto {

// A query, or a management command, which starts with a point.
struct Request {
  std::string database;
  std::string text;
  kql::Properties options;
  kql::Properties parameters;
  std::string why_read_only;  // Empty if it may change things.
  sql::Client client;
};

// Hears the results of a request. Text is valid only during a call.
class Listener {
 public:
  virtual ~Listener() = default;

  // `name` and `visualization` are as in kql::ResultTable.
  virtual void BeginTable(std::string_view name, std::span<const kql::Column> columns,
                          std::string_view visualization) = 0;
  virtual void AddRow(std::span<const plan::Value> row) = 0;
};

// The Error::number of a result that is past its limits. The rows before that are good.
inline constexpr int kTruncated = 1;

// The latest commands that were marked `async`, for `.show operations`. Thread-safe.
class Operations {
 public:
  struct Operation {
    std::string id;
    std::string name;
    std::string database;
    Timestamp started;
    Timestamp ended;
  };

  void Add(Operation operation);
  std::deque<Operation> List() const;

 private:
  mutable std::mutex mutex_;
  std::deque<Operation> operations_;  // Guarded by mutex_.
};

// Runs KQL. Thread-safe. What it is given must outlive every call.
struct Service {
  [[nodiscard]] Status Execute(const Request& request, Listener& listener,
                               const std::stop_token& stop);

  // Adds all of the records or none, and returns once they are on disk. `data` may be gzipped.
  [[nodiscard]] Status Ingest(std::string_view database, std::string_view table,
                              std::string_view data, const DataOptions& options);

  Tables& tables;
  lake::Lake& lake;
  engine::Engine& engine;
  sql::Registry& registry;
  audit::Log& audit;
  std::function<Status(store::ContainerId)> admit_write;
  std::string version;
  Operations operations{};
  // Shared while a query pairs a ViewState's checkpoint with its rows, and owned to move them.
  std::shared_mutex view_states{};
};

}  // namespace parallax::kusto
