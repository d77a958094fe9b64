// The transformations that order rows, or take many of one stream at a time.

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "lang/dataflow/steps.h"
#include "plan/json_path.h"

namespace parallax::lang::dataflow {
namespace {

// One aggregate or pivot in the making.
class Grouping {
 public:
  Grouping(Planner& planner, Stream& input)
      : planner_(planner),
        input_(input),
        binder_(planner, input),
        first_column_(planner.next_column()) {}

  Status BindKeys(const Node* clause) {
    ASSIGN_OR_RETURN(Fields keys, clause != nullptr ? binder_.BindFieldsOf(*clause, {}) : Fields());
    for (Field& key : keys) {
      const Value column = planner_.NewColumn(key.value.type);
      aggregate_.keys.push_back({column.expression->column, KeyOf(key.value)});
      order_.push_back({column.expression, false, true});
      key.value =
          key.value.type.is_json() ? Measure(plan::AggregateFunction::kMin, key.value) : column;
    }
    aggregation_.keys = std::move(keys);
    return {};
  }

  // With a `filter`, over only those rows, and null if the group has none.
  Result<Fields> BindMeasures(std::span<const Node* const> nodes, const ExpressionPtr& filter) {
    aggregation_.filter = filter;
    binder_.aggregation = &aggregation_;
    ASSIGN_OR_RETURN(Fields fields, binder_.BindFields(nodes, {}));
    ExpressionPtr has_rows;
    if (filter)
      has_rows = Measure(plan::AggregateFunction::kMax, {filter, {Kind::kBoolean}}).expression;
    for (Field& each : fields) {
      const std::set<plan::ColumnId> used = FreeColumns(*each.value.expression);
      if (!used.empty() && *used.begin() < first_column_) {
        return Invalid(
            "'{}' uses a column that is neither in groupBy nor in an aggregate, such as first()",
            each.name);
      }
      if (filter) each.value = When(has_rows, each.value);
    }
    return fields;
  }

  // Groups come in the order of their keys. A pattern may match a key too, which then stays.
  Result<Stream> Finish(Fields measures, bool has_pattern) && {
    aggregate_.input = input_.relation;
    for (plan::Window::Column& each : aggregation_.measures) {
      aggregate_.measures.push_back(std::move(each.measure));
    }
    Stream stream{plan::MakeRelation(std::move(aggregate_)), std::move(aggregation_.keys), order_};
    planner_.DefineAll(stream, measures);
    for (Field& each : measures) {
      if (!std::ranges::contains(stream.columns, each.name, &Field::name)) {
        stream.columns.push_back(std::move(each));
      } else if (!has_pattern) {
        return Invalid("there are two columns named '{}'", each.name);
      }
    }
    return stream;
  }

 private:
  Value Measure(plan::AggregateFunction function, const Value& value) {
    Value column = planner_.NewColumn(value.type);
    aggregate_.measures.push_back(
        {column.expression->column, column.expression->type, function, {value.expression}});
    return column;
  }

