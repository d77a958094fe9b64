#include "routines/types.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/encoding.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "routines/decimal.h"
#include "routines/dynamic.h"
#include "routines/kernels.h"
#include "routines/time_text.h"

namespace parallax::routines {
namespace {

using plan::OwnedValue;
using plan::TypeKind;
using plan::Value;
using plan::Wide;

struct Facts {
  Text name;
  Text dot_net_name;
  Text other_names;
  plan::Type type;
};

constexpr auto kFacts = std::to_array<Facts>({
    {"bool", "System.SByte", "boolean System.Boolean int8", plan::kBoolean},
    {"int", "System.Int32", "int32", plan::kInt32},
    {"long", "System.Int64", "int64", plan::kInt64},
    {"decimal",
     "System.Data.SqlTypes.SqlDecimal",
     "System.Decimal",
     {.kind = TypeKind::kDecimal, .precision = plan::kMaxPrecision, .is_ieee = true}},
    {"real", "System.Double", "double float", {.kind = TypeKind::kDouble, .is_ieee = true}},
    {"string", "System.String", "", plan::kText},
    {"datetime", "System.DateTime", "date", plan::kTime},
    {"timespan", "System.TimeSpan", "time", {.kind = TypeKind::kInt64, .is_duration = true}},
    {"guid", "System.Guid", "uuid uniqueid", plan::kUuid},
    {"dynamic", "System.Object", "", {.kind = TypeKind::kText, .is_json = true}},
});

template <typename T>
OwnedValue OrNull(std::optional<T> value) {
  return value ? OwnedValue(*std::move(value)) : OwnedValue();
}

Text WithoutPlus(Text text) {
  return text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
}

std::optional<Integer> ParseInteger(Text text) {
  if (!EqualsIgnoreAsciiCase(text.substr(0, 2), "0x")) {
    return ParseNumber<Integer>(WithoutPlus(text));
  }
  std::uint64_t bits = 0;
  const auto [end, error] = std::from_chars(text.begin() + 2, text.end(), bits, 16);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return static_cast<Integer>(bits);
}

std::optional<std::string> ParseGuid(Text text) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  if (text.size() != 32 && text.size() != 36) return std::nullopt;
  std::string digits(text);
  for (const std::size_t at : {23, 18, 13, 8}) {
    if (text.size() == 36 && digits[at] == '-') digits.erase(at, 1);
  }
  if (digits.size() != 32 || !DecodeHex(digits)) return std::nullopt;
  return plan::UuidFromBytes(plan::UuidToBytes(digits));
}

OwnedValue FromString(Text text, Type to) {
  text = TrimWhitespace(text);
  switch (to) {
    case Type::kBool:
      if (EqualsIgnoreAsciiCase(text, "true")) return true;
      if (EqualsIgnoreAsciiCase(text, "false")) return false;
      return OrNull(ParseInteger(text).transform([](Integer value) { return value != 0; }));
    case Type::kInt: {
      const std::optional<Integer> value = ParseInteger(text);
      return value && std::in_range<std::int32_t>(*value) ? OwnedValue(*value) : OwnedValue();
    }
    case Type::kLong: return OrNull(ParseInteger(text));
    case Type::kDecimal: return OrNull(ParseDecimal(text));
    case Type::kReal: return OrNull(ParseNumber<double>(WithoutPlus(text)));
    case Type::kDateTime: return OrNull(ParseDateTime(text));
    case Type::kTimeSpan: return OrNull(ParseTimeSpan(text));
    default: return OrNull(ParseGuid(text));
  }
}

OwnedValue FromInteger(Integer value, Type to) {
  switch (to) {
    case Type::kBool: return value != 0;
    case Type::kInt: return Integer{static_cast<std::int32_t>(value)};
    case Type::kDecimal: return OrNull(ParseDecimal(std::to_string(value)));
    case Type::kReal: return static_cast<double>(value);
    case Type::kDateTime: return OrNull(ShiftTime(0, value));
    case Type::kGuid: return {};
    default: return value;
  }
}

OwnedValue FromReal(double value, Type to) {
  if (to == Type::kReal) return value;
  if (to == Type::kDecimal) return OrNull(ParseDecimal(FormatReal(value)));
  if (to == Type::kBool && !std::isnan(value)) return value != 0;
  const double bound = to == Type::kInt ? 0x1p31 : 0x1p63;
  if (std::trunc(value) >= -bound && value < bound) {
    return FromInteger(static_cast<Integer>(value), to);
  }
  return {};
}

OwnedValue FromDecimal(Wide value, Type to) {
  if (to == Type::kBool) return value != 0;
  const std::string text = FormatDecimal(value);
  if (to == Type::kReal) return FromString(text, to);
  if (text.contains("E-")) return FromInteger(0, to);
  const std::optional<Integer> whole = ParseInteger(Text(text).substr(0, text.find('.')));
  return whole ? FromInteger(*whole, to) : OwnedValue();
}

OwnedValue FromDynamic(Text json, Type to) {
  if (json.starts_with('[') || json.starts_with('{')) return {};
  const Dynamic value = Dynamic::Parse(json).value_or(Dynamic());
  if (const auto* integer = value.get<Integer>()) return FromInteger(*integer, to);
  if (const auto* flag = value.get<bool>()) return FromInteger(*flag ? 1 : 0, to);
  if (const auto* real = value.get<double>()) {
    return to == Type::kDecimal ? FromString(json, to) : FromReal(*real, to);
  }
  const auto* text = value.get<std::string>();
  if (text == nullptr) return {};
  OwnedValue converted = FromString(*text, to);
  if (converted.index() != 0 || !IsNumber(to)) return converted;
  const Type held = FindType(value.TypeName()).value_or(Type::kString);
  if (held != Type::kDateTime && held != Type::kTimeSpan) return {};
  return ConvertValue(plan::View(FromString(*text, held)), held, to);
}

std::string ToJson(const Value& value, Type type) {
  if (type == Type::kBool) return std::get<bool>(value) ? "true" : "false";
  if (IsInteger(type)) return ToString(value, type);
  if (type == Type::kReal) return Dynamic(std::get<double>(value)).ToJson();
  std::string json;
  document::JsonWriter(json).String(ToString(value, type));
  return json;
}

}  // namespace

