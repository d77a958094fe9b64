#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/value.h"
#include "plan/type.h"
#include "plan/value.h"

namespace parallax::lang::dataflow {

// With how each is held in a plan::Value. Numbers are in the order in which they widen.
enum class Kind : std::uint8_t {
  kNull,  // Of null(), and of a property that has had no value. Held as text.
  kBoolean,
  kByte,
  kShort,
  kInteger,
  kLong,
  kDecimal,  // A Wide, without its point.
  kFloat,    // This and kDouble may be NaN or infinite.
  kDouble,
  kString,
  kBinary,
  kDate,       // plan::Ticks.
  kTimestamp,  // plan::Ticks, in UTC.
  // The rest are JSON text, but never `null`: that is a null value.
  kArray,
  kMap,
  kStruct,  // May have properties beyond its members, and may lack those that are null.
  kAny,     // A drifted value whose type differs from row to row.
};

struct Column;

struct Type {
  Kind kind = Kind::kNull;
  int precision = 0;  // Of a decimal.
  int scale = 0;
  std::vector<Column> members;  // A struct's; an array's element; a map's key and value.

  bool is(Kind other) const { return kind == other; }
  bool is_integer() const { return kind >= Kind::kByte && kind <= Kind::kLong; }
  bool is_floating() const { return kind == Kind::kFloat || kind == Kind::kDouble; }
  bool is_number() const { return kind >= Kind::kByte && kind <= Kind::kDouble; }
  bool is_time() const { return kind == Kind::kDate || kind == Kind::kTimestamp; }
  bool is_json() const { return kind >= Kind::kArray; }
  // Of an array, or the value of a map.
  const Type& element() const;

  bool operator==(const Type&) const;
};

struct Column {
  std::string name;
  Type type;

  bool operator==(const Column&) const = default;
};

Type ArrayOf(Type element);
Type MapOf(Type key, Type value);
[[nodiscard]] Result<Type> DecimalOf(std::int64_t precision, std::int64_t scale);
// The decimal that holds every value of an integer or decimal type.
Type AsDecimal(const Type& type);

// The narrowest type that has the values of both, which at worst is kAny.
Type Unify(Type a, const Type& b);

// By the name of a scalar type, or "any".
std::optional<Kind> FindKind(std::string_view name);
Kind KindOfJson(document::Type type);
// As a column pattern has it: a struct is "complex".
std::string_view KindName(Kind kind);

// As a script spells it, such as "decimal(10,2)" or "(sku as string)[]".
std::string TypeName(const Type& type);

// JSON is kText with `is_json`, a date is kDate, and a timestamp is kTime.
plan::Type PlanType(const Type& type);
// For a column of files. Text with `is_json` is kAny.
Type TypeOf(const plan::Type& type);

// Widens `shape` to cover one more JSON value, as a source finds its drifted columns. Start with
// Type(); documents make it a struct. Members keep the order in which they were first seen.
[[nodiscard]] Status Observe(Type& shape, std::string_view json);

// As a document holds it: times in ISO 8601, binary in Base64, NaN and the infinities as strings.
void AppendJson(std::string& json, const plan::Value& value, const Type& type);

// As toString() gives it, and as delimited text holds it. Requires a value that is not null.
std::string ToText(const plan::Value& value, const Type& type);

}  // namespace parallax::lang::dataflow
