#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "lang/mongo/expression.h"
#include "lang/mongo/parameters.h"

// How the operators of expressions are defined. Each family has a file with a table of them.
namespace parallax::lang::mongo {

// One evaluation of an operator.
struct Call {
  const Expression& expression;
  Context& context;
  std::span<const Value> values;  // Empty if the operator is lazy.

  // Missing if there are not that many.
  Value operator[](std::size_t i) const { return i < values.size() ? values[i] : Value(); }
  bool has(std::size_t i) const {
    return i < expression.arguments.size() && !expression.arguments[i].is_absent();
  }
  bool has_null() const;  // Among the arguments that were given.
  Result<Value> Evaluate(std::size_t i) const {
    return mongo::Evaluate(expression.arguments[i], context);
  }
  std::string_view name() const;

  // Where $indexOfArray and its kin start and end, from their third and fourth arguments. The code
  // after `if_not_whole` is for a negative index.
  Result<std::pair<std::size_t, std::size_t>> SearchRange(int if_not_whole) const;

  // "$size needs an array, but was given 5 of type int".
  std::unexpected<Error> Needs(int code, std::string_view wanted, Value given) const;
};

struct Operator {
  enum class Mode : std::uint8_t {
    kEager,      // Every argument is evaluated first.
    kUntilNull,  // The same, but none after the first that is null or missing.
    kLazy,       // The operator evaluates those that it needs.
  };
  static constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

  std::string_view name;
  Result<Value> (*function)(const Call& call) = nullptr;

  // The arguments are either a list of so many, or an object with these parameters.
  std::size_t least = 0, most = least;
  Mode mode = Mode::kEager;
  Parameters named;

  // Reads the arguments into `call`, in place of the usual way.
  Status (*parse)(ExpressionParser& parser, Value arguments, Expression& call) = nullptr;
  // Checks or prepares a call, once it has its arguments.
  Status (*prepare)(Expression& call) = nullptr;
  // An eager operator is left to evaluate the arguments from this one on, if it needs them.
  std::size_t lazy_from = kAny;
};

using Operators = std::vector<Operator>;

Operators ArrayOperators();
Operators ControlOperators();
Operators ConversionOperators();
Operators DateOperators();
Operators NumberOperators();
Operators ObjectOperators();
Operators TextOperators();

const Operator* FindOperator(std::string_view name);  // Null if there is none.

}  // namespace parallax::lang::mongo
