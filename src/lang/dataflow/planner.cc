#include "lang/dataflow/planner.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/folding.h"
#include "lang/dataflow/binder.h"
#include "lang/dataflow/steps.h"
#include "plan/json_path.h"

namespace parallax::lang::dataflow {
namespace {

bool IsLiteral(const Value& value) {
  return value.expression->kind == plan::Expression::Kind::kLiteral;
}

bool HasSubquery(const ExpressionPtr& expression) {
  return expression->relation != nullptr || std::ranges::any_of(expression->arguments, HasSubquery);
}

// Nothing if it is too deep.
std::optional<std::size_t> CountMembers(const Type& type, std::size_t depth) {
  std::size_t count = type.members.size();
  for (const Column& each : type.members) {
    const auto inner =
        depth < limits::kQueryDepth ? CountMembers(each.type, depth + 1) : std::nullopt;
    if (!inner) return std::nullopt;
    count += *inner;
  }
  return count;
}

}  // namespace

void Stream::Put(Field column) {
  const Field* found = FindNamed(columns, column.name);
  if (found == nullptr) return columns.push_back(std::move(column));
  Field& old = columns[found - columns.data()];
  column.streams = std::move(old.streams);
  old = std::move(column);
}

void Reverse(std::vector<plan::SortKey>& order) {
  for (plan::SortKey& key : order) key = {key.value, !key.is_descending, !key.nulls_first};
}

Value Planner::NewColumn(const Type& type) {
  return {plan::Reference(PlanType(type), next_column_++), type};
}

Loop Planner::NewLoop(const Value& array) {
  return {array, std::exchange(next_column_, next_column_ + 2)};
}

Result<Stream> Planner::BindStream(std::string_view name) {
  const Step* step = invocation_.script.Find(name);
  if (step == nullptr) return Invalid("there is no stream named '{}'", Abbreviate(name));
  return Place(step->position, Nested([&] { return BindStep(*step, name); }));
}

Result<Stream> Planner::BindStep(const Step& step, std::string_view name) {
  if (step.inputs.size() > 1 && step.operation != "union") RETURN_IF_ERROR(CountJoin());
  StepCall call(*this, step, name);
  for (const std::string& input : step.inputs) {
    call.first_of_last_input = next_column_;
    ASSIGN_OR_RETURN(call.inputs.emplace_back(), BindStream(input));
  }
  ASSIGN_OR_RETURN(Stream stream, FindOperation(step.operation)->bind(call));
  if (stream.columns.size() > limits::kResultColumns) {
    return Fail(ErrorCode::kTooLarge, "the stream '{}' has more than {} columns", name,
                limits::kResultColumns);
  }
  for (Field& column : stream.columns) {
    if (column.origin.empty()) column.origin = step.name;
    column.streams.emplace_back(name);
  }
  RETURN_IF_ERROR(CountTerms(stream.columns.size()));
  return stream;
}

Result<const Source*> Planner::OpenSource(const Step& step) {
  if (tables_.size() == limits::kQueryTables) {
    return Fail(ErrorCode::kTooLarge, "written out in full, the flow reads more than {} sources",
                limits::kQueryTables);
  }
  if (!sources_.contains(&step)) {
    ASSIGN_OR_RETURN(Source source, invocation_.environment.OpenSource(step));
    sources_.emplace(&step, std::move(source));
  }
  return &sources_.at(&step);
}

Bound Planner::FindParameter(std::string_view name) {
  const std::vector<Parameter>& all = invocation_.script.parameters;
  const auto parameter = std::ranges::find(all, name, &Parameter::name);
  if (parameter == all.end()) return Invalid("the flow has no parameter named '{}'", name);
  if (parameters_.contains(&*parameter)) return parameters_.at(&*parameter);
  Value given;
  if (const auto json = invocation_.parameters.find(name); json != invocation_.parameters.end()) {
    ASSIGN_OR_RETURN(const plan::JsonItem item, plan::ParseJson(json->second));
    given = Constant({Kind::kAny}, {});
    if (item.kind != plan::JsonKind::kNull) given = Constant({Kind::kAny}, std::string(item.json));
  } else if (parameter->fallback) {
    Stream none;
    ASSIGN_OR_RETURN(given, Binder(*this, none).Bind(*parameter->fallback));
  } else {
    return Invalid("the parameter '{}' has no default, and was given no value", name);
  }
  std::array values{given, Convert(given, parameter->type), Convert(given, {Kind::kDouble})};
  RETURN_IF_ERROR(Evaluate(values));
  const auto* real = std::get_if<double>(&values[2].expression->literal);
  if (values[0].expression->is_null() != values[1].expression->is_null() ||
      (parameter->type.is_integer() && real != nullptr && *real != std::trunc(*real))) {
    return Invalid("the parameter '{}' is of the type {}, which {} is not", name,
                   TypeName(parameter->type),
                   Abbreviate(ToText(plan::View(values[0].expression->literal), given.type)));
  }
  return parameters_[&*parameter] = values[1];
}

Value Planner::Define(Stream& stream, Value value) {
  Fields fields{{"", std::move(value)}};
  DefineAll(stream, fields);
  return fields[0].value;
}

void Planner::DefineAll(Stream& stream, Fields& fields) {
  plan::Project project{stream.relation};
  for (Field& field : fields) {
    Value& value = field.value;
    if (!value.is_stored) value = {value.expression, value.type};
    if (value.expression->kind == plan::Expression::Kind::kColumn) continue;
    const ExpressionPtr column = NewColumn(value.type).expression;
    project.columns.push_back({column->column, std::exchange(value.expression, column)});
  }
  if (!project.columns.empty()) stream.relation = plan::MakeRelation(std::move(project));
}

void Planner::Where(Stream& stream, const ExpressionPtr& condition) {
  stream.relation = plan::MakeRelation(plan::Filter{stream.relation, condition});
}

void Planner::Take(Stream& stream, std::int64_t rows) {
  if (stream.is_sorted)
    stream.relation = plan::MakeRelation(plan::Sort{stream.relation, stream.order});
  stream.relation =
      plan::MakeRelation(plan::Limit{.input = stream.relation, .count = plan::Integer(rows)});
}

Value Planner::Number(Stream& stream, std::vector<plan::SortKey> order, Expressions partition,
                      plan::AggregateFunction function) {
  Value number = NewColumn({Kind::kLong});
  const plan::Measure measure{number.expression->column, plan::kInt64, function};
  stream.relation = plan::MakeRelation(
      plan::Window{stream.relation, {{measure, std::move(partition), std::move(order)}}});
  return number;
}

const std::vector<plan::SortKey>& Planner::OrderOf(Stream& stream) {
  if (stream.order.empty()) stream.order = {{Number(stream, {}).expression}};
  return stream.order;
}

Value Planner::Unroll(Stream& stream, const Value& array, bool keeps_empty) {
  // This way only the members that are used are read, and only once.
  if (array.unshaped)
    return Reshape(Unroll(stream, *array.unshaped, keeps_empty), array.type.element());
  ++unrolls_;
  const ExpressionPtr json = NewColumn({Kind::kAny}).expression;
  const ExpressionPtr index = NewColumn({Kind::kLong}).expression;
  stream.relation = plan::MakeRelation(plan::Expand{stream.relation,
                                                    plan::Expansion::kJsonElements,
                                                    {array.expression},
                                                    {json->column, index->column},
                                                    keeps_empty});
  if (!stream.order.empty()) stream.order.push_back({index});
  return Define(stream, FromJson(json, array.type.element()));
}

plan::Query Planner::MakeQuery(const Stream& stream, const Values& outputs) const {
  plan::Query query{.tables = tables_, .root = stream.relation};
  if (stream.is_sorted) query.root = plan::MakeRelation(plan::Sort{query.root, stream.order});
  for (const Value& each : outputs) query.outputs.push_back({"", each.expression});
  return query;
}

Result<std::vector<Row>> Planner::Fetch(Stream stream, const Values& outputs,
                                        std::int64_t most_rows) {
  Take(stream, most_rows);
  std::vector<Row> rows;
  RETURN_IF_ERROR(invocation_.environment.Run(
      MakeQuery(stream, outputs), [&](std::span<const plan::Value> cells) -> Status {
        std::ranges::transform(cells, std::back_inserter(rows.emplace_back()), plan::Own);
        return {};
      }));
  return rows;
}

Status Planner::ObserveColumn(const Stream& stream, const Value& column, Type& shape) {
  return invocation_.environment.Run(
      MakeQuery(stream, {column}), [&](std::span<const plan::Value> row) {
        return row[0].index() == 0 ? Status() : Observe(shape, std::get<std::string_view>(row[0]));
      });
}

Status Planner::Evaluate(std::span<Value> values) {
  plan::Query query{.root = plan::MakeRelation(plan::Values{.rows = {{}}})};
  std::vector<Value*> unknown;
  for (Value& each : values) {
    if (IsLiteral(each)) continue;
    if (!FreeColumns(*each.expression).empty() || HasSubquery(each.expression)) {
      return Invalid("this value must be the same for all rows, so it cannot use a column");
    }
    query.outputs.push_back({"", each.expression});
    unknown.push_back(&each);
  }
  const auto take = [&](const Row& row) -> Status {
    for (std::size_t i = 0; i < row.size(); ++i) {
      *unknown[i] = Constant(unknown[i]->type, row[i]);
    }
    return {};
  };
  if (const std::optional<Row> row = engine::FoldRow(query)) return take(*row);
  RETURN_IF_ERROR(CountTerms(limits::kQueryTerms / 1000));  // Starting a query takes time.
  return invocation_.environment.Run(query, [&](std::span<const plan::Value> cells) {
    Row row;
    std::ranges::transform(cells, std::back_inserter(row), plan::Own);
    return take(row);
  });
}

Status Planner::CountJoin() {
  if (++joins_ <= limits::kQueryJoins) return {};
  return Fail(ErrorCode::kTooLarge, "written out in full, the flow has more than {} joins",
              limits::kQueryJoins);
}

// A function may repeat its arguments, and a structure its members, so either can double at each
// level. An expression's terms are added up only where it is used.
Status Planner::CountValue(const Value& value) {
  constexpr std::size_t kMembersInTerm = 4;
  if (value.expression->terms > limits::kQueryTerms) return CountTerms(value.expression->terms);
  const std::optional<std::size_t> members = CountMembers(value.type, 0);
  if (members) return CountTerms(*members / kMembersInTerm);
  return Fail(ErrorCode::kTooLarge, "a value nests more than {} levels deep", limits::kQueryDepth);
}

Status Planner::CountTerms(std::size_t terms) {
  terms_ += terms;
  if (terms_ > 4 * limits::kQueryTerms || terms > limits::kQueryTerms) {
    return Fail(ErrorCode::kTooLarge, "written out in full, the flow has more than {} terms",
                limits::kQueryTerms);
  }
  if (std::max(depth_, unrolls_) > limits::kQueryDepth) {
    return Fail(ErrorCode::kTooLarge, "the flow nests or chains more than {} levels deep",
                limits::kQueryDepth);
  }
  return {};
}

}  // namespace parallax::lang::dataflow
