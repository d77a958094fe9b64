#include "lake/json_builder.h"

#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/scalar.h>
#include <arrow/util/decimal.h>

#include "base/encoding.h"
#include "base/text.h"
#include "lake/arrow_bridge.h"

namespace parallax::lake {
namespace {

std::unexpected<Error> DoesNotFit(const document::Value& value, const arrow::DataType& type) {
  return Fail(ErrorCode::kInvalidArgument, "{} is not a value of the type {}",
              Abbreviate(value.json()), type.name());
}

std::string_view SpellingOf(const document::Value& value) {
  return value.is(document::Type::kString) ? value.string() : value.json();
}

template <typename Builder>
Status AppendWhole(arrow::ArrayBuilder& builder, const document::Value& value) {
  using Stored = typename Builder::value_type;
  const bool is_whole = value.is(document::Type::kDouble) &&
                        value.number() == std::trunc(value.number()) &&
                        std::abs(value.number()) < 0x1p53;
  const auto integer = is_whole ? static_cast<std::int64_t>(value.number()) : value.integer();
  if ((!is_whole && !value.is(document::Type::kInteger)) || !std::in_range<Stored>(integer))
    return DoesNotFit(value, *builder.type());
  return FromArrow(static_cast<Builder&>(builder).Append(static_cast<Stored>(integer)));
}

// JSON has NaN and the infinities only as strings.
template <typename Builder>
Status AppendReal(arrow::ArrayBuilder& builder, const document::Value& value) {
  const auto real = value.is_number() ? value.number() : ParseNumber<double>(value.string());
  if (!real) return DoesNotFit(value, *builder.type());
  return FromArrow(
      static_cast<Builder&>(builder).Append(static_cast<typename Builder::value_type>(*real)));
}

Status AppendExact(arrow::Decimal128Builder& builder, const document::Value& value) {
  const auto& type = static_cast<const arrow::Decimal128Type&>(*builder.type());
  arrow::Decimal128 digits;
  std::int32_t precision = 0;
  std::int32_t scale = 0;
  if (!arrow::Decimal128::FromString(SpellingOf(value), &digits, &precision, &scale).ok() ||
      std::abs(scale - type.scale()) > arrow::Decimal128Type::kMaxPrecision) {
    return DoesNotFit(value, type);
  }
  const auto scaled = digits.Rescale(scale, type.scale());
  if (!scaled.ok() || !scaled->FitsInPrecision(type.precision())) return DoesNotFit(value, type);
  return FromArrow(builder.Append(*scaled));
}

Status AppendMoment(arrow::ArrayBuilder& builder, const document::Value& value) {
  constexpr std::size_t kMicrosecondsEnd = 26;  // In 2030-01-01T00:00:00.000000.
  std::string_view text = value.string();
  if (text.ends_with('Z')) text.remove_suffix(1);
  const auto parsed = arrow::Scalar::Parse(arrow::timestamp(arrow::TimeUnit::MICRO),
                                           text.substr(0, kMicrosecondsEnd));
  if (!parsed.ok()) return DoesNotFit(value, *builder.type());
  return FromArrow(static_cast<arrow::TimestampBuilder&>(builder).Append(
      static_cast<const arrow::TimestampScalar&>(**parsed).value));
}

Status AppendNested(arrow::ArrayBuilder& builder, const arrow::DataType& type,
                    const document::Value& value) {
  if (!value.is(type.id() == arrow::Type::LIST ? document::Type::kArray : document::Type::kObject))
    return DoesNotFit(value, type);
  if (type.id() == arrow::Type::LIST) {
    auto& list = static_cast<arrow::ListBuilder&>(builder);
    RETURN_IF_ERROR(FromArrow(list.Append()));
    for (const document::Value& each : value)
      RETURN_IF_ERROR(AppendJsonValue(*list.value_builder(), *type.field(0)->type(), each));
    return {};
  }
  if (type.id() == arrow::Type::MAP) {
    auto& map = static_cast<arrow::MapBuilder&>(builder);
    const auto item = static_cast<const arrow::MapType&>(type).item_type();
    RETURN_IF_ERROR(FromArrow(map.Append()));
    for (const document::Value& each : value) {
      RETURN_IF_ERROR(
          FromArrow(static_cast<arrow::StringBuilder&>(*map.key_builder()).Append(each.key())));
      RETURN_IF_ERROR(AppendJsonValue(*map.item_builder(), *item, each));
    }
    return {};
  }
  for (int i = 0; i < type.num_fields(); ++i) {
    const arrow::Field& field = *type.field(i);
    RETURN_IF_ERROR(AppendJsonValue(*builder.child(i), *field.type(), value[field.name()]));
  }
  return FromArrow(static_cast<arrow::StructBuilder&>(builder).Append());
}

}  // namespace

Status AppendJsonValue(arrow::ArrayBuilder& builder, const arrow::DataType& type,
                       const document::Value& value) {
  if (!value.exists() || value.is(document::Type::kNull)) return FromArrow(builder.AppendNull());
  switch (type.id()) {
    case arrow::Type::BOOL:
      if (!value.is(document::Type::kBoolean)) return DoesNotFit(value, type);
      return FromArrow(static_cast<arrow::BooleanBuilder&>(builder).Append(value.boolean()));
    case arrow::Type::INT16: return AppendWhole<arrow::Int16Builder>(builder, value);
    case arrow::Type::INT32: return AppendWhole<arrow::Int32Builder>(builder, value);
    case arrow::Type::INT64: return AppendWhole<arrow::Int64Builder>(builder, value);
    case arrow::Type::FLOAT: return AppendReal<arrow::FloatBuilder>(builder, value);
    case arrow::Type::DOUBLE: return AppendReal<arrow::DoubleBuilder>(builder, value);
    case arrow::Type::DECIMAL128:
      return AppendExact(static_cast<arrow::Decimal128Builder&>(builder), value);
    case arrow::Type::TIMESTAMP: return AppendMoment(builder, value);
    case arrow::Type::STRING:
      return FromArrow(static_cast<arrow::StringBuilder&>(builder).Append(SpellingOf(value)));
    case arrow::Type::BINARY: {
      const std::optional<std::string> bytes = DecodeBase64(SpellingOf(value));
      if (!bytes) return DoesNotFit(value, type);
      return FromArrow(static_cast<arrow::BinaryBuilder&>(builder).Append(*bytes));
    }
    case arrow::Type::LIST:
    case arrow::Type::MAP:
    case arrow::Type::STRUCT: return AppendNested(builder, type, value);
    default: {
      const auto parsed = arrow::Scalar::Parse(builder.type(), SpellingOf(value));
      if (!parsed.ok()) return DoesNotFit(value, type);
      return FromArrow(builder.AppendScalar(**parsed));
    }
  }
}

}  // namespace parallax::lake
