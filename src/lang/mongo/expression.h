#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/mongo/context.h"
#include "lang/mongo/path.h"
#include "lang/mongo/regex.h"
#include "lang/mongo/values.h"
#include "lang/mongo/variables.h"

namespace parallax::lang::mongo {

struct Operator;

// An expression of the aggregation language. It points into the BSON that it was parsed from.
struct Expression {
  enum class Kind : std::uint8_t {
    kAbsent,  // An optional argument that was not given. It comes to a missing value.
    kConstant,
    kRootPath,
    kLocalPath,
    kObject,
    kCall,
  };

  static Expression Constant(Value value);  // Keeps a copy.

  bool is_absent() const { return kind == Kind::kAbsent; }
  bool is_constant() const { return kind == Kind::kConstant; }

  Kind kind = Kind::kAbsent;
  Value constant;
  Path path;             // Or, for an object, the name of each argument.
  std::size_t slot = 0;  // The variable that a path starts from, or the first that a call binds.
  const Operator* op = nullptr;
  std::vector<Expression> arguments;
  std::optional<Regex> regex;  // A call's pattern, if that is constant.
  std::shared_ptr<const OwnedValue> owner_of_constant;
};

// The result is missing if a path finds nothing.
Result<Value> Evaluate(const Expression& expression, Context& context);

// Resolves variables, checks arguments, and computes what is constant.
class ExpressionParser {
 public:
  explicit ExpressionParser(const Variables& variables) : variables_(variables) {}

  Result<Expression> Parse(Value source);  // What is missing is absent.

  // For an operator's own parser. Each adds to the arguments of `call`.
  Status Append(Value source, Expression& call);
  Status ParseListed(Value arguments, Expression& call);
  Status ParseNamed(Value arguments, Expression& call);

  // Brings a variable into scope for what is parsed next, and gives its slot.
  std::size_t Declare(std::string_view name);
  // Takes the variables from `slot` on out of scope.
  void Forget(std::size_t slot) { locals_.resize(slot); }
  std::size_t next_slot() const { return locals_.size(); }

 private:
  Result<Expression> ParsePath(std::string_view text);
  Result<Expression> ParseVariable(std::string_view name, Path path);
  Result<Expression> ParseObject(Value object);
  Result<Expression> ParseCall(const Operator& op, Value arguments);
  Result<Expression> Fold(const Expression& expression);

  const Variables& variables_;
  std::vector<std::string_view> locals_;
  std::size_t uses_of_variables_ = 0;
  Context constants_;
};

// Whether a user may define a variable of this name.
Status CheckVariableName(std::string_view name);

}  // namespace parallax::lang::mongo
