#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plan/value.h"

// Decimals of 34 digits whose point floats. A positive one is packed as its biased exponent times
// 10^34, plus its digits, of which the first is not zero; a negative one as minus that; zero as 0.
// So each number has one form, and forms compare as their numbers do.
namespace parallax::routines {

// Rounds, with halves away from zero. Empty unless it is a number, with an exponent up to 6,144.
std::optional<plan::Wide> ParseDecimal(std::string_view text);

// With no needless zeros, and with an exponent only if it is very large or small.
std::string FormatDecimal(plan::Wide decimal);

// `operation` is one of + - * / %, or else b for bin() or r for round().
std::optional<plan::Wide> CalculateDecimal(char operation, plan::Wide a, plan::Wide b);

}  // namespace parallax::routines
