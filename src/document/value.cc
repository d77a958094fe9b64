#include "document/value.h"

#include <array>
#include <charconv>

namespace parallax::document {
namespace {

const Value kMissing;

// The digits of a JSON number, less its exponent and the zeros at either end.
std::string SignificantDigits(std::string_view number) {
  std::string digits;
  for (const char c : number.substr(0, number.find_first_of("eE"))) {
    if (c > '0' || (c == '0' && !digits.empty())) digits += c;
  }
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits;
}

}  // namespace

bool Value::is_rounded_by_double() const {
  if (type_ != Type::kDouble) return !FitsDouble(integer());
  // Any 15 digits survive, unless an exponent takes them out of the normal range.
  if (json_.size() <= 15 && (number_ > 1e-300 || number_ < -1e-300)) return false;
  std::array<char, 32> shortest{};
  const char* end =
      std::to_chars(shortest.begin(), shortest.end(), number_, std::chars_format::scientific).ptr;
  return SignificantDigits(json_) != SignificantDigits({shortest.data(), end});
}

const Value& Value::operator[](std::string_view key) const {
  if (type_ != Type::kObject) return kMissing;
  for (const Value& property : *this) {
    if (property.key_ == key) return property;
  }
  return kMissing;
}

std::vector<std::string> Value::strings() const {
  std::vector<std::string> strings;
  for (const Value& element : *this) strings.emplace_back(element.string());
  return strings;
}

const Value& Value::At(std::span<const std::string> path) const {
  const Value* value = this;
  for (const std::string& key : path) value = &(*value)[key];
  return *value;
}

}  // namespace parallax::document
