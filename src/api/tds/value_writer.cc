#include "api/tds/value_writer.h"

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>
#include <variant>

#include "api/tds/bytes.h"
#include "base/unicode.h"
#include "plan/calendar.h"
#include "plan/type_facts.h"

namespace parallax::api::tds {
namespace {

using plan::TypeKind;

constexpr std::size_t kWidestCharacterBytes = 4;  // In UTF-8 and in UTF-16.
constexpr std::size_t kMostVariantBytes = 8009;

void PutLowBytes(std::string& out, plan::Wide number, std::size_t count) {
  out.append(reinterpret_cast<const char*>(&number), count);
}

std::size_t BoundOf(std::size_t bytes) {
  return bytes == 0 || bytes > kMostBoundedBytes ? kUnbounded : bytes;
}

// Gives the code and the size of a type that is not fixed.
std::pair<DataType, std::size_t> LayoutOf(const plan::Type& type, bool reads_utf8) {
  const std::size_t bytes = plan::StorageBytes(type);
  switch (type.kind) {
    case TypeKind::kText:
      // Never as char, which some clients pad to the declared size.
      return {type.is_national || !reads_utf8 ? DataType::kNationalText : DataType::kText,
              BoundOf(type.length * kWidestCharacterBytes)};
    case TypeKind::kBytes:
      return {type.is_padded ? DataType::kPaddedBytes : DataType::kBytes, BoundOf(type.length)};
    case TypeKind::kDecimal:
      return {type.is_numeric ? DataType::kNumeric : DataType::kDecimal, bytes};
    case TypeKind::kDate: return {DataType::kDate, bytes};
    case TypeKind::kTimeOfDay: return {DataType::kTimeOfDay, bytes};
    case TypeKind::kTime: return {DataType::kTime, bytes};
    case TypeKind::kZonedTime: return {DataType::kZonedTime, bytes};
    default: return {DataType::kVariant, kMostVariantBytes};
  }
}

bool HasClock(DataType code) {
  return code >= DataType::kTimeOfDay && code <= DataType::kZonedTime;
}

}  // namespace

ValueWriter::ValueWriter(const plan::Type& type, bool reads_utf8)
    : type_(type.is(TypeKind::kNull) ? plan::kInt32 : type) {
  const auto* fixed = std::ranges::find(kFixedTypes, type_.kind,
                                        [](const FixedType& each) { return each.type.kind; });
  if (fixed == kFixedTypes.end()) {
    std::tie(code_, bytes_) = LayoutOf(type_, reads_utf8);
  } else {
    fixed_ = fixed;
    code_ = fixed->shared_code;
    bytes_ = fixed->bytes;
  }
}

std::string_view ValueWriter::collation() const {
  if (code_ == DataType::kNationalText) return kLatin1Collation;
  if (code_ != DataType::kText) return {};
  return type_.collation == plan::Collation::kBinary ? kBinaryUtf8Collation : kUtf8Collation;
}

void ValueWriter::PutTypeInfo(std::string& out) const {
  Put<DataType>(out, code_);
  if (is_string()) {
    Put<std::uint16_t>(out, bytes_);
    out += collation();
  } else if (code_ == DataType::kVariant) {
    Put<std::uint32_t>(out, bytes_);
  } else if (HasClock(code_)) {
    Put<std::uint8_t>(out, type_.scale);
  } else if (code_ != DataType::kDate) {
    Put<std::uint8_t>(out, bytes_);
  }
  if (type_.is(TypeKind::kDecimal)) {
    Put<std::uint8_t>(out, type_.precision);
    Put<std::uint8_t>(out, type_.scale);
  }
}

bool ValueWriter::PutValue(std::string& out, const plan::Value& value) const {
  const bool is_null = std::holds_alternative<std::monostate>(value);
  if (code_ == DataType::kVariant) return PutVariant(out, value);
  if (!is_string()) {
    out += static_cast<char>(is_null ? 0 : bytes_);
    if (!is_null) PutContent(out, value);
  } else if (bytes_ == kUnbounded) {
    is_null ? Put<std::uint64_t>(out, kNullChunks) : PutChunks(out, value);
  } else {
    Put<std::uint16_t>(out, kNullLength);
    if (is_null) return true;
    const std::size_t start = out.size();
    PutContent(out, value);
    Patch<std::uint16_t>(out, start - 2, out.size() - start);
    return out.size() - start <= bytes_;
  }
  return true;
}

// The whole length, one chunk with its own length, and an empty chunk to end with.
void ValueWriter::PutChunks(std::string& out, const plan::Value& value) const {
  constexpr std::size_t kLengthsBytes = sizeof(std::uint64_t) + sizeof(std::uint32_t);
  const std::size_t start = out.size();
  out.append(kLengthsBytes, '\0');
  PutContent(out, value);
  const std::size_t length = out.size() - start - kLengthsBytes;
  if (length == 0) return;
  Patch<std::uint64_t>(out, start, length);
  Patch<std::uint32_t>(out, start + sizeof(std::uint64_t), length);
  Put<std::uint32_t>(out, 0);
}

bool ValueWriter::PutVariant(std::string& out, const plan::Value& value) const {
  Put<std::uint32_t>(out, 0);
  if (std::holds_alternative<std::monostate>(value)) return true;
  const auto [type, held] = plan::Variant::Unpack(std::get<std::string_view>(value));
  const ValueWriter writer(type, false);
  std::string properties(writer.collation());
  if (writer.is_string()) Put<std::uint16_t>(properties, kMostBoundedBytes);
  if (type.is(TypeKind::kDecimal)) Put<std::uint8_t>(properties, type.precision);
  if (type.is(TypeKind::kDecimal) || HasClock(writer.code_))
    Put<std::uint8_t>(properties, type.scale);

  const std::size_t start = out.size();
  Put<std::uint8_t>(
      out, writer.fixed_ != nullptr ? writer.fixed_->own_code : std::to_underlying(writer.code_));
  Put<std::uint8_t>(out, properties.size());
  out += properties;
  writer.PutContent(out, held);
  Patch<std::uint32_t>(out, start - 4, out.size() - start);
  return out.size() - start <= kMostVariantBytes;
}

void ValueWriter::PutContent(std::string& out, const plan::Value& value) const {
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    if (code_ == DataType::kNationalText) return AppendUtf16(out, *text);
    code_ == DataType::kUuid ? out += plan::UuidToBytes(*text) : out += *text;
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    type_.is_temporal() ? PutTime(out, *integer) : PutLowBytes(out, *integer, bytes_);
  } else if (const auto* number = std::get_if<double>(&value)) {
    type_.is(TypeKind::kReal) ? Put<float>(out, *number) : Put<double>(out, *number);
  } else if (const auto* wide = std::get_if<plan::Wide>(&value); wide == nullptr) {
    Put<bool>(out, std::get<bool>(value));
  } else if (type_.is(TypeKind::kZonedTime)) {
    const plan::ZonedTime time = plan::ZonedTime::Unpack(*wide);
    PutTime(out, time.utc);
    Put<std::int16_t>(out, time.offset_minutes);
  } else if (type_.is_money()) {
    if (type_.is(TypeKind::kMoney)) PutLowBytes(out, *wide >> 32, 4);  // The high half is first.
    PutLowBytes(out, *wide, 4);
  } else {
    Put<bool>(out, *wide >= 0);
    PutLowBytes(out, *wide < 0 ? -*wide : *wide, bytes_ - 1);
  }
}

void ValueWriter::PutTime(std::string& out, plan::Ticks ticks) const {
  const std::int64_t days = ticks / plan::kTicksPerDay;
  const plan::Ticks clock = ticks % plan::kTicksPerDay;
  if (code_ == DataType::kOldTime) {
    const std::int64_t steps =
        type_.is(TypeKind::kMinuteTime)
            ? clock / plan::kTicksPerMinute
            : (clock * kCoarseStepsPerSecond + plan::kTicksPerSecond / 2) / plan::kTicksPerSecond;
    PutLowBytes(out, days - plan::kYear1900 / plan::kTicksPerDay, bytes_ / 2);
    PutLowBytes(out, steps, bytes_ / 2);
    return;
  }
  if (HasClock(code_)) {
    const auto unit = static_cast<plan::Ticks>(plan::PowerOfTen(plan::kMaxTimeScale - type_.scale));
    PutLowBytes(out, clock / unit, TimeOfDayBytes(type_.scale));
  }
  if (code_ != DataType::kTimeOfDay) PutLowBytes(out, days, kDateBytes);
}

}  // namespace parallax::api::tds
