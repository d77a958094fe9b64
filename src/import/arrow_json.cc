#include "import/arrow_json.h"

#include <array>
#include <chrono>
#include <cmath>

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/float16.h>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"

namespace parallax::import {
namespace {

using arrow::Type;
using document::JsonWriter;

constexpr std::int64_t kSecondsPerDay = 86'400;

template <typename Array>
auto ValueAt(const arrow::Array& array, std::int64_t index) {
  return static_cast<const Array&>(array).GetView(index);
}

template <typename Array>
std::string DecimalAt(const arrow::Array& array, std::int64_t index) {
  return static_cast<const Array&>(array).FormatValue(index);
}

// The content of any kind of string or binary.
std::optional<std::string_view> BytesAt(const arrow::Array& array, std::int64_t index) {
  switch (array.type_id()) {
    case Type::STRING:
    case Type::BINARY: return ValueAt<arrow::BinaryArray>(array, index);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY: return ValueAt<arrow::LargeBinaryArray>(array, index);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW: return ValueAt<arrow::BinaryViewArray>(array, index);
    case Type::FIXED_SIZE_BINARY: return ValueAt<arrow::FixedSizeBinaryArray>(array, index);
    default: return std::nullopt;
  }
}

bool IsText(const arrow::Array& array) {
  return arrow::is_string(array.type_id()) || array.type_id() == Type::STRING_VIEW;
}

struct Precision {
  std::int64_t ticks_per_second;
  int digits;
};

template <typename TemporalType>
Precision PrecisionOf(const arrow::Array& array) {
  constexpr auto kByUnit =
      std::to_array<Precision>({{1, 0}, {1'000, 3}, {1'000'000, 6}, {1'000'000'000, 9}});
  return kByUnit[static_cast<const TemporalType&>(*array.type()).unit()];
}

void AppendDigits(std::string& out, std::uint64_t number, int digits) {
  out.append(digits, '0');
  for (auto digit = out.rbegin(); digit != out.rbegin() + digits; ++digit, number /= 10) {
    *digit = static_cast<char>('0' + number % 10);
  }
}

// Always the unit's full digits, so that the texts of a column sort as its values do.
void AppendFraction(std::string& out, std::uint64_t ticks, Precision precision) {
  if (precision.digits > 0) {
    AppendDigits(out += '.', ticks % precision.ticks_per_second, precision.digits);
  }
}

Result<std::string> FormatDate(std::int64_t days_since_1970) {
  using namespace std::chrono;
  const sys_days day{days(days_since_1970)};
  if (day < sys_days(0y / January / 1) || day > sys_days(9999y / December / 31)) {
    return Fail(ErrorCode::kInvalidArgument, "the date is outside the years 0000 to 9999");
  }
  const year_month_day date(day);
  std::string text;
  AppendDigits(text, static_cast<int>(date.year()), 4);
  AppendDigits(text += '-', static_cast<unsigned>(date.month()), 2);
  AppendDigits(text += '-', static_cast<unsigned>(date.day()), 2);
  return text;
}

Result<std::string> FormatTime(std::int64_t ticks, Precision precision, std::string text = {}) {
  if (ticks < 0 || ticks > kSecondsPerDay * precision.ticks_per_second) {
    return Fail(ErrorCode::kInvalidArgument, "the time is outside the day");
  }
  const std::int64_t seconds = ticks / precision.ticks_per_second;
  AppendDigits(text, seconds / 3600, 2);
  AppendDigits(text += ':', seconds / 60 % 60, 2);
  AppendDigits(text += ':', seconds % 60, 2);
  AppendFraction(text, ticks, precision);
  return text;
}

Result<std::string> FormatTimestamp(const arrow::Array& array, std::int64_t index) {
  const Precision precision = PrecisionOf<arrow::TimestampType>(array);
  const std::int64_t per_day = kSecondsPerDay * precision.ticks_per_second;
  auto [days, ticks] = std::div(ValueAt<arrow::TimestampArray>(array, index), per_day);
  if (ticks < 0) {
    --days;
    ticks += per_day;
  }
  ASSIGN_OR_RETURN(std::string text, FormatDate(days));
  ASSIGN_OR_RETURN(text, FormatTime(ticks, precision, std::move(text) + 'T'));
  if (!static_cast<const arrow::TimestampType&>(*array.type()).timezone().empty()) text += 'Z';
  return text;
}

std::string FormatDuration(std::int64_t ticks, Precision precision) {
  const std::uint64_t length = ticks < 0 ? -static_cast<std::uint64_t>(ticks) : ticks;
  std::string text = Formatted("{}PT{}", ticks < 0 ? "-" : "", length / precision.ticks_per_second);
  AppendFraction(text, length, precision);
  return text + 'S';
}

// ISO 8601 text. These are the last types to be tried, so any other is refused.
Result<std::string> FormatTemporal(const arrow::Array& array, std::int64_t index) {
  switch (array.type_id()) {
    case Type::TIMESTAMP: return FormatTimestamp(array, index);
    case Type::DATE32: return FormatDate(ValueAt<arrow::Date32Array>(array, index));
    case Type::DATE64:
      return FormatDate(ValueAt<arrow::Date64Array>(array, index) / (1000 * kSecondsPerDay));
    case Type::TIME32:
      return FormatTime(ValueAt<arrow::Time32Array>(array, index),
                        PrecisionOf<arrow::TimeType>(array));
    case Type::TIME64:
      return FormatTime(ValueAt<arrow::Time64Array>(array, index),
                        PrecisionOf<arrow::TimeType>(array));
    case Type::DURATION:
      return FormatDuration(ValueAt<arrow::DurationArray>(array, index),
                            PrecisionOf<arrow::DurationType>(array));
    default:
      return Fail(ErrorCode::kUnsupported, "the type {} is not supported",
                  array.type()->ToString());
  }
}

// Writes a value that holds no others and is not a float.
Status WriteScalar(const arrow::Array& array, std::int64_t index, JsonWriter& out) {
  switch (array.type_id()) {
    case Type::BOOL: out.Boolean(ValueAt<arrow::BooleanArray>(array, index)); break;
    case Type::INT8: out.Integer(ValueAt<arrow::Int8Array>(array, index)); break;
    case Type::INT16: out.Integer(ValueAt<arrow::Int16Array>(array, index)); break;
    case Type::INT32: out.Integer(ValueAt<arrow::Int32Array>(array, index)); break;
    case Type::INT64: out.Integer(ValueAt<arrow::Int64Array>(array, index)); break;
    case Type::UINT8: out.Integer(ValueAt<arrow::UInt8Array>(array, index)); break;
    case Type::UINT16: out.Integer(ValueAt<arrow::UInt16Array>(array, index)); break;
    case Type::UINT32: out.Integer(ValueAt<arrow::UInt32Array>(array, index)); break;
    case Type::UINT64: out.Json(std::to_string(ValueAt<arrow::UInt64Array>(array, index))); break;
    case Type::DECIMAL32: out.Json(DecimalAt<arrow::Decimal32Array>(array, index)); break;
    case Type::DECIMAL64: out.Json(DecimalAt<arrow::Decimal64Array>(array, index)); break;
    case Type::DECIMAL128: out.Json(DecimalAt<arrow::Decimal128Array>(array, index)); break;
    case Type::DECIMAL256: out.Json(DecimalAt<arrow::Decimal256Array>(array, index)); break;
    default:
      if (const auto bytes = BytesAt(array, index)) {
        IsText(array) ? out.String(*bytes) : out.String(EncodeBase64(*bytes));
      } else {
        ASSIGN_OR_RETURN(const std::string text, FormatTemporal(array, index));
        out.String(text);
      }
  }
  return {};
}

}  // namespace

Result<std::string_view> ArrowJsonWriter::Write(const arrow::Array& array, std::int64_t index) {
  json_.clear();
  JsonWriter out(json_);
  RETURN_IF_ERROR(WriteValue(array, index, out));
  return json_;
}

Status ArrowJsonWriter::WriteValue(const arrow::Array& array, std::int64_t index, Writer& out) {
  if (array.IsNull(index)) {
    out.Null();
    return {};
  }
  switch (array.type_id()) {
    case Type::DOUBLE: return WriteFloat(ValueAt<arrow::DoubleArray>(array, index), out);
    case Type::FLOAT: return WriteFloat(ValueAt<arrow::FloatArray>(array, index), out);
    case Type::HALF_FLOAT: {
      const auto half =
          arrow::util::Float16::FromBits(ValueAt<arrow::HalfFloatArray>(array, index));
      return WriteFloat(half.ToDouble(), out);
    }
    case Type::STRUCT:
      return WriteStruct(static_cast<const arrow::StructArray&>(array), index, out);
    case Type::MAP: return WriteMap(static_cast<const arrow::MapArray&>(array), index, out);
    case Type::LIST: return WriteList<arrow::ListArray>(array, index, out);
    case Type::LARGE_LIST: return WriteList<arrow::LargeListArray>(array, index, out);
    case Type::FIXED_SIZE_LIST: return WriteList<arrow::FixedSizeListArray>(array, index, out);
    case Type::LIST_VIEW: return WriteList<arrow::ListViewArray>(array, index, out);
    case Type::LARGE_LIST_VIEW: return WriteList<arrow::LargeListViewArray>(array, index, out);
    case Type::DICTIONARY: {
      const auto& encoded = static_cast<const arrow::DictionaryArray&>(array);
      return WriteValue(*encoded.dictionary(), encoded.GetValueIndex(index), out);
    }
    case Type::EXTENSION:
      return WriteExtension(static_cast<const arrow::ExtensionArray&>(array), index, out);
    default: return WriteScalar(array, index, out);
  }
}

Status ArrowJsonWriter::WriteStruct(const arrow::StructArray& array, std::int64_t index,
                                    Writer& out) {
  out.BeginObject();
  for (int field = 0; field < array.num_fields(); ++field) {
    const std::string& name = array.type()->field(field)->name();
    if (Status status = WriteValue(*array.field(field), index, out.Key(name)); !status) {
      return WithContext(Formatted("in '{}'", Abbreviate(name)), std::move(status).error());
    }
  }
  out.EndObject();
  return {};
}

Status ArrowJsonWriter::WriteMap(const arrow::MapArray& array, std::int64_t index, Writer& out) {
  if (!IsText(*array.keys())) return WriteList<arrow::ListArray>(array, index, out);
  out.BeginObject();
  for (std::int64_t i = array.value_offset(index); i < array.value_offset(index + 1); ++i) {
    RETURN_IF_ERROR(WriteValue(*array.items(), i, out.Key(BytesAt(*array.keys(), i).value_or(""))));
  }
  out.EndObject();
  return {};
}

Status ArrowJsonWriter::WriteExtension(const arrow::ExtensionArray& array, std::int64_t index,
                                       Writer& out) {
  const std::string name = array.extension_type()->extension_name();
  const std::string_view bytes = BytesAt(*array.storage(), index).value_or("");
  if (name == "arrow.json") {
    ASSIGN_OR_RETURN(const document::Value* value, parser_.Parse(bytes));
    out.Write(*value);
  } else if (name == "arrow.uuid") {
    std::string text;
    AppendUuid(text, bytes);
    out.String(text);
  } else {
    return WriteValue(*array.storage(), index, out);
  }
  return {};
}

template <typename List>
Status ArrowJsonWriter::WriteList(const arrow::Array& array, std::int64_t index, Writer& out) {
  const auto& list = static_cast<const List&>(array);
  const std::int64_t first = list.value_offset(index);
  out.BeginArray();
  for (std::int64_t i = first; i < first + list.value_length(index); ++i) {
    RETURN_IF_ERROR(WriteValue(*list.values(), i, out));
  }
  out.EndArray();
  return {};
}

template <typename Float>
Status ArrowJsonWriter::WriteFloat(Float value, Writer& out) const {
  if (std::isfinite(value)) {
    // A float gets the shortest digits that give the same float, not those of the wider double.
    std::is_same_v<Float, float> ? out.Json(Formatted("{}", value)) : out.Double(value);
  } else if (nan_as_null_) {
    out.Null();
  } else {
    return Fail(ErrorCode::kInvalidArgument,
                "JSON has no {}; to import it as null, pass --nan-as-null",
                std::isnan(value) ? "NaN" : "infinity");
  }
  return {};
}

}  // namespace parallax::import
