#include "api/admin/metrics_route.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <utility>

#include "api/admin/metrics_text.h"
#include "api/admin/region_routes.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/meters.h"
#include "store/internal_container.h"
#include "store/item.h"

namespace parallax::api::admin {
namespace {

// In the order of meters::Api and of meters::Outcome.
constexpr std::array kApiLabels = {"cosmos", "mongo", "tds", "kusto", "admin", "studio"};
constexpr std::array kOutcomeLabels = {"ok", "client_error", "throttled", "server_error"};

double InSeconds(std::chrono::duration<double> time) { return time.count(); }

void AddRequestMetrics(MetricsText& text, const std::vector<MetricsRoute::Listener>& listeners) {
  const auto requests = [](std::size_t api) -> const meters::Requests& {
    return meters::RequestsOf(static_cast<meters::Api>(api));
  };
  text.Begin("requests_total", "Requests answered.");
  for (std::size_t api = 0; api < kApiLabels.size(); ++api) {
    for (std::size_t outcome = 0; outcome < kOutcomeLabels.size(); ++outcome) {
      text.Add({{"api", kApiLabels[api]}, {"outcome", kOutcomeLabels[outcome]}},
               static_cast<double>(requests(api).outcomes[outcome]));
    }
  }
  text.BeginHistogram("request_duration_seconds", "From the end of a request to its answer.");
  for (std::size_t api = 0; api < kApiLabels.size(); ++api)
    text.Add({{"api", kApiLabels[api]}}, requests(api).durations);

  text.Begin("connections", "Open connections.");
  for (const auto& [protocol, load] : listeners)
    text.Add({{"protocol", protocol}}, static_cast<double>(load().connections));
  text.Begin("requests_in_flight", "Requests not yet answered.");
  for (const auto& [protocol, load] : listeners)
    text.Add({{"protocol", protocol}}, static_cast<double>(load().requests));
}

// Files come and go meanwhile, and one that has gone counts as empty.
double BytesUnder(const std::filesystem::path& folder) {
  double bytes = 0;
  std::error_code ended;
  for (std::filesystem::directory_iterator at(folder, ended), end; at != end; at.increment(ended)) {
    std::error_code gone;
    if (at->is_symlink(gone)) continue;
    if (at->is_directory(gone)) {
      bytes += BytesUnder(at->path());
    } else if (const std::uintmax_t size = at->file_size(gone); !gone) {
      bytes += static_cast<double>(size);
    }
  }
  return bytes;
}

void AddStorageMetrics(MetricsText& text, const MetricsRoute& route) {
  const meters::Commits& commits = meters::StoreCommits();
  text.Begin("sequence", "The number of the latest committed change.")
      .Add({}, static_cast<double>(route.vitals.store.committed()));
  text.BeginHistogram("commit_duration_seconds", "Writing and syncing a group of transactions.")
      .Add({}, commits.durations);
  text.Begin("commit_failures_total", "Groups that could not be written.")
      .Add({}, static_cast<double>(commits.failures));
  text.Begin("writable", "0 while the disk is low, or the last commit has failed.")
      .Add({}, route.backpressure.CheckDisk() && !commits.has_last_failed ? 1 : 0);

  text.Begin("storage_bytes", "Size of the files on local disk.");
  for (const char* part : {"store", "index", "spill"})
    text.Add({{"part", part}}, BytesUnder(route.data_folder / part));
  text.Add({{"part", "lake"}}, BytesUnder(route.lake_folder));

  std::error_code failure;
  const std::filesystem::space_info disk = std::filesystem::space(route.data_folder, failure);
  if (failure) return;
  text.Begin("disk_free_bytes", "Room on the data folder's disk.")
      .Add({}, static_cast<double>(disk.available));
  text.Begin("disk_size_bytes", "Size of that disk.").Add({}, static_cast<double>(disk.capacity));
}

void AddProcessMetrics(MetricsText& text, const MetricsRoute& route) {
  text.Begin("start_time_seconds", "When the server started, since the Unix epoch.")
      .Add({{"version", route.vitals.version}},
           static_cast<double>(store::EpochSeconds(route.vitals.started)));
  text.Begin("cpu_seconds_total", "Processor time used.")
      .Add({}, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  text.Begin("memory_budget_bytes", "What --memory allows.")
      .Add({}, static_cast<double>(route.memory_budget_bytes));
  const memory::Figures figures = memory::figures();
  text.Begin("memory_resident_bytes", "Memory that the process holds.")
      .Add({}, static_cast<double>(figures.used_bytes));
  text.Begin("memory_pool_bytes", "The share of --memory that requests draw on.")
      .Add({}, static_cast<double>(figures.pool_bytes));
  text.Begin("memory_claimed_bytes", "How much of that is in use.")
      .Add({}, static_cast<double>(figures.claimed_bytes));
  text.Begin("memory_pressure", "1 while queries are refused for want of memory, 2 if writes are.")
      .Add({}, std::to_underlying(memory::pressure()));
  text.Begin("memory_refusals_total", "Work refused or stopped for want of memory.")
      .Add({}, static_cast<double>(figures.refusals));
  text.Begin("log_events_total", "Warnings and errors logged.");
  text.Add({{"level", "warning"}}, static_cast<double>(log::EventCount(log::Level::kWarning)));
  text.Add({{"level", "error"}}, static_cast<double>(log::EventCount(log::Level::kError)));
}

void AddContainerMetrics(MetricsText& text, const MetricsRoute& route) {
  using store::Container;
  const store::Store& store = route.vitals.store;
  const auto catalog = store.catalog();
  const auto add = [&](std::string_view name, std::string_view help, const auto& value_of) {
    text.Begin(name, help);
    for (const auto& [id, container] : catalog->containers) {
      if (store::IsInternal(container->settings)) continue;
      text.Add({{"database", container->database_name}, {"container", container->name}},
               static_cast<double>(value_of(*container)));
    }
  };
  add("container_documents", "Documents in the container.",
      [&](const Container& container) { return TotalsOf(store, container).documents; });
  add("container_bytes", "Size of those documents as JSON.",
      [&](const Container& container) { return TotalsOf(store, container).bytes; });
  add("container_transactions_total", "Transactions that have changed the container.",
      [&](const Container& container) { return TotalsOf(store, container).transactions; });
  add("index_lag_seconds", "How far the index is behind the writes.",
      [&](const Container& container) { return InSeconds(route.indexes.Lag(container.id)); });
  add("lake_lag_seconds", "How far the columns are behind the writes.",
      [&](const Container& container) { return InSeconds(route.lake.Lag(container.id)); });
}

void AddJobMetrics(MetricsText& text, const std::vector<jobs::JobStatus>& statuses) {
  using jobs::JobStatus;
  // Prometheus keeps the label `job` for itself.
  const auto add = [&](std::string_view name, std::string_view help, const auto& value_of) {
    text.Begin(name, help);
    for (const JobStatus& job : statuses)
      text.Add({{"name", job.name}, {"kind", job.kind}}, static_cast<double>(value_of(job)));
  };
  add("job_lag_seconds", "Age of the oldest change that the job has not taken.",
      [](const JobStatus& job) { return InSeconds(job.lag.age); });
  add("job_lag_transactions", "Transactions that the job has not taken.",
      [](const JobStatus& job) { return job.lag.transactions; });
  add("job_changes_total", "Changes that the job has taken.",
      [](const JobStatus& job) { return job.changes; });
  add("job_errors_total", "Attempts that failed.", [](const JobStatus& job) { return job.errors; });
  add("job_warnings", "Warnings in the job's status.",
      [](const JobStatus& job) { return job.warnings.size(); });

  text.Begin("job_state", "1 for the state that the job is in.");
  using enum jobs::State;
  for (const JobStatus& job : statuses) {
    for (const jobs::State state : {kRunning, kRetrying, kPaused, kFailed}) {
      text.Add({{"name", job.name}, {"kind", job.kind}, {"state", jobs::StateName(state)}},
               job.state == state ? 1 : 0);
    }
  }
}

}  // namespace

std::string MetricsRoute::Text() const {
  MetricsText text;
  AddProcessMetrics(text, *this);
  AddRequestMetrics(text, listeners);
  text.Begin("segments_reused_total", "Files that queries did not read, thanks to earlier ones.")
      .Add({}, static_cast<double>(engine.segments_reused()));
  text.Begin("columns_coded_total", "Columns of text that queries grouped by their codes.")
      .Add({}, static_cast<double>(engine.columns_coded()));
  AddStorageMetrics(text, *this);
  AddRegionMetrics(text, vitals.node, vitals.store);
  AddContainerMetrics(text, *this);
  AddJobMetrics(text, vitals.jobs.List());
  return std::move(text).Finish();
}

}  // namespace parallax::api::admin
