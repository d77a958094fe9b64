#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document/value.h"

namespace parallax::lang::nosql {

// In the order in which they sort.
enum class Kind : std::uint8_t { kUndefined, kNull, kBoolean, kNumber, kString, kArray, kObject };

// What an expression gives. Immutable, and cheap to copy: it either points into a parsed document,
// and then must not outlive it, or shares what the query built. An accessor for another kind gives
// false, zero or nothing.
class Value {
 public:
  class Builder;

  Value() = default;
  explicit Value(const document::Value& node);

  static Value Null() { return Value(Kind::kNull, 0); }
  static Value Boolean(bool value) { return Value(Kind::kBoolean, value ? 1 : 0); }
  static Value Number(double value) { return Value(Kind::kNumber, value); }
  static Value Integer(std::int64_t value);  // Keeps all 64 bits, but compares as a double.
  static Value String(std::string utf8);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_defined() const { return kind_ != Kind::kUndefined; }
  bool is_primitive() const { return is_defined() && kind_ < Kind::kArray; }
  bool is_true() const { return kind_ == Kind::kBoolean && number_ != 0; }
  bool is_false() const { return kind_ == Kind::kBoolean && number_ == 0; }

  double number() const { return kind_ == Kind::kNumber ? number_ : 0; }
  std::optional<std::int64_t> integer() const;  // For a whole number that fits.
  std::string_view string() const { return string_; }

  // These take time linear in the members.
  Value Property(std::string_view name) const;
  Value Element(std::size_t index) const;
  std::size_t Count() const;

  // Calls `visit(name, value)` for each element or property, until it returns false. Gives whether
  // it never did.
  template <typename Visit>
  bool ForEach(const Visit& visit) const;

  // About the size of its JSON, and how deep the part that the query built nests.
  std::size_t bytes() const;
  std::size_t depth() const;

  // An equal value that needs no document.
  Value Owned() const;

  // False if it holds NaN or an infinity, which are then spelt as in JavaScript. Requires a defined
  // value.
  bool AppendJson(std::string& out) const;

  // The bytes that this thread has allocated for values, less those that it has freed.
  static std::ptrdiff_t BytesInUse();

 private:
  struct Member;
  struct Storage;

  Value(Kind kind, double number) : kind_(kind), number_(number) {}

  Kind kind_ = Kind::kUndefined;
  double number_ = 0;
  std::int64_t integer_ = 0;  // If not zero, the number exactly.
  std::string_view string_;
  const document::Value* node_ = nullptr;
  std::shared_ptr<const Storage> storage_;
};

struct Value::Member {
  std::string name;
  Value value;
};

struct Value::Storage {
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  void Account(std::size_t more_bytes);

  std::string text;
  std::vector<Member> members;
  std::size_t json_bytes = 2;
  std::size_t depth = 0;
  std::size_t allocated_bytes = 0;
};

// Makes an array or an object. Undefined members are left out.
class Value::Builder {
 public:
  explicit Builder(Kind kind);

  Builder& Add(Value value) { return Add({}, std::move(value)); }
  Builder& Add(std::string_view name, Value value);  // Requires a name not used yet.
  Value Finish();                                    // Ends the builder's use.

 private:
  Kind kind_;
  std::shared_ptr<Storage> storage_;
};

template <typename Visit>
bool Value::ForEach(const Visit& visit) const {
  if (node_ != nullptr) {
    for (const document::Value& child : *node_) {
      if (!visit(child.key(), Value(child))) return false;
    }
  } else if (storage_ != nullptr) {
    for (const Member& member : storage_->members) {
      if (!visit(std::string_view(member.name), member.value)) return false;
    }
  }
  return true;
}

// As access.h describes.
void AppendSortKey(std::string& out, const Value& value);

// Bytes that are the same for equal values alone. For a primitive, its sort key.
void AppendIdentity(std::string& out, const Value& value);
std::string IdentityOf(const Value& value);

// Values of different kinds are never equal. The order of properties does not matter.
bool Equal(const Value& a, const Value& b);

// By kind, and then as sort keys do. Unordered for NaN.
std::partial_ordering Compare(const Value& a, const Value& b);

}  // namespace parallax::lang::nosql
