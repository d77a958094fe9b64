#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/encoding.h"
#include "base/result.h"

// BSON, read where it lies. Only Validate checks bytes: all else requires that they have passed it.
namespace parallax::bson {

enum class Type : std::uint8_t {
  kMissing = 0,  // What a search for an absent field finds. Not the same as null.
  kDouble = 1,
  kString = 2,
  kObject = 3,
  kArray = 4,
  kBinary = 5,
  kUndefined = 6,
  kObjectId = 7,
  kBoolean = 8,
  kDate = 9,
  kNull = 10,
  kRegex = 11,
  kDbPointer = 12,
  kCode = 13,
  kSymbol = 14,
  kCodeWithScope = 15,
  kInt32 = 16,
  kTimestamp = 17,
  kInt64 = 18,
  kDecimal = 19,
  kMaxKey = 127,
  kMinKey = 255,
};

// As $type spells it, such as "objectId".
std::string_view TypeName(Type type);

class FieldIterator;
struct FieldsEnd {};

// A value of any type, cheap to copy. Numbers, booleans, dates and timestamps are held in it. Any
// other points into bytes that must outlive it. An accessor for another type gives zero or nothing.
class Value {
 public:
  constexpr Value() = default;

  static constexpr Value Null() { return Marker(Type::kNull); }
  // Requires a type that has only one value: null, undefined, MinKey or MaxKey.
  static constexpr Value Marker(Type type) { return {type, 0}; }
  static constexpr Value Boolean(bool value) { return {Type::kBoolean, value ? 1 : 0}; }
  static constexpr Value Int32(std::int32_t value) { return {Type::kInt32, value}; }
  static constexpr Value Int64(std::int64_t value) { return {Type::kInt64, value}; }
  // An int if it fits, and otherwise a long.
  static constexpr Value Integer(std::int64_t value) {
    return {value == static_cast<std::int32_t>(value) ? Type::kInt32 : Type::kInt64, value};
  }
  static constexpr Value Double(double value) {
    return {Type::kDouble, std::bit_cast<std::int64_t>(value)};
  }
  static constexpr Value Date(std::int64_t milliseconds) { return {Type::kDate, milliseconds}; }
  static constexpr Value Timestamp(std::uint32_t seconds, std::uint32_t increment) {
    return {Type::kTimestamp, static_cast<std::int64_t>(std::uint64_t{seconds} << 32 | increment)};
  }
  static Value String(std::string_view utf8) { return Of(Type::kString, utf8); }
  static Value Object(std::string_view bytes) { return Of(Type::kObject, bytes); }
  static Value Array(std::string_view bytes) { return Of(Type::kArray, bytes); }
  static Value EmptyObject() { return Object(kNoFields); }
  static Value EmptyArray() { return Array(kNoFields); }
  // The value whose bytes() are `bytes`. Requires a type that is not held in the value.
  static Value Of(Type type, std::string_view bytes) {
    Value value(type, 0);
    value.data_ = bytes.data();
    value.size_ = static_cast<std::uint32_t>(bytes.size());
    return value;
  }

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool exists() const { return type_ != Type::kMissing; }
  bool is_nullish() const { return !exists() || is(Type::kNull) || is(Type::kUndefined); }
  bool is_integer() const { return is(Type::kInt32) || is(Type::kInt64); }
  bool is_number() const { return is_integer() || is(Type::kDouble) || is(Type::kDecimal); }
  bool is_object() const { return is(Type::kObject); }
  bool is_array() const { return is(Type::kArray); }
  bool is_string() const { return is(Type::kString); }

  bool boolean() const { return is(Type::kBoolean) && bits_ != 0; }
  std::int64_t integer() const { return is_integer() ? bits_ : 0; }
  std::int64_t milliseconds() const { return is(Type::kDate) ? bits_ : 0; }
  // Seconds in the high half, and the increment in the low.
  std::uint64_t timestamp() const { return is(Type::kTimestamp) ? bits_ : 0; }
  // The nearest double, for any type of number.
  double number() const {
    if (is(Type::kDouble)) return std::bit_cast<double>(bits_);
    return is(Type::kDecimal) ? DecimalAsDouble() : static_cast<double>(integer());
  }
  // False for missing, null, undefined, false and any zero.
  bool truthy() const;

  // Of a string, a symbol or code.
  std::string_view string() const { return has_text() ? bytes() : std::string_view(); }
  std::string_view binary() const { return is(Type::kBinary) ? bytes().substr(5) : ""; }
  std::uint8_t subtype() const { return is(Type::kBinary) ? data_[4] : 0; }
  std::string_view pattern() const { return is(Type::kRegex) ? data_ : ""; }
  std::string_view flags() const { return is(Type::kRegex) ? data_ + std::strlen(data_) + 1 : ""; }

  // What the value points to: text without its length and terminator, and any other as it is
  // encoded. Empty for a value that is held.
  std::string_view bytes() const {
    return size_ != 0 ? std::string_view(data_, size_) : std::string_view("");
  }

