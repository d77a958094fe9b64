// The transformations that read several streams, and reading a cache sink from an expression.

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lang/dataflow/functions.h"
#include "lang/dataflow/steps.h"
#include "plan/shaping.h"

namespace parallax::lang::dataflow {
namespace {

// The condition of a step that reads two streams, over the columns of both.
Result<ExpressionPtr> ConditionOfBoth(const StepCall& call,
                                      std::initializer_list<std::string_view> clauses = {}) {
  Stream both = call.inputs[0];
  both.columns.append_range(call.inputs[1].columns);
  return call.Condition(both, clauses);
}

// The rows keep the marks of the left.
Stream JoinStreams(Planner& planner, plan::JoinKind kind, Stream left, Stream right,
                   ExpressionPtr condition) {
  const Value present = Constant({Kind::kBoolean}, true);
  left.matches = {planner.Define(left, present).expression,
                  planner.Define(right, present).expression};
  left.relation =
      plan::MakeRelation(plan::Join{kind, left.relation, right.relation, std::move(condition)});
  left.columns.append_range(std::move(right.columns));
  left.carried.append_range(std::move(right.carried));
  if (left.order.empty() || right.order.empty()) {
    if (!left.is_sorted) left.order.clear();
  } else {
    left.order.append_range(right.order);
  }
  if (left.marker && (kind == plan::JoinKind::kRight || kind == plan::JoinKind::kFull)) {
    const Value marker =
        Make({Kind::kLong}, Function::kCoalesce, {left.marker, plan::Option(Marker::kInsert)});
    left.marker = planner.Define(left, marker).expression;
  }
  return left;
}

// If the condition only says that values of the left equal values of the right, the latter.
std::optional<Expressions> RightKeys(const ExpressionPtr& condition,
                                     plan::ColumnId first_of_right) {
  Expressions keys;
  for (const ExpressionPtr& test : plan::Conjuncts(condition)) {
    if (test->kind != plan::Expression::Kind::kCall || test->function != Function::kEqual)
      return {};
    const std::set<plan::ColumnId> a = FreeColumns(*test->arguments[0]);
    const std::set<plan::ColumnId> b = FreeColumns(*test->arguments[1]);
    if (a.empty() || b.empty()) return {};
    const bool is_reversed = *a.begin() >= first_of_right;
    if (*(is_reversed ? b : a).rbegin() >= first_of_right) return {};
    if (*(is_reversed ? a : b).begin() < first_of_right) return {};
    keys.push_back(test->arguments[is_reversed ? 0 : 1]);
  }
  return keys;
}

void KeepFirstOfEach(Planner& planner, Stream& stream, Expressions keys,
                     std::vector<plan::SortKey> order) {
  const Value place = planner.Number(stream, std::move(order), std::move(keys));
  Planner::Where(stream, plan::Test(Function::kEqual, {place.expression, plan::Integer(1)}));
}

// A column of a union, and its value in each branch that has one.
struct UnionColumn {
  Field field;
  std::vector<std::optional<Value>> values;
};

std::vector<UnionColumn> AlignColumns(const std::vector<Stream>& inputs, Fields Stream::* list,
                                      bool by_name) {
  std::vector<UnionColumn> columns;
  Fields names;
  for (std::size_t branch = 0; branch < inputs.size(); ++branch) {
    const Fields& fields = inputs[branch].*list;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Field* named = by_name ? FindNamed(names, fields[i].name) : nullptr;
      std::size_t place = !by_name ? i : named != nullptr ? named - names.data() : names.size();
      if (place >= columns.size() || columns[place].values[branch]) {
        place = columns.size();
        columns.push_back({fields[i], std::vector<std::optional<Value>>(inputs.size())});
        names.push_back({fields[i].name});
      }
      columns[place].values[branch] = fields[i].value;
    }
  }
  return columns;
}

class UnionBuilder {
 public:
  UnionBuilder(Planner& planner, const std::vector<Stream>& inputs) : planner_(planner) {
    for (const Stream& input : inputs) all_.branches.push_back({input.relation});
  }

  // Adds a column. `value_in` gives its value, or nothing, for the number of a branch.
  template <typename ValueIn>
  Value Add(ValueIn value_in) {
    Values values;
    for (std::size_t i = 0; i < all_.branches.size(); ++i) {
      values.push_back(std::optional<Value>(value_in(i)).value_or(Constant({}, {})));
    }
    Value column = planner_.NewColumn(ConvertToCommon(values, true).value_or(Type()));
    all_.columns.push_back(column.expression->column);
    for (std::size_t i = 0; i < values.size(); ++i)
      all_.branches[i].values.push_back(values[i].expression);
    return column;
  }

