#include "engine/value_range.h"

#include <algorithm>
#include <span>
#include <vector>

#include "engine/kernels.h"
#include "routines/kernels.h"
#include "routines/time_text.h"

namespace parallax::engine {
namespace {

using kernels::Integer;
using plan::Expression;
using plan::Function;
using plan::OwnedValue;
using plan::TimePart;
using Ranges = std::span<const ValueRange>;

constexpr std::size_t kDateLength = std::string_view("2000-01-01").size();
constexpr plan::Ticks kGreatestOffset = 14 * plan::kTicksPerHour;

// The one value that a range has, if it has only one and that is a T.
template <typename T>
const T* Only(const ValueRange& range) {
  return range.low == range.high ? std::get_if<T>(&range.low) : nullptr;
}

// Applies a function that never falls as its argument rises. An end where it fails is unknown.
template <typename T, typename Rising>
ValueRange Map(const ValueRange& range, const Rising& function) {
  const auto at = [&](const OwnedValue& end) -> OwnedValue {
    const T* value = std::get_if<T>(&end);
    if (value == nullptr) return {};
    const auto result = function(*value);
    if constexpr (requires { result.has_value(); }) {
      return result ? OwnedValue(*result) : OwnedValue();
    } else {
      return result;
    }
  };
  return {.has_values = range.has_values, .low = at(range.low), .high = at(range.high)};
}

// The times that some text can convert to, if offsets move them by up to `slack`.
template <typename Convert>
ValueRange TimesOf(const ValueRange& text, plan::Ticks slack, const Convert& convert) {
  if (Only<std::string>(text) != nullptr) return Map<std::string>(text, convert);
  if (!text.is_dated) return {.has_values = text.has_values};
  ValueRange times = Map<std::string>(
      text, [&](const std::string& value) { return convert(value.substr(0, kDateLength)); });
  if (auto* low = std::get_if<Integer>(&times.low)) *low = std::max<Integer>(*low - slack, 0);
  if (auto* high = std::get_if<Integer>(&times.high)) {
    *high = std::min(*high + plan::kTicksPerDay + slack, plan::kEndOfTime) - 1;
  }
  return times;
}

// Most parts rise only until they wrap round.
ValueRange PartsOf(TimePart part, const ValueRange& times) {
  const auto is_within_one = [&](TimePart period) {
    const ValueRange starts =
        Map<Integer>(times, [&](Integer ticks) { return kernels::TruncateTime(period, ticks); });
    return Only<Integer>(starts) != nullptr;
  };
  bool rises = is_within_one(TimePart::kDay) && part <= TimePart::kHour;
  switch (part) {
    case TimePart::kYear: rises = true; break;
    case TimePart::kQuarter:
    case TimePart::kMonth:
    case TimePart::kDayOfYear: rises = is_within_one(TimePart::kYear); break;
    case TimePart::kDay: rises = is_within_one(TimePart::kMonth); break;
    default: break;
  }
  if (!rises) return {};
  return Map<Integer>(times, [&](Integer ticks) { return kernels::TimePart(part, ticks); });
}

ValueRange AddTime(TimePart part, const ValueRange& counts, const ValueRange& times) {
  if (const auto* ticks = Only<Integer>(times)) {
    return Map<Integer>(counts,
                        [&](Integer count) { return kernels::AddTime(part, count, *ticks); });
  }
  // Adding months can put the last days of a month out of order.
  const auto* count = Only<Integer>(counts);
  if (count == nullptr || part <= TimePart::kMonth) return {};
  return Map<Integer>(times, [&](Integer ticks) { return kernels::AddTime(part, *count, ticks); });
}

ValueRange RangeOfCall(const Expression& call, Ranges arguments) {
  // For the arguments that plan/function.h says are enumerations or scales.
  const auto option = [&]<typename T>(std::size_t index, T) {
    return static_cast<T>(std::get<Integer>(call.arguments[index]->literal));
  };
  const ValueRange& first = arguments.front();
  switch (call.function) {
    case Function::kCheckRange: return Map<Integer>(first, [](Integer value) { return value; });
    case Function::kCast:
      if (!call.type.is(plan::TypeKind::kDouble)) return {};
      return Map<Integer>(first, [](Integer value) { return static_cast<double>(value); });
    case Function::kDecimalToDouble:
      return Map<plan::Wide>(first, [&](plan::Wide value) {
        return kernels::DecimalToDouble(value, option(1, Integer()));
      });
    case Function::kDivide: {
      const auto* divisor = Only<Integer>(arguments[1]);
      if (divisor == nullptr || *divisor <= 0) return {};
      return Map<Integer>(first, [&](Integer value) { return value / *divisor; });
    }
    case Function::kTextToTime: {
      const plan::DateFormat format = option(2, plan::DateFormat());
      const plan::YearDigits digits = option(3, plan::YearDigits());
      if (format > plan::DateFormat::kYmd) return {};  // The day may come before the month.
      return TimesOf(first, 0, [&](const std::string& text) {
        return kernels::TextToTime(text, option(1, plan::TypeKind()), format, digits);
      });
    }
    case Function::kTextToUtc:
      return TimesOf(first, kGreatestOffset, [&](const std::string& text) {
        return kernels::TextToUtc(text, option(1, plan::DateFormat()));
      });
    case Function::kParseTime: return TimesOf(first, kGreatestOffset, routines::ParseDateTime);
    case Function::kUnixTime:
    case Function::kShiftTime:
    case Function::kRoundDown: {
      const auto* second = Only<Integer>(arguments[1]);
      if (second == nullptr) return {};
      const auto rising = call.function == Function::kUnixTime    ? routines::UnixTime
                          : call.function == Function::kShiftTime ? routines::ShiftTime
                                                                  : routines::RoundDown;
      return Map<Integer>(first, [&](Integer value) { return rising(value, *second); });
    }
    case Function::kFitTime:
      if (call.type.is(plan::TypeKind::kTimeOfDay)) return {};  // It wraps round.
      return Map<Integer>(first, [&](Integer ticks) {
        return kernels::FitTime(ticks, option(1, plan::TypeKind()), option(2, Integer()));
      });
    case Function::kTimePart: return PartsOf(option(0, TimePart()), arguments[1]);
    case Function::kAddTime: return AddTime(option(0, TimePart()), arguments[1], arguments[2]);
    case Function::kTruncateTime:
      return Map<Integer>(arguments[1], [&](Integer ticks) {
        return kernels::TruncateTime(option(0, TimePart()), ticks);
      });
    case Function::kMakeDate: {
      const auto* month = Only<Integer>(arguments[1]);
      const auto* day = Only<Integer>(arguments[2]);
      if (month == nullptr || day == nullptr) return {};
      return Map<Integer>(first,
                          [&](Integer year) { return kernels::MakeDate(year, *month, *day); });
    }
    default: return {};
  }
}

// What a condition can be for some row. It can always be null.
struct Verdict {
  bool may_be_true = true;
  bool may_be_false = true;

