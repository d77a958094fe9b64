#include "kusto/service.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <limits>
#include <optional>
#include <thread>
#include <utility>

#include "base/format.h"
#include "base/memory.h"
#include "base/text.h"
#include "kusto/command.h"
#include "kusto/limits.h"
#include "kusto/query.h"
#include "lang/kql/functions/values.h"
#include "sql/service.h"

namespace parallax::kusto {
namespace {

using routines::Type;

constexpr std::size_t kOperationsKept = 1000;
constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

// No answer here depends on these.
constexpr auto kHints = std::to_array<std::string_view>({
    "best_effort",
    "clienttimeout",
    "deferpartialqueryfailures",
    "max_memory_consumption_per_query_per_node",
    "maxmemoryconsumptionperiterator",
    "norequesttimeout",
    "query_datascope",
    "query_fanout_nodes_percent",
    "query_fanout_threads_percent",
    "query_log_query_parameters",
    "query_results_cache_force_refresh",
    "query_results_cache_max_age",
    "query_results_progressive_row_count",
    "query_results_progressive_update_period",
    "queryconsistency",
    "request_app_name",
    "request_block_row_level_security",
    "request_callout_disabled",
    "request_description",
    "request_external_data_disabled",
    "request_external_table_disabled",
    "request_impersonation_disabled",
    "request_remote_entities_disabled",
    "request_sandboxed_execution_disabled",
    "request_user",
    "results_progressive_enabled",
});

// What a request's options ask for.
struct Settings {
  Status Apply(const kql::Properties& options) {
    for (const auto& [name, text] : options) {
      if (const Status set = Set(AsciiLower(name), text); !set)
        return WithContext(Formatted("the option '{}'", Abbreviate(name)), set.error());
    }
    return {};
  }

  Status Set(std::string_view name, std::string_view text) {
    if (name == "truncationmaxrecords") return Read(text, Type::kLong, most_rows);
    if (name == "truncationmaxsize") return Read(text, Type::kLong, most_bytes);
    if (name == "query_take_max_records") return Read(text, Type::kLong, rows_taken);
    if (name == "servertimeout") return Read(text, Type::kTimeSpan, timeout);
    if (name == "query_now") return Read(text, Type::kDateTime, now);
    if (name == "notruncation") return ReadFlag(text, is_untruncated);
    if (name == "request_readonly" || name == "request_readonly_hardline")
      return is_read_only ? Status() : ReadFlag(text, is_read_only);
    if (name == "query_language" && (text == "kql" || text == "csl")) return {};
    if (std::ranges::contains(kHints, name)) return {};
    return Fail(ErrorCode::kUnsupported, "it is not supported");
  }

  static Status Read(std::string_view text, Type type, std::optional<std::int64_t>& number) {
    if (const std::size_t open = text.find('('); open != text.npos && text.ends_with(')'))
      text = text.substr(open + 1, text.size() - open - 2);
    number = kql::ParseLiteral(type, text).transform(kql::ConstantInteger).value_or(std::nullopt);
    if (number >= 0) return {};
    return Fail(ErrorCode::kInvalidArgument, "'{}' is not a {} of 0 or more", Abbreviate(text),
                routines::TypeName(type));
  }

  static Status ReadFlag(std::string_view text, bool& flag) {
    return ParseFlag(text).transform([&](bool value) { flag = value; });
  }

  std::optional<std::int64_t> most_rows;
  std::optional<std::int64_t> most_bytes;
  std::optional<std::int64_t> rows_taken;
  std::optional<plan::Ticks> timeout;
  std::optional<plan::Ticks> now;
  bool is_untruncated = false;
  bool is_read_only = false;
};

// Passes rows on, within the limits of a result.
class Output {
 public:
  Output(Listener& listener, sql::Registry::Seat& seat, const Settings& settings)
      : listener_(listener),
        seat_(seat),
        rows_taken_(settings.rows_taken.value_or(kNoLimit)),
        most_rows_(settings.most_rows.value_or(settings.is_untruncated ? kNoLimit
                                                                       : limits::kKustoResultRows)),
        most_bytes_(std::min<std::int64_t>(
            settings.most_bytes.value_or(settings.is_untruncated ? kNoLimit
                                                                 : limits::kSqlResultBytes),
            limits::kKustoUntruncatedBytes)) {}

  Status Send(engine::Engine& engine, const kql::ResultTable& result, const std::stop_token& stop) {
    listener_.BeginTable(result.name, ColumnsOf(result.query), result.visualization);
    std::int64_t rows = 0;
    bool has_enough = false;
    const auto take = [&](std::span<const plan::Value> row) {
      has_enough = rows++ == rows_taken_;
      return has_enough ? Fail(ErrorCode::kCancelled, "no more rows are wanted") : Add(row);
    };
    const Status outcome = engine.Run(result.query, take, stop);
    return has_enough ? Status() : outcome;
  }

  Status Send(const kql::Rows& rows) {
    listener_.BeginTable("", rows.columns, "");
    for (const std::vector<plan::OwnedValue>& row : rows.values) RETURN_IF_ERROR(Add(ViewRow(row)));
    return {};
  }

 private:
  Status Add(std::span<const plan::Value> row) {
    for (const plan::Value& value : row) {
      const auto* text = std::get_if<std::string_view>(&value);
      bytes_ += 8 + (text != nullptr ? std::ssize(*text) : 0);
    }
    if (++rows_ > most_rows_) return Truncated(most_rows_, "records", "truncationmaxrecords");
    if (bytes_ > most_bytes_) return Truncated(most_bytes_, "bytes", "truncationmaxsize");
    RETURN_IF_ERROR(claim_.Resize(2 * bytes_));  // The listener's buffer doubles as it grows.
    listener_.AddRow(row);
    seat_.CountRow();
    return {};
  }

