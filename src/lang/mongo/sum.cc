#include "lang/mongo/sum.h"

#include <cmath>
#include <functional>

namespace parallax::lang::mongo {
namespace {

__extension__ using WideInteger = __int128;

Value OfIntegerType(Type type, std::int64_t integer) {
  return type == Type::kInt32 ? Value::Integer(integer) : Value::Int64(integer);
}

template <typename Operation>
Result<Value> Arithmetic(Value a, Value b, Context& context) {
  constexpr Operation kOperation;
  const Type type = WiderType(a.type(), b.type());
  if (type == Type::kDecimal) return context.Keep(kOperation(DecimalOf(a), DecimalOf(b)));
  if (type != Type::kDouble) {
    const WideInteger exact = kOperation(WideInteger{a.integer()}, WideInteger{b.integer()});
    const auto narrow = static_cast<std::int64_t>(exact);
    if (narrow == exact) return OfIntegerType(type, narrow);
  }
  return Value::Double(kOperation(a.number(), b.number()));
}

}  // namespace

Result<Value> AddNumbers(Value a, Value b, Context& context) {
  return Arithmetic<std::plus<>>(a, b, context);
}
Result<Value> SubtractNumbers(Value a, Value b, Context& context) {
  return Arithmetic<std::minus<>>(a, b, context);
}
Result<Value> MultiplyNumbers(Value a, Value b, Context& context) {
  return Arithmetic<std::multiplies<>>(a, b, context);
}

void Sum::Compensated::Add(double term) {
  const double next = rounded + term;
  lost += std::abs(rounded) >= std::abs(term) ? (rounded - next) + term : (term - next) + rounded;
  rounded = next;
}

double Sum::Compensated::total() const { return std::isfinite(rounded) ? rounded + lost : rounded; }

void Sum::AddFraction(Value value) {
  ++count_;
  if (type_ != Type::kDecimal) type_ = value.type();
  if (value.is(Type::kDouble)) return doubles_.Add(value.number());
  decimals_ = decimals_ + Decimal::Of(value);
}

Sum::Compensated Sum::WithoutDecimals() const {
  Compensated sum = doubles_;
  const auto nearest = static_cast<double>(integers_);
  sum.Add(nearest);
  sum.Add(static_cast<double>(integers_ - static_cast<WideInteger>(nearest)));
  return sum;
}

Decimal Sum::WithDecimals() const {
  const Compensated rest = WithoutDecimals();
  const Decimal rounded = Decimal::Of(Value::Double(rest.rounded));
  if (!rounded.is_finite()) return decimals_ + rounded;
  return decimals_ + (rounded + Decimal::Of(Value::Double(rest.lost)));
}

Result<Value> Sum::Total(Context& context) const {
  if (type_ == Type::kDecimal) return context.Keep(WithDecimals());
  const auto narrow = static_cast<std::int64_t>(integers_);
  if (type_ != Type::kDouble && narrow == integers_) return OfIntegerType(type_, narrow);
  return Value::Double(WithoutDecimals().total());
}

Result<Value> Sum::Mean(Context& context) const {
  if (count_ == 0) return Value::Null();
  if (type_ == Type::kDecimal) return context.Keep(WithDecimals() / Decimal(count_));
  return Value::Double(WithoutDecimals().total() / static_cast<double>(count_));
}

}  // namespace parallax::lang::mongo
