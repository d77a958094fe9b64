#include "lang/tsql/types.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql {
namespace {

using plan::kMaxPrecision;
using plan::Type;
using plan::TypeKind;

constexpr Type TextType(bool is_padded, bool is_national) {
  return {
      .kind = TypeKind::kText, .length = 30, .is_padded = is_padded, .is_national = is_national};
}

// With the sizes that each has by default. A type's first name is the one that results show.
constexpr auto kTypes = std::to_array<std::pair<std::string_view, Type>>({
    {"bit", plan::kBoolean},
    {"tinyint", {TypeKind::kUint8}},
    {"smallint", {TypeKind::kInt16}},
    {"int", plan::kInt32},
    {"integer", plan::kInt32},
    {"bigint", plan::kInt64},
    {"decimal", plan::Decimal(18, 0)},
    {"dec", plan::Decimal(18, 0)},
    {"numeric", plan::Decimal(18, 0)},
    {"float", plan::kDouble},
    {"varchar", TextType(false, false)},
    {"nvarchar", TextType(false, true)},
    {"char", TextType(true, false)},
    {"nchar", TextType(true, true)},
    {"date", plan::kDate},
    {"datetime", plan::kCoarseTime},
    {"datetime2", plan::kTime},
});

// False if the type cannot have these sizes. Requires at least one.
bool ApplySizes(Type& type, std::span<const int> sizes) {
  const int size = sizes[0];
  if (sizes.size() > (type.is(TypeKind::kDecimal) ? 2 : 1)) return false;
  switch (type.kind) {
    case TypeKind::kDecimal:
      type = plan::Decimal(size, sizes.size() == 2 ? sizes[1] : 0);
      return size >= 1 && size <= kMaxPrecision && type.scale <= size;
    case TypeKind::kText:
      type.length = std::max(size, 0);
      return size == kMaxSize ? !type.is_padded
                              : size >= 1 && size <= (type.is_national ? 4000 : 8000);
    case TypeKind::kTime: type.scale = size; return size >= 0 && size <= plan::kMaxTimeScale;
    case TypeKind::kDouble: return size >= 1 && size <= 53;
    default: return false;
  }
}

Type CommonDecimal(std::span<const plan::ExpressionPtr> values) {
  int whole_digits = 0;
  int scale = 0;
  for (const plan::ExpressionPtr& value : values) {
    if (value->type.kind < TypeKind::kBoolean) continue;
    const Type type = AsDecimal(*value);
    whole_digits = std::max(whole_digits, type.precision - type.scale);
    scale = std::max(scale, type.scale);
  }
  scale = std::min(scale, kMaxPrecision - whole_digits);
  return plan::Decimal(whole_digits + scale, scale);
}

Type CommonText(std::span<const plan::ExpressionPtr> values) {
  Type common = TextFrom(values);
  common.is_padded = true;
  bool is_bounded = true;
  for (const plan::ExpressionPtr& value : values) {
    if (!value->type.is(TypeKind::kText)) continue;
    common.is_padded &= value->type.is_padded;
    common.length = std::max(common.length, value->type.length);
    is_bounded &= value->type.length > 0;
  }
  if (!is_bounded) common.length = 0;
  return common;
}

}  // namespace

Result<Type> FindType(std::string_view name, std::span<const int> sizes) {
  const auto* found = std::ranges::find_if(
      kTypes, [&](const auto& entry) { return EqualsIgnoreAsciiCase(entry.first, name); });
  if (found == kTypes.end()) return NotSupported(std::format("the type {}", Abbreviate(name)));
  Type type = found->second;
  if (sizes.empty()) return type;
  if (!ApplySizes(type, sizes)) return QueryError(291, "invalid size for the type {}", name);
  if (type.is(TypeKind::kDouble) && sizes[0] <= 24) return NotSupported("the type real");
  return type;
}

std::string TypeName(const Type& type) {
  if (type.is(TypeKind::kDecimal)) return std::format("decimal({},{})", type.precision, type.scale);
  if (type.is(TypeKind::kTime)) return std::format("datetime2({})", type.scale);
  for (const auto& [name, known] : kTypes) {
    if (known.kind == type.kind && known.is_padded == type.is_padded &&
        known.is_national == type.is_national) {
      return std::string(name);
    }
  }
  return "int";  // What SQL Server takes a bare NULL for.
}

Result<plan::ExpressionPtr> NumberLiteral(std::string_view spelling) {
  if (spelling.find_first_of("xX") != std::string_view::npos)
    return NotSupported("a binary literal");
  if (spelling.find_first_of("eE") != std::string_view::npos) {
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
  return plan::Literal(plan::Decimal(precision, scale), value);
}

Type AsDecimal(const plan::Expression& value) {
  const Type& type = value.type;
  if (value.kind == plan::Expression::Kind::kLiteral && type.precision > 0) {
    return plan::Decimal(type.precision, type.scale);
  }
  switch (type.kind) {
    case TypeKind::kBoolean: return plan::Decimal(1, 0);
    case TypeKind::kUint8: return plan::Decimal(3, 0);
    case TypeKind::kInt16: return plan::Decimal(5, 0);
    case TypeKind::kInt32: return plan::Decimal(10, 0);
    case TypeKind::kInt64: return plan::Decimal(19, 0);
    default: return type;
  }
}

Type CommonType(std::span<const plan::ExpressionPtr> values) {
  Type common;
  for (const plan::ExpressionPtr& value : values) {
    common.kind = std::max(common.kind, value->type.kind);
  }
  if (common.is(TypeKind::kDecimal)) return CommonDecimal(values);
  if (common.is(TypeKind::kText)) return CommonText(values);
  if (!common.is(TypeKind::kTime)) return common;
  for (const plan::ExpressionPtr& value : values) {
    if (value->type.is(TypeKind::kTime)) common.scale = std::max(common.scale, value->type.scale);
    if (value->type.is(TypeKind::kCoarseTime)) common.scale = std::max(common.scale, 3);
  }
  return common;
}

// Binary comes only from a document database, and a column's collation outranks a literal's.
Type TextFrom(std::span<const plan::ExpressionPtr> sources) {
  Type text = plan::kText;
  for (const plan::ExpressionPtr& source : sources) {
    text.is_national |= source->type.is_national;
    text.collation = std::max(text.collation, source->type.collation);
  }
  return text;
}

}  // namespace parallax::lang::tsql