  Fields AddAll(std::vector<UnionColumn> columns) {
    Fields fields;
    for (UnionColumn& each : columns) {
      each.field.value = Add([&](std::size_t i) { return each.values[i]; });
      fields.push_back(std::move(each.field));
    }
    return fields;
  }

  plan::RelationPtr Finish() && { return plan::MakeRelation(std::move(all_)); }

 private:
  Planner& planner_;
  plan::Union all_;
};

// Each branch's rows follow those of the one before. Empty unless all of them have an order.
std::vector<plan::SortKey> OrderOfUnion(UnionBuilder& builder, const std::vector<Stream>& inputs) {
  const Value branch = builder.Add(
      [](std::size_t i) { return Constant({Kind::kLong}, static_cast<std::int64_t>(i)); });
  if (std::ranges::any_of(inputs, [](const Stream& each) { return each.order.empty(); })) return {};
  std::vector<plan::SortKey> order{{branch.expression}};
  for (std::size_t own = 0; own < inputs.size(); ++own) {
    for (plan::SortKey key : inputs[own].order) {
      const Value value{key.value, TypeOf(key.value->type)};
      key.value =
          builder.Add([&](std::size_t i) { return i == own ? std::optional(value) : std::nullopt; })
              .expression;
      order.push_back(key);
    }
  }
  return order;
}

// output() and outputs() are worked out at once, so that even an option can use them.
Bound ReadWholeCache(Planner& planner, Stream cache, const Value& row, bool gives_all) {
  constexpr std::int64_t kMostRows = 100'000;
  cache.is_sorted = !cache.order.empty();
  ASSIGN_OR_RETURN(const std::vector<Row> rows,
                   planner.Fetch(cache, {row}, gives_all ? kMostRows + 1 : 1));
  if (!gives_all) return Constant(row.type, rows.empty() ? plan::OwnedValue() : rows[0][0]);
  std::string json;
  for (const Row& each : rows)
    json.append(json.empty() ? "" : ",").append(std::get<std::string>(each[0]));
  if (std::ssize(rows) > kMostRows || json.size() > limits::kQueryBytes) {
    return Fail(ErrorCode::kTooLarge,
                "outputs() gives no more than {} rows or {} bytes; use lookup()", kMostRows,
                limits::kQueryBytes);
  }
  return Constant(ArrayOf(row.type), Formatted("[{}]", json));
}

Status KeepMatches(Binder& binder, const Step& sink, const Node& node, Stream& cache) {
  ASSIGN_OR_RETURN(const std::vector<std::string> keys,
                   StepCall(binder.planner(), sink, sink.name).Strings("keys"));
  if (keys.empty() || keys.size() != node.children.size()) {
    return Invalid("{}() takes a value for each of the cache's keys, of which it has {}", node.text,
                   keys.size());
  }
  Expressions tests;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Field* key = FindNamed(cache.columns, keys[i]);
    if (key == nullptr) return Invalid("the cache '{}' has no column '{}'", sink.name, keys[i]);
    ASSIGN_OR_RETURN(const Value sought, binder.Bind(node.children[i]));
    std::array pair{key->value, sought};
    RETURN_IF_ERROR(ConvertToCompare(pair));
    tests.push_back(plan::Test(Function::kEqual, {KeyOf(pair[0]), KeyOf(pair[1])}));
  }
  Planner::Where(cache, plan::Test(Function::kAnd, std::move(tests)));
  return {};
}

}  // namespace

Result<Stream> BindJoin(StepCall& call) {
  using enum plan::JoinKind;
  ASSIGN_OR_RETURN(const std::size_t type,
                   call.Choice("joinType", {"inner", "left", "right", "outer", "cross",
                                            "left_outer", "right_outer", "full"}));
  RETURN_IF_ERROR(call.Choice("matchType", {"exact"}));
  ASSIGN_OR_RETURN(const bool ignores_spaces, call.Option<bool>("ignoreSpaces"));
  if (ignores_spaces) return Unsupported("ignoreSpaces, which is for fuzzy joins,");
  ASSIGN_OR_RETURN(ExpressionPtr condition, ConditionOfBoth(call));
  constexpr std::array kKinds = {kInner, kLeft, kRight, kFull, kInner, kLeft, kRight, kFull};
  call.inputs[0].is_sorted = false;
  return JoinStreams(call.planner, kKinds[type], std::move(call.inputs[0]),
                     std::move(call.inputs[1]), std::move(condition));
}

