#include "kusto/rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/text.h"
#include "document/extended_json.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "kusto/limits.h"
#include "plan/calendar.h"

namespace parallax::kusto {
namespace {

using document::JsonWriter;
using document::Value;
using plan::OwnedValue;
using routines::Type;
using Json = document::Type;

void WriteValue(JsonWriter& json, const plan::Value& value, Type type) {
  const auto* real = std::get_if<double>(&value);
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    json.String(*text);
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    json.Integer(*integer);
  } else if (const auto* boolean = std::get_if<bool>(&value)) {
    json.Boolean(*boolean);
  } else if (real != nullptr && std::isfinite(*real)) {
    // With a point, even a whole number makes a column of doubles.
    std::string digits = Formatted("{}", *real);
    json.Json(digits.append(digits.find_first_of(".e") == std::string::npos ? ".0" : ""));
  } else if (real != nullptr) {
    json.String(std::isnan(*real) ? "NaN" : *real > 0 ? "Infinity" : "-Infinity");
  } else {
    json.String(routines::ToString(value, type));
  }
}

OwnedValue ReadValue(const Value& json, Type type) {
  switch (json.type()) {
    case Json::kBoolean: return json.boolean();
    case Json::kInteger: return json.integer();
    case Json::kDouble: return json.number();
    default:
      return type == Type::kDynamic ? std::string(json.string())
                                    : routines::ConvertValue(json.string(), Type::kString, type);
  }
}

std::unexpected<Error> Misfit(std::string_view text, Type type) {
  const bool is_epoch = type == Type::kDateTime && ParseNumber<double>(text);
  return Fail(ErrorCode::kInvalidArgument, "'{}' is not a value of the type {}{}", Abbreviate(text),
              routines::TypeName(type),
              is_epoch ? "; map it with a transform such as DateTimeFromUnixSeconds" : "");
}

// Unlike tolong(), it drops no fraction and does not wrap around.
Result<OwnedValue> IntegerFromText(std::string_view text, Type type) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::optional<std::int64_t> integer = ParseNumber<std::int64_t>(text);
  const double real = integer ? 0 : ParseNumber<double>(text).value_or(0.5);
  if (!integer && real == std::trunc(real) && std::abs(real) < 0x1p53)
    integer = static_cast<std::int64_t>(real);
  if (!integer || (type == Type::kInt && !std::in_range<std::int32_t>(*integer)))
    return Misfit(text, type);
  return *integer;
}