  static std::unexpected<Error> Truncated(std::int64_t limit, std::string_view unit,
                                          std::string_view option) {
    auto failure = Fail(ErrorCode::kTooLarge,
                        "the result is past the limit of {} {} (E_QUERY_RESULT_SET_TOO_LARGE): "
                        "narrow it, or set {} or notruncation, which allow up to {} MiB",
                        limit, unit, option, limits::kKustoUntruncatedBytes / limits::kMebibyte);
    failure.error().number = kTruncated;
    return failure;
  }

  Listener& listener_;
  sql::Registry::Seat& seat_;
  const std::int64_t rows_taken_;
  const std::int64_t most_rows_;
  const std::int64_t most_bytes_;
  std::int64_t rows_ = 0;
  std::int64_t bytes_ = 0;
  memory::Claim claim_{memory::Use::kAnalytics, "the result"};
};

// Stops a request once its time is up.
class Alarm {
 public:
  explicit Alarm(std::stop_source stop) : stop_(std::move(stop)) {}

  // Counts from the start of the request. Replaces any earlier setting.
  void Set(std::optional<plan::Ticks> timeout) {
    if (!timeout || std::exchange(timeout_, timeout) == timeout) return;
    const auto due =
        start_ + std::chrono::microseconds(std::min(*timeout, plan::kTicksPerDay) / 10);
    thread_ = std::jthread([this, due](const std::stop_token& unset) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait_until(lock, unset, due, [] { return false; });
      if (unset.stop_requested()) return;
      has_rung_ = true;
      stop_.request_stop();
    });
  }

  bool has_rung() const { return has_rung_; }

 private:
  std::stop_source stop_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<plan::Ticks> timeout_;
  std::atomic<bool> has_rung_ = false;
  std::jthread thread_;
};

Status Run(const Call& call, Settings settings, Alarm& alarm, Listener& listener,
           sql::Registry::Seat& seat) {
  const Request& request = call.request;
  std::string query;
  Extras extras;
  if (IsCommand(request.text)) {
    const std::string_view why_read_only =
        settings.is_read_only ? "request_readonly is set" : std::string_view(request.why_read_only);
    ASSIGN_OR_RETURN(Outcome outcome, RunCommand(call, request.text, why_read_only));
    if (outcome.query.empty()) return Output(listener, seat, settings).Send(outcome.rows);
    extras.command_results = std::make_shared<const kql::Rows>(std::move(outcome.rows));
    query = std::move(outcome.query);
  } else if (!request.database.empty()) {
    RETURN_IF_ERROR(call.service.tables.Read(request.database));
  }
  ASSIGN_OR_RETURN(const kql::Program program,
                   Compile(call, request.database, query.empty() ? request.text : query, extras));
  RETURN_IF_ERROR(settings.Apply(program.options));
  alarm.Set(settings.timeout);
  Output output(listener, seat, settings);
  for (const kql::ResultTable& result : program.results)
    RETURN_IF_ERROR(output.Send(call.service.engine, result, call.stop));
  return {};
}

}  // namespace

void Operations::Add(Operation operation) {
  const std::scoped_lock lock(mutex_);
  if (operations_.size() == kOperationsKept) operations_.pop_front();
  operations_.push_back(std::move(operation));
}

std::deque<Operations::Operation> Operations::List() const {
  const std::scoped_lock lock(mutex_);
  return operations_;
}

Status Service::Execute(const Request& request, Listener& listener, const std::stop_token& stop) {
  Settings settings;
  RETURN_IF_ERROR(settings.Apply(request.options));
  const Timestamp started = tables.store().clock().Now();
  ASSIGN_OR_RETURN(const auto seat, registry.Admit({.login = std::string(sql::kKeyLogin),
                                                    .database = request.database,
                                                    .client = request.client,
                                                    .opened = started}));
  std::stop_source any;
  const std::stop_callback on_stop(stop, [&] { any.request_stop(); });
  seat->Begin(HideMarkedStrings(request.text), started, any);
  Alarm alarm(any);
  alarm.Set(settings.timeout);
  const Call call{*this, request, settings.now.value_or(plan::ToTicks(started)), any.get_token()};
  Status outcome = Run(call, settings, alarm, listener, *seat);
  if (outcome || outcome.error().code != ErrorCode::kCancelled || !alarm.has_rung()) return outcome;
  return Fail(ErrorCode::kTimedOut, "the request ran for longer than its servertimeout");
}

Status Service::Ingest(std::string_view database, std::string_view table, std::string_view data,
                       const DataOptions& options) {
  ASSIGN_OR_RETURN(const auto directory, tables.Read(database));
  ASSIGN_OR_RETURN(const Entity* target, directory->Get(Entity::Kind::kTable, table));
  if (options.is_streamed &&
      directory->PolicySetting(*target, "streamingingestion", "IsEnabled") == "false") {
    return Fail(ErrorCode::kInvalidArgument, "a policy disables streaming ingestion into '{}'",
                table);
  }
  RETURN_IF_ERROR(admit_write(target->container));
  ASSIGN_OR_RETURN(const std::string text, Unzip(data));
  ASSIGN_OR_RETURN(const RowBatch batch, ReadRows(*target, text, options));
  return tables.Append(*directory, *target, batch.rows);
}

}  // namespace parallax::kusto
