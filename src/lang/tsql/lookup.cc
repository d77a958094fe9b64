#include "lang/tsql/lookup.h"

#include <string>
#include <utility>
#include <variant>

#include "base/text.h"
#include "lang/tsql/conversion.h"

namespace parallax::lang::tsql {
namespace {

plan::OwnedValue Folded(const plan::OwnedValue& key) {
  const auto* name = std::get_if<std::string>(&key);
  return name == nullptr ? key : FoldCase(*name);
}

}  // namespace

Result<plan::ExpressionPtr> Lookup(
    const plan::ExpressionPtr& key, std::span<const plan::OwnedValue> keys, const plan::Type& type,
    const std::function<Result<plan::ExpressionPtr>(std::size_t)>& value_at) {
  if (keys.empty() || key->is_null()) return plan::Null(type);
  const bool is_name = std::holds_alternative<std::string>(keys.front());
  if (key->kind == plan::Expression::Kind::kLiteral &&
      (is_name ? key->type.is(plan::TypeKind::kText) : key->type.is_integer())) {
    const plan::OwnedValue wanted = Folded(key->literal);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (Folded(keys[i]) == wanted) return value_at(i);
    }
    return plan::Null(type);
  }

  const plan::Type& key_type = is_name ? plan::kText : plan::kInt64;
  const auto comparable = [&](const plan::ExpressionPtr& value) {
    return is_name ? plan::Call(plan::kText, plan::Function::kLower, {value}) : value;
  };
  ASSIGN_OR_RETURN(const plan::ExpressionPtr converted, Convert(key, key_type));
  const plan::ExpressionPtr wanted = comparable(converted);
  plan::Expressions branches;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    ASSIGN_OR_RETURN(plan::ExpressionPtr value, value_at(i));
    if (value->is_null()) continue;
    branches.push_back(plan::Call(plan::kBoolean, plan::Function::kEqual,
                                  {wanted, comparable(plan::Literal(key_type, keys[i]))}));
    branches.push_back(std::move(value));
  }
  branches.push_back(plan::Null(type));
  if (branches.size() == 1) return branches.front();
  return plan::Call(type, plan::Function::kCase, std::move(branches));
}

}  // namespace parallax::lang::tsql
