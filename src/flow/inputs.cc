#include "flow/inputs.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "engine/engine.h"
#include "flow/resolver.h"

namespace parallax::flow {

Result<dataflow::Source> Inputs::OpenSource(const dataflow::Step& step) {
  if (moment == nullptr)
    return Fail(ErrorCode::kUnsupported, "an option that depends on data is not supported");
  Result<dataflow::Source> source = Open(step.name);
  return source ? source
                : WithContext(Formatted("source '{}'", Abbreviate(step.name)), source.error());
}

Result<dataflow::Source> Inputs::Open(const std::string& step) {
  const Endpoint& endpoint = moment->endpoint(step);
  const Window window =
      windows.contains(step) ? windows[step] : Window{.through = moment->sequence()};
  dataflow::Source source;
  if (endpoint.is_files() && endpoint.kind != Endpoint::Kind::kJson) {
    ASSIGN_OR_RETURN(source.rows, moment->ReadFiles(step));
    return source;
  }
  if (!endpoint.is_files() && !endpoint.has_system_columns)
    source.hidden = {std::string(lake::kRidColumn), std::string(lake::kTimestampColumn),
                     std::string(lake::kEtagColumn)};
  if (endpoint.reads_columns()) {
    ASSIGN_OR_RETURN(source.rows, moment->ReadTable(step, window));
    // It sorts as the sequence does.
    if (is_row_by_row) source.carried = {std::string(lake::kEtagColumn)};
    source.types_arrays = types_arrays;
    return source;
  }
  ASSIGN_OR_RETURN(const Moment::Reading* reading, moment->Read(step, window));
  // A source that has lost its last document keeps its columns, so that its sinks can be emptied.
  if (window.is_whole() && reading->documents->size() > 0) (*shapes)[step] = reading->shape;
  source.rows = reading->documents->AsRows(
      (*shapes)[step].type(), markers.value_or(Documents::Markers()), endpoint.captures());
  source.hidden.emplace_back(Documents::kMarkerColumn);
  source.hidden.emplace_back(Documents::kSequenceColumn);
  source.has_versions = endpoint.captures();
  if (is_row_by_row || source.has_versions)
    source.carried = {std::string(Documents::kSequenceColumn)};
  if (markers && endpoint.captures()) source.marker = Documents::kMarkerColumn;
  return source;
}

Status Inputs::Run(const plan::Query& query, const std::function<Status(Row)>& sink) {
  return services_.engine.Run(query, sink, stop_);
}

Result<Binding> Binding::Make(const Services& services, const Definition& definition,
                              Parameters parameters, Timestamp now, std::string_view stream) {
  Binding binding{&definition.script, std::move(parameters), plan::ToTicks(now)};
  Inputs constants(services, {});
  const dataflow::Invocation invocation = binding.InvocationWith(constants);
  const auto resolve = [&](const dataflow::Step& step) -> Result<Endpoint> {
    ASSIGN_OR_RETURN(const std::string options, dataflow::ReadOptions(invocation, step));
    Result<Endpoint> endpoint = ResolveEndpoint(definition, step, options, services.files_folder);
    return endpoint ? endpoint : BlameStep(step, endpoint.error());
  };
  std::vector<const dataflow::Step*> sources;
  if (!stream.empty()) sources = dataflow::TraceStream(definition.script, stream).sources;
  for (const dataflow::Step& step : definition.script.steps) {
    if (!stream.empty() || !step.is_sink() || step.is_cache) continue;
    Sink& sink = binding.sinks.emplace_back(&step, Endpoint(),
                                            dataflow::TraceStream(definition.script, step.name));
    ASSIGN_OR_RETURN(sink.endpoint, resolve(step));
    sources.append_range(sink.lineage.sources);
  }
  std::ranges::stable_sort(binding.sinks, {}, [](const Sink& sink) { return sink.endpoint.order; });
  for (const dataflow::Step* step : sources) {
    if (binding.sources.contains(step->name)) continue;
    ASSIGN_OR_RETURN(binding.sources[step->name], resolve(*step));
  }
  return binding;
}

std::unexpected<Error> BlameStep(const dataflow::Step& step, Error error) {
  if (std::string_view message = error.message; lang::syntax::TakePosition(message))
    return std::unexpected(std::move(error));
  return lang::syntax::At(
      step.position,
      WithContext(Formatted("{} '{}'", step.operation, Abbreviate(step.name)), std::move(error)));
}

}  // namespace parallax::flow
