#include "summary/summary_query.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>
#include <variant>

#include "lake/arrow_bridge.h"
#include "lake/table_version.h"
#include "plan/json_path.h"

namespace parallax::summary {
namespace {

using document::Type;
using lang::nosql::Comparison;
using lang::nosql::Kind;
using lang::nosql::Path;
using lang::nosql::SummaryRequest;
using lang::nosql::Value;
using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Function;

// Past this, a double rounds integers, and a query compares them otherwise than their column does.
constexpr double kExactIntegers = 0x1p53;

// The field for a property's objects, or the only one that it has.
const lake::Field* FieldOf(const lake::Field& parent, std::string_view key, bool is_object) {
  const lake::Field* found = nullptr;
  for (const lake::Field& field : parent.children) {
    if (field.key != key || (is_object && field.type != Type::kObject)) continue;
    if (found != nullptr) return nullptr;
    found = &field;
  }
  return found;
}

std::optional<lake::Column> ScalarColumnAt(const lake::Field& root, const Path& path) {
  if (root.representation != lake::Representation::kWellDefined) return std::nullopt;
  lake::Column column{.root = &root};
  const lake::Field* field = &root;
  for (const lang::nosql::Step& step : path) {
    field = FieldOf(*field, step.property, &step != &path.back());
    if (field == nullptr) return std::nullopt;
    column.fields.push_back(field);
  }
  column.type = lake::ColumnTypeOf(field->type);
  if (column.type == lake::ColumnType::kNull || column.type == lake::ColumnType::kJson)
    return std::nullopt;
  return column;
}

bool IsSmallNumber(const lake::Bounds::Limit& limit) {
  if (const auto* integer = std::get_if<std::int64_t>(&limit))
    return std::abs(static_cast<double>(*integer)) < kExactIntegers;
  const auto* fraction = std::get_if<double>(&limit);
  return fraction != nullptr && std::abs(*fraction) < kExactIntegers;
}

ExpressionPtr AsDouble(const ExpressionPtr& number) {
  return number->type.is_floating() ? number : plan::Call(plan::kDouble, Function::kCast, {number});
}

ExpressionPtr Joined(Function function, plan::Expressions tests) {
  return tests.size() == 1 ? tests.front() : plan::Test(function, std::move(tests));
}

Value ValueOf(const plan::Value& cell) {
  if (const auto* text = std::get_if<std::string_view>(&cell))
    return Value::String(std::string(*text));
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return Value::Integer(*integer);
  if (const auto* fraction = std::get_if<double>(&cell)) return Value::Number(*fraction);
  const auto* boolean = std::get_if<bool>(&cell);
  return boolean != nullptr ? Value::Boolean(*boolean) : Value();
}

}  // namespace

SummaryQuery::SummaryQuery(lake::Snapshot snapshot) : query_{.tables = {{std::move(snapshot)}}} {
  documents_ = Measure(AggregateFunction::kCountRows, plan::kInt64, {});
}

std::optional<SummaryQuery> SummaryQuery::For(const SummaryRequest& request,
                                              lake::Snapshot snapshot) {
  SummaryQuery query(std::move(snapshot));
  plan::Expressions conditions;
  for (const std::vector<Comparison>& choices : request.filter) {
    plan::Expressions tests;
    for (const Comparison& comparison : choices) {
      if (tests.emplace_back(query.TestOf(comparison)) == nullptr) return std::nullopt;
    }
    conditions.push_back(tests.empty() ? plan::Boolean(false) : Joined(Function::kOr, tests));
  }
  for (const Path& key : request.keys) {
    if (!query.AddKey(key, request.spells_keys)) return std::nullopt;
  }
  for (const SummaryRequest::Measure& measure : request.measures) {
    if (!query.AddTally(measure)) return std::nullopt;
  }
  plan::RelationPtr& rows = query.aggregate_.input = plan::MakeRelation(plan::Scan{0});
  if (!conditions.empty())
    rows = plan::MakeRelation(plan::Filter{rows, Joined(Function::kAnd, conditions)});
  query.query_.root = plan::MakeRelation(query.aggregate_);
  return query;
}

const SummaryQuery::Property* SummaryQuery::Find(const Path& path) {
  if (const auto known = properties_.find(path); known != properties_.end()) return &known->second;
  const lake::Snapshot& snapshot = query_.tables[0].snapshot;
  const std::optional<lake::Column> column = ScalarColumnAt(*snapshot.schema, path);
  if (!column) return nullptr;
  const plan::Type type = plan::TypeOfColumn(column->type);
  const lake::Bounds bounds = snapshot.version->BoundsOf(column->fields);
  const bool is_small = IsSmallNumber(bounds.min) && IsSmallNumber(bounds.max);
  if (type.is_number() && bounds.has_values && !is_small) return nullptr;
  Property property{.value = AddColumn(*column, type), .is_everywhere = !bounds.has_nulls};

  // Where the column has nothing, all that the residual can have is a null.
  const lake::Column residual{
      .type = lake::ColumnType::kString, .fields = {&lake::ResidualField()}, .root = column->root};
  if (bounds.has_nulls &&
      (residual_ != nullptr || snapshot.version->BoundsOf(residual.fields).has_values)) {
    if (residual_ == nullptr) residual_ = AddColumn(residual, plan::kText);
    plan::JsonPath place;
    for (const lang::nosql::Step& step : path) place.steps.emplace_back(step.property);
    property.is_null =
        plan::When(plan::Test(Function::kIsNull, {property.value}),
                   plan::Test(Function::kJsonExists, {residual_, plan::Text(place.ToString())}));
  }
  return &(properties_[path] = std::move(property));
}

ExpressionPtr SummaryQuery::AddColumn(lake::Column source, const plan::Type& type) {
  query_.tables[0].columns.push_back({next_column_, std::move(source)});
  return plan::Reference(type, next_column_++);
}

ExpressionPtr SummaryQuery::TestOf(const Comparison& comparison) {
  constexpr std::array kFunctions = {Function::kEqual,          Function::kLess,
                                     Function::kLessOrEqual,    Function::kGreater,
                                     Function::kGreaterOrEqual, Function::kSimpleLike};
  const Property* property = Find(comparison.path);
  if (property == nullptr) return nullptr;
  const auto test = [&](ExpressionPtr value, ExpressionPtr constant) {
    return plan::Test(kFunctions[std::to_underlying(comparison.op)],
                      {std::move(value), std::move(constant)});
  };
  const ExpressionPtr& value = property->value;
  const Value& constant = comparison.constant;
  if (constant.is(Kind::kString) && value->type == plan::kText)
    return test(value, plan::Text(constant.string()));
  if (constant.is(Kind::kBoolean) && value->type == plan::kBoolean)
    return test(value, plan::Boolean(constant.is_true()));
  if (!constant.is(Kind::kNumber) || !value->type.is_number()) return plan::Boolean(false);
  if (const auto integer = constant.integer(); integer && value->type.is_integer())
    return test(value, plan::Integer(*integer));
  return test(AsDouble(value), plan::Literal(plan::kDouble, constant.number()));
}

bool SummaryQuery::AddKey(const Path& path, bool is_spelt) {
  const Property* property = Find(path);
  if (property == nullptr || (is_spelt && property->value->type.is_floating())) return false;
  Key& key = keys_.emplace_back(GroupBy(property->value));
  if (property->is_null != nullptr) key.is_null = GroupBy(property->is_null);
  if (const ExpressionPtr& value = property->value; value->type.is_floating()) {
    const ExpressionPtr inverse =
        plan::Call({.kind = plan::TypeKind::kDouble, .is_ieee = true}, Function::kIeeeDivide,
                   {plan::Literal(plan::kDouble, 1.0), value});
    key.is_negative =
        GroupBy(plan::Test(Function::kLess, {inverse, plan::Literal(plan::kDouble, 0.0)}));
  }
  return true;
}

bool SummaryQuery::AddTally(const SummaryRequest::Measure& measure) {
  using enum SummaryRequest::Measure::Kind;
  const Property* property = Find(measure.path);
  if (property == nullptr) return false;
  const ExpressionPtr& value = property->value;
  Tally& tally = tallies_.emplace_back();
  tally.values = property->is_everywhere
                     ? documents_
                     : Measure(AggregateFunction::kCount, plan::kInt64, {value});
  if (property->is_null != nullptr) {
    tally.nulls = Measure(AggregateFunction::kCount, plan::kInt64,
                          {plan::When(property->is_null, plan::Boolean(true))});
  }
  if (measure.kind == kMin || measure.kind == kMax) {
    tally.sample = Measure(measure.kind == kMin ? AggregateFunction::kMin : AggregateFunction::kMax,
                           value->type, {value});
  } else if (measure.kind == kSum && value->type.is_number()) {
    tally.terms = Measure(AggregateFunction::kExactSum, plan::kBytes, {AsDouble(value)});
  }
  return true;
}

std::size_t SummaryQuery::GroupBy(ExpressionPtr value) {
  const plan::Definition& key = aggregate_.keys.emplace_back(next_column_++, std::move(value));
  return Output(key.value->type, key.column);
}

std::size_t SummaryQuery::Measure(AggregateFunction function, const plan::Type& type,
                                  plan::Expressions arguments) {
  aggregate_.measures.push_back({next_column_, type, function, std::move(arguments)});
  return Output(type, next_column_++);
}

std::size_t SummaryQuery::Output(const plan::Type& type, plan::ColumnId column) {
  query_.outputs.push_back({"", plan::Reference(type, column)});
  return query_.outputs.size() - 1;
}

void SummaryQuery::Read(std::span<const plan::Value> row, lang::nosql::Summary& summary) const {
  const auto count_at = [&](Position at) { return at ? std::get<std::int64_t>(row[*at]) : 0; };
  const auto is_true = [&](Position at) { return at && row[*at] == plan::Value(true); };
  summary.documents = count_at(documents_);
  summary.keys.clear();
  for (const Key& key : keys_) {
    Value value = is_true(key.is_null) ? Value::Null() : ValueOf(row[key.value]);
    if (row[key.value] == plan::Value(0.0))
      value = Value::Number(is_true(key.is_negative) ? -0.0 : 0.0);
    summary.keys.push_back(std::move(value));
  }
  summary.tallies.resize(tallies_.size());
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    const Tally& places = tallies_[i];
    lang::nosql::Summary::Tally& tally = summary.tallies[i];
    tally.nulls = count_at(places.nulls);
    tally.values = count_at(places.values);
    tally.sample = places.sample  ? ValueOf(row[*places.sample])
                   : places.terms ? Value::Number(0)
                                  : Value::Boolean(true);
    const auto* packed =
        places.terms ? std::get_if<std::string_view>(&row[*places.terms]) : nullptr;
    tally.terms.resize(packed != nullptr ? packed->size() / sizeof(double) : 0);
    if (!tally.terms.empty()) std::memcpy(tally.terms.data(), packed->data(), packed->size());
  }
}

}  // namespace parallax::summary
