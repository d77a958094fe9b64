#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

#include "api/admin/admin_api.h"
#include "api/admin/spark_routes.h"
#include "api/cosmos/cosmos_api.h"
#include "api/kusto/kusto_api.h"
#include "api/mongo/mongo_api.h"
#include "api/studio/studio_api.h"
#include "api/tds/tds_api.h"
#include "backup/snapshots.h"
#include "base/thread_pool.h"
#include "cli/server_parts.h"
#include "net/http.h"
#include "summary/column_source.h"

namespace parallax::cli {

// The protocols, over a server's parts, which must outlive this.
struct ServerApis {
  static constexpr std::size_t kWorkers = 16 + region::kMostRegions;  // Each holds one to wait.
  static constexpr std::size_t kConcurrentQueries = 16;

  // Words an error as the API that has `path` would.
  static net::Response Refuse(std::string_view path, const Error& error);

  // What a server answers while it is starting or stopping, which is the `phase`.
  static net::Response AnswerWhile(std::string_view phase, std::string_view path);

  // Gives an HTTP request to the API that has its path.
  void Handle(const net::Request& request, net::Reply reply);
  // As net::ServerOptions::screen.
  [[nodiscard]] Status Screen(const net::Request& request) const;
  // As net::ServerOptions::is_vital.
  static bool IsVital(const net::Request& request);
  // As net::HttpServer::Observer.
  void Observe(const net::Request& request, int status, std::chrono::nanoseconds elapsed);

  const ServerSettings& settings;
  StorageParts& storage;
  AnalyticsParts& analytics;
  JobParts& jobs;

  store::Store& store = *storage.store;
  api::AccountKey& key = *storage.key;
  audit::Log& audit = *storage.audit;
  lake::Lake& lake = *analytics.lake;
  api::Backpressure& backpressure = *analytics.backpressure;
  const api::cosmos::SettingsCheck keeps_archive = [this](const store::Container& container,
                                                          const store::ContainerSettings& changed) {
    return lake.CheckKeepsArchive(container, changed.analytical_ttl_seconds);
  };

  // Their work uses the APIs, so once a request has been handled, these must be reset first.
  std::optional<ThreadPool> workers{std::in_place, "worker", kWorkers, Priority::kNormal};
  std::optional<ThreadPool> query_workers{std::in_place, "query", kConcurrentQueries,
                                          Priority::kBackground};

  const summary::Columns columns{store, lake, *analytics.engine};
  const api::cosmos::CosmosApi cosmos{store, *analytics.indexes,
                                      // No query of documents may wait for an object store.
                                      settings.lake.object_store.empty() ? &columns : nullptr,
                                      *analytics.collections, *jobs.runtime, backpressure,
                                      keeps_archive, key, audit, *storage.node, *workers};
  api::admin::SqlRoutes sql_routes{*analytics.sql};
  api::admin::SparkRoutes spark_routes{{store, lake},
                                       {analytics.sql->definitions(), storage.files->locations()}};
  api::admin::Vitals vitals{store, *jobs.runtime, *storage.node, PARALLAX_VERSION};
  api::admin::MetricsRoute metrics{vitals,
                                   *analytics.indexes,
                                   lake,
                                   *analytics.engine,
                                   backpressure,
                                   settings.data,
                                   settings.lake.folder,
                                   settings.memory_bytes};
  backup::Snapshots snapshots{
      {store, lake, settings.data, settings.copies, storage.files->locations().warehouse()}};
  const api::admin::AdminApi admin{.store = store,
                                   .indexes = *analytics.indexes,
                                   .lake = lake,
                                   .engine = *analytics.engine,
                                   .sql = sql_routes,
                                   .spark = spark_routes,
                                   .kusto_tables = *analytics.kusto_tables,
                                   .jobs = *jobs.runtime,
                                   .flows = *jobs.flows,
                                   .links = *jobs.links,
                                   .snapshots = snapshots,
                                   .backpressure = backpressure,
                                   .vitals = vitals,
                                   .metrics = metrics,
                                   .key = key,
                                   .audit = audit,
                                   .workers = *workers,
                                   .analytics_workers = *query_workers};
  const api::kusto::KustoApi kusto{*analytics.kql, key, *workers, *query_workers};
  api::studio::StudioApi studio{
      store, lake, *analytics.kusto_tables, backpressure, key, audit, *workers, settings.data};
  api::tds::TdsApi tds{*analytics.sql, settings.allows_plain_text};
  api::mongo::MongoApi mongo{{*analytics.collections, backpressure, key, audit, keeps_archive,
                              settings.data / "spill", settings.allows_plain_text, PARALLAX_VERSION,
                              std::chrono::seconds(settings.arguments.query_timeout_seconds)}};
};

}  // namespace parallax::cli
