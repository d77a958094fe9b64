// TOP, OFFSET and FETCH.

#include "base/format.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql {
namespace {

using plan::AggregateFunction;
using plan::ExpressionPtr;
using plan::Function;
using plan::MakeRelation;

ExpressionPtr Times(const ExpressionPtr& integer, const ExpressionPtr& factor) {
  return plan::Call(plan::kDouble, Function::kMultiply,
                    {plan::Call(plan::kDouble, Function::kCast, {integer}), factor});
}

}  // namespace

Status Binder::BindTop(const ast::Top& top, Scope* outer, Bound& bound) {
  const syntax::Position position = top.count.position;
  if (top.has_ties && bound.order.empty()) {
    return At(position, QueryError(1062, "TOP WITH TIES needs ORDER BY"));
  }
  Windowing windowing(registry_);
  const auto place = [&] {
    const auto function = top.has_ties ? AggregateFunction::kRank : AggregateFunction::kRowNumber;
    return windowing.Add({.measure = {0, plan::kInt64, function}, .order = bound.order});
  };
  if (top.is_percent) {
    Scope scope(registry_, outer);
    ASSIGN_OR_RETURN(ExpressionPtr percent, BindValue(top.count, scope));
    ASSIGN_OR_RETURN(percent, Locate(position, Convert(percent, plan::kDouble)));
    percent = plan::InRange(percent, 0.0, 100.0, 1031, "TOP PERCENT must be from 0 to 100");
    const ExpressionPtr rows = windowing.Add({{0, plan::kInt64, AggregateFunction::kCountRows}});
    const ExpressionPtr before =
        plan::Call(plan::kInt64, Function::kSubtract, {place(), plan::Integer(1)});
    const ExpressionPtr is_kept =
        plan::Test(Function::kLess,
                   {Times(before, plan::Literal(plan::kDouble, 100.0)), Times(rows, percent)});
    KeepPlaces(bound, place(), is_kept, windowing);
    return {};
  }
  ASSIGN_OR_RETURN(const ExpressionPtr count, BindRowCount(top.count, outer, /*is_offset=*/false));
  if (top.has_ties || !plan::IsConstant(*count)) {
    KeepPlaces(bound, place(), plan::Test(Function::kLessOrEqual, {place(), count}), windowing);
  } else {
    bound.relation = MakeRelation(plan::Limit{bound.relation, nullptr, count});
  }
  return {};
}

Status Binder::BindOffset(const ast::Query& query, Scope* outer, Bound& bound) {
  ASSIGN_OR_RETURN(const ExpressionPtr offset,
                   BindRowCount(*query.offset, outer, /*is_offset=*/true));
  ExpressionPtr count;
  if (query.fetch) {
    ASSIGN_OR_RETURN(count, BindRowCount(*query.fetch, outer, /*is_offset=*/false));
  }
  if (plan::IsConstant(*offset) && (!count || plan::IsConstant(*count))) {
    bound.relation = MakeRelation(plan::Limit{bound.relation, offset, count});
    return {};
  }
  Windowing windowing(registry_);
  const ExpressionPtr place = windowing.Add(
      {.measure = {0, plan::kInt64, AggregateFunction::kRowNumber}, .order = bound.order});
  const ExpressionPtr past = plan::Call(plan::kInt64, Function::kSubtract, {place, offset});
  ExpressionPtr is_kept = plan::Test(Function::kGreater, {past, plan::Integer(0)});
  if (count) {
    is_kept =
        plan::Test(Function::kAnd, {is_kept, plan::Test(Function::kLessOrEqual, {past, count})});
  }
  KeepPlaces(bound, place, is_kept, windowing);
  return {};
}

Result<ExpressionPtr> Binder::BindRowCount(const ast::Expression& node, Scope* outer,
                                           bool is_offset) {
  Scope scope(registry_, outer);
  ASSIGN_OR_RETURN(ExpressionPtr count, BindValue(node, scope));
  const std::string rule =
      Formatted("{} needs a whole number from 0", is_offset ? "OFFSET" : "TOP or FETCH");
  // An integer literal past the range of int is a decimal.
  const bool is_whole = count->type.is_integer() ||
                        (count->type.is(plan::TypeKind::kDecimal) && count->type.scale == 0);
  if (!is_whole) return At(node.position, QueryError(is_offset ? 10743 : 1060, "{}", rule));
  ASSIGN_OR_RETURN(count, Locate(node.position, Convert(count, plan::kInt64)));
  if (count->is_null()) return At(node.position, QueryError(is_offset ? 10743 : 1014, "{}", rule));
  return plan::InRange(count, std::int64_t{0}, {}, is_offset ? 10742 : 127, rule);
}

void Binder::KeepPlaces(Bound& bound, const ExpressionPtr& place, const ExpressionPtr& is_kept,
                        Windowing& windowing) {
  bound.relation =
      MakeRelation(plan::Filter{std::move(windowing).Finish(bound.Unsorted()), is_kept});
  if (bound.order.empty()) return;
  bound.order = {{place}};
  bound.relation = MakeRelation(plan::Sort{bound.relation, bound.order});
}

}  // namespace parallax::lang::tsql