plan::Type PlanType(Type type) { return kFacts[std::to_underlying(type)].type; }
Text TypeName(Type type) { return kFacts[std::to_underlying(type)].name; }
Text DotNetName(Type type) { return kFacts[std::to_underlying(type)].dot_net_name; }

Type TypeOf(const plan::Type& type) {
  if (type.is_json) return Type::kDynamic;
  if (type.is_duration) return Type::kTimeSpan;
  const auto* found =
      std::ranges::find(kFacts, type.kind, [](const Facts& facts) { return facts.type.kind; });
  return found == kFacts.end() ? Type::kDynamic : static_cast<Type>(found - kFacts.begin());
}

std::optional<Type> FindType(Text name) {
  const auto* found = std::ranges::find_if(kFacts, [&](const Facts& facts) {
    return name == facts.name || name == facts.dot_net_name ||
           std::ranges::contains(Split(facts.other_names, ' '), name);
  });
  if (name.empty() || found == kFacts.end()) return std::nullopt;
  return static_cast<Type>(found - kFacts.begin());
}

OwnedValue ConvertValue(const Value& value, Type from, Type to) {
  if (to == Type::kString) return ToString(value, from);
  if (from == to || value.index() == 0) return plan::Own(value);
  if (to == Type::kDynamic) return ToJson(value, from);
  switch (from) {
    case Type::kBool: return FromInteger(std::get<bool>(value) ? 1 : 0, to);
    case Type::kDecimal: return FromDecimal(std::get<Wide>(value), to);
    case Type::kReal: return FromReal(std::get<double>(value), to);
    case Type::kString: return FromString(std::get<Text>(value), to);
    case Type::kDynamic: return FromDynamic(std::get<Text>(value), to);
    case Type::kGuid: return {};
    default: return FromInteger(std::get<Integer>(value), to);
  }
}

std::string ToString(const Value& value, Type type) {
  if (value.index() == 0) return "";
  switch (type) {
    case Type::kBool: return std::get<bool>(value) ? "True" : "False";
    case Type::kDecimal: return FormatDecimal(std::get<Wide>(value));
    case Type::kReal: return FormatReal(std::get<double>(value));
    case Type::kString: return std::string(std::get<Text>(value));
    case Type::kDateTime: return FormatDateTime(std::get<Ticks>(value));
    case Type::kTimeSpan: return FormatTimeSpan(std::get<Ticks>(value));
    case Type::kGuid: return AsciiLower(std::get<Text>(value));
    case Type::kDynamic: {
      const Text json = std::get<Text>(value);
      if (json.starts_with('"')) return plan::JsonItem{plan::JsonKind::kString, json}.Text();
      return std::string(json == "null" ? "" : json);
    }
    default: return std::to_string(std::get<Integer>(value));
  }
}

void AppendCell(std::string& json, const Value& value, Type type) {
  if (value.index() == 0) {
    json += type == Type::kString ? "\"\"" : "null";
  } else if (type == Type::kDynamic) {
    json += std::get<Text>(value);
  } else if (type == Type::kString) {
    document::JsonWriter(json).String(std::get<Text>(value));
  } else if (type == Type::kDateTime) {
    json += plan::FormatTime(std::get<Ticks>(value), "\"Y-m-dTH:M:Sf", plan::kMaxTimeScale);
    json.erase(json.find_last_not_of('0') + 1);
    if (json.back() == '.') json.pop_back();
    json += "Z\"";
  } else {
    json += ToJson(value, type);
  }
}

}  // namespace parallax::routines
