#include "spark/filter.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "engine/segment_ranges.h"
#include "engine/value_range.h"
#include "spark/columns.h"

namespace parallax::spark {
namespace {

using plan::Function;

struct Operator {
  std::string_view name;
  Function function;
  std::size_t operands = 0;  // Zero for two or more.
};

constexpr auto kOperators = std::to_array<Operator>({
    {"and", Function::kAnd},
    {"or", Function::kOr},
    {"not", Function::kNot, 1},
    {"isNull", Function::kIsNull, 1},
    {"in", Function::kIn},
    {"<", Function::kLess, 2},
    {"<=", Function::kLessOrEqual, 2},
    {">", Function::kGreater, 2},
    {">=", Function::kGreaterOrEqual, 2},
});

struct Scalar {
  document::Type stored;
  lake::ColumnType column;
  plan::Type planned;
};

constexpr auto kScalars = std::to_array<Scalar>({
    {document::Type::kBoolean, lake::ColumnType::kBoolean, plan::kBoolean},
    {document::Type::kInteger, lake::ColumnType::kInteger, plan::kInt64},
    {document::Type::kDouble, lake::ColumnType::kDouble, plan::kDouble},
    {document::Type::kString, lake::ColumnType::kString, plan::kText},
});

plan::ExpressionPtr LiteralFor(const lake::Field& field, const document::Value& value) {
  if (field.type == document::Type::kDouble && value.is_number()) {
    return plan::Literal(plan::kDouble, value.number());
  }
  if (field.type != value.type()) return nullptr;
  if (value.is(document::Type::kInteger)) return plan::Integer(value.integer());
  if (value.is(document::Type::kBoolean)) return plan::Boolean(value.boolean());
  return value.is(document::Type::kString) ? plan::Text(value.string()) : nullptr;
}

}  // namespace

Filter::Filter(const lake::Field& root, const document::Value& conditions) : root_(root) {
  for (const document::Value& each : conditions) {
    if (plan::ExpressionPtr condition = Read(each)) conditions_.push_back(std::move(condition));
  }
}

plan::ExpressionPtr Filter::Read(const document::Value& condition) {
  const auto* known = std::ranges::find(kOperators, condition["op"].string(), &Operator::name);
  if (known == kOperators.end()) return nullptr;
  plan::Expressions operands = ReadOperands(condition);
  const bool fits = known->operands == 0 ? operands.size() > 1 : operands.size() == known->operands;
  if (!fits || std::ranges::contains(operands, nullptr)) return nullptr;
  return plan::Test(known->function, std::move(operands));
}

plan::Expressions Filter::ReadOperands(const document::Value& condition) {
  plan::Expressions operands;
  if (condition["of"].exists()) {
    for (const document::Value& each : condition["of"]) operands.push_back(Read(each));
    return operands;
  }
  lake::Column column{.fields = FindFields(root_, condition["path"].strings())};
  if (column.fields.empty()) return {};
  const lake::Field& field = *column.fields.back();
  const auto* scalar = std::ranges::find(kScalars, field.type, &Scalar::stored);
  if (scalar == kScalars.end()) return {};
  column.type = scalar->column;
  operands.push_back(plan::Reference(scalar->planned, columns_.size()));
  columns_.push_back(std::move(column));
  for (const document::Value& each : condition["values"]) {
    operands.push_back(LiteralFor(field, each));
  }
  return operands;
}

bool Filter::MayPass(const std::function<lake::Bounds(lake::FieldPath)>& bounds_of) const {
  const engine::RangeOfColumn range_of = [&](plan::ColumnId id) {
    return engine::RangeWithin(bounds_of(columns_[id].fields), columns_[id].type);
  };
  return std::ranges::all_of(conditions_, [&](const plan::ExpressionPtr& condition) {
    return engine::MayBeTrue(*condition, range_of);
  });
}

}  // namespace parallax::spark
