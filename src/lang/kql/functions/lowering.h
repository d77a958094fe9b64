#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/format.h"
#include "base/text.h"
#include "lang/kql/functions/builder.h"

// The scalar functions that are made of others, or whose types depend on their arguments.
namespace parallax::lang::kql {

struct ScalarCall {
  std::size_t size() const { return values.size(); }
  const ExpressionPtr& operator[](std::size_t index) const { return values[index]; }
  Type type(std::size_t index) const { return TypeOf(values[index]); }

  Bound As(std::size_t index, Type wanted) const {
    Bound value = ConvertImplicitly(values[index], wanted);
    if (value) return value;
    return WithContext(Formatted("argument {} of {}()", index + 1, name), value.error());
  }
  // A long, or `fallback` if there is no such argument.
  Bound Count(std::size_t index, std::int64_t fallback) const {
    return index < size() ? As(index, Type::kLong) : plan::Integer(fallback);
  }
  std::unexpected<Error> Refuse(const ExpressionPtr& value) const {
    return WrongType(Formatted("{}()", name), value);
  }

  std::string_view name;
  std::span<const Term> terms;
  Expressions values;
  plan::Ticks now = 0;
};

struct Lowering {
  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  Bound (*bind)(const ScalarCall&);
};

// Those of datetimes, and bins.
std::span<const Lowering> TimeLowerings();

// The list is parted by spaces.
inline bool IsOneOf(std::string_view name, std::string_view list) {
  return std::ranges::contains(Split(list, ' '), name);
}

}  // namespace parallax::lang::kql
