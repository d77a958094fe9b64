#include "api/tds/value_reader.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "api/tds/data_type.h"
#include "base/unicode.h"
#include "document/parser.h"
#include "plan/calendar.h"
#include "plan/type_facts.h"

namespace parallax::api::tds {
namespace {

using plan::OwnedValue;
using plan::Ticks;
using plan::TypeKind;
using Content = std::optional<std::string>;  // A value's bytes, or nothing for a null.

constexpr Ticks kYear1753 = 639'905 * plan::kTicksPerDay;
constexpr int kMostOffsetMinutes = 14 * 60;

// A type, and what else is needed to read a value of it.
struct Layout {
  plan::Type type;
  std::string_view collation;
  std::size_t length_bytes = 1;  // Before a value. 8 if it comes in chunks.
  std::size_t fixed_bytes = 0;   // Of every value, if they are all alike.
};

std::unexpected<Error> Invalid(std::string_view what) {
  return plan::QueryError(8023, "the value is not a valid {}", what);
}

plan::Wide LoadUnsigned(std::string_view bytes) {
  plan::Wide number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

std::int64_t LoadSigned(std::string_view bytes) {
  const std::size_t unused_bits = 64 - 8 * bytes.size();
  return static_cast<std::int64_t>(LoadUnsigned(bytes) << unused_bits) >> unused_bits;
}

Result<Layout> DecimalLayout(Reader& reader, DataType code) {
  const int precision = reader.Byte();
  plan::Type type = plan::Decimal(precision, reader.Byte());
  type.is_numeric = code == DataType::kNumeric;
  if (precision < 1 || precision > plan::kMaxPrecision || type.scale > precision)
    return Invalid("decimal");
  return Layout{type};
}

Result<Layout> ClockLayout(Reader& reader, plan::Type type) {
  type.scale = reader.Byte();
  if (type.scale > plan::kMaxTimeScale) return Invalid("time");
  return Layout{.type = type, .fixed_bytes = static_cast<std::size_t>(plan::StorageBytes(type))};
}

// In a sql_variant, the size comes after the collation.
Layout StringLayout(Reader& reader, plan::Type type, std::size_t size_bytes, bool is_in_variant) {
  Layout layout{.type = type, .length_bytes = size_bytes};
  const std::size_t collation_bytes = type.is(TypeKind::kText) ? kCollationBytes : 0;
  if (is_in_variant) layout.collation = reader.Bytes(collation_bytes);
  const plan::Wide size = LoadUnsigned(reader.Bytes(size_bytes));
  if (!is_in_variant) layout.collation = reader.Bytes(collation_bytes);
  if (size_bytes == 2 && size == kUnbounded) layout.length_bytes = 8;
  if (size_bytes == 2 && size <= plan::Wide{kMostBoundedBytes})
    layout.type.length = static_cast<int>(size) / (type.is_national ? 2 : 1);
  return layout;
}

Result<Layout> FixedLayout(Reader& reader, DataType code, bool is_in_variant) {
  const std::size_t size = is_in_variant ? 0 : Reader(reader.rest()).Byte();
  for (const FixedType& fixed : kFixedTypes) {
    if (fixed.shared_code == code && fixed.bytes == size) {
      reader.Byte();
      return Layout{.type = fixed.type, .fixed_bytes = fixed.bytes};
    }
    if (fixed.own_code == std::to_underlying(code) && (is_in_variant || code != fixed.shared_code))
      return Layout{.type = fixed.type, .length_bytes = 0, .fixed_bytes = fixed.bytes};
  }
  return plan::QueryError(8009, "the data type 0x{:02X} is unknown, or has a wrong size",
                          std::to_underlying(code));
}

Result<Layout> ReadLayout(Reader& reader, DataType code, bool is_in_variant) {
  const auto string = [&](const plan::Type& type, std::size_t size_bytes) {
    return StringLayout(reader, type, size_bytes, is_in_variant);
  };
  switch (code) {
    case DataType::kNull: return Layout{.length_bytes = 0};
    case DataType::kDate: return Layout{.type = plan::kDate, .fixed_bytes = kDateBytes};
    case DataType::kTimeOfDay: return ClockLayout(reader, plan::kTimeOfDay);
    case DataType::kTime: return ClockLayout(reader, plan::kTime);
    case DataType::kZonedTime: return ClockLayout(reader, plan::kZonedTime);
    case DataType::kDecimal:
    case DataType::kNumeric:
      if (!is_in_variant) reader.Byte();
      return DecimalLayout(reader, code);
    case DataType::kBytes:
    case DataType::kPaddedBytes: return string(plan::kBytes, 2);
    case DataType::kText:
    case DataType::kPaddedText: return string(plan::kText, 2);
    case DataType::kNationalText:
    case DataType::kPaddedNationalText: return string(plan::NationalText(), 2);
    case DataType::kImage: return string(plan::kBytes, 4);
    case DataType::kLongText: return string(plan::kText, 4);
    case DataType::kLongNationalText: return string(plan::NationalText(), 4);
    case DataType::kVariant: return string(plan::kVariant, 4);
    case DataType::kJson: return Layout{plan::kText, kUtf8Collation, 8};
    case DataType::kXml:
      if (reader.Byte() != 0) return Unsupported("xml with a schema collection");
      return Layout{.type = plan::NationalText(), .length_bytes = 8};
    case DataType::kTable: return Unsupported("a table-valued parameter");
    case DataType::kUserDefined: return Unsupported("a CLR type");
    case DataType::kVector: return Unsupported("the type vector");
    default: return FixedLayout(reader, code, is_in_variant);
  }
}

Content ReadContent(Reader& reader, const Layout& layout) {
  if (layout.type.is(TypeKind::kNull)) return std::nullopt;
  if (layout.length_bytes == 0) return std::string(reader.Bytes(layout.fixed_bytes));
  const plan::Wide length = LoadUnsigned(reader.Bytes(layout.length_bytes));
  const bool is_null = layout.length_bytes == 1 || layout.type.is(TypeKind::kVariant)
                           ? length == 0
                           : length + 1 == plan::Wide{1} << 8 * layout.length_bytes;
  if (is_null) return std::nullopt;
  if (layout.length_bytes < 8) return std::string(reader.Bytes(length));
  std::string content;  // The whole length may have been unknown, so only the chunks count.
  while (const auto size = reader.Number<std::uint32_t>()) content += reader.Bytes(size);
  return content;
}

// Clients send text in the collation that the login gave them, or leave that out to mean UTF-8.
Result<std::string> DecodeText(std::string_view bytes, const Layout& layout) {
  if (layout.type.is_national) {
    std::optional<std::string> text = DecodeUtf16(bytes);
    if (!text) return Invalid("UTF-16 string");
    return *std::move(text);
  }
  constexpr std::uint32_t kLocaleBits = 0xFFFFF;
  constexpr std::uint32_t kUtf8Bit = 0x04000000;
  const auto flags = LoadLittleEndian<std::uint32_t>(layout.collation);
  if (flags == 0 || (flags & kUtf8Bit) != 0) {
    if (!document::IsValidUtf8(bytes)) return Invalid("UTF-8 string");
  } else if ((flags & kLocaleBits) == (LoadUnsigned(kLatin1Collation) & kLocaleBits)) {
    return DecodeWindows1252(bytes);
  } else if (std::ranges::any_of(bytes, [](unsigned char byte) { return byte >= 0x80; })) {
    return Unsupported("varchar in a code page other than 1252 or UTF-8");
  }
  return std::string(bytes);
}

Result<OwnedValue> DecodeOldTime(std::string_view bytes, const plan::Type& type) {
  const std::string_view days = bytes.substr(0, bytes.size() / 2);
  const auto steps = static_cast<std::int64_t>(LoadUnsigned(bytes.substr(days.size())));
  const bool is_small = type.is(TypeKind::kMinuteTime);
  const Ticks clock = is_small ? steps * plan::kTicksPerMinute
                               : (steps * plan::kTicksPerSecond + kCoarseStepsPerSecond / 2) /
                                     kCoarseStepsPerSecond;
  const plan::Wide day =
      plan::kYear1900 + (is_small ? LoadUnsigned(days) : LoadSigned(days)) * plan::kTicksPerDay;
  if (clock >= plan::kTicksPerDay || day < kYear1753 || day >= plan::kEndOfTime)
    return Invalid("datetime");
  return static_cast<Ticks>(day + clock);
}

Result<OwnedValue> DecodeTime(std::string_view bytes, const plan::Type& type) {
  if (type.is(TypeKind::kMinuteTime) || type.is(TypeKind::kCoarseTime))
    return DecodeOldTime(bytes, type);
  Reader reader(bytes);
  const plan::Wide clock =
      LoadUnsigned(reader.Bytes(type.is(TypeKind::kDate) ? 0 : TimeOfDayBytes(type.scale))) *
      plan::PowerOfTen(plan::kMaxTimeScale - type.scale);
  // The fields that this type lacks are past the end, and so are zero.
  const plan::Wide utc = clock + LoadUnsigned(reader.Bytes(kDateBytes)) * plan::kTicksPerDay;
  if (clock >= plan::kTicksPerDay || utc >= plan::kEndOfTime) return Invalid("date or time");
  const plan::ZonedTime time{static_cast<Ticks>(utc), reader.Number<std::int16_t>()};
  if (!type.is(TypeKind::kZonedTime)) return time.utc;
  if (std::abs(time.offset_minutes) > kMostOffsetMinutes || time.local() < 0 ||
      time.local() >= plan::kEndOfTime) {
    return Invalid("datetimeoffset");
  }
  return time.Pack();
}

Result<OwnedValue> DecodeNumber(std::string_view bytes, const plan::Type& type) {
  if (type.is(TypeKind::kUint8)) return static_cast<std::int64_t>(LoadUnsigned(bytes));
  if (type.is_integer()) return LoadSigned(bytes);
  if (type.is(TypeKind::kSmallMoney)) return plan::Wide{LoadSigned(bytes)};
  if (type.is(TypeKind::kMoney))
    return plan::Wide{LoadSigned(bytes.substr(0, 4))} << 32 | LoadUnsigned(bytes.substr(4));
  if (type.is_floating()) {
    const double number =
        type.is(TypeKind::kReal) ? LoadLittleEndian<float>(bytes) : LoadLittleEndian<double>(bytes);
    if (!std::isfinite(number)) return Invalid("float: it must be finite");
    return number;
  }
  if (bytes.empty() || bytes.size() > 1 + sizeof(plan::Wide)) return Invalid("decimal");
  const plan::Wide magnitude = LoadUnsigned(bytes.substr(1));
  if (magnitude < 0 || magnitude >= plan::PowerOfTen(type.precision)) return Invalid("decimal");
  return bytes[0] == 0 ? -magnitude : magnitude;
}

// Unbounds the type of a string that turns out to be longer than it said.
Result<OwnedValue> Decode(std::string bytes, Layout& layout) {
  plan::Type& type = layout.type;
  if (layout.fixed_bytes != 0 && bytes.size() != layout.fixed_bytes)
    return Malformed("a value has the wrong size for its type");
  if (type.is_number()) return DecodeNumber(bytes, type);
  if (type.is_temporal()) return DecodeTime(bytes, type);
  if (type.is(TypeKind::kBoolean)) return bytes[0] != 0;
  if (type.is(TypeKind::kUuid)) return plan::UuidFromBytes(bytes);
  if (std::cmp_greater(bytes.size(), type.length * (type.is_national ? 2 : 1))) type.length = 0;
  if (type.is(TypeKind::kText)) return DecodeText(bytes, layout);
  return bytes;
}

Result<OwnedValue> DecodeVariant(std::string_view bytes) {
  Reader reader(bytes);
  const auto code = static_cast<DataType>(reader.Byte());
  Reader properties(reader.Bytes(reader.Byte()));
  ASSIGN_OR_RETURN(Layout layout, ReadLayout(properties, code, true));
  RETURN_IF_ERROR(reader.Check());
  RETURN_IF_ERROR(properties.Check());
  if (layout.type.is(TypeKind::kNull) || layout.length_bytes > 2 ||
      reader.rest().size() > kMostBoundedBytes) {
    return Invalid("sql_variant");
  }
  ASSIGN_OR_RETURN(const OwnedValue value, Decode(std::string(reader.rest()), layout));
  return plan::Variant{layout.type, plan::View(value)}.Pack();
}

}  // namespace

Status ReadTypedValue(Reader& reader, sql::Parameter& parameter) {
  const auto code = static_cast<DataType>(reader.Byte());
  Result<Layout> layout = ReadLayout(reader, code, false);
  RETURN_IF_ERROR(reader.Check());
  RETURN_IF_ERROR(layout);
  Content content = ReadContent(reader, *layout);
  RETURN_IF_ERROR(reader.Check());
  if (content) {
    if (code == DataType::kXml && content->starts_with("\xFF\xFE")) content->erase(0, 2);
    ASSIGN_OR_RETURN(parameter.value, code == DataType::kVariant
                                          ? DecodeVariant(*content)
                                          : Decode(*std::move(content), *layout));
  }
  parameter.type = layout->type;
  return {};
}

}  // namespace parallax::api::tds
