#include <algorithm>
#include <bit>
#include <utility>

#include "base/characters.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "engine/kernels.h"
#include "plan/json_path.h"
#include "plan/type_facts.h"

namespace parallax::engine::kernels {
namespace {

using plan::kTicksPerDay;
using plan::Type;
using plan::TypeKind;
using plan::Variant;

OwnedBytes Pack(Bytes header, const auto& value) {
  OwnedBytes packed{std::string(header)};
  AppendLittleEndian(packed, value);
  return packed;
}

// An integer, a bit, money or a decimal, without its point.
Wide Digits(const Variant& variant) {
  if (const auto* wide = std::get_if<Wide>(&variant.value)) return *wide;
  if (const auto* bit = std::get_if<bool>(&variant.value)) return *bit ? 1 : 0;
  return std::get<Integer>(variant.value);
}

// For any date or time. One with no date is on the first day of 1900.
Ticks Instant(const Variant& variant) {
  if (variant.type.is(TypeKind::kZonedTime)) return ZonedUtc(std::get<Wide>(variant.value));
  const Ticks ticks = std::get<Ticks>(variant.value);
  return variant.type.is(TypeKind::kTimeOfDay) ? ticks + plan::kYear1900 : ticks;
}

std::string LittleEndian(Wide value, std::size_t width) {
  std::string bytes;
  AppendLittleEndian(bytes, value);
  bytes.resize(width);
  return bytes;
}

std::string BigEndian(Wide value, std::size_t width) {
  std::string bytes = LittleEndian(value, width);
  std::ranges::reverse(bytes);
  return bytes;
}

std::string SortableBytes(Wide value) {
  std::string bytes = BigEndian(value, sizeof(Wide));
  bytes[0] ^= '\x80';
  return bytes;
}

std::string DecimalToBytes(Wide value, const Type& type) {
  std::string words = LittleEndian(value < 0 ? -value : value, sizeof(Wide));
  words.resize(std::max<std::size_t>((words.find_last_not_of('\0') + 4) / 4 * 4, 4));
  return std::string{static_cast<char>(type.precision), static_cast<char>(type.scale), '\0',
                     value < 0 ? '\0' : '\1'} +
         words;
}

std::string TimeToBytes(const Variant& variant) {
  const Type& type = variant.type;
  const Integer day = Instant(variant) / kTicksPerDay;
  const Integer day_from_1900 = day - plan::kYear1900 / kTicksPerDay;
  const Ticks time = Instant(variant) % kTicksPerDay;
  if (type.is(TypeKind::kDate)) return LittleEndian(day, 3);
  if (type.is(TypeKind::kMinuteTime)) {
    return BigEndian(day_from_1900, 2) + BigEndian(time / plan::kTicksPerMinute, 2);
  }
  if (type.is(TypeKind::kCoarseTime)) {
    const Integer steps = (time * 300 + plan::kTicksPerSecond / 2) / plan::kTicksPerSecond;
    return BigEndian(day_from_1900, 4) + BigEndian(steps, 4);
  }
  std::string bytes(1, static_cast<char>(type.scale));
  bytes += LittleEndian(time / plan::PowerOfTen(plan::kMaxTimeScale - type.scale),
                        plan::StorageBytes({.kind = TypeKind::kTimeOfDay, .scale = type.scale}));
  if (!type.is(TypeKind::kTimeOfDay)) bytes += LittleEndian(day, 3);
  if (type.is(TypeKind::kZonedTime)) bytes += LittleEndian(ZonedOffset(Digits(variant)), 2);
  return bytes;
}

// A date or a time as a pattern of FormatTime gives it, with any offset after `gap`.
std::string Spell(const Variant& variant, Text date, Text gap, Text time, Text offset_gap) {
  const Type& type = variant.type;
  const std::string pattern = type.is(TypeKind::kDate) ? std::string(date)
                              : type.is(TypeKind::kTimeOfDay)
                                  ? std::string(time)
                                  : Formatted("{}{}{}", date, gap, time);
  if (!type.is(TypeKind::kZonedTime)) {
    return plan::FormatTime(Instant(variant), pattern, plan::ScaleOf(type));
  }
  const auto zoned = plan::ZonedTime::Unpack(Digits(variant));
  return Formatted("{}{}{}", plan::FormatTime(zoned.local(), pattern, type.scale), offset_gap,
                   plan::FormatOffset(zoned.offset_minutes));
}

}  // namespace

OwnedBytes PackInteger(Bytes header, Integer value) { return Pack(header, value); }
OwnedBytes PackWide(Bytes header, Wide value) { return Pack(header, value); }
OwnedBytes PackDouble(Bytes header, double value) { return Pack(header, value); }
OwnedBytes PackBytes(Bytes header, Bytes value) { return {std::string(header).append(value)}; }

Integer Checksum(Integer so_far, Bytes variant) {
  const Variant held = Variant::Unpack(variant);
  std::uint32_t sum = 0;
  const auto add = [&](std::uint32_t piece) { sum = std::rotl(sum, 4) ^ piece; };
  if (held.type.is(TypeKind::kText)) {
    for (Text rest = TrimEnd(std::get<Text>(held.value), " "); !rest.empty();)
      add(CodeOf(TakeCharacter(rest)));
  } else if (held.type.is_integer()) {
    const Integer value = std::get<Integer>(held.value);
    add(static_cast<std::uint32_t>(held.type.is(TypeKind::kInt64) ? value ^ (value >> 32) : value));
  } else {
    for (const char byte : VariantToBytes(variant)) add(static_cast<unsigned char>(byte));
  }
  return static_cast<std::int32_t>(std::rotl(static_cast<std::uint32_t>(so_far), 4) ^ sum);
}

Integer VariantKind(Bytes variant) {
  return std::to_underlying(Variant::Unpack(variant).type.kind);
}

// Families sort in the order of the letters that start their keys.
OwnedBytes VariantKey(Bytes variant) {
  const Variant held = Variant::Unpack(variant);
  const Type& type = held.type;
  if (const auto* text = std::get_if<Text>(&held.value)) {
    if (type.is(TypeKind::kUuid)) return {'a' + UuidKey(*text)};
    if (type.is(TypeKind::kBytes))
      return {'b' + std::string(TrimZeros({text->data(), text->size()}))};
    const Text trimmed = TrimEnd(*text, " ");
    const bool is_binary = type.collation == plan::Collation::kBinary;
    return {'c' + (is_binary ? std::string(trimmed) : DictionaryKey(trimmed, type.collation))};
  }
  if (type.is_temporal()) return {'f' + SortableBytes(Instant(held))};
  if (const auto* number = std::get_if<double>(&held.value)) {
    const Wide magnitude = std::bit_cast<Integer>(std::abs(*number));
    return {'e' + SortableBytes(*number < 0 ? -magnitude : magnitude)};
  }
  const Wide unit = plan::PowerOfTen(type.scale);
  return {'d' + SortableBytes(Digits(held) / unit) +
          SortableBytes(Digits(held) % unit * plan::PowerOfTen(plan::kMaxPrecision - type.scale))};
}

Result<std::string> VariantToText(Bytes variant, bool is_exact) {
  const Variant held = Variant::Unpack(variant);
  const Type& type = held.type;
  if (const auto* number = std::get_if<double>(&held.value)) {
    return is_exact ? Formatted("{}", *number) : DoubleToText(*number);
  }
  if (is_exact) return plan::FormatValue(held.value, type);
  if (type.is(TypeKind::kBytes)) {
    const Text bytes = std::get<Text>(held.value);
    return BytesToText({bytes.data(), bytes.size()}, false);
  }
  if (type.is_money()) {
    ASSIGN_OR_RETURN(const Wide cents,
                     RoundDecimal(Digits(held), type.scale, 2, plan::Rounding::kHalfAwayFromZero,
                                  plan::kMaxPrecision, 2));
    return plan::FormatDecimal(cents, 2);
  }
  if (CountsDays(type)) {
    return Spell(held, "b e Y", " ", "l:Mp", "");
  }
  return type.is_temporal() ? Spell(held, "Y-m-d", " ", "H:M:Sf", " ")
                            : plan::FormatValue(held.value, type);
}

OwnedBytes VariantToBytes(Bytes variant) {
  const Variant held = Variant::Unpack(variant);
  const Type& type = held.type;
  if (const auto* text = std::get_if<Text>(&held.value)) {
    if (type.is(TypeKind::kUuid)) return {plan::UuidToBytes(*text)};
    return TextToBytes(*text, type.is_national);
  }
  if (const auto* number = std::get_if<double>(&held.value)) {
    if (type.is(TypeKind::kDouble)) return {BigEndian(std::bit_cast<Integer>(*number), 8)};
    return {BigEndian(std::bit_cast<std::int32_t>(static_cast<float>(*number)), 4)};
  }
  if (type.is_temporal()) return {TimeToBytes(held)};
  if (type.is(TypeKind::kDecimal)) return {DecimalToBytes(Digits(held), type)};
  return {BigEndian(Digits(held), plan::StorageBytes(type))};
}

std::string VariantToJson(Bytes variant) {
  const Variant held = Variant::Unpack(variant);
  const Type& type = held.type;
  if (const auto* text = std::get_if<Text>(&held.value)) {
    return '"' + plan::EscapeJson(type.is(TypeKind::kBytes) ? EncodeBase64(*text) : *text) + '"';
  }
  if (const auto* bit = std::get_if<bool>(&held.value)) return *bit ? "true" : "false";
  if (const auto* number = std::get_if<double>(&held.value)) {
    return DoubleToScientific(*number, type.is(TypeKind::kReal) ? 8 : 16);
  }
  if (!type.is_temporal()) return plan::FormatValue(held.value, type);
  std::string text = Spell(held, "Y-m-d", "T", "H:M:SF", "");
  if (text.ends_with("+00:00")) text.replace(text.find('+'), Text::npos, "Z");
  return '"' + text + '"';
}

Integer VariantSize(Bytes variant) {
  const Type type = Variant::Unpack(variant).type;
  if (type.is_temporal()) return plan::StorageBytes(type);
  // A decimal's precision and scale are not counted, nor the byte after them.
  return std::ssize(VariantToBytes(variant)) - (type.is(TypeKind::kDecimal) ? 3 : 0);
}

std::optional<OwnedBytes> VariantProperty(Bytes variant, Text name) {
  const Type type = Variant::Unpack(variant).type;
  const auto text = [](Text value) {
    return OwnedBytes{Variant{plan::NationalText(128), value}.Pack()};
  };
  const auto number = [](Integer value) { return OwnedBytes{Variant{plan::kInt32, value}.Pack()}; };
  const std::string property = AsciiLower(TrimSpaces(name));
  const bool is_text = type.is(TypeKind::kText);
  if (property == "basetype") return text(plan::BaseTypeName(type));
  if (property == "precision") return number(plan::PrecisionOf(type));
  if (property == "scale") return number(plan::ScaleOf(type));
  if (property == "collation" && is_text) return text(plan::CollationName(type.collation));
  if (property == "maxlength") {
    return number(type.is(TypeKind::kDecimal) ? VariantSize(variant) : plan::StorageBytes(type));
  }
  if (property != "totalbytes") return std::nullopt;
  // The type takes two bytes, and then whatever sizes and collation it has.
  const bool has_two_sizes = type.is(TypeKind::kBytes) || type.is(TypeKind::kDecimal);
  return number(VariantSize(variant) + 2 + (is_text ? 6 : 0) + (has_two_sizes ? 2 : 0) +
                (HasTimeScale(type) ? 1 : 0));
}

}  // namespace parallax::engine::kernels
