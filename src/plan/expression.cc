#include "plan/expression.h"

#include <algorithm>

namespace parallax::plan {
namespace {

ExpressionPtr Make(Expression expression) {
  for (const ExpressionPtr& argument : expression.arguments) {
    expression.terms += argument->terms;
    expression.height = std::max(expression.height, argument->height + 1);
  }
  return std::make_shared<const Expression>(std::move(expression));
}

}  // namespace

ExpressionPtr Literal(const Type& type, OwnedValue value) {
  return Make({.type = type, .literal = std::move(value)});
}

ExpressionPtr Null(const Type& type) { return Literal(type, {}); }
ExpressionPtr Boolean(bool value) { return Literal(kBoolean, value); }
ExpressionPtr Integer(std::int64_t value) { return Literal(kInt64, value); }
ExpressionPtr Text(std::string_view value) { return Literal(kText, std::string(value)); }

ExpressionPtr Reference(const Type& type, ColumnId column) {
  return Make({.kind = Expression::Kind::kColumn, .type = type, .column = column});
}

ExpressionPtr Call(const Type& type, Function function, Expressions arguments, bool null_on_error) {
  return Make({.kind = Expression::Kind::kCall,
               .type = type,
               .function = function,
               .null_on_error = null_on_error,
               .arguments = std::move(arguments)});
}

ExpressionPtr Subquery(const Type& type, Expression::Kind kind, RelationPtr relation,
                       std::size_t relation_terms, Expressions arguments, Function comparison) {
  return Make({.kind = kind,
               .type = type,
               .function = comparison,
               .arguments = std::move(arguments),
               .relation = std::move(relation),
               .terms = relation_terms + 1});
}

ExpressionPtr Test(Function function, Expressions arguments) {
  return Call(kBoolean, function, std::move(arguments));
}

ExpressionPtr IsNotNull(ExpressionPtr value) {
  return Test(Function::kNot, {Test(Function::kIsNull, {std::move(value)})});
}

ExpressionPtr When(ExpressionPtr condition, ExpressionPtr value) {
  const Type type = value->type;
  return Call(type, Function::kCase, {std::move(condition), std::move(value), Null(type)});
}

ExpressionPtr Checked(ExpressionPtr value, ExpressionPtr condition, int number,
                      std::string_view message) {
  condition = Test(Function::kCoalesce, {std::move(condition), Boolean(false)});
  return When(Test(Function::kRequire, {std::move(condition), Integer(number), Text(message)}),
              std::move(value));
}

ExpressionPtr InRange(const ExpressionPtr& value, const OwnedValue& least,
                      const OwnedValue& greatest, int number, std::string_view message) {
  Expressions tests;
  bool is_known = value->kind == Expression::Kind::kLiteral && !value->is_null();
  if (least.index() != 0) {
    tests.push_back(Test(Function::kGreaterOrEqual, {value, Literal(value->type, least)}));
    is_known &= value->literal >= least;
  }
  if (greatest.index() != 0) {
    tests.push_back(Test(Function::kLessOrEqual, {value, Literal(value->type, greatest)}));
    is_known &= value->literal <= greatest;
  }
  return is_known ? value : Checked(value, Test(Function::kAnd, std::move(tests)), number, message);
}

bool IsConstant(const Expression& expression) {
  return expression.kind != Expression::Kind::kColumn && expression.relation == nullptr &&
         expression.function != Function::kNewUuid && expression.function != Function::kRandom &&
         std::ranges::all_of(expression.arguments,
                             [](const ExpressionPtr& argument) { return IsConstant(*argument); });
}

ExpressionPtr Retype(const Type& type, const ExpressionPtr& expression) {
  if (expression->type == type) return expression;
  auto copy = std::make_shared<Expression>(*expression);
  copy->type = type;
  return copy;
}

bool AreEquivalent(const Expression& a, const Expression& b) {
  return a.kind == b.kind && a.terms == b.terms && a.column == b.column &&
         a.function == b.function && a.null_on_error == b.null_on_error &&
         a.relation == b.relation && a.literal == b.literal &&
         a.type.representation() == b.type.representation() &&
         std::ranges::equal(a.arguments, b.arguments,
                            [](const auto& x, const auto& y) { return AreEquivalent(*x, *y); });
}

}  // namespace parallax::plan
