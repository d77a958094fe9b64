#include <algorithm>
#include <array>

#include "base/limits.h"
#include "lang/tsql/arithmetic.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/functions.h"
#include "lang/tsql/stored_json.h"
#include "lang/tsql/types.h"

namespace parallax::lang::tsql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using Kind = ast::Expression::Kind;

// One level of T-SQL can take a few in the plan, for its conversions and checks.
constexpr std::size_t kPlanHeight = 4 * limits::kQueryDepth;

ExpressionPtr Logic(Function function, plan::Expressions operands) {
  return plan::Call(plan::kBoolean, function, std::move(operands));
}

ExpressionPtr StringLiteral(const ast::Expression& node) {
  plan::Type type{.kind = plan::TypeKind::kText,
                  .length = std::max(static_cast<int>(CountCharacters(node.text)), 1),
                  .is_national = node.type.is_national};
  if (type.length > LongestBounded(type)) type.length = 0;
  return plan::Literal(type, node.text);
}

// Text with no collation of its own takes the database's, and all text the session's DATEFORMAT.
plan::Type InContext(plan::Type text, const BindContext& context) {
  constexpr auto kDateFormats =
      std::to_array<std::string_view>({"mdy", "myd", "ymd", "dmy", "dym", "ydm"});
  const auto* format = std::ranges::find(kDateFormats, context.environment->settings().date_order);
  text.date_format = static_cast<plan::DateFormat>(format - kDateFormats.begin());
  if (text.collation_source == plan::CollationSource::kDefault) {
    text.collation = std::max(text.collation, context.collation);
  }
  return text;
}

// A column keeps the collation that it was given, but no longer overrules others with it.
ExpressionPtr AsColumn(const ExpressionPtr& value) {
  plan::Type type = value->type;
  if (type.collation_source == plan::CollationSource::kExplicit)
    type.collation_source = plan::CollationSource::kColumn;
  return plan::Retype(type, value);
}

Result<ExpressionPtr> Between(const plan::Expressions& operands) {
  ASSIGN_OR_RETURN(auto above, Compare(Function::kGreaterOrEqual, operands[0], operands[1]));
  ASSIGN_OR_RETURN(auto below, Compare(Function::kLessOrEqual, operands[0], operands[2]));
  return Logic(Function::kAnd, {std::move(above), std::move(below)});
}

Result<ExpressionPtr> In(plan::Expressions operands) {
  ASSIGN_OR_RETURN(operands, EqualityKeys(std::move(operands)));
  return Logic(Function::kIn, std::move(operands));
}

Result<ExpressionPtr> SimpleCase(const plan::Expressions& operands) {
  plan::Expressions branches(operands.begin() + 1, operands.end());
  for (std::size_t i = 0; i + 1 < branches.size(); i += 2) {
    ASSIGN_OR_RETURN(branches[i], Compare(Function::kEqual, operands[0], branches[i]));
  }
  return Choose(std::move(branches));
}

Result<ExpressionPtr> Cast(const ast::Expression& node, const plan::Expressions& operands) {
  if (node.text.ends_with("parse")) {
    return ParseAs(operands[0], node.type, operands.size() > 1 ? operands[1] : plan::Text("en-US"),
                   node.is_try);
  }
  ConversionOptions options{.null_on_error = node.is_try};
  if (operands.size() > 1) {
    if (operands[1]->is_null()) return plan::Null(node.type);
    const auto* style = std::get_if<std::int64_t>(&operands[1]->literal);
    if (style == nullptr) return NotSupported("a CONVERT style that is not a constant integer");
    options.style = *style;
  }
  return Convert(operands[0], node.type, options);
}

// For the kinds of node that need nothing but their operands.
Result<ExpressionPtr> Lower(const ast::Expression& node, plan::Expressions operands) {
  switch (node.kind) {
    case Kind::kNull: return plan::Null({});
    case Kind::kNumber: return NumberLiteral(node.text);
    case Kind::kString: return StringLiteral(node);
    case Kind::kPlus: return operands[0];
    case Kind::kMinus: return Negate(operands[0]);
    case Kind::kArithmetic: return Arithmetic(node.function, operands[0], operands[1]);
    case Kind::kCase: return Choose(std::move(operands));
    case Kind::kSimpleCase: return SimpleCase(operands);
    case Kind::kCast: return Cast(node, operands);
    case Kind::kAnd: return Logic(Function::kAnd, std::move(operands));
    case Kind::kOr: return Logic(Function::kOr, std::move(operands));
    case Kind::kNot: return Logic(Function::kNot, std::move(operands));
    case Kind::kIsNull: return Logic(Function::kIsNull, std::move(operands));
    case Kind::kComparison: return Compare(node.function, operands[0], operands[1]);
    case Kind::kBetween: return Between(operands);
    case Kind::kLike: return Like(std::move(operands));
    case Kind::kIn: return In(std::move(operands));
    default: return QueryError(102, "* can stand only alone in a select list, or in COUNT(*)");
  }
}

// `value`, unless it is JSON_VALUE or JSON_QUERY of a stored column and can be had by reading less.
ExpressionPtr NarrowJsonRead(const ExpressionPtr& value, const ast::Expression& call, Scope& scope,
                             ColumnRegistry& registry) {
  const bool wants_scalar = value->function == Function::kJsonValue;
  if (!wants_scalar && value->function != Function::kJsonQuery) return value;
  const auto* text = std::get_if<std::string>(&value->arguments[1]->literal);
  if (text == nullptr || call.operands[0].kind != Kind::kColumn) {
    return value;
  }
  const Result<NamedColumn> column = scope.Resolve(call.operands[0].name);
  const Result<plan::JsonPath> path = plan::JsonPath::Parse(*text);
  if (!column || !column->origin || !path) return value;
  if (scope.grouping() != nullptr && scope.grouping()->FindKey(*column->value)) return value;
  ExpressionPtr narrow = ReadStoredJson(registry, *column->origin, *path, wants_scalar);
  if (!narrow) return value;
  scope.Mention(*narrow, call.operands[0].name);
  return plan::Retype(value->type, narrow);
}

