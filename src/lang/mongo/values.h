#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/bson.h"
#include "document/bson_builder.h"
#include "document/bson_order.h"
#include "document/decimal128.h"
#include "lang/mongo/errors.h"

// What all of the language needs to know about values.
namespace parallax::lang::mongo {

using bson::Builder;
using bson::Decimal;
using bson::Describe;
using bson::Field;
using bson::OwnedValue;
using bson::Type;
using bson::Value;

inline std::string_view TypeOf(Value value) { return bson::TypeName(value.type()); }
std::optional<Type> TypeNamed(std::string_view name);
std::optional<Type> TypeNumbered(std::int64_t number);

inline Value OrNull(Value value) { return value.exists() ? value : Value::Null(); }
inline bool Less(Value a, Value b) { return std::is_lt(bson::Compare(a, b)); }
inline std::string_view FirstName(Value object) { return object.begin()->name; }

std::vector<Value> Elements(Value array);

// At most `count` elements from `start`, which counts from the end if it is negative.
std::span<const Value> Slice(std::span<const Value> elements, std::int64_t start,
                             std::size_t count);

// In order, each once. Of equal values, the first is kept.
std::vector<Value> SortedSet(std::vector<Value> values);

// Empty unless `value` is a number with no fraction, that fits.
std::optional<std::int64_t> WholeNumber(Value value);
std::optional<std::int32_t> WholeInt32(Value value);

// Without its fraction. Empty unless `value` is a finite number that fits.
std::optional<std::int64_t> Truncated(Value value);

// The time in a date, a timestamp or an ObjectId, in milliseconds.
std::optional<std::int64_t> TimeIn(Value value);

bool IsNan(Value value);

// Of two numbers' types, the one that their sum has if it does not overflow.
Type WiderType(Type a, Type b);

// As arithmetic converts a number: a double gives 15 digits.
Decimal DecimalOf(Value number);

double RandomFraction();  // From 0 up to 1.

// Fails if a query has so many terms that parsing it would take too much memory.
Status CheckTerms(Value query);

// Fails if a computed value is too large, or nested too deeply to work on.
Result<Value> CheckComputed(Value value);

}  // namespace parallax::lang::mongo