  // The fields of an object or the elements of an array.
  FieldIterator begin() const;
  FieldsEnd end() const { return {}; }
  bool empty() const { return !(is_object() || is_array()) || size_ == 5; }

  // These take time linear in the fields. Of two with one name, the first is found.
  std::size_t size() const;
  Value operator[](std::string_view name) const;
  Value At(std::size_t position) const;

 private:
  friend class Builder;
  friend class FieldIterator;
  friend bool Identical(Value a, Value b);

  static constexpr std::string_view kNoFields = {"\5\0\0\0\0", 5};

  constexpr Value(Type type, std::int64_t bits) : type_(type), bits_(bits) {}
  bool has_text() const { return is_string() || is(Type::kSymbol) || is(Type::kCode); }
  double DecimalAsDouble() const;

  Type type_ = Type::kMissing;
  std::uint32_t size_ = 0;
  union {
    std::int64_t bits_ = 0;
    const char* data_;
  };
};

// Of the same type, and encoded alike.
bool Identical(Value a, Value b);

struct Field {
  std::string_view name;
  Value value;
};

class FieldIterator {
 public:
  explicit FieldIterator(const char* first) : next_(first) { ++*this; }

  const Field& operator*() const { return field_; }
  const Field* operator->() const { return &field_; }
  bool operator==(FieldsEnd /*end*/) const { return !field_.value.exists(); }

  FieldIterator& operator++() {
    const auto type = static_cast<Type>(*next_);
    if (type == Type::kMissing) {
      field_ = {};
      return *this;
    }
    // Names are too short for strlen to pay.
    const char* name = ++next_;
    while (*next_ != 0) ++next_;
    field_.name = {name, next_++};
    field_.value = Take(type);
    return *this;
  }

  // The whole field as it is encoded: type, name and value.
  std::string_view encoded() const { return {field_.name.data() - 1, next_}; }

 private:
  template <typename Number>
  Number Peek() const {
    return LoadLittleEndian<Number>({next_, sizeof(Number)});
  }
  template <typename Number>
  Value Hold(Type type) {
    const Value value(type, Peek<Number>());
    next_ += sizeof(Number);
    return value;
  }
  Value Point(Type type, std::size_t size) {
    next_ += size;
    return Value::Of(type, {next_ - size, size});
  }

  Value Take(Type type) {
    switch (type) {
      case Type::kInt32: return Hold<std::int32_t>(type);
      case Type::kBoolean: return Hold<std::int8_t>(type);
      case Type::kDouble:
      case Type::kDate:
      case Type::kTimestamp:
      case Type::kInt64: return Hold<std::int64_t>(type);
      case Type::kString:
      case Type::kCode:
      case Type::kSymbol: {
        const auto size = Peek<std::uint32_t>();
        next_ += 4 + size;
        return Value::Of(type, {next_ - size, size - 1});
      }
      case Type::kObject:
      case Type::kArray:
      case Type::kCodeWithScope: return Point(type, Peek<std::uint32_t>());
      case Type::kObjectId: return Point(type, 12);
      case Type::kDecimal: return Point(type, 16);
      case Type::kBinary: return Point(type, 5 + Peek<std::uint32_t>());
      case Type::kDbPointer: return Point(type, 16 + Peek<std::uint32_t>());
      case Type::kRegex: {
        const std::size_t pattern = std::strlen(next_) + 1;
        return Point(type, pattern + std::strlen(next_ + pattern) + 1);
      }
      default: return Value::Marker(type);
    }
  }

  const char* next_;
  Field field_;
};

inline FieldIterator Value::begin() const {
  return FieldIterator(is_object() || is_array() ? data_ + 4 : "");
}

// A value with its own copy of any bytes.
class OwnedValue {
 public:
  OwnedValue() = default;
  explicit OwnedValue(Value value) : value_(value), bytes_(value.bytes()) {}

  // `value` may point into this one.
  void Set(Value value) {
    value_ = value;
    bytes_.assign(value.bytes());
  }
  // Valid until this is changed or moved.
  Value get() const { return bytes_.empty() ? value_ : Value::Of(value_.type(), bytes_); }

 private:
  Value value_;
  std::string bytes_;
};

// Checks that `bytes` are exactly one document, whose names and text are UTF-8. Fails with
// kInvalidArgument, or with kTooLarge if there are more than `depth` levels below the document.
Result<Value> Validate(std::string_view bytes, std::size_t depth);

// Levels of objects and arrays below `value`. Counts no further than one past `limit`.
std::size_t Depth(Value value, std::size_t limit);

// Twelve bytes: the time, a number chosen at random for this process, and a counter. Thread-safe.
std::string NewObjectId(std::uint32_t seconds);

// For messages: the value much as the shell shows it, cut short if it is long.
std::string Describe(Value value);

}  // namespace parallax::bson