Result<ExpressionPtr> CollateByName(const ExpressionPtr& text, std::string_view name,
                                    plan::Collation database_default) {
  if (EqualsIgnoreAsciiCase(name, "database_default") ||
      EqualsIgnoreAsciiCase(name, "catalog_default")) {
    return Collate(text, database_default);
  }
  ASSIGN_OR_RETURN(const plan::Collation collation, FindCollation(name));
  return Collate(text, collation);
}

}  // namespace

Result<ExpressionPtr> Binder::BindValue(const ast::Expression& node, Scope& scope) {
  if (node.is_condition()) {
    return At(node.position, QueryError(102, "a condition is not a value; use CASE or IIF"));
  }
  ASSIGN_OR_RETURN(ExpressionPtr value, BindWithinLimits(node, scope));
  if (!value->type.is(plan::TypeKind::kText)) return value;
  return plan::Retype(InContext(value->type, *context_), value);
}

Result<ExpressionPtr> Binder::BindCondition(const ast::Expression& node, Scope& scope) {
  if (node.is_condition()) return BindWithinLimits(node, scope);
  return At(node.position,
            QueryError(4145, "expected a condition, not a value; compare it, as in 'flag = 1'"));
}

Result<ExpressionPtr> Binder::BindWithinLimits(const ast::Expression& node, Scope& scope) {
  const Deeper deeper(depth_);
  RETURN_IF_ERROR(CheckDepth(node.position));
  const std::size_t terms_before = terms_;
  ASSIGN_OR_RETURN(ExpressionPtr value, BindNode(node, scope));
  RETURN_IF_ERROR(CountTerms(terms_before + value->terms, node.position));
  if (value->height > kPlanHeight) return TooDeep(node.position);
  return value;
}

Result<ExpressionPtr> Binder::BindNode(const ast::Expression& node, Scope& scope) {
  if (node.kind == Kind::kVariable) {
    return Locate(node.position, context_->environment->FindVariable(node.text));
  }
  if (node.kind == Kind::kColumn) {
    ASSIGN_OR_RETURN(const NamedColumn column, scope.Resolve(node.name));
    if (&node != operand_of_any_type_) RETURN_IF_ERROR(Locate(node.position, CheckHasType(column)));
    return AsColumn(column.value);
  }
  if (node.kind == Kind::kCast || node.kind == Kind::kIsNull)
    operand_of_any_type_ = node.operands.data();
  if (node.kind == Kind::kCall) {
    return node.clauses || FindAggregate(node.text) != nullptr ? BindAggregate(node, scope)
                                                               : BindCall(node, scope);
  }
  if (node.query || node.IsQuantified()) return BindSubquery(node, scope);
  ASSIGN_OR_RETURN(plan::Expressions operands, BindOperands(node, scope));
  if (!statement_->variables.empty()) SuggestTypes(node, operands);
  return Locate(node.position, Lower(node, std::move(operands)));
}

Result<plan::Expressions> Binder::BindOperands(const ast::Expression& node, Scope& scope) {
  const bool is_logic =
      node.kind == Kind::kAnd || node.kind == Kind::kOr || node.kind == Kind::kNot;
  plan::Expressions operands(node.operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool is_when = node.kind == Kind::kCase && i % 2 == 0 && i + 1 < operands.size();
    ASSIGN_OR_RETURN(operands[i], is_logic || is_when ? BindCondition(node.operands[i], scope)
                                                      : BindValue(node.operands[i], scope));
  }
  return operands;
}

Result<ExpressionPtr> Binder::BindCall(const ast::Expression& call, Scope& scope) {
  if (call.text == "COLLATE" && call.operands.size() == 2) {
    ASSIGN_OR_RETURN(const ExpressionPtr text, BindValue(call.operands[0], scope));
    return Locate(call.position, CollateByName(text, call.operands[1].text, context_->collation));
  }
  const ScalarFunction* function = FindScalarFunction(call.text);
  if (function == nullptr) return BindSessionFunction(call, scope);
  if (call.is_distinct) return At(call.position, QueryError(102, "DISTINCT needs an aggregate"));
  plan::Expressions arguments;
  for (const ast::Expression& operand : call.operands) {
    if (function->TakesWord(arguments.size())) {
      if (operand.kind != Kind::kColumn) {
        return At(operand.position,
                  QueryError(1023, "argument {} of {} must be a keyword, with no quotes",
                             arguments.size() + 1, function->name));
      }
      arguments.push_back(plan::Text(operand.name.ToString()));
    } else {
      ASSIGN_OR_RETURN(arguments.emplace_back(), BindValue(operand, scope));
    }
  }
  FunctionCall bound{.arguments = std::move(arguments),
                     .now = context_->now,
                     .first_day_of_week = context_->environment->settings().first_day_of_week};
  ASSIGN_OR_RETURN(const ExpressionPtr value,
                   Locate(call.position, CallScalar(*function, std::move(bound))));
  return function->name.starts_with("JSON_") ? NarrowJsonRead(value, call, scope, registry_)
                                             : value;
}

}  // namespace parallax::lang::tsql