  Planner& planner_;
  Stream& input_;
  Binder binder_;
  plan::ColumnId first_column_;
  Aggregation aggregation_;
  plan::Aggregate aggregate_;
  std::vector<plan::SortKey> order_;
};

// Those listed in pivotBy(key, [...]), or else all that the key has, as literals.
Result<Values> PivotValues(const StepCall& call, Stream& input, const Node& clause,
                           const Value& key) {
  Values values;
  if (clause.children.size() > 1) {
    const Node& list = clause.children[1];
    ASSIGN_OR_RETURN(const Value array, Binder(call.planner, input).BindConstant(list));
    if (!array.type.is(Kind::kArray) || array.expression->is_null() || clause.children.size() > 2) {
      return InvalidAt(list, "pivotBy takes a key, and an array of its values");
    }
    const auto& json = std::get<std::string>(array.expression->literal);
    for (const auto& [index, item] : plan::ListJson({plan::JsonKind::kArray, json})) {
      values.push_back(FromJson(plan::Text(item.json), key.type));
    }
    RETURN_IF_ERROR(call.planner.CountTerms(values.size()));
    RETURN_IF_ERROR(call.planner.Evaluate(values));
    if (!values.empty()) return values;
  }
  const Value distinct = call.planner.NewColumn(key.type);
  const plan::Aggregate aggregate{input.relation, {{distinct.expression->column, key.expression}}};
  const Stream keys{plan::MakeRelation(aggregate), {}, {{distinct.expression, false, true}}, true};
  ASSIGN_OR_RETURN(const std::vector<Row> rows,
                   call.planner.Fetch(keys, {distinct}, limits::kResultColumns + 1));
  if (rows.size() > limits::kResultColumns) {
    return Fail(ErrorCode::kTooLarge, "the pivot's key has more than {} values",
                limits::kResultColumns);
  }
  for (const Row& row : rows) values.push_back(Constant(key.type, row[0]));
  return values;
}

// In `pattern`, $N stands for the aggregate's name and $V for the key's value.
std::string NamePivoted(std::string_view pattern, std::string_view name, const Value& value) {
  const plan::OwnedValue& literal = value.expression->literal;
  const std::string text = literal.index() == 0 ? "null" : ToText(plan::View(literal), value.type);
  std::string named;
  while (!pattern.empty()) {
    const bool is_mark = pattern.starts_with("$N") || pattern.starts_with("$V");
    named += !is_mark ? pattern.substr(0, 1) : pattern[1] == 'N' ? name : text;
    pattern.remove_prefix(is_mark ? 2 : 1);
  }
  return named;
}

Result<Stream> AddNumberColumn(StepCall& call, const Value& number) {
  ASSIGN_OR_RETURN(const std::span<const Node> outputs, call.Declarations("output"));
  if (outputs.size() != 1) return Invalid("{} needs output(name as long)", call.step.operation);
  ASSIGN_OR_RETURN(const Value value, ConvertAsDeclared(number, outputs[0]));
  Stream& stream = call.inputs[0];
  stream.Put({outputs[0].text, call.planner.Define(stream, value)});
  return std::move(stream);
}

Result<std::vector<plan::SortKey>> NeedOrder(const StepCall& call, Stream& stream) {
  ASSIGN_OR_RETURN(std::vector<plan::SortKey> order, call.Order(stream));
  if (order.empty()) return Invalid("{} needs asc(...) or desc(...)", call.step.operation);
  return order;
}

// With no offsets, it is from the first row to the row and its peers.
Result<plan::Frame> FrameOf(const StepCall& call) {
  plan::Frame frame;
  for (const auto& [name, bound] :
       {std::pair("startRowOffset", &frame.first), {"endRowOffset", &frame.last}}) {
    if (call.node.FindOption(name) == nullptr) continue;
    ASSIGN_OR_RETURN(const std::int64_t offset, call.Option<std::int64_t>(name));
    *bound = std::max(offset, -INT64_MAX);
  }
  if (frame.first && frame.last && frame.first > frame.last)
    return Invalid("startRowOffset is after endRowOffset");
  return frame.first || frame.last ? frame : plan::Frame{std::nullopt, 0, true};
}

}  // namespace

Result<Stream> BindAggregate(StepCall& call) {
  Grouping grouping(call.planner, call.inputs[0]);
  RETURN_IF_ERROR(grouping.BindKeys(call.node.FindClause("groupBy")));
  ASSIGN_OR_RETURN(Fields measures, grouping.BindMeasures(call.Rest({"groupBy"}), nullptr));
  return std::move(grouping).Finish(std::move(measures), call.node.FindClause("each") != nullptr);
}

Result<Stream> BindPivot(StepCall& call) {
  Stream& input = call.inputs[0];
  ASSIGN_OR_RETURN(const Node* clause, call.NeedClause("pivotBy"));
  ASSIGN_OR_RETURN(Value key, Binder(call.planner, input).BindAs(clause->children[0], Kind::kNull));
  key = call.planner.Define(input, key.type.is_json() ? Convert(key, {Kind::kString}) : key);
  ASSIGN_OR_RETURN(const Values values, PivotValues(call, input, *clause, key));
  ASSIGN_OR_RETURN(const std::string pattern, call.Option<std::string>("columnNaming", "$N$V"));
  ASSIGN_OR_RETURN(const bool is_lateral, call.Option("lateral", true));
  if (!pattern.contains("$V")) return Invalid("columnNaming must have $V, for the key's value");
  Grouping grouping(call.planner, input);
  RETURN_IF_ERROR(grouping.BindKeys(call.node.FindClause("groupBy")));
  std::vector<Fields>
      runs;  // One for each value if it is lateral, and otherwise for each aggregate.
  for (std::size_t v = 0; v < values.size(); ++v) {
    const ExpressionPtr is_value =
        plan::Test(Function::kNot,
                   {plan::Test(Function::kIsDistinct, {key.expression, values[v].expression})});
    ASSIGN_OR_RETURN(Fields fields,
                     grouping.BindMeasures(call.Rest({"groupBy", "pivotBy"}), is_value));
    runs.resize(is_lateral ? values.size() : fields.size());
    for (std::size_t f = 0; f < fields.size(); ++f) {
      runs[is_lateral ? v : f].push_back({.name = NamePivoted(pattern, fields[f].name, values[v]),
                                          .value = std::move(fields[f].value),
                                          .is_drifted = clause->children.size() == 1});
    }
  }
  Fields columns;
  for (Fields& run : runs) std::ranges::move(run, std::back_inserter(columns));
  return std::move(grouping).Finish(std::move(columns), false);
}

Result<Stream> BindWindow(StepCall& call) {
  Stream& stream = call.inputs[0];
  Binder binder(call.planner, stream);
  Aggregation aggregation{.is_window = true};
  if (const Node* over = call.node.FindClause("over")) {
    ASSIGN_OR_RETURN(Fields keys, binder.BindFieldsOf(*over, {}));
    call.planner.DefineAll(stream, keys);
    for (Field& key : keys) {
      aggregation.shape.partition.push_back(KeyOf(key.value));
      if (FindNamed(stream.columns, key.name) == nullptr) stream.Put(std::move(key));
    }
  }
  ASSIGN_OR_RETURN(aggregation.shape.order, call.Order(stream));
  ASSIGN_OR_RETURN(aggregation.shape.frame, FrameOf(call));
  const bool counts_rows = !aggregation.shape.frame.has_peers;
  if (!counts_rows && aggregation.shape.order.empty()) aggregation.shape.frame = {};
  binder.aggregation = &aggregation;
  ASSIGN_OR_RETURN(Fields columns, binder.BindFields(call.Rest({"over", "asc", "desc"}), {}));
  for (plan::Window::Column& each : aggregation.measures) {
    const bool has_frame = each.measure.function < plan::AggregateFunction::kRowNumber;
    if (counts_rows && has_frame) each.order.append_range(call.planner.OrderOf(stream));
  }
  if (!aggregation.measures.empty()) {
    stream.relation =
        plan::MakeRelation(plan::Window{stream.relation, std::move(aggregation.measures)});
  }
  call.planner.DefineAll(stream, columns);
  for (Field& each : columns) stream.Put(std::move(each));
  return std::move(stream);
}

// Rows that tie keep their order.
Result<Stream> BindSort(StepCall& call) {
  Stream& stream = call.inputs[0];
  RETURN_IF_ERROR(call.CheckOnly({"asc", "desc"}));
  ASSIGN_OR_RETURN(const std::vector<plan::SortKey> order, NeedOrder(call, stream));
  stream.order.insert_range(stream.order.begin(), order);
  stream.is_sorted = true;
  return std::move(stream);
}

Result<Stream> BindRank(StepCall& call) {
  RETURN_IF_ERROR(call.CheckOnly({"asc", "desc", "output"}));
  ASSIGN_OR_RETURN(std::vector<plan::SortKey> order, NeedOrder(call, call.inputs[0]));
  ASSIGN_OR_RETURN(const bool is_dense, call.Option<bool>("dense"));
  using enum plan::AggregateFunction;
  return AddNumberColumn(call, call.planner.Number(call.inputs[0], std::move(order), {},
                                                   is_dense ? kDenseRank : kRank));
}

Result<Stream> BindKeyGenerate(StepCall& call) {
  RETURN_IF_ERROR(call.CheckOnly({"output"}));
  ASSIGN_OR_RETURN(const std::int64_t start, call.Option<std::int64_t>("startAt", 1));
  ASSIGN_OR_RETURN(const std::int64_t step, call.Option<std::int64_t>("stepValue", 1));
  Stream& stream = call.inputs[0];
  const bool has_order = !stream.order.empty();
  Value key = call.planner.Number(stream, stream.order);
  if (!has_order) stream.order = {{key.expression}};
  using Change = std::pair<Function, std::int64_t>;
  for (const auto& [function, by] :
       {Change(Function::kSubtract, 1), {Function::kMultiply, step}, {Function::kAdd, start}}) {
    key = Make(key.type, function, {key.expression, plan::Integer(by)});
  }
  return AddNumberColumn(call, key);
}

}  // namespace parallax::lang::dataflow
