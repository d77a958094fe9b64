#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What the text of one CSV cell may stand for.
namespace parallax::import {

enum class NumberForm : std::uint8_t {
  kNone,
  kCode,      // Digits that a number would not keep: 01234, +4930123456, or more than 2^53.
  kPlain,     // Has neither a decimal mark nor thousands separators.
  kGrouped,   // Has thousands separators only.
  kFraction,  // Has a decimal mark.
};

constexpr bool IsNumber(NumberForm form) { return form >= NumberForm::kPlain; }

// Reads `cell` as a number whose decimal mark is '.' or ','; the other, or a no-break space, may
// separate thousands. Unless it gives kNone, `json` is then that number with the same digits.
NumberForm ReadNumber(std::string_view cell, char decimal_mark, std::string& json);

// True for a number with a currency sign, a percent sign or a short unit, such as $5 or 12 kg.
bool IsQuantity(std::string_view cell);

std::optional<bool> ReadBoolean(std::string_view cell);

// True for the words that stand for a missing value, such as NA and NULL.
bool IsMissingMarker(std::string_view cell);

}  // namespace parallax::import
