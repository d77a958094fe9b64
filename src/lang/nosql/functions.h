#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/result.h"
#include "lang/nosql/context.h"
#include "lang/nosql/value.h"

namespace parallax::lang::nosql {

// The arguments of a call. One that was left out reads as undefined.
struct Arguments {
  const Value& operator[](std::size_t index) const;
  std::size_t size() const { return values.size(); }

  std::span<const Value> values;
  Context& context;
};

// A built-in function, or an operator that evaluates all of its operands.
struct Function {
  std::string_view name;
  // A letter for each argument:  n number   i integer   s string   b boolean   a array   o object
  // d any defined value   ? anything.  Those after | may be left out, and * repeats the last.
  // If an argument is of another kind the result is undefined, and `call` is not called.
  std::string_view signature;
  Value (*call)(const Arguments&);
  bool is_volatile = false;  // Whether the same arguments may give another result.

  [[nodiscard]] Status CheckCount(std::size_t count) const;
  Value Call(const Arguments& arguments) const;
};

// Without regard to case. An operator goes by its symbol, or "unary -". Null if there is none.
const Function* FindFunction(std::string_view name);

// The parts of the table that FindFunction searches.
std::span<const Function> Operators();
std::span<const Function> MathFunctions();
std::span<const Function> TextFunctions();
std::span<const Function> PatternFunctions();
std::span<const Function> ArrayFunctions();
std::span<const Function> TypeFunctions();
std::span<const Function> DateFunctions();
std::span<const Function> SpatialFunctions();
std::span<const Function> SearchFunctions(std::size_t language = 0);  // Of kTextLanguages.

// Folds operands as AND and OR do: one that is `decisive` settles the result, and otherwise any
// that is not a boolean makes it undefined.
class Verdict {
 public:
  explicit Verdict(bool decisive) : decisive_(decisive), result_(Value::Boolean(!decisive)) {}

  // False once the result is settled.
  bool Add(const Value& operand) {
    const bool settles = decisive_ ? operand.is_true() : operand.is_false();
    if (settles || !operand.is(Kind::kBoolean)) result_ = settles ? operand : Value();
    return !settles;
  }
  const Value& result() const { return result_; }

 private:
  bool decisive_;
  Value result_;
};

enum class VectorMetric : std::uint8_t { kCosine, kDotProduct, kEuclidean };
[[nodiscard]] Result<VectorMetric> FindVectorMetric(std::string_view name);

// Undefined unless `json` is valid.
Value ParseJson(std::string_view json);

}  // namespace parallax::lang::nosql
