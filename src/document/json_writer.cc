#include "document/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/encoding.h"

namespace parallax::document {
namespace {

bool NeedsEscape(char c) { return static_cast<unsigned char>(c) < 0x20 || c == '"' || c == '\\'; }

void AppendEscape(std::string& out, char c) {
  switch (c) {
    case '"': out += "\\\""; break;
    case '\\': out += "\\\\"; break;
    case '\n': out += "\\n"; break;
    case '\r': out += "\\r"; break;
    case '\t': out += "\\t"; break;
    default: out += "\\u00" + EncodeHex({&c, 1});
  }
}

}  // namespace

JsonWriter& JsonWriter::Key(std::string_view key) {
  String(key);
  out_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Integer(std::int64_t value) {
  std::array<char, 32> text{};
  return Json({text.data(), std::to_chars(text.begin(), text.end(), value).ptr});
}

JsonWriter& JsonWriter::Double(double value) {
  if (value == 0 && std::signbit(value)) return Json("-0.0");  // "-0" reads back as the integer.
  // Past 2^53, the fixed form would spell out digits that are not significant.
  const double size = std::abs(value);
  const bool is_ordinary = size == 0 || (size >= 1e-6 && size < 0x1p53);
  const auto format = is_ordinary ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 32> text{};
  return Json({text.data(), std::to_chars(text.begin(), text.end(), value, format).ptr});
}

JsonWriter& JsonWriter::Strings(std::span<const std::string> array) {
  BeginArray();
  for (const std::string& element : array) String(element);
  return EndArray();
}

JsonWriter& JsonWriter::String(std::string_view utf8) {
  Separate();
  out_ += '"';
  for (const char* rest = utf8.begin(); rest != utf8.end();) {
    const char* special = std::find_if(rest, utf8.end(), NeedsEscape);
    out_.append(rest, special - rest);
    if (special == utf8.end()) break;
    AppendEscape(out_, *special);
    rest = special + 1;
  }
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::Json(std::string_view json) {
  Separate();
  out_ += json;
  return *this;
}

JsonWriter& JsonWriter::Write(const Value& value) {
  if (value.is(Type::kArray)) {
    BeginArray();
    for (const Value& element : value) Write(element);
    return EndArray();
  }
  if (value.is(Type::kObject)) {
    BeginObject();
    for (const Value& property : value) Key(property.key()).Write(property);
    return EndObject();
  }
  return Json(value.json());
}

JsonWriter& JsonWriter::Open(char bracket) {
  Separate();
  out_ += bracket;
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  out_ += bracket;
  needs_comma_ = true;
  return *this;
}

void JsonWriter::Separate() {
  if (needs_comma_) out_ += ',';
  needs_comma_ = true;
}

}  // namespace parallax::document
