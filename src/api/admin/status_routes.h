#pragma once

#include <string>

#include "base/clock.h"
#include "jobs/runtime.h"
#include "net/http_server.h"
#include "store/store.h"

namespace parallax::api::admin {

// What the server says about itself. Both forms are worked out when asked for, from numbers that
// the server keeps anyway. Thread-safe.
struct Vitals {
  std::string Json() const;     // For GET /api/status.
  std::string Metrics() const;  // For GET /metrics, in Prometheus's text format.

  const store::Store& store;
  jobs::Runtime& jobs;
  const net::HttpServer& http;
  std::string version;
  Timestamp started = store.clock().Now();
  int mongo_port = 0;  // Set before any request comes, if MongoDB clients are served.
};

}  // namespace parallax::api::admin
