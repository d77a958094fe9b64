#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "base/result.h"
#include "lake/lake.h"
#include "store/store.h"

namespace parallax::engine {
class Engine;
}

namespace parallax::api::admin {

// POST /api/sql. Takes {database, query}; gives {columns: [{name, type}], rows: [[...]]}.
// Blocks until the query has finished, or `stop` has cancelled it.
[[nodiscard]] Result<std::string> RunSql(const store::Store& store, lake::Lake& lake,
                                         engine::Engine& engine, std::string_view request_body,
                                         const std::stop_token& stop);

}  // namespace parallax::api::admin
