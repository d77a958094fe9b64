#include "lang/tsql/types.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "plan/type_facts.h"

namespace parallax::lang::tsql {
namespace {

using plan::kMaxPrecision;
using plan::Type;
using plan::TypeKind;

constexpr int kUnsized = -1;  // In kTypes, the length of a type that can be given one.

constexpr Type TextType(bool is_padded, bool is_national) {
  return {.kind = TypeKind::kText,
          .length = kUnsized,
          .is_padded = is_padded,
          .is_national = is_national};
}

// With the sizes that each has by default.
constexpr auto kTypes = std::to_array<std::pair<std::string_view, Type>>({
    {"bit", plan::kBoolean},
    {"tinyint", plan::kUint8},
    {"smallint", plan::kInt16},
    {"int", plan::kInt32},
    {"integer", plan::kInt32},
    {"bigint", plan::kInt64},
    {"smallmoney", plan::kSmallMoney},
    {"money", plan::kMoney},
    {"decimal", plan::Decimal(18, 0)},
    {"dec", plan::Decimal(18, 0)},
    {"numeric", {.kind = TypeKind::kDecimal, .precision = 18, .is_numeric = true}},
    {"real", plan::kReal},
    {"float", plan::kDouble},
    {"varchar", TextType(false, false)},
    {"nvarchar", TextType(false, true)},
    {"char", TextType(true, false)},
    {"character", TextType(true, false)},
    {"nchar", TextType(true, true)},
    {"sysname", plan::NationalText(128)},
    {"text", plan::kText},
    {"ntext", plan::NationalText()},
    {"varbinary", {.kind = TypeKind::kBytes, .length = kUnsized}},
    {"binary", {.kind = TypeKind::kBytes, .length = kUnsized, .is_padded = true}},
    {"image", plan::kBytes},
    {"uniqueidentifier", plan::kUuid},
    {"time", plan::kTimeOfDay},
    {"date", plan::kDate},
    {"smalldatetime", plan::kMinuteTime},
    {"datetime", plan::kCoarseTime},
    {"datetime2", plan::kTime},
    {"datetimeoffset", plan::kZonedTime},
    {"sql_variant", plan::kVariant},
});

// False if the type cannot have these sizes. Requires at least one.
bool ApplySizes(Type& type, std::span<const int> sizes) {
  const int size = sizes[0];
  if (sizes.size() > (type.is(TypeKind::kDecimal) ? 2 : 1)) return false;
  if (HasTimeScale(type)) {
    type.scale = size;
    return size >= 0 && size <= plan::kMaxTimeScale;
  }
  switch (type.kind) {
    case TypeKind::kDecimal:
      type.precision = size;
      type.scale = sizes.size() == 2 ? sizes[1] : 0;
      return size >= 1 && size <= kMaxPrecision && type.scale <= size;
    case TypeKind::kText:
    case TypeKind::kBytes:
      if (std::exchange(type.length, std::max(size, 0)) != kUnsized) return false;
      return size == kMaxSize ? !type.is_padded : size >= 1 && size <= LongestBounded(type);
    case TypeKind::kDouble:
      if (size <= plan::PrecisionOf(plan::kReal)) type = plan::kReal;
      return size >= 1 && size <= plan::PrecisionOf(plan::kDouble);
    default: return false;
  }
}

Type CommonDecimal(std::span<const plan::ExpressionPtr> values) {
  int whole_digits = 0;
  int scale = 0;
  bool is_numeric = false;
  for (const plan::ExpressionPtr& value : values) {
    if (value->type.kind < TypeKind::kBoolean) continue;
    const Type type = AsDecimal(*value);
    whole_digits = std::max(whole_digits, type.precision - type.scale);
    scale = std::max(scale, type.scale);
    is_numeric |= type.is_numeric;
  }
  scale = std::min(scale, kMaxPrecision - whole_digits);
  Type common = plan::Decimal(whole_digits + scale, scale);
  common.is_numeric = is_numeric;
  return common;
}

// For text or bytes.
Type CommonString(Type common, std::span<const plan::ExpressionPtr> values) {
  common.is_padded = true;
  common.is_json = true;
  bool is_bounded = true;
  for (const plan::ExpressionPtr& value : values) {
    if (value->type.is(TypeKind::kNull)) continue;
    if (value->type.is_national == common.is_national) common.is_padded &= value->type.is_padded;
    common.is_json &= value->type.is_json;
    common.length = std::max(common.length, value->type.length);
    is_bounded &= value->type.length > 0;
  }
  if (is_bounded && common.length <= LongestBounded(common)) return common;
  common.length = 0;
  common.is_padded = false;
  return common;
}

plan::ExpressionPtr BytesLiteral(std::string_view digits) {
  const std::string bytes =
      DecodeHex(Formatted("{}{}", digits.size() % 2 == 1 ? "0" : "", digits)).value_or("");
  const bool is_bounded = std::ssize(bytes) <= LongestBounded(plan::kBytes);
  const int length = is_bounded ? std::max(static_cast<int>(bytes.size()), 1) : 0;
  return plan::Literal({.kind = TypeKind::kBytes, .length = length}, bytes);
}

}  // namespace

Result<Type> FindType(std::string_view name, std::span<const int> sizes, int default_length) {
  const auto* found = std::ranges::find_if(
      kTypes, [&](const auto& entry) { return EqualsIgnoreAsciiCase(entry.first, name); });
  if (found == kTypes.end()) return NotSupported(Formatted("the type {}", Abbreviate(name)));
  Type type = found->second;
  if (sizes.empty()) {
    if (type.length == kUnsized) type.length = default_length;
    return type;
  }
  if (!ApplySizes(type, sizes)) return QueryError(291, "invalid size for the type {}", name);
  return type;
}

int LongestBounded(const Type& type) { return type.is_national ? 4000 : 8000; }

std::string TypeName(const Type& type) {
  if (type.is(TypeKind::kDecimal)) return Formatted("decimal({},{})", type.precision, type.scale);
  if (HasTimeScale(type)) return Formatted("{}({})", plan::BaseTypeName(type), type.scale);
  return std::string(plan::BaseTypeName(type));
}

Result<plan::ExpressionPtr> NumberLiteral(std::string_view spelling) {
  if (spelling.starts_with('$')) return Convert(plan::Text(spelling), plan::kMoney);
  if (spelling.find_first_of("xX") == 1) return BytesLiteral(spelling.substr(2));
  if (spelling.find_first_of("eE") != std::string_view::npos) {
    spelling = spelling.substr(0, spelling.find_last_not_of("eE+-") + 1);  // 1e means 1e0.
    if (const auto value = ParseNumber<double>(spelling))
      return plan::Literal(plan::kDouble, *value);
    return QueryError(168, "{} is outside the range of float", Abbreviate(spelling));
  }
  const std::string_view digits =
      spelling.substr(std::min(spelling.find_first_not_of('0'), spelling.size()));
  const std::size_t point = digits.find('.');
  const bool has_point = point != std::string_view::npos;
  const int precision = std::max(static_cast<int>(digits.size()) - (has_point ? 1 : 0), 1);
  if (precision > kMaxPrecision) {
    return QueryError(1007, "{} has more than {} digits", Abbreviate(spelling), kMaxPrecision);
  }
  plan::Wide value = 0;
  for (const char digit : digits) {
    if (digit != '.') value = value * 10 + (digit - '0');
  }
  if (!has_point && value <= std::numeric_limits<std::int32_t>::max()) {
    return plan::Literal({TypeKind::kInt32, precision}, static_cast<std::int64_t>(value));
  }
  const int scale = has_point ? static_cast<int>(digits.size() - point - 1) : 0;
  return plan::Literal(
      {.kind = TypeKind::kDecimal, .precision = precision, .scale = scale, .is_numeric = true},
      value);
}

Type AsDecimal(const plan::Expression& value) {
  const Type& type = value.type;
  if (type.is(TypeKind::kDecimal)) return type;
  const bool is_as_written = value.kind == plan::Expression::Kind::kLiteral && type.precision > 0;
  return plan::Decimal(is_as_written ? type.precision : plan::PrecisionOf(type), type.scale);
}

Type CommonType(std::span<const plan::ExpressionPtr> values) {
  Type common;
  for (const plan::ExpressionPtr& value : values) {
    common.kind = std::max(common.kind, value->type.kind);
  }
  if (common.is(TypeKind::kDecimal)) return CommonDecimal(values);
  if (common.is(TypeKind::kText)) return CommonString(TextFrom(values), values);
  if (common.is(TypeKind::kBytes)) return CommonString(common, values);
  if (common.is_money()) return common.is(TypeKind::kMoney) ? plan::kMoney : plan::kSmallMoney;
  if (!HasTimeScale(common)) return common;
  for (const plan::ExpressionPtr& value : values) {
    if (value->type.is_temporal())
      common.scale = std::max(common.scale, plan::ScaleOf(value->type));
  }
  return common;
}

Type TextFrom(std::span<const plan::ExpressionPtr> sources) {
  Type text = plan::kText;
  for (const plan::ExpressionPtr& source : sources) {
    if (!source->type.is(TypeKind::kText)) continue;
    text.is_national |= source->type.is_national;
    MergeCollation(text, source->type);
  }
  return text;
}

plan::ExpressionPtr Bounded(const plan::ExpressionPtr& value, std::int64_t length,
                            std::span<const plan::ExpressionPtr> sources) {
  Type type = value->type;
  const auto is_max = [&](const plan::ExpressionPtr& source) {
    return source->type.kind == type.kind && source->type.length == 0;
  };
  if (std::ranges::any_of(sources, is_max)) return value;
  type.length = static_cast<int>(std::clamp<std::int64_t>(length, 1, LongestBounded(type)));
  if (length <= type.length) return plan::Retype(type, value);
  return plan::Call(
      type, type.is(TypeKind::kText) ? plan::Function::kSubstring : plan::Function::kSliceBytes,
      {value, plan::Integer(1), plan::Integer(type.length)});
}

}  // namespace parallax::lang::tsql
