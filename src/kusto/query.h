#pragma once

#include <optional>
#include <set>
#include <stop_token>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "kusto/entity.h"
#include "kusto/service.h"
#include "lang/kql/compiler.h"

namespace parallax::kusto {

// One request as it runs.
struct Call {
  Service& service;
  const Request& request;
  plan::Ticks now = 0;
  std::stop_token stop;
};

// What a query can name beside the entities that are stored.
struct Extras {
  std::optional<kql::Entity> command_results;  // For $command_results.
  const Entity* draft = nullptr;  // Of the request's database. It hides any other of its name.
  std::set<store::ContainerId>* containers_read = nullptr;  // Gains those of the tables it names.
};

[[nodiscard]] Result<kql::Program> Compile(const Call& call, std::string_view database,
                                           std::string_view text, const Extras& extras = {});

std::vector<kql::Column> ColumnsOf(const plan::Query& query);

// Those of a table, a container or a view.
[[nodiscard]] Result<std::vector<kql::Column>> FindColumns(const Call& call,
                                                           const Directory& directory,
                                                           std::string_view name);

}  // namespace parallax::kusto
