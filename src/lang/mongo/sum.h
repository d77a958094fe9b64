#pragma once

#include <cstdint>

#include "lang/mongo/context.h"
#include "lang/mongo/values.h"

namespace parallax::lang::mongo {

// Each is of the wider of the two types. An int that overflows becomes a long, and a long a double.
// Requires two numbers.
Result<Value> AddNumbers(Value a, Value b, Context& context);
Result<Value> SubtractNumbers(Value a, Value b, Context& context);
Result<Value> MultiplyNumbers(Value a, Value b, Context& context);

// The total of many numbers. Integers are added exactly, and doubles with twice their precision.
class Sum {
 public:
  void Add(Value value) {
    if (value.is_integer()) {
      integers_ += value.integer();
      if (type_ == Type::kInt32) type_ = value.type();
      ++count_;
    } else if (value.is_number()) {
      AddFraction(value);
    }
  }

  Result<Value> Total(Context& context) const;
  Result<Value> Mean(Context& context) const;  // Null if there were no numbers.

 private:
  // The sum of two doubles, the second being what the first lost to rounding.
  struct Compensated {
    void Add(double term);
    double total() const;
    double rounded = 0, lost = 0;
  };

  void AddFraction(Value value);
  Compensated WithoutDecimals() const;
  Decimal WithDecimals() const;

  __extension__ __int128 integers_ = 0;
  Compensated doubles_;
  Decimal decimals_;
  std::int64_t count_ = 0;
  Type type_ = Type::kInt32;
};

}  // namespace parallax::lang::mongo
