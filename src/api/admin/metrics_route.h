#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "api/admin/status_routes.h"
#include "api/common/backpressure.h"
#include "engine/engine.h"
#include "index/indexes.h"
#include "lake/lake.h"
#include "net/load.h"

namespace parallax::api::admin {

// GET /metrics. All but base/meters.h is worked out when asked for. Thread-safe.
struct MetricsRoute {
  struct Listener {
    std::string_view protocol;
    std::function<net::Load()> load;
  };

  std::string Text() const;

  const Vitals& vitals;
  index::Indexes& indexes;
  lake::Lake& lake;
  const engine::Engine& engine;
  Backpressure& backpressure;
  std::filesystem::path data_folder;
  std::filesystem::path lake_folder;  // Or that of its local copy.
  std::size_t memory_budget_bytes = 0;
  std::vector<Listener> listeners{};  // Set before any request comes.
};

}  // namespace parallax::api::admin
