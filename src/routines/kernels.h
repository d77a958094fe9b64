#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/calendar.h"

// The functions that queries call for most rows, and so the engine compiles into loops of their
// own. Each has a plan::Function of its name. An empty optional is null.
namespace parallax::routines {

using Integer = std::int64_t;
using Text = std::string_view;
using plan::Ticks;

inline constexpr Ticks kUnixEpoch = 719'162 * plan::kTicksPerDay;

inline std::optional<Integer> Narrow(plan::Wide value) {
  if (value != static_cast<Integer>(value)) return std::nullopt;
  return static_cast<Integer>(value);
}

inline Integer WrappingAdd(Integer a, Integer b) { return static_cast<Integer>(plan::Wide{a} + b); }
inline Integer WrappingSubtract(Integer a, Integer b) {
  return static_cast<Integer>(plan::Wide{a} - b);
}
inline Integer WrappingMultiply(Integer a, Integer b) {
  return static_cast<Integer>(plan::Wide{a} * b);
}

// Truncates.
inline std::optional<Integer> Quotient(Integer a, Integer b) {
  if (b == 0) return std::nullopt;
  return b == -1 ? WrappingSubtract(0, a) : a / b;
}

// Never negative.
inline std::optional<Integer> Modulo(Integer a, Integer b) {
  if (b == 0) return std::nullopt;
  const Integer remainder = b == -1 ? 0 : a % b;
  if (remainder >= 0) return remainder;
  return b < 0 ? remainder - b : remainder + b;
}

inline double IeeeDivide(double a, double b) { return a / b; }

// To a multiple of `size`, which must be positive.
inline std::optional<Integer> RoundDown(Integer value, Integer size) {
  if (size <= 0) return std::nullopt;
  return Narrow(plan::Wide{value} - Modulo(value, size).value_or(0));
}

// Null outside the years 1 to 9999.
inline std::optional<Ticks> ShiftTime(Ticks time, Ticks span) {
  const plan::Wide sum = plan::Wide{time} + span;
  if (sum < 0 || sum >= plan::kEndOfTime) return std::nullopt;
  return static_cast<Ticks>(sum);
}

// The time that is `count` units after the start of 1970.
inline std::optional<Ticks> UnixTime(Integer count, Ticks unit) {
  const std::optional<Ticks> span = Narrow(plan::Wide{count} * unit);
  return span ? ShiftTime(kUnixEpoch, *span) : std::nullopt;
}

// Where some text must be found in another. A term is a longest run of letters and digits.
enum class Place : std::uint8_t { kAnywhere, kStart, kEnd, kTerms, kStartOfTerm, kEndOfTerm };

bool MatchText(Text text, Text sought, Place place, bool ignores_case);

std::vector<Text> TermsOf(Text text);

// Character for character, as the plan's kLower does.
std::string Lower(Text text);

// Gives `visit` the offset of each occurrence, even if they overlap, until it returns true, and
// says whether it did. Takes linear time. Requires that `sought` is not empty.
bool FindEach(Text text, Text sought, const std::function<bool(std::size_t)>& visit);

}  // namespace parallax::routines
