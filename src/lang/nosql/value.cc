#include "lang/nosql/value.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/encoding.h"
#include "document/json_writer.h"

namespace parallax::lang::nosql {
namespace {

thread_local std::ptrdiff_t bytes_in_use = 0;

Kind KindOf(document::Type type) {
  switch (type) {
    case document::Type::kMissing: return Kind::kUndefined;
    case document::Type::kNull: return Kind::kNull;
    case document::Type::kBoolean: return Kind::kBoolean;
    case document::Type::kInteger:
    case document::Type::kDouble: return Kind::kNumber;
    case document::Type::kString: return Kind::kString;
    case document::Type::kArray: return Kind::kArray;
    case document::Type::kObject: return Kind::kObject;
  }
  std::unreachable();
}

// No UTF-8 byte is 0xFF, so none wraps round to the zero that ends the text.
void AppendOrderedText(std::string& out, std::string_view utf8) {
  const std::size_t start = out.size();
  out.append(utf8);
  for (std::size_t i = start; i < out.size(); ++i) ++out[i];
  out += '\0';
}

bool AppendNumber(std::string& out, const Value& value) {
  const double number = value.number();
  if (const auto integer = value.integer()) {
    document::JsonWriter(out).Integer(*integer);
  } else if (std::isfinite(number)) {
    document::JsonWriter(out).Double(number);
  } else {
    out += std::isnan(number) ? "NaN" : (number < 0 ? "-Infinity" : "Infinity");
  }
  return std::isfinite(number);
}

}  // namespace

Value::Value(const document::Value& node)
    : kind_(KindOf(node.type())),
      number_(node.boolean() ? 1 : node.number()),
      integer_(node.integer()),
      string_(node.string()),
      node_(&node) {}

Value Value::Integer(std::int64_t value) {
  Value result = Number(static_cast<double>(value));
  result.integer_ = value;
  return result;
}

Value Value::String(std::string utf8) {
  auto storage = std::make_shared<Storage>();
  storage->text = std::move(utf8);
  storage->json_bytes += storage->text.size();
  storage->Account(sizeof(Storage) + storage->text.size());
  Value result(Kind::kString, 0);
  result.string_ = storage->text;
  result.storage_ = std::move(storage);
  return result;
}

std::optional<std::int64_t> Value::integer() const {
  if (integer_ != 0) return integer_;
  const bool fits = number_ >= -0x1p63 && number_ < 0x1p63 && number_ == std::trunc(number_);
  if (kind_ != Kind::kNumber || !fits) return std::nullopt;
  return static_cast<std::int64_t>(number_);
}

Value Value::Property(std::string_view name) const {
  if (kind_ != Kind::kObject) return {};
  if (node_ != nullptr) return Value((*node_)[name]);
  const auto found = std::ranges::find(storage_->members, name, &Member::name);
  return found == storage_->members.end() ? Value() : found->value;
}

Value Value::Element(std::size_t index) const {
  if (kind_ != Kind::kArray) return {};
  if (node_ == nullptr) return index < Count() ? storage_->members[index].value : Value();
  for (const document::Value& element : *node_) {
    if (index-- == 0) return Value(element);
  }
  return {};
}

std::size_t Value::Count() const {
  if (node_ != nullptr) return std::ranges::distance(*node_);
  return storage_ != nullptr ? storage_->members.size() : 0;
}

std::size_t Value::bytes() const {
  if (node_ != nullptr) return node_->json().size();
  return storage_ != nullptr ? storage_->json_bytes : 4;
}

std::size_t Value::depth() const { return storage_ != nullptr ? storage_->depth : 0; }

Value Value::Owned() const {
  if (kind_ >= Kind::kArray) {
    Builder copy(kind_);
    ForEach([&](std::string_view name, const Value& member) {
      copy.Add(name, member.Owned());
      return true;
    });
    return copy.Finish();
  }
  if (kind_ == Kind::kString && node_ != nullptr) return String(std::string(string_));
  Value copy = *this;
  copy.node_ = nullptr;
  return copy;
}

bool Value::AppendJson(std::string& out) const {
  if (node_ != nullptr) {
    out += node_->json();
  } else if (kind_ == Kind::kNumber) {
    return AppendNumber(out, *this);
  } else if (kind_ == Kind::kString) {
    document::JsonWriter(out).String(string_);
  } else if (kind_ < Kind::kArray) {
    out += kind_ == Kind::kNull ? "null" : (is_true() ? "true" : "false");
  } else {
    bool is_finite = true;
    out += kind_ == Kind::kArray ? '[' : '{';
    for (const Member& member : storage_->members) {
      if (&member != storage_->members.data()) out += ',';
      if (kind_ == Kind::kObject) document::JsonWriter(out).Key(member.name);
      is_finite = member.value.AppendJson(out) && is_finite;
    }
    out += kind_ == Kind::kArray ? ']' : '}';
    return is_finite;
  }
  return true;
}

std::ptrdiff_t Value::BytesInUse() { return bytes_in_use; }

Value::Storage::~Storage() { bytes_in_use -= static_cast<std::ptrdiff_t>(allocated_bytes); }

void Value::Storage::Account(std::size_t more_bytes) {
  allocated_bytes += more_bytes;
  bytes_in_use += static_cast<std::ptrdiff_t>(more_bytes);
}

Value::Builder::Builder(Kind kind) : kind_(kind), storage_(std::make_shared<Storage>()) {
  storage_->Account(sizeof(Storage));
}

Value::Builder& Value::Builder::Add(std::string_view name, Value value) {
  if (!value.is_defined()) return *this;
  if (kind_ == Kind::kArray) name = {};
  storage_->json_bytes += name.size() + value.bytes() + 1;
  storage_->depth = std::max(storage_->depth, value.depth() + 1);
  storage_->Account(sizeof(Member) + name.size());
  storage_->members.emplace_back(std::string(name), std::move(value));
  return *this;
}

Value Value::Builder::Finish() {
  Value result(kind_, 0);
  result.storage_ = std::move(storage_);
  return result;
}

void AppendSortKey(std::string& out, const Value& value) {
  // Twice the kind, which leaves room for true after false, and plus one, which leaves zero free.
  out += static_cast<char>(2 * static_cast<int>(value.kind()) + (value.is_true() ? 2 : 1));
  if (value.is(Kind::kString)) AppendOrderedText(out, value.string());
  if (value.is(Kind::kNumber)) {
    constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
    const auto bits = std::bit_cast<std::uint64_t>(value.number() + 0.0);  // -0 becomes 0.
    AppendBigEndian(out, bits < kSign ? bits | kSign : ~bits);
  }
}

void AppendIdentity(std::string& out, const Value& value) {
  AppendSortKey(out, value);
  if (value.kind() < Kind::kArray) return;
  std::vector<std::pair<std::string_view, Value>> properties;
  value.ForEach([&](std::string_view name, const Value& member) {
    if (value.is(Kind::kArray)) AppendIdentity(out, member);
    if (value.is(Kind::kObject)) properties.emplace_back(name, member);
    return true;
  });
  std::ranges::sort(properties, {}, [](const auto& property) { return property.first; });
  for (const auto& [name, member] : properties) {
    AppendIdentity(out, member);
    AppendOrderedText(out, name);
  }
  out += '\0';
}

std::string IdentityOf(const Value& value) {
  std::string identity;
  AppendIdentity(identity, value);
  return identity;
}

bool Equal(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  if (a.is(Kind::kString)) return a.string() == b.string();
  return a.kind() < Kind::kArray ? Compare(a, b) == 0 : IdentityOf(a) == IdentityOf(b);
}

std::partial_ordering Compare(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return a.kind() <=> b.kind();
  if (a.is(Kind::kNumber)) return a.number() <=> b.number();
  if (a.is(Kind::kString)) return a.string() <=> b.string();
  return a.is_true() <=> b.is_true();
}

}  // namespace parallax::lang::nosql
