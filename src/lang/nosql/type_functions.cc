#include <algorithm>
#include <array>
#include <cmath>

#include "base/encoding.h"
#include "base/limits.h"
#include "document/parser.h"
#include "lang/nosql/functions.h"

namespace parallax::lang::nosql {
namespace {

template <Kind kKind>
Value Is(const Arguments& a) {
  return Value::Boolean(a[0].is(kKind));
}

template <Kind kKind>
Value StringTo(const Arguments& a) {
  // Parsing takes many times the memory of the text, and cannot be interrupted.
  if (a[0].string().size() > limits::kDocumentBytes) {
    return a.context.Fail(
        Fail(ErrorCode::kExhausted, "the string to parse is longer than a document may be"));
  }
  const Value parsed = ParseJson(a[0].string());
  return parsed.is(kKind) ? parsed : Value();
}

Value ToString(const Arguments& a) {
  if (a[0].is(Kind::kString)) return a[0];
  std::string json;
  a[0].Owned().AppendJson(json);  // Owned, so that 1.0 and 1 are spelt alike.
  return Value::String(std::move(json));
}

// The last 8 of the 16 bytes of a _rid.
Value DocumentId(const Arguments& a) {
  std::string rid(a[0].Property("_rid").string());
  std::ranges::replace(rid, '-', '/');
  const std::string bytes = DecodeBase64(rid).value_or("");
  if (bytes.size() != 16) return {};
  return Value::Integer(LoadLittleEndian<std::int64_t>(std::string_view(bytes).substr(8)));
}

constexpr auto kTypeFunctions = std::to_array<Function>({
    {"DocumentId", "o", DocumentId},
    {"IS_ARRAY", "?", Is<Kind::kArray>},
    {"IS_BOOL", "?", Is<Kind::kBoolean>},
    {"IS_BOOLEAN", "?", Is<Kind::kBoolean>},  // As the Java SDK spells it.
    {"IS_DEFINED", "?", [](const Arguments& a) { return Value::Boolean(a[0].is_defined()); }},
    {"IS_FINITE_NUMBER", "?",
     [](const Arguments& a) {
       return Value::Boolean(a[0].is(Kind::kNumber) && std::isfinite(a[0].number()));
     }},
    {"IS_INTEGER", "?",
     [](const Arguments& a) { return Value::Boolean(a[0].integer().has_value()); }},
    {"IS_NULL", "?", Is<Kind::kNull>},
    {"IS_NUMBER", "?", Is<Kind::kNumber>},
    {"IS_OBJECT", "?", Is<Kind::kObject>},
    {"IS_PRIMITIVE", "?", [](const Arguments& a) { return Value::Boolean(a[0].is_primitive()); }},
    {"IS_STRING", "?", Is<Kind::kString>},
    {"StringToArray", "s", StringTo<Kind::kArray>},
    {"StringToBoolean", "s", StringTo<Kind::kBoolean>},
    {"StringToNull", "s", StringTo<Kind::kNull>},
    {"StringToNumber", "s", StringTo<Kind::kNumber>},
    {"StringToObject", "s", StringTo<Kind::kObject>},
    {"ToString", "d", ToString},
});

}  // namespace

std::span<const Function> TypeFunctions() { return kTypeFunctions; }

Value ParseJson(std::string_view json) {
  thread_local document::Parser parser;
  const auto parsed = parser.Parse(json);
  return parsed ? Value(**parsed).Owned() : Value();
}

}  // namespace parallax::lang::nosql
