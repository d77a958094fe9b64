#include "document/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>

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

template <typename Number>
JsonWriter& WriteNumber(JsonWriter& writer, Number number) {
  std::array<char, 32> text{};
  return writer.Json({text.data(), std::to_chars(text.begin(), text.end(), number).ptr});
}

}  // namespace

JsonWriter& JsonWriter::Key(std::string_view key) {
  String(key);
  out_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Integer(std::int64_t value) { return WriteNumber(*this, value); }

JsonWriter& JsonWriter::Double(double value) {
  if (value > -0x1p53 && value < 0x1p53) return WriteNumber(*this, value);
  // Left to itself, to_chars would spell out every digit of a large whole number.
  std::array<char, 32> text{};
  return Json({text.data(),
               std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr});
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
