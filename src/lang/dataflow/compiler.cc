#include "lang/dataflow/compiler.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "document/json_writer.h"
#include "lang/dataflow/steps.h"

namespace parallax::lang::dataflow {
namespace {

constexpr auto kOwnOptions = std::to_array<std::string_view>(
    {"allowSchemaDrift", "inferDriftedColumnTypes", "limit", "skipDuplicateMapInputs",
     "skipDuplicateMapOutputs", "validateSchema"});

// Other partitioning only tunes Spark, but this kind names a sink's folders.
Status CheckPartitioning(const Step& step) {
  const Node* clause = step.call->FindClause("partitionBy");
  if (!step.is_sink() || clause == nullptr || clause->children.empty() ||
      clause->children[0].literal != plan::OwnedValue("key")) {
    return {};
  }
  return syntax::At(clause->position, Unsupported("partitionBy('key', ...) in a sink"));
}

}  // namespace

Result<CompiledStream> Compile(const Invocation& invocation, std::string_view stream,
                               std::optional<std::int64_t> most_rows) {
  Planner planner(invocation);

  ASSIGN_OR_RETURN(Stream rows, planner.BindStream(stream));
  if (rows.columns.empty()) {
    return syntax::At(invocation.script.Find(stream)->position,
                      Invalid("the stream '{}' has no columns", stream));
  }
  if (most_rows) Planner::Take(rows, *most_rows);
  CompiledStream compiled{.has_marker = rows.marker != nullptr};
  Values outputs;
  const auto add = [&](const Fields& fields, std::vector<Column>& columns) {
    for (const Field& each : fields) {
      columns.push_back({each.name, each.value.type});
      outputs.push_back({plan::Retype(PlanType(each.value.type), each.value.expression)});
    }
  };
  add(rows.columns, compiled.columns);
  if (rows.marker) outputs.push_back({rows.marker});
  add(rows.carried, compiled.carried);
  compiled.query = planner.MakeQuery(rows, outputs);
  for (std::size_t i = 0; i < rows.columns.size(); ++i)
    compiled.query.outputs[i].name = rows.columns[i].name;
  return compiled;
}

Result<std::string> ReadOptions(const Invocation& invocation, const Step& step) {
  RETURN_IF_ERROR(CheckPartitioning(step));
  Planner planner(invocation);
  Stream none;
  std::vector<std::string_view> names;
  Values values;
  for (const Node& each : step.call->children) {
    if (!each.is(Node::Form::kOption) || std::ranges::contains(kOwnOptions, each.text)) continue;
    names.push_back(each.text);
    ASSIGN_OR_RETURN(values.emplace_back(),
                     Binder(planner, none).BindAs(each.children[0], Kind::kNull));
  }
  RETURN_IF_ERROR(Place(step.position, planner.Evaluate(values)));
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject();
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::string value;
    AppendJson(value, plan::View(values[i].expression->literal), values[i].type);
    json.Key(names[i]).Json(value);
  }
  json.EndObject();
  return text;
}

}  // namespace parallax::lang::dataflow
