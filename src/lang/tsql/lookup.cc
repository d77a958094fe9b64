#include "lang/tsql/lookup.h"

#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/text.h"
#include "lang/tsql/conversion.h"

namespace parallax::lang::tsql {
namespace {

using plan::ExpressionPtr;
using plan::Function;

plan::OwnedValue Folded(const plan::OwnedValue& key) {
  const auto* name = std::get_if<std::string>(&key);
  return name == nullptr ? key : FoldCase(*name);
}

bool IsLiteral(const ExpressionPtr& value) {
  return value->kind == plan::Expression::Kind::kLiteral;
}

// A CASE repeats its key in every branch. So keys with the same constant value share a branch, and
// a key that is itself a CASE, as in OBJECTPROPERTY(OBJECT_ID(name), ...), lends its own branches.
class Table {
 public:
  using ValueAt = std::function<Result<ExpressionPtr>(std::size_t)>;

  Table(std::span<const plan::OwnedValue> keys, const plan::Type& type, const ValueAt& value_at)
      : keys_(keys),
        has_names_(std::holds_alternative<std::string>(keys.front())),
        type_(type),
        value_at_(value_at) {
    for (std::size_t i = 0; i < keys.size(); ++i) places_.emplace(Folded(keys[i]), i);
  }

  Result<ExpressionPtr> Find(const ExpressionPtr& key) const {
    if (key->is_null()) return plan::Null(type_);
    if (IsLiteral(key) &&
        (has_names_ ? key->type.is(plan::TypeKind::kText) : key->type.is_integer())) {
      const auto found = places_.find(Folded(key->literal));
      return found == places_.end() ? plan::Null(type_) : value_at_(found->second);
    }
    if (key->kind != plan::Expression::Kind::kCall || key->function != Function::kCase)
      return Search(key);
    plan::Expressions branches = key->arguments;
    for (std::size_t i = 0; i < branches.size(); ++i) {
      if (i % 2 == 0 && i + 1 < branches.size()) continue;  // A condition.
      if (!IsLiteral(branches[i])) return Search(key);
      ASSIGN_OR_RETURN(branches[i], Find(branches[i]));
    }
    return plan::Call(type_, Function::kCase, std::move(branches));
  }

 private:
  Result<ExpressionPtr> Search(const ExpressionPtr& key) const {
    const plan::Type& key_type = has_names_ ? plan::kText : plan::kInt64;
    const auto comparable = [&](const ExpressionPtr& value) {
      return has_names_ ? plan::Call(plan::kText, Function::kLower, {value}) : value;
    };
    ASSIGN_OR_RETURN(const ExpressionPtr converted, Convert(key, key_type));
    std::vector<std::pair<plan::Expressions, ExpressionPtr>> groups;
    std::map<plan::OwnedValue, std::size_t> groups_by_constant;
    for (const auto& [folded, place] : places_) {
      ASSIGN_OR_RETURN(ExpressionPtr value, value_at_(place));
      if (value->is_null()) continue;
      std::size_t group = groups.size();
      if (IsLiteral(value)) group = groups_by_constant.emplace(value->literal, group).first->second;
      if (group == groups.size())
        groups.emplace_back(plan::Expressions{comparable(converted)}, value);
      groups[group].first.push_back(comparable(plan::Literal(key_type, keys_[place])));
    }
    if (groups.empty()) return plan::Null(type_);
    plan::Expressions branches;
    for (auto& [operands, value] : groups) {
      branches.push_back(plan::Call(plan::kBoolean, Function::kIn, std::move(operands)));
      branches.push_back(std::move(value));
    }
    branches.push_back(plan::Null(type_));
    return plan::Call(type_, Function::kCase, std::move(branches));
  }

  const std::span<const plan::OwnedValue> keys_;
  const bool has_names_;
  const plan::Type& type_;
  const ValueAt& value_at_;
  std::map<plan::OwnedValue, std::size_t> places_;  // In keys_, by the key without its case.
};

}  // namespace

Result<ExpressionPtr> Lookup(const ExpressionPtr& key, std::span<const plan::OwnedValue> keys,
                             const plan::Type& type,
                             const std::function<Result<ExpressionPtr>(std::size_t)>& value_at) {
  if (keys.empty()) return plan::Null(type);
  return Table(keys, type, value_at).Find(key);
}

}  // namespace parallax::lang::tsql
