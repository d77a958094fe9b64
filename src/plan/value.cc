#include "plan/value.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "plan/calendar.h"

namespace parallax::plan {
namespace {

constexpr std::size_t kVariantHeaderBytes = 8;

template <typename To, typename String>
To Rehouse(const auto& value) {
  return std::visit(
      []<typename T>(const T& held) -> To {
        if constexpr (std::is_convertible_v<T, std::string_view>) {
          return String(held);
        } else {
          return held;
        }
      },
      value);
}

std::string SwapUuidGroups(std::string bytes) {
  std::reverse(bytes.begin(), bytes.begin() + 4);
  std::swap(bytes[4], bytes[5]);
  std::swap(bytes[6], bytes[7]);
  return bytes;
}

}  // namespace

OwnedValue Own(const Value& value) { return Rehouse<OwnedValue, std::string>(value); }
Value View(const OwnedValue& value) { return Rehouse<Value, std::string_view>(value); }

std::string Variant::Pack() const {
  const int flags =
      (type.is_padded ? 1 : 0) | (type.is_national ? 2 : 0) | (type.is_numeric ? 4 : 0);
  std::string packed{static_cast<char>(type.kind),      static_cast<char>(type.precision),
                     static_cast<char>(type.scale),     static_cast<char>(flags),
                     static_cast<char>(type.collation), '\0'};
  AppendLittleEndian(packed, static_cast<std::uint16_t>(type.length));
  std::visit(
      [&]<typename T>(const T& held) {
        if constexpr (std::is_same_v<T, std::string_view>) {
          packed += held;
        } else if constexpr (!std::is_same_v<T, std::monostate>) {
          AppendLittleEndian(packed, held);
        }
      },
      value);
  return packed;
}

Variant Variant::Unpack(std::string_view packed) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(packed[at]); };
  const Type type{.kind = static_cast<TypeKind>(byte(0)),
                  .precision = byte(1),
                  .scale = byte(2),
                  .length = LoadLittleEndian<std::uint16_t>(packed.substr(6)),
                  .is_padded = (byte(3) & 1) != 0,
                  .is_national = (byte(3) & 2) != 0,
                  .collation = static_cast<Collation>(byte(4)),
                  .is_numeric = (byte(3) & 4) != 0};
  const std::string_view body = packed.substr(kVariantHeaderBytes);
  switch (type.representation()) {
    case Representation::kBoolean: return {type, body[0] != 0};
    case Representation::kInteger: return {type, LoadLittleEndian<std::int64_t>(body)};
    case Representation::kWide: return {type, LoadLittleEndian<Wide>(body)};
    case Representation::kDouble: return {type, LoadLittleEndian<double>(body)};
    default: return {type, body};
  }
}

std::string UuidToBytes(std::string_view uuid) {
  std::string digits(uuid);
  std::erase(digits, '-');
  return SwapUuidGroups(DecodeHex(digits).value_or(std::string(16, '\0')));
}

std::string UuidFromBytes(std::string_view bytes) {
  std::string uuid = EncodeHex(SwapUuidGroups(std::string(bytes)));
  for (const std::size_t at : {8, 13, 18, 23}) uuid.insert(at, "-");
  return uuid;
}

std::string FormatValue(const Value& value, const Type& type) {
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    if (type.is(TypeKind::kBytes)) return "0x" + EncodeHex(*text);
    if (!type.is(TypeKind::kVariant)) return std::string(*text);
    const Variant variant = Variant::Unpack(*text);
    return FormatValue(variant.value, variant.type);
  }
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    return type.is_temporal() ? FormatIsoTime(*integer, type) : std::to_string(*integer);
  }
  if (const auto* wide = std::get_if<Wide>(&value)) {
    if (!type.is(TypeKind::kZonedTime)) return FormatDecimal(*wide, type.scale);
    const ZonedTime time = ZonedTime::Unpack(*wide);
    return FormatIsoTime(time.local(), type) + FormatOffset(time.offset_minutes);
  }
  if (const auto* number = std::get_if<double>(&value)) {
    return type.is(TypeKind::kReal) ? Formatted("{}", static_cast<float>(*number))
                                    : Formatted("{}", *number);
  }
  return std::get<bool>(value) ? "1" : "0";
}

Wide PowerOfTen(std::int64_t exponent) {
  static constexpr auto kPowers = [] {
    std::array<Wide, kMaxPrecision + 1> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  return kPowers[exponent];
}

std::string FormatDecimal(Wide unscaled, std::int64_t scale) {
  std::string text = Formatted("{:0{}}", unscaled, scale + (unscaled < 0 ? 2 : 1));
  if (scale > 0) text.insert(text.size() - scale, ".");
  return text;
}

}  // namespace parallax::plan
