#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <random>
#include <string>
#include <string_view>

#include "base/format.h"
#include "document/value.h"

namespace parallax::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : generator_(seed) {}

  std::size_t Below(std::size_t bound) { return generator_() % bound; }
  bool OneIn(std::size_t odds) { return Below(odds) == 0; }
  const auto& Pick(const auto& choices) { return choices[Below(choices.size())]; }

 private:
  std::mt19937_64 generator_;
};

inline std::string RandomProperties(Dice& dice, int depth);

// Awkward on purpose: types clash, names differ only in case, and numbers defeat a double.
inline std::string RandomValue(Dice& dice, int depth) {
  static constexpr auto kScalars = std::to_array<std::string_view>(
      {"null", "true", "false", "0", "-7", "42", "9007199254740993", "-9223372036854775808",
       R"("")", R"("text")", R"("é\u0000\"\n😀")"});
  static constexpr auto kFractions = std::to_array<std::string_view>(
      {"0.5", "-1e300", "0.1000000000000000055511", "18446744073709551615", "1e-400", "5e-324",
       "123456789012345678901234567890", "1152921504606846976.0", "1152921504606847000.0"});
  if (depth == 0 || dice.OneIn(2))
    return std::string(dice.OneIn(40) ? dice.Pick(kFractions) : dice.Pick(kScalars));
  if (dice.OneIn(2)) return "{" + RandomProperties(dice, depth - 1) + "}";
  std::string elements;
  const bool is_of_objects = dice.OneIn(2);
  for (std::size_t count = dice.Below(4); count > 0; --count) {
    elements += elements.empty() ? "" : ",";
    elements += is_of_objects ? "{" + RandomProperties(dice, depth - 1) + "}"
                              : RandomValue(dice, depth - 1);
  }
  return "[" + elements + "]";
}

// The members of an object, without its braces.
inline std::string RandomProperties(Dice& dice, int depth) {
  std::string members;
  for (const std::string_view key :
       {"a", "A", "0", "", "a.b c", "a__string", "_residual", "É", "é"}) {
    if (!dice.OneIn(4)) continue;
    members += Formatted(R"({}"{}":{})", members.empty() ? "" : ",", key, RandomValue(dice, depth));
  }
  return members;
}

// The same text for two values just when they are equal, whatever the order of their properties.
inline std::string Canonical(const document::Value& value) {
  std::string text;
  if (value.is(document::Type::kObject)) {
    std::map<std::string_view, std::string> properties;
    for (const document::Value& each : value) properties[each.key()] = Canonical(each);
    for (const auto& [key, canonical] : properties) text += Formatted("'{}':{},", key, canonical);
    return "{" + text + "}";
  }
  if (value.is(document::Type::kArray)) {
    for (const document::Value& each : value) text += Canonical(each) + ",";
    return "[" + text + "]";
  }
  if (value.is(document::Type::kString)) return Formatted("'{}'", value.string());
  if (value.is_number() && !value.is_rounded_by_double()) return Formatted("{}", value.number());
  return std::string(value.json());
}

// Flips, drops or repeats a few bytes.
inline std::string Mutate(Dice& dice, std::string text) {
  for (std::size_t edits = 1 + dice.Below(3); edits > 0 && !text.empty(); --edits) {
    const std::size_t at = dice.Below(text.size());
    switch (dice.Below(4)) {
      case 0: text[at] = static_cast<char>(dice.Below(256)); break;
      case 1: text[at] = dice.Pick(text); break;
      case 2: text.erase(at, 1 + dice.Below(4)); break;
      default: text.insert(at, text.substr(dice.Below(text.size()), 1 + dice.Below(8)));
    }
  }
  return text;
}

}  // namespace parallax::test
