#pragma once

#include "api/admin/metrics_route.h"
#include "api/admin/sql_route.h"
#include "api/admin/status_routes.h"
#include "api/common/account_key.h"
#include "api/common/backpressure.h"
#include "audit/log.h"
#include "base/thread_pool.h"
#include "engine/engine.h"
#include "index/indexes.h"
#include "jobs/runtime.h"
#include "kusto/tables.h"
#include "lake/lake.h"
#include "net/http.h"
#include "store/store.h"

namespace parallax::backup {
class Snapshots;
}

namespace parallax::flow {
class Flows;
}

namespace parallax::jobs::link {
class Links;
}

namespace parallax::api::admin {

struct SparkRoutes;

// Parallax's own routes, under /api and at /metrics. Thread-safe. What it is given must outlive
// every request.
struct AdminApi {
  static bool Serves(std::string_view path) {
    return path == "/api" || path.starts_with("/api/") || path == "/metrics";
  }

  void Handle(const net::Request& request, net::Reply reply) const;

  store::Store& store;
  index::Indexes& indexes;
  lake::Lake& lake;
  engine::Engine& engine;
  SqlRoutes& sql;
  SparkRoutes& spark;
  parallax::kusto::Tables& kusto_tables;
  jobs::Runtime& jobs;
  flow::Flows& flows;
  jobs::link::Links& links;
  backup::Snapshots& snapshots;
  Backpressure& backpressure;
  const Vitals& vitals;
  const MetricsRoute& metrics;
  AccountKey& key;
  audit::Log& audit;
  ThreadPool& workers;
  ThreadPool& analytics_workers;
};

net::Response ErrorResponse(const Error& error);

}  // namespace parallax::api::admin