Result<Stream> BindLookup(StepCall& call) {
  Planner& planner = call.planner;
  Stream& left = call.inputs[0];
  Stream& right = call.inputs[1];
  ASSIGN_OR_RETURN(const bool takes_all,
                   call.Option("multiple", call.node.FindOption("pickup") == nullptr));
  ASSIGN_OR_RETURN(const std::size_t pickup, call.Choice("pickup", {"any", "first", "last"}));
  ASSIGN_OR_RETURN(const ExpressionPtr condition, ConditionOfBoth(call, {"asc", "desc"}));
  if (takes_all) return JoinStreams(planner, plan::JoinKind::kLeft, left, right, condition);
  ASSIGN_OR_RETURN(std::vector<plan::SortKey> order, call.Order(right));
  order.append_range(planner.OrderOf(right));
  if (pickup == 2) Reverse(order);
  if (std::optional<Expressions> keys = RightKeys(condition, call.first_of_last_input)) {
    KeepFirstOfEach(planner, right, *std::move(keys), std::move(order));
    return JoinStreams(planner, plan::JoinKind::kLeft, left, right, condition);
  }
  const Value identity = planner.Number(left, {});
  Stream joined = JoinStreams(planner, plan::JoinKind::kLeft, left, right, condition);
  KeepFirstOfEach(planner, joined, {identity.expression}, std::move(order));
  return joined;
}

Result<Stream> BindExists(StepCall& call) {
  ASSIGN_OR_RETURN(const bool is_negated, call.Option<bool>("negate"));
  ASSIGN_OR_RETURN(const ExpressionPtr condition, ConditionOfBoth(call));
  Planner::Where(call.inputs[1], condition);
  const ExpressionPtr exists = plan::Subquery(plan::kBoolean, plan::Expression::Kind::kExists,
                                              call.inputs[1].relation, condition->terms, {});
  Planner::Where(call.inputs[0], is_negated ? plan::Test(Function::kNot, {exists}) : exists);
  return std::move(call.inputs[0]);
}

Result<Stream> BindUnion(StepCall& call) {
  RETURN_IF_ERROR(call.CheckOnly({}));
  ASSIGN_OR_RETURN(const bool by_name, call.Option("byName", true));
  const std::vector<Stream>& inputs = call.inputs;
  UnionBuilder builder(call.planner, inputs);
  Stream stream{.columns = builder.AddAll(AlignColumns(inputs, &Stream::columns, by_name)),
                .order = OrderOfUnion(builder, inputs),
                .carried = builder.AddAll(AlignColumns(inputs, &Stream::carried, true))};
  if (std::ranges::any_of(inputs, [](const Stream& each) { return each.marker != nullptr; })) {
    stream.marker =
        builder.Add([&](std::size_t i) { return Value{inputs[i].MarkerOrInsert(), {Kind::kLong}}; })
            .expression;
  }
  stream.has_error =
      builder
          .Add([&](std::size_t i) {
            return Value{inputs[i].has_error ? inputs[i].has_error : plan::Boolean(false),
                         {Kind::kBoolean}};
          })
          .expression;
  stream.relation = std::move(builder).Finish();
  RETURN_IF_ERROR(
      call.planner.CountTerms(inputs.size() * (stream.columns.size() + stream.order.size())));
  return stream;
}

Bound BindCacheCall(Binder& binder, const Node& node) {
  Planner& planner = binder.planner();
  const Step* sink = planner.invocation().script.Find(node.stream);
  if (sink == nullptr || !sink->is_cache)
    return Invalid("there is no cache sink named '{}'", node.stream);
  ASSIGN_OR_RETURN(Stream cache, planner.BindStream(sink->name));
  const Value row = planner.Define(cache, MakeStruct(cache.columns));
  if ((node.text == "output" || node.text == "outputs") && node.children.empty()) {
    return ReadWholeCache(planner, std::move(cache), row, node.text == "outputs");
  }
  const bool gives_all = node.text == "mlookup";
  if (!gives_all && node.text != "lookup") {
    return Invalid("a cache has lookup(key), mlookup(key), output() and outputs()");
  }
  if (binder.loop_depth > 0) return Unsupported("a lookup in a loop, such as map(),");
  RETURN_IF_ERROR(planner.CountJoin());
  plan::Measure measure{
      planner.next_column(), plan::kText, plan::AggregateFunction::kFirst, {row.expression}};
  const Value found = planner.NewColumn(row.type);
  measure.order = planner.OrderOf(cache);
  if (gives_all) {
    measure.function = plan::AggregateFunction::kJoinText;
    measure.arguments.push_back(plan::Text(","));
  }
  RETURN_IF_ERROR(KeepMatches(binder, *sink, node, cache));
  const ExpressionPtr json = plan::Subquery(
      found.expression->type, plan::Expression::Kind::kScalarSubquery,
      plan::MakeRelation(plan::Aggregate{.input = cache.relation, .measures = {measure}}),
      limits::kQueryTerms / limits::kQueryTables, {found.expression});
  return gives_all ? Bracketed(json, row.type) : Value{json, row.type};
}

}  // namespace parallax::lang::dataflow
