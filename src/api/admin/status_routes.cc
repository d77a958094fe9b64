#include "api/admin/status_routes.h"

#include <ranges>

#include "api/admin/job_routes.h"
#include "document/json_writer.h"

namespace parallax::api::admin {

ContainerTotals TotalsOf(const store::Store& store, const store::Container& container) {
  const store::LogEnd end = store.EndOfLog(container.id).value_or(store::LogEnd());
  ContainerTotals totals;
  for (store::RangeId range = 0; range < store::kRangesPerContainer; ++range) {
    totals.documents += static_cast<std::int64_t>(end.usage[range].documents);
    totals.bytes += static_cast<std::int64_t>(end.usage[range].bytes);
    totals.transactions += static_cast<std::int64_t>(end.lsns[range]);
  }
  return totals;
}

std::string Vitals::Json() const {
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("version").String(version).Key("uptimeSeconds");
  json.Integer(std::chrono::floor<std::chrono::seconds>(store.clock().Now() - started).count());
  json.Key("sequence").Integer(static_cast<std::int64_t>(store.committed()));
  if (mongo_port != 0) json.Key("mongoPort").Integer(mongo_port);
  WriteRole(json.Key("region"), node, store);
  json.Key("containers").BeginArray();
  for (const auto catalog = store.catalog(); const auto& [name, database] : catalog->databases) {
    for (const auto& container : std::views::values(database.containers)) {
      json.BeginObject().Key("database").String(name).Key("name").String(container->name);
      json.Key("partitionKey").Strings(container->settings.partitioning.paths());
      json.Key("analyticalStore").Boolean(container->analytical_since != 0);
      const ContainerTotals totals = TotalsOf(store, *container);
      json.Key("documents").Integer(totals.documents).Key("bytes").Integer(totals.bytes);
      json.EndObject();
    }
  }
  WriteJobs(json.EndArray().Key("jobs"), jobs);
  json.EndObject();
  return body;
}

}  // namespace parallax::api::admin