Result<OwnedValue> TimeFromUnix(std::string_view text, Transform unit) {
  constexpr auto kNanoseconds = std::to_array<std::int64_t>({1'000'000'000, 1'000'000, 1000, 1});
  const std::int64_t per_unit =
      kNanoseconds[std::to_underlying(unit) - std::to_underlying(Transform::kUnixSeconds)];
  // It holds any 64-bit integer exactly.
  const long double count = ParseNumber<long double>(text).value_or(NAN);
  const long double ticks = std::round(count * per_unit / 100) + plan::ToTicks(Timestamp());
  if (ticks >= 0 && ticks < plan::kEndOfTime) return static_cast<plan::Ticks>(ticks);
  return Fail(ErrorCode::kInvalidArgument, "'{}' is not a Unix time within the years 1 to 9999",
              Abbreviate(text));
}

Result<OwnedValue> FromText(std::string_view text, Type type, Transform transform) {
  const std::string_view trimmed = TrimWhitespace(text);
  const bool is_null = trimmed.empty() || EqualsIgnoreAsciiCase(trimmed, "null");
  if (transform >= Transform::kUnixSeconds && transform <= Transform::kUnixNanoseconds) {
    ASSIGN_OR_RETURN(const OwnedValue time,
                     is_null ? OwnedValue() : TimeFromUnix(trimmed, transform));
    return routines::ConvertValue(plan::View(time), Type::kDateTime, type);
  }
  if (type == Type::kString) return std::string(text);
  if (is_null) return OwnedValue();
  if (type == Type::kDynamic) {
    thread_local document::Parser parser;
    const Result<const Value*> parsed = parser.Parse(trimmed);
    std::string json;
    parsed ? JsonWriter(json).Write(**parsed) : JsonWriter(json).String(text);
    return json;
  }
  if (routines::IsInteger(type)) return IntegerFromText(trimmed, type);
  OwnedValue value = routines::ConvertValue(trimmed, Type::kString, type);
  if (value.index() == 0) return Misfit(trimmed, type);
  return value;
}

// For JSON that is compact and not null.
Result<OwnedValue> FromJson(std::string json, Type type, Transform transform) {
  if (transform == Transform::kNone || transform >= Transform::kDropMappedFields) {
    if (type == Type::kDynamic || type == Type::kString) return json;
    if (type == Type::kDateTime) return Misfit(json, type);
  }
  return FromText(json, type, transform);
}

// The text that an object such as {"$date": "..."} stands for, if it stands for any.
std::optional<std::string> TaggedText(const Value& value, Type type) {
  if (!value.is(Json::kObject) || value.empty()) return std::nullopt;
  const Value& tagged = *value.begin();
  if (!document::IsTypeTag(tagged.key())) return std::nullopt;
  if (tagged.is(Json::kString)) return std::string(tagged.string());
  if (tagged.key() != "$binary") return std::nullopt;
  const std::string_view base64 = tagged["base64"].string();
  if (type != Type::kGuid || tagged["subType"].string() != "04") return std::string(base64);
  return EncodeHex(DecodeBase64(base64).value_or(""));
}

// Null if there is nothing there.
const Value* Follow(const Value& record, std::span<const plan::JsonPath::Step> steps) {
  const Value* value = &record;
  for (const plan::JsonPath::Step& step : steps) {
    if (const auto* key = std::get_if<std::string>(&step)) {
      value = &(*value)[*key];
      if (!value->exists()) return nullptr;
      continue;
    }
    if (!value->is(Json::kArray)) return nullptr;
    auto element = value->begin();
    for (std::size_t i = std::get<std::size_t>(step); i > 0 && element != value->end(); --i)
      ++element;
    if (element == value->end()) return nullptr;
    value = &*element;
  }
  return value;
}

// Elements of arrays keep their places.
void WriteWithout(JsonWriter& json, const Value& value, std::span<const Value* const> dropped) {
  if (!value.is(Json::kObject)) {
    json.Write(value);
    return;
  }
  json.BeginObject();
  for (const Value& property : value) {
    if (!std::ranges::contains(dropped, &property))
      WriteWithout(json.Key(property.key()), property, dropped);
  }
  json.EndObject();
}

Status WriteMerged(JsonWriter& json, const Value& array) {
  std::map<std::string_view, const Value*> properties;
  bool is_valid = array.is(Json::kArray);
  for (const Value& bag : array) {
    is_valid = is_valid && bag.is(Json::kObject);
    for (const Value& property : bag) properties[property.key()] = &property;
  }
  if (!is_valid) {
    return Fail(ErrorCode::kInvalidArgument, "{} is not an array of objects",
                Abbreviate(array.json()));
  }
  json.BeginObject();
  for (const auto& [key, value] : properties) json.Key(key).Write(*value);
  json.EndObject();
  return {};
}

Mapping ImplicitMapping(const Entity& table, bool is_json) {
  Mapping mapping;
  for (const auto& [column, property] : table.columns) {
    Mapping::Rule rule{.column = column.name};
    if (is_json) {
      rule.steps = {column.name};
    } else {
      rule.ordinal = mapping.rules.size();
    }
    mapping.rules.push_back(std::move(rule));
  }
  return mapping;
}

Result<Mapping> ChooseMapping(const Entity& table, bool is_json, std::string_view text) {
  if (text.empty()) return ImplicitMapping(table, is_json);
  if (const Mapping* named = table.FindMapping(text, is_json)) return *named;
  if (TrimWhitespace(text).starts_with('[')) return Mapping::Parse(text, is_json);
  return Fail(ErrorCode::kNotFound, "the table '{}' has no {} mapping '{}'", table.name,
              is_json ? "JSON" : "CSV", Abbreviate(text));
}

}  // namespace

Result<std::string> EncodeRow(const Entity& table, std::span<const plan::Value> values) {
  std::string row;
  JsonWriter json(row);
  json.BeginObject();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto& [column, property] = table.columns[i];
    if (values[i].index() != 0)
      WriteValue(json.Key(property), values[i], routines::TypeOf(column.type));
  }
  json.EndObject();
  if (row.size() > limits::kDocumentBytes) {
    return Fail(ErrorCode::kTooLarge, "a row takes {} bytes, and the limit is {}", row.size(),
                limits::kDocumentBytes);
  }
  if (!document::IsValidUtf8(row))
    return Fail(ErrorCode::kInvalidArgument, "a row has text that is not UTF-8");
  return row;
}

Result<std::vector<OwnedValue>> DecodeRow(const Entity& table, std::string_view row) {
  thread_local document::Parser parser;
  ASSIGN_OR_RETURN(const Value* json, parser.Parse(row));
  std::vector<OwnedValue> values(table.columns.size());
  // The properties are in the order of the columns.
  auto property = json->begin();
  for (std::size_t i = 0; i < values.size() && property != json->end(); ++i) {
    if ((*property).key() == table.columns[i].property)
      values[i] = ReadValue(*property++, routines::TypeOf(table.columns[i].column.type));
  }
  return values;
}

void RowBatch::Add(std::string row) {
  bytes += row.size();
  rows.push_back(std::move(row));
}

