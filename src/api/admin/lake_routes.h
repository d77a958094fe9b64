#pragma once

#include <initializer_list>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "document/parser.h"
#include "index/indexes.h"
#include "lake/lake.h"
#include "store/store.h"

namespace parallax::engine {
class Engine;
}
namespace parallax::sql {
class Service;
}

// The routes under /api/lake/DB/CONTAINER. docs/analytical-store.md gives their bodies.
namespace parallax::api::admin {

struct LakeCall {
  store::Store& store;
  index::Indexes& indexes;
  lake::Lake& lake;
  engine::Engine& engine;
  sql::Service& sql;
  const store::Container& container;
  std::string_view body;
  std::stop_token stop;
};

// Parses a body that may have only these properties. The arrays are all of strings.
using BodyProperty = std::pair<std::string_view, document::Type>;
[[nodiscard]] Result<const document::Value*> ReadBody(document::Parser& parser,
                                                      std::string_view body,
                                                      std::initializer_list<BodyProperty> allowed);

[[nodiscard]] Result<std::string> DescribeTable(const LakeCall& call);
[[nodiscard]] Result<std::string> FlushTable(const LakeCall& call);
[[nodiscard]] Result<std::string> SetAnalyticalTtl(const LakeCall& call);
[[nodiscard]] Result<std::string> SetPartitioning(const LakeCall& call);
[[nodiscard]] Result<std::string> PurgeRows(const LakeCall& call);

}  // namespace parallax::api::admin
