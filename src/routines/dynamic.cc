#include "routines/dynamic.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "routines/types.h"

namespace parallax::routines {
namespace {

using plan::JsonKind;

// Reads JSON that is known to be well formed, in one pass.
class TreeReader {
 public:
  explicit TreeReader(std::string_view json) : rest_(json) {}

  Result<Dynamic> Read(std::size_t depth) {
    if (depth > limits::kQueryDepth) {
      return Fail(ErrorCode::kTooLarge, "a dynamic value is nested too deeply");
    }
    if (++values_ > 4 * kMostElements) {
      return Fail(ErrorCode::kTooLarge, "a dynamic value has too many elements");
    }
    if (Accept('[')) {
      Dynamic::Array array;
      while (!Accept(']')) {
        ASSIGN_OR_RETURN(array.emplace_back(), Read(depth + 1));
      }
      return array;
    }
    if (!Accept('{')) return Dynamic::OfScalar(TakeScalar());
    Dynamic::Bag bag;
    while (!Accept('}')) {
      bag.emplace_back(TakeScalar().Text(), Dynamic());
      ASSIGN_OR_RETURN(bag.back().second, Read(depth + 1));
    }
    return bag;
  }

 private:
  static bool IsGap(char c) { return c == ',' || c == ':' || c <= ' '; }

  // Passes over commas and colons too.
  bool Accept(char mark) {
    while (IsGap(rest_.front())) rest_.remove_prefix(1);
    if (rest_.front() != mark) return false;
    rest_.remove_prefix(1);
    return true;
  }

  plan::JsonItem TakeScalar() {
    const char first = rest_.front();
    std::size_t size = 1;
    if (first == '"') {
      while (rest_[size] != '"') size += rest_[size] == '\\' ? 2 : 1;
      ++size;
    } else {
      const auto is_end = [](char c) { return IsGap(c) || c == ']' || c == '}'; };
      size = std::ranges::find_if(rest_, is_end) - rest_.begin();
    }
    const JsonKind kind = first == '"'   ? JsonKind::kString
                          : first == 'n' ? JsonKind::kNull
                          : first > '9'  ? JsonKind::kBoolean
                                         : JsonKind::kNumber;
    return {kind, std::exchange(rest_, rest_.substr(size)).substr(0, size)};
  }

  std::string_view rest_;
  std::int64_t values_ = 0;
};

}  // namespace

std::string FormatReal(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::string text;
  document::JsonWriter(text).Double(value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

Result<Dynamic> Dynamic::Parse(std::string_view json) {
  ASSIGN_OR_RETURN(const plan::JsonItem item, plan::ParseJson(json));
  return TreeReader(item.json).Read(0);
}

Dynamic Dynamic::OfScalar(const plan::JsonItem& item) {
  if (item.kind == JsonKind::kString) return item.Text();
  if (item.kind == JsonKind::kBoolean) return item.json == "true";
  if (item.kind != JsonKind::kNumber) return {};
  if (const auto integer = ParseNumber<std::int64_t>(item.json)) return integer;
  return ParseNumber<double>(item.json);
}

std::optional<double> Dynamic::number() const {
  if (const auto* integer = get<std::int64_t>()) return static_cast<double>(*integer);
  if (const auto* real = get<double>()) return *real;
  const auto* text = get<std::string>();
  if (text == nullptr || (*text != "NaN" && *text != "Infinity" && *text != "-Infinity")) return {};
  return ParseNumber<double>(*text);
}

void Dynamic::Write(std::string& json, bool is_key) const {
  document::JsonWriter writer(json);
  if (const auto* array = get<Array>()) {
    json += '[';
    for (const Dynamic& element : *array) {
      if (&element != array->data()) json += ',';
      element.Write(json, is_key);
    }
    json += ']';
  } else if (const auto* bag = get<Bag>()) {
    std::vector<const Bag::value_type*> properties;
    for (const auto& property : *bag) properties.push_back(&property);
    if (is_key) std::ranges::sort(properties, {}, &Bag::value_type::first);
    json += '{';
    for (const auto* property : properties) {
      if (property != properties.front()) json += ',';
      writer.Key(property->first);
      property->second.Write(json, is_key);
    }
    json += '}';
  } else if (const auto* real = get<double>()) {
    if (!std::isfinite(*real)) {
      writer.String(FormatReal(*real));
    } else {
      is_key ? writer.Double(*real + 0.0) : writer.Json(FormatReal(*real));
    }
  } else if (const auto* text = get<std::string>()) {
    writer.String(*text);
  } else if (const auto* integer = get<std::int64_t>()) {
    writer.Integer(*integer);
  } else {
    is_null() ? writer.Null() : writer.Boolean(*get<bool>());
  }
}

std::string Dynamic::ToJson() const {
  std::string json;
  Write(json, false);
  return json;
}

std::string Dynamic::Key() const {
  std::string key;
  Write(key, true);
  return key;
}

std::string Dynamic::ToString() const {
  if (const auto* text = get<std::string>()) return *text;
  if (const auto* real = get<double>()) return FormatReal(*real);
  return is_null() ? "" : ToJson();
}

std::string_view Dynamic::TypeName() const {
  const auto* text = get<std::string>();
  if (text == nullptr) {
    constexpr std::array kNames = {"null", "bool", "long", "double", "", "array", "dictionary"};
    return kNames[held_.index()];
  }
  for (const Type type : {Type::kDateTime, Type::kTimeSpan, Type::kGuid}) {
    if (text->size() < 8 || text->size() > 36) break;
    const plan::OwnedValue value = ConvertValue(std::string_view(*text), Type::kString, type);
    if (routines::ToString(plan::View(value), type) == *text) return routines::TypeName(type);
  }
  return "string";
}

std::size_t Dynamic::Bytes() const {
  std::size_t bytes = 4;
  if (const auto* text = get<std::string>()) bytes += text->size();
  if (const auto* array = get<Array>()) {
    for (const Dynamic& element : *array) bytes += element.Bytes();
  } else if (const auto* bag = get<Bag>()) {
    for (const auto& [key, value] : *bag) bytes += key.size() + value.Bytes();
  }
  return bytes;
}

}  // namespace parallax::routines