Status RowBatch::CheckSize() const {
  // The transaction, its group and the store's write buffers each take copies.
  constexpr std::size_t kCopies = 5;
  constexpr std::size_t kOverheadBytesPerRow = 512;
  if (rows.size() <= limits::kKustoAppendRows && bytes <= limits::kKustoAppendBytes)
    return memory::CheckRoom("the append", kCopies * bytes + kOverheadBytesPerRow * rows.size());
  return Fail(ErrorCode::kTooLarge, "at most {} rows or {} MiB can be appended at once",
              limits::kKustoAppendRows, limits::kKustoAppendBytes / limits::kMebibyte);
}

Result<Mapper> Mapper::Make(const Entity& table, bool is_json, std::string_view mapping,
                            std::string location) {
  ASSIGN_OR_RETURN(Mapping chosen, ChooseMapping(table, is_json, mapping));
  Mapper mapper(table);
  mapper.location_ = std::move(location);
  mapper.is_implicit_ = mapping.empty();
  for (Mapping::Rule& rule : chosen.rules) {
    const kql::DeclaredColumn* column = table.FindColumn(rule.column);
    if (column == nullptr) {
      return Fail(ErrorCode::kInvalidArgument, "the table '{}' has no column '{}' to map to",
                  table.name, Abbreviate(rule.column));
    }
    mapper.targets_.emplace_back(std::move(rule), column - table.columns.data(),
                                 routines::TypeOf(column->column.type));
  }
  return mapper;
}

template <typename Read>
Result<std::string> Mapper::Map(std::size_t number, const Read& read) {
  std::vector<plan::Value> views(values_.size());
  for (const Target& target : targets_) {
    const Transform transform = target.rule.transform;
    const auto from = [&](std::string_view text) { return FromText(text, target.type, transform); };
    Result<OwnedValue> value = transform == Transform::kSourceLocation ? from(location_)
                               : transform == Transform::kSourceLineNumber
                                   ? from(std::to_string(number))
                               : target.rule.constant ? from(*target.rule.constant)
                                                      : read(target);
    if (!value) {
      auto misfit = WithContext(Formatted("column '{}'", target.rule.column), value.error());
      if (!on_misfit) return misfit;
      on_misfit(misfit.error());
      continue;
    }
    views[target.column] = plan::View(values_[target.column] = *std::move(value));
  }
  return EncodeRow(table_, views);
}

Result<OwnedValue> Mapper::ReadJson(const Target& target, const Value& record) {
  const Transform transform = target.rule.transform;
  const Value* value = Follow(record, target.rule.steps);
  has_matched_any_ = has_matched_any_ || value != nullptr;
  if (value == nullptr || value->is(Json::kNull)) return OwnedValue();
  const bool stays_json = target.type == Type::kDynamic && transform == Transform::kNone;
  if (value->is(Json::kString) && !stays_json)
    return FromText(value->string(), target.type, transform);
  if (reads_type_tags && target.type != Type::kDynamic) {
    if (const auto plain = TaggedText(*value, target.type))
      return FromText(*plain, target.type, transform);
  }
  std::string text;
  JsonWriter json(text);
  if (transform == Transform::kDropMappedFields) {
    std::vector<const Value*> mapped;
    for (const Target& other : targets_) {
      if (!other.rule.path.empty()) mapped.push_back(Follow(record, other.rule.steps));
    }
    WriteWithout(json, *value, mapped);
  } else if (transform == Transform::kBagArrayToDictionary) {
    RETURN_IF_ERROR(WriteMerged(json, *value));
  } else {
    json.Write(*value);
  }
  return FromJson(std::move(text), target.type, transform);
}

Result<std::string> Mapper::MapJson(const Value& record, std::size_t number) {
  if (is_implicit_ && !record.is(Json::kObject)) {
    return Fail(ErrorCode::kInvalidArgument, "expected a JSON object, found {}",
                Abbreviate(record.json()));
  }
  has_seen_any_ = has_seen_any_ || !record.empty();
  return Map(number, [&](const Target& target) { return ReadJson(target, record); });
}

Result<std::string> Mapper::MapCsv(std::span<const std::string_view> fields, std::size_t number) {
  const auto extra = fields.subspan(std::min(fields.size(), targets_.size()));
  if (is_implicit_ && !std::ranges::all_of(extra, &std::string_view::empty)) {
    return Fail(ErrorCode::kInvalidArgument, "it has {} fields, and the table has {} columns",
                fields.size(), targets_.size());
  }
  return Map(number, [&](const Target& target) {
    const std::size_t ordinal = target.rule.ordinal.value_or(fields.size());
    return ordinal < fields.size() ? FromText(fields[ordinal], target.type, target.rule.transform)
                                   : OwnedValue();
  });
}

}  // namespace parallax::kusto
