#include "lang/tsql/grouping.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "lang/tsql/comparison.h"

namespace parallax::lang::tsql {
namespace {

using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Function;
using plan::MakeRelation;

constexpr std::size_t kMostSetsSideBySide = 32;

bool AreAlike(const plan::Expressions& a, const plan::Expressions& b) {
  return std::ranges::equal(
      a, b, [](const auto& x, const auto& y) { return plan::AreEquivalent(*x, *y); });
}

bool AreAlike(const std::vector<plan::SortKey>& a, const std::vector<plan::SortKey>& b) {
  return std::ranges::equal(a, b, [](const plan::SortKey& x, const plan::SortKey& y) {
    return x.is_descending == y.is_descending && plan::AreEquivalent(*x.value, *y.value);
  });
}

bool AreAlike(const plan::Measure& a, const plan::Measure& b) {
  return a.function == b.function && a.is_distinct == b.is_distinct &&
         AreAlike(a.arguments, b.arguments) && AreAlike(a.order, b.order);
}

// The engine keeps a hash table of a megabyte or so for each set. So many sets become one grouping
// instead, of each row paired with each set. What a set leaves out is then a key too.
void PairWithSets(plan::Aggregate& aggregate, ColumnRegistry& columns) {
  plan::Values sets{{columns.NewId()}};
  for (const std::vector<std::size_t>& set : aggregate.sets) {
    plan::Expressions row = {plan::Integer(std::ssize(sets.rows))};
    for (std::size_t key = 0; key < aggregate.keys.size(); ++key) {
      row.push_back(plan::Integer(std::ranges::contains(set, key) ? 0 : 1));
    }
    sets.rows.push_back(std::move(row));
  }
  std::vector<plan::Definition> more = {
      {sets.columns[0], plan::Reference(plan::kInt64, sets.columns[0])}};
  for (plan::Definition& key : aggregate.keys) {
    const ExpressionPtr is_left_out =
        plan::Reference(plan::kInt64, sets.columns.emplace_back(columns.NewId()));
    key.value =
        plan::When(plan::Test(Function::kEqual, {is_left_out, plan::Integer(0)}), key.value);
    std::erase_if(aggregate.measures, [&](const plan::Measure& measure) {
      const bool tells_of_key = measure.function == AggregateFunction::kIsLeftOut &&
                                measure.arguments[0]->column == key.column;
      if (tells_of_key) more.push_back({measure.column, is_left_out});
      return tells_of_key;
    });
  }
  aggregate.keys.append_range(more);
  aggregate.sets.clear();
  aggregate.input = MakeRelation(
      plan::Join{plan::JoinKind::kCross, aggregate.input, MakeRelation(std::move(sets))});
}

// The engine cannot order a window by what changes at each call, such as NEWID(), but by its
// column.
plan::RelationPtr ComputeOrderKeys(plan::RelationPtr input,
                                   std::vector<plan::Window::Column>& windows,
                                   ColumnRegistry& columns) {
  plan::Project project{std::move(input)};
  for (plan::Window::Column& window : windows) {
    for (plan::SortKey& key : window.order) {
      if (key.value->kind != plan::Expression::Kind::kCall) continue;
      auto known = std::ranges::find_if(project.columns, [&](const plan::Definition& each) {
        return plan::AreEquivalent(*each.value, *key.value);
      });
      if (known == project.columns.end())
        known = project.columns.insert(known, {columns.NewId(), key.value});
      key.value = plan::Reference(key.value->type, known->column);
    }
  }
  return project.columns.empty() ? project.input : MakeRelation(std::move(project));
}

}  // namespace

ExpressionPtr Grouping::AddKey(const ExpressionPtr& value, const ExpressionPtr& preferred) {
  positions_.push_back(PositionOf(*value));
  if (positions_.back() < keys_.size()) return FindKey(*value);
  const bool is_column = value->kind == plan::Expression::Kind::kColumn;
  const plan::ColumnId column = is_column ? value->column : columns_.NewId();
  keys_.push_back({column, value});
  if (ExpressionPtr key = EqualityKey(value); key == value) {
    aggregate_.keys.push_back({column, value});
  } else {
    aggregate_.keys.push_back({columns_.NewId(), std::move(key)});
    aggregate_.measures.push_back({column,
                                   value->type,
                                   AggregateFunction::kAny,
                                   {preferred ? plan::When(preferred, value) : value}});
  }
  return plan::Reference(value->type, column);
}

ExpressionPtr Grouping::AddMeasure(plan::Measure measure) {
  std::vector<plan::Measure>& measures = aggregate_.measures;
  const auto found = std::ranges::find_if(
      measures, [&](const plan::Measure& other) { return AreAlike(measure, other); });
  if (found != measures.end()) return plan::Reference(measure.type, found->column);
  measure.column = columns_.NewId();
  measures.push_back(std::move(measure));
  return plan::Reference(measures.back().type, measures.back().column);
}

void Grouping::GroupBySets(const std::vector<std::vector<std::size_t>>& sets) {
  for (std::vector<std::size_t> set : sets) {
    for (std::size_t& key : set) key = positions_[key];
    std::ranges::sort(set);
    set.erase(std::ranges::unique(set).begin(), set.end());
    aggregate_.sets.push_back(std::move(set));
  }
}

std::size_t Grouping::PositionOf(const plan::Expression& value) const {
  const auto matches = [&](const auto& key) { return plan::AreEquivalent(*key.value, value); };
  return std::ranges::find_if(keys_, matches) - keys_.begin();
}

ExpressionPtr Grouping::FindKey(const plan::Expression& value) const {
  const std::size_t position = PositionOf(value);
  return position < keys_.size() ? plan::Reference(value.type, keys_[position].column) : nullptr;
}

ExpressionPtr Grouping::IsLeftOut(const plan::Expression& value) {
  const std::size_t position = PositionOf(value);
  if (position == keys_.size()) return nullptr;
  if (aggregate_.sets.empty()) std::ranges::iota(aggregate_.sets.emplace_back(keys_.size()), 0U);
  const auto& [column, key] = aggregate_.keys[position];
  return AddMeasure(
      {0, plan::kUint8, AggregateFunction::kIsLeftOut, {plan::Reference(key->type, column)}});
}

plan::RelationPtr Grouping::Finish(plan::RelationPtr input) && {
  aggregate_.input = std::move(input);
  if (aggregate_.sets.empty()) return MakeRelation(std::move(aggregate_));

  // A key that is shown by a measure is not null of itself where a set leaves it out.
  plan::Project shown;
  for (const auto& [column, value] : keys_) {
    const auto measure = std::ranges::find(aggregate_.measures, column, &plan::Measure::column);
    if (measure == aggregate_.measures.end()) continue;
    const plan::ColumnId any = measure->column = columns_.NewId();
    const auto is_kept = plan::Test(Function::kEqual, {IsLeftOut(*value), plan::Integer(0)});
    shown.columns.push_back({column, plan::When(is_kept, plan::Reference(value->type, any))});
  }
  const ExpressionPtr rows = AddMeasure({0, plan::kInt64, AggregateFunction::kCountRows});
  if (aggregate_.sets.size() > kMostSetsSideBySide) PairWithSets(aggregate_, columns_);
  shown.input =
      MakeRelation(plan::Filter{MakeRelation(std::move(aggregate_)),
                                plan::Test(Function::kGreater, {rows, plan::Integer(0)})});
  return shown.columns.empty() ? shown.input : MakeRelation(std::move(shown));
}

ExpressionPtr Windowing::Add(plan::Window::Column column, bool is_late) {
  const plan::Type type = column.measure.type;
  std::vector<plan::Window::Column>& layer = layers_[is_late ? 1 : 0];
  bool shares_sort = false;
  for (const plan::Window::Column& other : layer) {
    if (!AreAlike(column.partition, other.partition) || !AreAlike(column.order, other.order))
      continue;
    shares_sort = true;
    if (AreAlike(column.measure, other.measure) && column.frame == other.frame &&
        column.skips_nulls == other.skips_nulls) {
      return plan::Reference(type, other.measure.column);
    }
  }
  if (!shares_sort) ++sorts_;
  column.measure.column = columns_.NewId();
  return plan::Reference(type, layer.emplace_back(std::move(column)).measure.column);
}

plan::RelationPtr Windowing::Finish(plan::RelationPtr input) && {
  for (std::vector<plan::Window::Column>& layer : layers_) {
    if (layer.empty()) continue;
    input = ComputeOrderKeys(std::move(input), layer, columns_);
    input = MakeRelation(plan::Window{std::move(input), std::move(layer)});
  }
  return input;
}

}  // namespace parallax::lang::tsql
