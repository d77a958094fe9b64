#include "import/csv_cells.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "document/value.h"

namespace parallax::import {
namespace {

constexpr std::size_t kShortestPhoneNumber = 7;

bool Take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view TakeDigits(std::string_view& text) {
  const char* end = std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; });
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

// Moves groups such as ",234,567" from `text` to `json`, without their separators.
bool TakeThousands(std::string_view& text, char decimal_mark, std::string& json) {
  const std::size_t size_before = json.size();
  for (std::string_view rest = text;
       Take(rest, decimal_mark == '.' ? "," : ".") || Take(rest, "\u00A0") || Take(rest, "\u202F");
       text = rest) {
    const std::string_view group = TakeDigits(rest);
    if (group.size() != 3) break;
    json += group;
  }
  return json.size() > size_before;
}

// True if `text` is an exponent, and the number in `json` stays within a double's range with it.
bool AppendExponent(std::string_view text, std::string& json) {
  if (!text.starts_with('e') && !text.starts_with('E')) return false;
  json += text;
  return ParseNumber<double>(json).has_value();
}

bool IsExactInDouble(std::string_view integer) {
  return integer.size() < 16 ||
         ParseNumber<std::int64_t>(integer).transform(document::FitsDouble).value_or(false);
}

}  // namespace

NumberForm ReadNumber(std::string_view cell, char decimal_mark, std::string& json) {
  json.clear();
  const bool has_plus = Take(cell, "+");
  if (!has_plus && (Take(cell, "-") || Take(cell, "\u2212"))) json += '-';

  const std::string_view whole = TakeDigits(cell);
  const std::size_t first = whole.find_first_not_of('0');
  json += first == std::string_view::npos ? "0" : whole.substr(first);
  NumberForm form = NumberForm::kPlain;
  if (!cell.empty() && first == 0 && whole.size() <= 3 && TakeThousands(cell, decimal_mark, json)) {
    form = NumberForm::kGrouped;
  }

  std::string_view fraction;
  if (Take(cell, {&decimal_mark, 1})) {
    fraction = TakeDigits(cell);
    if (fraction.empty() && decimal_mark == ',') return NumberForm::kNone;
    if (!fraction.empty()) json.append(1, '.').append(fraction);
    form = NumberForm::kFraction;
  }
  if (whole.empty() && fraction.empty()) return NumberForm::kNone;
  if (!cell.empty() && !AppendExponent(cell, json)) return NumberForm::kNone;

  if (whole.size() > 1 && first != 0) return NumberForm::kCode;
  if (form == NumberForm::kFraction || !cell.empty()) return form;
  const bool is_phone_number = has_plus && whole.size() >= kShortestPhoneNumber;
  return is_phone_number || !IsExactInDouble(json) ? NumberForm::kCode : form;
}

bool IsQuantity(std::string_view cell) {
  constexpr auto kSigns = std::to_array<std::string_view>({"$", "€", "£", "¥", "%"});
  const auto is_sign = [&](std::string_view text) { return std::ranges::contains(kSigns, text); };
  const std::size_t first = cell.find_first_of("0123456789");
  if (first == std::string_view::npos) return false;
  const std::size_t end = std::min(cell.find_first_not_of("0123456789.,", first), cell.size());
  std::string_view before = cell.substr(0, first);
  const std::string_view after = cell.substr(end);
  if (!Take(before, "-") && before.ends_with('-')) before.remove_suffix(1);
  if (after.empty()) return is_sign(TrimWhitespace(before));
  const bool is_unit = after.starts_with(' ') && after.size() <= 4 && after.back() > '9';
  return before.empty() && (is_unit || is_sign(TrimWhitespace(after)));
}

std::optional<bool> ReadBoolean(std::string_view cell) {
  if (EqualsIgnoreAsciiCase(cell, "true")) return true;
  if (EqualsIgnoreAsciiCase(cell, "false")) return false;
  return std::nullopt;
}

bool IsMissingMarker(std::string_view cell) {
  constexpr auto kMarkers =
      std::to_array<std::string_view>({"NA", "N/A", "#N/A", "NaN", "NULL", "None", "\\N"});
  return std::ranges::any_of(
      kMarkers, [cell](std::string_view marker) { return EqualsIgnoreAsciiCase(cell, marker); });
}

}  // namespace parallax::import
