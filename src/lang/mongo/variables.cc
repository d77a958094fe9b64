#include "lang/mongo/variables.h"

#include <algorithm>

#include "base/text.h"
#include "lang/mongo/expression.h"
#include "lang/mongo/parameters.h"

namespace parallax::lang::mongo {
namespace {

bool ReadsDocument(const Expression& expression) {
  return expression.kind == Expression::Kind::kRootPath ||
         std::ranges::any_of(expression.arguments, ReadsDocument);
}

}  // namespace

Result<Variables> Variables::Let(Value let) const {
  if (let.exists() && !let.is_object()) return Needs(14, "let", "an object", let);
  Variables defined = *this;
  Context context;
  for (const auto& [name, source] : let) {
    RETURN_IF_ERROR(CheckVariableName(name));
    ASSIGN_OR_RETURN(const Expression expression, ExpressionParser(defined).Parse(source));
    if (ReadsDocument(expression)) {
      return Refuse(Code{4890500}, "The variable '{}' of a command cannot refer to a field",
                    Abbreviate(name));
    }
    ASSIGN_OR_RETURN(const Value value, Evaluate(expression, context));
    RETURN_IF_ERROR(context.Count(value));
    defined.Define(name, value);
  }
  return defined;
}

void Variables::Define(std::string_view name, Value value) {
  values_[std::string(name)].Set(value);
}

std::optional<Value> Variables::Find(std::string_view name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? std::optional(found->second.get()) : std::nullopt;
}

}  // namespace parallax::lang::mongo