  Verdict operator!() const { return {may_be_false, may_be_true}; }
  Verdict operator&(Verdict other) const {
    return {may_be_true && other.may_be_true, may_be_false || other.may_be_false};
  }
  Verdict operator|(Verdict other) const { return !((!*this) & (!other)); }
};

Verdict IsLess(const ValueRange& a, const ValueRange& b) {
  if (!a.has_values || !b.has_values) return {false, false};
  const auto are_known = [](const OwnedValue& x, const OwnedValue& y) {
    return x.index() != 0 && x.index() == y.index();
  };
  return {!are_known(a.low, b.high) || a.low < b.high,
          !are_known(a.high, b.low) || a.high >= b.low};
}

Verdict IsEqual(const ValueRange& a, const ValueRange& b) { return !(IsLess(a, b) | IsLess(b, a)); }

Verdict IsLike(const ValueRange& text, const ValueRange& pattern) {
  const auto* literal = Only<std::string>(pattern);
  if (literal == nullptr) return {};
  const std::string prefix = literal->substr(0, literal->find('%'));
  // No UTF-8 text has this byte, so all that starts with the prefix sorts below it.
  return {IsEqual(text, {.low = prefix, .high = prefix + '\xFF'}).may_be_true, true};
}

std::vector<ValueRange> RangesOfArguments(const Expression& call, const RangeOfColumn& columns) {
  std::vector<ValueRange> ranges;
  ranges.reserve(call.arguments.size());
  for (const plan::ExpressionPtr& each : call.arguments) ranges.push_back(RangeOf(*each, columns));
  return ranges;
}

Verdict Judge(const Expression& condition, const RangeOfColumn& columns) {
  if (condition.kind != Expression::Kind::kCall) return {};
  if (condition.function == Function::kNot) return !Judge(*condition.arguments[0], columns);
  if (condition.function == Function::kAnd || condition.function == Function::kOr) {
    const bool is_and = condition.function == Function::kAnd;
    Verdict verdict{is_and, !is_and};
    for (const plan::ExpressionPtr& each : condition.arguments) {
      verdict = is_and ? verdict & Judge(*each, columns) : verdict | Judge(*each, columns);
    }
    return verdict;
  }
  const std::vector<ValueRange> sides = RangesOfArguments(condition, columns);
  switch (condition.function) {
    case Function::kIsNull: return {sides[0].has_nulls, sides[0].has_values};
    case Function::kEqual: return IsEqual(sides[0], sides[1]);
    case Function::kNotEqual: return !IsEqual(sides[0], sides[1]);
    case Function::kLess: return IsLess(sides[0], sides[1]);
    case Function::kGreater: return IsLess(sides[1], sides[0]);
    case Function::kLessOrEqual: return !IsLess(sides[1], sides[0]);
    case Function::kGreaterOrEqual: return !IsLess(sides[0], sides[1]);
    case Function::kSimpleLike: return IsLike(sides[0], sides[1]);
    case Function::kIn: {
      Verdict verdict{false, true};
      for (const ValueRange& each : Ranges(sides).subspan(1))
        verdict = verdict | IsEqual(sides[0], each);
      return verdict;
    }
    default: return {};
  }
}

}  // namespace

ValueRange RangeOf(const Expression& value, const RangeOfColumn& columns) {
  switch (value.kind) {
    case Expression::Kind::kLiteral:
      return {.has_values = !value.is_null(), .low = value.literal, .high = value.literal};
    case Expression::Kind::kColumn: return columns(value.column);
    case Expression::Kind::kCall:
      if (value.arguments.empty()) return {};
      return RangeOfCall(value, RangesOfArguments(value, columns));
    default: return {};
  }
}

bool MayBeTrue(const Expression& condition, const RangeOfColumn& columns) {
  return Judge(condition, columns).may_be_true;
}

bool HoldsUnlessNull(const Expression& condition, const RangeOfColumn& columns) {
  if (condition.function < Function::kLess || condition.function > Function::kGreaterOrEqual)
    return false;
  const Verdict verdict = Judge(condition, columns);
  return verdict.may_be_true && !verdict.may_be_false;
}

}  // namespace parallax::engine
