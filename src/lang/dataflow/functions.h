#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "lang/dataflow/binder.h"

// The functions of the expression language, which its operators stand for too.
namespace parallax::lang::dataflow {

struct Call;

// `parameters` has a letter for each:
//
//   s string    i integer, as a long    d number, as a double    n number, as it is
//   b boolean   t date or timestamp     a array    m map or structure    y binary    x any value
//   _ an expression that the function binds itself
//
// Those after a '|' are optional, and a last '*' repeats the one before it.
struct Builtin {
  std::string_view name;  // Found without regard to case.
  std::string_view parameters;
  Bound (*bind)(Call&);
  std::string_view routine;  // For ByRoutine, and others that say so.
};

// Each is in a file of its name.
std::span<const Builtin> AggregateFunctions();
std::span<const Builtin> ArrayFunctions();
std::span<const Builtin> ColumnFunctions();
std::span<const Builtin> ConversionFunctions();
std::span<const Builtin> LogicFunctions();
std::span<const Builtin> NumberFunctions();
std::span<const Builtin> TextFunctions();
std::span<const Builtin> TimeFunctions();

// One use of a function, whose arguments have been checked and converted.
struct Call {
  std::size_t size() const { return values.size(); }
  const ExpressionPtr& operator[](std::size_t index) const { return values[index].expression; }
  const Type& type(std::size_t index) const { return values[index].type; }
  ExpressionPtr Or(std::size_t index, const ExpressionPtr& fallback) const {
    return index < size() ? (*this)[index] : fallback;
  }
  Expressions From(std::size_t first) const;

  // For an argument that must be the same in all rows, and not null.
  template <typename T>
  [[nodiscard]] Result<T> Known(std::size_t index, T fallback = {}) {
    if (index >= size()) return fallback;
    ASSIGN_OR_RETURN(const plan::OwnedValue literal, Evaluate(index));
    return std::get<T>(literal);
  }
  [[nodiscard]] Result<plan::OwnedValue> Evaluate(std::size_t index);

  Binder& binder;
  const Builtin& builtin;
  std::span<const Node> nodes;
  Values values;

  // For an aggregate: where its measures go, and the rows that they take, if not all.
  Aggregation* aggregation = nullptr;
  ExpressionPtr condition;
};

[[nodiscard]] Bound BindCall(Binder& binder, const Node& node);
// sink#lookup(key...), and mlookup, output and outputs.
[[nodiscard]] Bound BindCacheCall(Binder& binder, const Node& node);

// Passes all the arguments to Builtin::routine, or to a function of the plan.
template <Kind kResult>
Bound ByRoutine(Call& call) {
  return CallRoutine({kResult}, call.builtin.routine, call.From(0));
}
template <Kind kResult, Function kFunction>
Bound ByFunction(Call& call) {
  return Make({kResult}, kFunction, call.From(0));
}

// As Cast. A spread value has each of its parts converted.
[[nodiscard]] Bound CastEach(const Value& value, const Type& type, const Expressions& format);
Value MakeSpread(Fields parts);

// a + b or a - b, where one is a date or a timestamp.
[[nodiscard]] Bound AddToTime(const Value& a, const Value& b, bool subtracts);
// Requires numbers, and one of kAdd, kSubtract, kMultiply, kDivide and kRemainder.
Value Calculate(Function function, const Value& a, const Value& b);

}  // namespace parallax::lang::dataflow
