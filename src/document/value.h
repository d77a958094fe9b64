#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace parallax::document {

enum class Type : std::uint8_t {
  kMissing,  // What a search for an absent property finds. Not the same as null.
  kNull,
  kBoolean,
  kInteger,  // Written with neither fraction nor exponent, and fits 64 signed bits.
  kDouble,
  kString,
  kArray,
  kObject,
};

// One node of a parsed document. Nodes lie in one array in document order, each followed by its
// descendants, so values are passed by reference and never copied. They and their text belong to
// the Parser. An accessor for another type gives false, zero or nothing.
class Value {
 public:
  class Iterator {
   public:
    using value_type = Value;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(const Value* value) : value_(value) {}
    const Value& operator*() const { return *value_; }
    Iterator& operator++() {
      value_ += 1 + value_->descendants_;
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Value* value_ = nullptr;
  };

  Value() = default;
  Value(Value&&) = default;  // Only for the parser's array.
  Value& operator=(Value&&) = delete;
  ~Value() = default;

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool exists() const { return type_ != Type::kMissing; }
  bool is_number() const { return type_ == Type::kInteger || type_ == Type::kDouble; }

  bool boolean() const { return type_ == Type::kBoolean && integer_ != 0; }
  std::int64_t integer() const { return type_ == Type::kInteger ? integer_ : 0; }
  double number() const { return number_; }  // The nearest double, for either type of number.
  std::string_view string() const { return string_; }
  std::vector<std::string> strings() const;  // string() of each element.

  // True if number(), printed, would not be the number that was written.
  bool is_rounded_by_double() const;

  // The property name, if the parent is an object.
  std::string_view key() const { return key_; }
  // The value exactly as it was written.
  std::string_view json() const { return json_; }

  // The elements of an array or the properties of an object.
  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(this + 1 + descendants_); }
  bool empty() const { return descendants_ == 0; }

  // A property of an object, or a missing value. Takes time linear in the properties.
  const Value& operator[](std::string_view key) const;
  const Value& At(std::span<const std::string> path) const;

 private:
  friend class TreeBuilder;

  Type type_ = Type::kMissing;
  std::uint32_t descendants_ = 0;
  std::int64_t integer_ = 0;
  double number_ = 0;
  std::string_view string_;
  std::string_view key_;
  std::string_view json_;
};

// True if converting to a double and printing that gives `integer` back.
constexpr bool FitsDouble(std::int64_t integer) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 53;
  return integer >= -kLargest && integer <= kLargest;
}

}  // namespace parallax::document
