#include "api/admin/status_routes.h"

#include <initializer_list>
#include <iterator>
#include <ranges>
#include <utility>

#include "api/admin/job_routes.h"
#include "base/format.h"
#include "document/json_writer.h"
#include "store/internal_container.h"
#include "store/item.h"

namespace parallax::api::admin {
namespace {

class MetricsText {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // A name that ends in _total is a counter's.
  void Begin(std::string_view name, std::string_view help) {
    name_ = Formatted("parallax_{}", name);
    text_ += Formatted("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                       name.ends_with("_total") ? "counter" : "gauge");
  }

  void Add(Labels labels, double value) {
    text_ += name_;
    for (char separator = '{'; const auto& [label, text] : labels) {
      text_ += Formatted("{}{}=\"", std::exchange(separator, ','), label);
      for (const char c : text) {
        if (c == '\\' || c == '"' || c == '\n') text_ += '\\';
        text_ += c == '\n' ? 'n' : c;
      }
      text_ += '"';
    }
    text_ += Formatted("{} {}\n", std::empty(labels) ? "" : "}", value);
  }

  std::string Finish() && { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

struct Totals {
  std::int64_t documents = 0;
  std::int64_t bytes = 0;
  std::int64_t transactions = 0;  // One that spans several ranges counts once for each.
};

Totals TotalsOf(const store::Store& store, const store::Container& container) {
  const store::LogEnd end = store.EndOfLog(container.id).value_or(store::LogEnd());
  Totals totals;
  for (store::RangeId range = 0; range < store::kRangesPerContainer; ++range) {
    totals.documents += static_cast<std::int64_t>(end.usage[range].documents);
    totals.bytes += static_cast<std::int64_t>(end.usage[range].bytes);
    totals.transactions += static_cast<std::int64_t>(end.lsns[range]);
  }
  return totals;
}

void AddContainerMetrics(MetricsText& text, const store::Store& store) {
  const auto catalog = store.catalog();
  const auto add = [&](std::string_view name, std::string_view help, std::int64_t Totals::* total) {
    text.Begin(name, help);
    for (const auto& [id, container] : catalog->containers) {
      if (store::IsInternal(container->settings)) continue;
      text.Add({{"database", container->database_name}, {"container", container->name}},
               static_cast<double>(TotalsOf(store, *container).*total));
    }
  };
  add("container_documents", "Documents in the container.", &Totals::documents);
  add("container_bytes", "Size of those documents as JSON.", &Totals::bytes);
  add("container_transactions_total", "Transactions that have changed the container.",
      &Totals::transactions);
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
      [](const JobStatus& job) { return std::chrono::duration<double>(job.lag.age).count(); });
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

std::string Vitals::Json() const {
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("version").String(version).Key("uptimeSeconds");
  json.Integer(std::chrono::floor<std::chrono::seconds>(store.clock().Now() - started).count());
  json.Key("sequence").Integer(static_cast<std::int64_t>(store.committed()));
  if (mongo_port != 0) json.Key("mongoPort").Integer(mongo_port);
  json.Key("containers").BeginArray();
  for (const auto catalog = store.catalog(); const auto& [name, database] : catalog->databases) {
    for (const auto& container : std::views::values(database.containers)) {
      json.BeginObject().Key("database").String(name).Key("name").String(container->name);
      json.Key("partitionKey").Strings(container->settings.partitioning.paths());
      json.Key("analyticalStore").Boolean(container->analytical_since != 0);
      const Totals totals = TotalsOf(store, *container);
      json.Key("documents").Integer(totals.documents).Key("bytes").Integer(totals.bytes);
      json.EndObject();
    }
  }
  WriteJobs(json.EndArray().Key("jobs"), jobs);
  json.EndObject();
  return body;
}

std::string Vitals::Metrics() const {
  MetricsText text;
  text.Begin("start_time_seconds", "When the server started, since the Unix epoch.");
  text.Add({{"version", version}}, static_cast<double>(store::EpochSeconds(started)));
  text.Begin("sequence", "The number of the latest committed change.");
  text.Add({}, static_cast<double>(store.committed()));

  text.Begin("http_responses_total", "HTTP responses, by the class of their status.");
  for (const int hundreds : {2, 3, 4, 5}) {
    text.Add({{"status", Formatted("{}xx", hundreds)}},
             static_cast<double>(http.responses(hundreds)));
  }
  AddContainerMetrics(text, store);
  AddJobMetrics(text, jobs.List());
  return std::move(text).Finish();
}

}  // namespace parallax::api::admin
