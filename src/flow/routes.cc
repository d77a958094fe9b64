#include "flow/routes.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "flow/connectors/draft.h"
#include "flow/delivery.h"

namespace parallax::flow {
namespace {

bool AreOnePlace(const Endpoint& a, const Endpoint& b) {
  return a.kind == b.kind && std::tie(a.shown, a.location.location, a.connection, a.file_name) ==
                                 std::tie(b.shown, b.location.location, b.connection, b.file_name);
}

Status CheckSink(const Services& services, const Endpoint& sink) {
  if (sink.is_files()) return FindFolder(services, sink).transform([](const external::Place&) {});
  if (sink.kind == Endpoint::Kind::kPostgres) return {};
  const auto catalog = services.store.catalog();
  RETURN_IF_ERROR(catalog->FindDatabase(sink.database));
  if (sink.kind == Endpoint::Kind::kKustoTable) return {};
  const auto container = catalog->FindContainer(sink.database, sink.name);
  return container ? (*container)->CheckWritable() : store::CheckName("container", sink.name);
}

Status CheckCanFollow(const Binding& binding, const Binding::Sink& sink) {
  const Endpoint& place = sink.endpoint;
  if (std::ranges::any_of(binding.sources,
                          [&](const auto& source) { return AreOnePlace(source.second, place); }))
    return Fail(ErrorCode::kInvalidArgument, "a continuous flow cannot write to {}, which it reads",
                place.shown);
  if (RecordsChanges(binding, sink)) {
    if (!place.file_name.empty())
      return Fail(ErrorCode::kUnsupported,
                  "a record of changes cannot be one named file, which each write would replace");
    if (sink.lineage.is_row_by_row) return {};
    return Fail(ErrorCode::kUnsupported,
                "in a continuous flow, captured changes can only be taken row by row: turn the "
                "source's capture "
                "options off, and the result is kept up to date");
  }
  // Each of those would take the other's rows for strays.
  const bool owns_all = place.truncates || (place.kind != Endpoint::Kind::kContainer &&
                                            place.kind <= Endpoint::Kind::kDelta);
  if (owns_all && std::ranges::count_if(binding.sinks, [&](const auto& other) {
                    return AreOnePlace(other.endpoint, place);
                  }) > 1)
    return Fail(ErrorCode::kInvalidArgument,
                "a continuous flow can have one sink for {}: join the streams with union",
                place.shown);
  return {};
}

void AddName(std::string& list, const std::string& name) {
  list.append(list.empty() ? "" : ", ").append(name);
}

}  // namespace

Result<Routes> SurveyRoutes(const Services& services, const Binding& binding, bool is_continuous) {
  if (binding.sinks.empty()) return Fail(ErrorCode::kInvalidArgument, "the script has no sink");
  Routes routes;
  const auto catalog = services.store.catalog();
  for (const auto& [step, source] : binding.sources) {
    AddName(routes.source, source.shown);
    if (source.is_files()) continue;
    const auto container = catalog->FindContainer(source.database, source.name);
    if (!container) return BlameStep(*binding.script->Find(step), container.error());
    if (is_continuous || source.is_feed) routes.followed.push_back((*container)->id);
    routes.needs_history |= is_continuous || source.captures();
  }
  for (const Binding::Sink& sink : binding.sinks) {
    AddName(routes.target, sink.endpoint.shown);
    Status checked = CheckSink(services, sink.endpoint);
    if (checked && is_continuous) checked = CheckCanFollow(binding, sink);
    if (!checked) return BlameStep(*sink.step, checked.error());
  }
  return routes;
}

}  // namespace parallax::flow
