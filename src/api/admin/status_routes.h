#pragma once

#include <cstdint>
#include <string>

#include "api/admin/region_routes.h"
#include "base/clock.h"
#include "jobs/runtime.h"
#include "store/store.h"

namespace parallax::api::admin {

struct ContainerTotals {
  std::int64_t documents = 0;
  std::int64_t bytes = 0;
  std::int64_t transactions = 0;  // One that spans several ranges counts once for each.
};

ContainerTotals TotalsOf(const store::Store& store, const store::Container& container);

// What the server says about itself at GET /api/status. Thread-safe.
struct Vitals {
  std::string Json() const;

  const store::Store& store;
  jobs::Runtime& jobs;
  region::Node& node;
  std::string version;
  Timestamp started = store.clock().Now();
  int mongo_port = 0;  // Set before any request comes, if MongoDB clients are served.
};

}  // namespace parallax::api::admin
