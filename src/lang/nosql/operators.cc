#include <array>
#include <cmath>
#include <functional>

#include "lang/nosql/functions.h"

namespace parallax::lang::nosql {
namespace {

template <typename Operation>
Value Arithmetic(const Arguments& a) {
  return Value::Number(Operation()(a[0].number(), a[1].number()));
}

// Only primitives of one kind have an order.
Value Less(const Value& left, const Value& right, bool or_equal) {
  if (left.kind() != right.kind() || !left.is_primitive()) return {};
  const std::partial_ordering order = Compare(left, right);
  return Value::Boolean(order < 0 || (or_equal && order == 0));
}

Value Between(const Arguments& a) {
  const Value above = Less(a[1], a[0], true);
  const Value below = Less(a[0], a[2], true);
  if (!above.is_defined() || !below.is_defined()) return {};
  return Value::Boolean(above.is_true() && below.is_true());
}

Value In(const Arguments& a) {
  Verdict any(true);
  for (const Value& choice : a.values.subspan(1)) {
    if (!any.Add(choice.is_defined() ? Value::Boolean(Equal(a[0], choice)) : Value())) break;
    if (!a.context.Spend(a[0].bytes())) break;
  }
  return any.result();
}

Value Negate(const Arguments& a) {
  const std::int64_t integer = a[0].integer().value_or(0);
  return integer > 0 ? Value::Integer(-integer) : Value::Number(-a[0].number());
}

// The bitwise operators work on 32 bits, as JavaScript's do.
std::uint32_t Bits(const Value& value) {
  if (!std::isfinite(value.number())) return 0;
  return static_cast<std::uint32_t>(static_cast<std::int64_t>(std::fmod(value.number(), 0x1p32)));
}
Value Signed(std::uint32_t bits) { return Value::Number(static_cast<std::int32_t>(bits)); }

constexpr auto kOperators = std::to_array<Function>({
    {"=", "dd", [](const Arguments& a) { return Value::Boolean(Equal(a[0], a[1])); }},
    {"!=", "dd", [](const Arguments& a) { return Value::Boolean(!Equal(a[0], a[1])); }},
    {"<", "??", [](const Arguments& a) { return Less(a[0], a[1], false); }},
    {"<=", "??", [](const Arguments& a) { return Less(a[0], a[1], true); }},
    {">", "??", [](const Arguments& a) { return Less(a[1], a[0], false); }},
    {">=", "??", [](const Arguments& a) { return Less(a[1], a[0], true); }},
    {"BETWEEN", "???", Between},
    {"IN", "d?*", In},
    {"NOT", "b", [](const Arguments& a) { return Value::Boolean(a[0].is_false()); }},
    {"+", "nn", Arithmetic<std::plus<>>},
    {"-", "nn", Arithmetic<std::minus<>>},
    {"*", "nn", Arithmetic<std::multiplies<>>},
    {"/", "nn", Arithmetic<std::divides<>>},
    {"%", "nn",
     [](const Arguments& a) { return Value::Number(std::fmod(a[0].number(), a[1].number())); }},
    {"unary +", "n", [](const Arguments& a) { return a[0]; }},
    {"unary -", "n", Negate},
    {"~", "n", [](const Arguments& a) { return Signed(~Bits(a[0])); }},
    {"&", "nn", [](const Arguments& a) { return Signed(Bits(a[0]) & Bits(a[1])); }},
    {"|", "nn", [](const Arguments& a) { return Signed(Bits(a[0]) | Bits(a[1])); }},
    {"^", "nn", [](const Arguments& a) { return Signed(Bits(a[0]) ^ Bits(a[1])); }},
    {"<<", "nn", [](const Arguments& a) { return Signed(Bits(a[0]) << Bits(a[1]) % 32); }},
    {">>", "nn",
     [](const Arguments& a) {
       return Value::Number(static_cast<std::int32_t>(Bits(a[0])) >> Bits(a[1]) % 32);
     }},
    {">>>", "nn", [](const Arguments& a) { return Value::Number(Bits(a[0]) >> Bits(a[1]) % 32); }},
});

}  // namespace

std::span<const Function> Operators() { return kOperators; }

}  // namespace parallax::lang::nosql
