#include "engine/split_aggregate.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/expression_writer.h"
#include "plan/shaping.h"

namespace parallax::engine {
namespace {

using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Function;
using plan::Relation;
using plan::RelationPtr;

// Front ends count their columns from 0.
constexpr plan::ColumnId kFirstPartialColumn = 1U << 30;
constexpr plan::ColumnId kFirstMergedColumn = 1U << 31;

bool AreRepeatable(const plan::Expressions& values) {
  return std::ranges::all_of(values, [](const ExpressionPtr& each) { return IsRepeatable(*each); });
}

bool AreRepeatable(const std::vector<plan::Definition>& definitions) {
  return std::ranges::all_of(
      definitions, [](const plan::Definition& each) { return IsRepeatable(*each.value); });
}

// A partial sum must not overflow where the whole would not.
plan::Type RoomyType(const plan::Type& sum) {
  return sum.is_floating() ? plan::Type{.kind = plan::TypeKind::kDouble, .is_ieee = true}
                           : plan::Decimal(plan::kMaxPrecision, 0);
}

ExpressionPtr Relaxed(const ExpressionPtr& condition, const SplitAggregate::Conditions& settled) {
  plan::Expressions conjuncts;
  for (const ExpressionPtr& conjunct : plan::Conjuncts(condition)) {
    if (!settled.contains(conjunct.get())) {
      conjuncts.push_back(conjunct);
      continue;
    }
    for (const ExpressionPtr& side : conjunct->arguments)
      conjuncts.push_back(plan::IsConstant(*side) ? plan::Boolean(true) : plan::IsNotNull(side));
  }
  return plan::Test(Function::kAnd, std::move(conjuncts));
}

}  // namespace

std::optional<SplitAggregate> SplitAggregate::Find(const plan::Query& query) {
  std::vector<const Relation*> path;
  for (const Relation* at = query.root.get(); at != nullptr; at = InputOf(*at).get())
    path.push_back(at);
  const auto lowest = std::ranges::find_last_if(
      path, [](const Relation* at) { return std::holds_alternative<plan::Aggregate>(at->node); });
  if (lowest.empty()) return std::nullopt;
  const auto& aggregate = std::get<plan::Aggregate>(lowest.front()->node);
  SplitAggregate split(query);
  split.above_.assign(path.begin(), lowest.begin());
  if (!split.TakeInput(*aggregate.input) || !split.TakeAggregate(aggregate)) return std::nullopt;
  return split;
}

bool SplitAggregate::TakeInput(const Relation& input) {
  const Relation* at = &input;
  for (; !std::holds_alternative<plan::Scan>(at->node); at = InputOf(*at).get()) {
    if (const auto* filter = std::get_if<plan::Filter>(&at->node)) {
      conjuncts_.append_range(plan::Conjuncts(filter->condition));
    } else if (const auto* project = std::get_if<plan::Project>(&at->node);
               project != nullptr && AreRepeatable(project->columns)) {
      projects_.push_back(project);
    } else {
      return false;
    }
    below_.push_back(at);
  }
  table_ = std::get<plan::Scan>(at->node).table;
  return !query_->tables[table_].files && AreRepeatable(conjuncts_);
}

bool SplitAggregate::TakeAggregate(const plan::Aggregate& aggregate) {
  if (!aggregate.sets.empty() || !AreRepeatable(aggregate.keys)) return false;
  for (const plan::Definition& key : aggregate.keys)
    merged_.keys.push_back({key.column, AddKey(key.value)});
  for (const plan::Measure& measure : aggregate.measures) {
    if (!measure.order.empty() || !AreRepeatable(measure.arguments) || !TakeMeasure(measure))
      return false;
  }
  return !columns_.empty();
}

bool SplitAggregate::TakeMeasure(const plan::Measure& measure) {
  using enum AggregateFunction;
  const plan::Expressions& arguments = measure.arguments;
  const auto merge = [&](AggregateFunction function, plan::Expressions partials) {
    return AddMerged({0, measure.type, function, std::move(partials), measure.is_distinct});
  };
  const auto sum = [&] {
    return merge(kSum, {AddPartial(kSum, RoomyType(measure.type), arguments)});
  };
  const auto count = [&](AggregateFunction function, const plan::Type& type) {
    return AddMerged({0, type, kSum, {AddPartial(function, plan::kInt64, arguments)}});
  };
  const auto finish = [&](ExpressionPtr value) {
    finished_.columns.push_back({measure.column, std::move(value)});
    return true;
  };
  if (measure.is_distinct)
    return arguments.size() == 1 && finish(merge(measure.function, {AddKey(arguments[0])}));
  switch (measure.function) {
    case kCountRows:
    case kCount:
      return finish(plan::Call(measure.type, Function::kCoalesce,
                               {count(measure.function, measure.type), plan::Integer(0)}));
    case kSum: return finish(sum());
    case kAverage: {
      const ExpressionPtr terms =
          plan::Call(plan::kDouble, Function::kCast, {count(kCount, plan::kInt64)});
      return finish(plan::Call(measure.type, Function::kIeeeDivide, {sum(), terms}));
    }
    case kMin:
    case kMax:
    case kAny:
      return finish(
          merge(measure.function, {AddPartial(measure.function, measure.type, arguments)}));
    case kMinBy:
    case kMaxBy: {
      const ExpressionPtr key = plan::When(plan::IsNotNull(arguments[0]), arguments[1]);
      return finish(merge(measure.function, {AddPartial(measure.function, measure.type, arguments),
                                             AddPartial(measure.function == kMinBy ? kMin : kMax,
                                                        key->type, {key})}));
    }
    default: return false;
  }
}

ExpressionPtr SplitAggregate::AddKey(ExpressionPtr value) {
  const plan::ColumnId id = kFirstPartialColumn + columns_.size();
  columns_.push_back(plan::Reference(value->type, id));
  partial_.keys.push_back({id, std::move(value)});
  return columns_.back();
}

ExpressionPtr SplitAggregate::AddPartial(AggregateFunction function, const plan::Type& type,
                                         plan::Expressions arguments) {
  const plan::ColumnId id = kFirstPartialColumn + columns_.size();
  partial_.measures.push_back({id, type, function, std::move(arguments)});
  return columns_.emplace_back(plan::Reference(type, id));
}

ExpressionPtr SplitAggregate::AddMerged(plan::Measure measure) {
  measure.column = kFirstMergedColumn + merged_.measures.size();
  const plan::Measure& added = merged_.measures.emplace_back(std::move(measure));
  return plan::Reference(added.type, added.column);
}

std::vector<plan::FileColumn> SplitAggregate::partial_columns() const {
  std::vector<plan::FileColumn> columns;
  columns.reserve(columns_.size());
  for (const ExpressionPtr& each : columns_) {
    columns.push_back({.kind = plan::FileColumn::Kind::kPosition,
                       .type = each->type,
                       .position = columns.size()});
  }
  return columns;
}

RelationPtr SplitAggregate::PartialOf(std::size_t table, const Conditions& settled) const {
  RelationPtr rows = plan::MakeRelation(plan::Scan{table});
  for (const Relation* step : below_ | std::views::reverse) {
    const auto* filter = std::get_if<plan::Filter>(&step->node);
    rows = filter != nullptr
               ? plan::MakeRelation(plan::Filter{rows, Relaxed(filter->condition, settled)})
               : WithInput(*step, rows);
  }
  return plan::WithInput({partial_}, rows);
}

plan::Query SplitAggregate::Partial(const Conditions& settled) const {
  plan::Query query{.tables = {query_->tables[table_]}, .root = PartialOf(0, settled)};
  for (const ExpressionPtr& column : columns_) query.outputs.push_back({"", column});
  return query;
}

plan::Query SplitAggregate::Merged(std::shared_ptr<const plan::FileSet> partials) const {
  plan::Query query = *query_;
  const std::size_t rest = query.tables.size();
  query.tables.push_back(query_->tables[table_]);
  query.tables.push_back({.files = std::move(partials)});
  plan::Union both{.branches = {{PartialOf(rest, {}), columns_},
                                {plan::MakeRelation(plan::Scan{rest + 1}), columns_}}};
  for (plan::FileColumn& column : partial_columns()) {
    both.columns.push_back(columns_[column.position]->column);
    query.tables.back().file_columns.push_back({both.columns.back(), std::move(column)});
  }
  query.root = plan::WithInput({merged_}, plan::MakeRelation(std::move(both)));
  if (!finished_.columns.empty()) query.root = plan::WithInput({finished_}, query.root);
  for (const Relation* step : above_ | std::views::reverse)
    query.root = WithInput(*step, query.root);
  return query;
}

}  // namespace parallax::engine
