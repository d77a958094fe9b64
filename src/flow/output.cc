#include "flow/output.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace parallax::flow {
namespace {

bool HoldsArray(const dataflow::Column& column) {
  return column.type.is(dataflow::Kind::kArray) ||
         std::ranges::any_of(column.type.members, HoldsArray);
}

// Parquet needs the types of an array's elements. Finding them is worth it only if one gets there.
Result<dataflow::CompiledStream> CompileSink(const Binding& binding, const Binding::Sink& sink,
                                             Inputs& inputs) {
  inputs.is_row_by_row = sink.lineage.is_row_by_row;
  inputs.types_arrays = false;
  auto stream = dataflow::Compile(binding.InvocationWith(inputs), sink.step->name);
  const Endpoint::Kind kind = sink.endpoint.kind;
  inputs.types_arrays = stream &&
                        (kind == Endpoint::Kind::kDelta || kind == Endpoint::Kind::kParquet) &&
                        std::ranges::any_of(stream->columns, HoldsArray) &&
                        std::ranges::any_of(sink.lineage.sources, [&](const auto* source) {
                          return binding.sources.at(source->name).reads_columns();
                        });
  if (!inputs.types_arrays) return stream;
  return dataflow::Compile(binding.InvocationWith(inputs), sink.step->name);
}

}  // namespace

Result<Output> Output::Compile(const Binding& binding, const Binding::Sink& sink, Inputs& inputs) {
  Output output(sink.endpoint, inputs);
  dataflow::CompiledStream& stream = output.stream_;
  ASSIGN_OR_RETURN(stream, CompileSink(binding, sink, inputs));
  for (const std::string& key : sink.endpoint.keys) {
    auto column = std::ranges::find(stream.columns, key, &dataflow::Column::name);
    if (column == stream.columns.end())
      column = std::ranges::find(stream.columns, FoldCase(key),
                                 [](const auto& each) { return FoldCase(each.name); });
    if (column == stream.columns.end())
      return Fail(ErrorCode::kInvalidArgument, "the key '{}' is not among the sink's columns",
                  Abbreviate(key));
    output.keys_.push_back(column - stream.columns.begin());
  }
  // Where order matters and the script gives none, rows come in the order in which their documents
  // were written.
  plan::Query& query = stream.query;
  const bool needs_order =
      sink.endpoint.alters() ||
      std::ranges::any_of(sink.lineage.sources, [&](const dataflow::Step* source) {
        return binding.sources.at(source->name).captures();
      });
  output.is_sorted_ = std::holds_alternative<plan::Sort>(query.root->node);
  std::vector<plan::SortKey> order;
  for (const plan::Output& each : std::span(query.outputs).last(stream.carried.size()))
    order.push_back({each.value});
  if (needs_order && !order.empty() && !output.is_sorted_)
    query.root = plan::MakeRelation(plan::Sort{query.root, std::move(order)});
  query.outputs.resize(query.outputs.size() - stream.carried.size());
  return output;
}

Result<Marker> Output::Allow(Marker marker) const {
  constexpr auto kWords =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"an insert", "insertable"},
                                                                    {"an update", "updateable"},
                                                                    {"an upsert", "upsertable"},
                                                                    {"a delete", "deletable"}});
  const std::array allows{sink_.is_insertable, sink_.is_updateable, sink_.is_upsertable,
                          sink_.is_deletable};
  if (allows[std::to_underlying(marker)]) return marker;
  if (marker != Marker::kDelete && sink_.is_upsertable) return Marker::kUpsert;
  const auto& [action, option] = kWords[std::to_underlying(marker)];
  return Fail(ErrorCode::kInvalidArgument, "a row is marked for {}, and the sink is not {}", action,
              option);
}

Status Output::Run(const std::function<Status(Row, Marker)>& take) const {
  const std::size_t width = stream_.columns.size();
  const Marker usual = sink_.is_upsertable ? Marker::kUpsert : Marker::kInsert;
  return inputs_.Run(stream_.query, [&](Row row) -> Status {
    ASSIGN_OR_RETURN(
        const Marker marker,
        Allow(stream_.has_marker ? static_cast<Marker>(std::get<std::int64_t>(row[width]))
                                 : usual));
    return take(row.first(width), marker);
  });
}

}  // namespace parallax::flow
