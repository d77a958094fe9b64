#include "document/bson_order.h"

#include <bit>
#include <cmath>
#include <cstdint>

#include "base/encoding.h"
#include "document/decimal128.h"

namespace parallax::bson {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

// A long double holds every long and every double exactly.
long double Exactly(Value number) {
  return number.is_integer() ? static_cast<long double>(number.integer()) : number.number();
}

std::weak_ordering CompareNumbers(Value a, Value b) {
  if (a.is_integer() && b.is_integer()) return a.integer() <=> b.integer();
  if (a.is(Type::kDecimal) || b.is(Type::kDecimal)) return Decimal::Of(a) <=> Decimal::Of(b);
  const long double x = Exactly(a);
  const long double y = Exactly(b);
  if (x < y) return std::weak_ordering::less;
  if (x > y) return std::weak_ordering::greater;
  return std::isnan(y) <=> std::isnan(x);
}

std::weak_ordering CompareFields(Value a, Value b) {
  auto x = a.begin();
  auto y = b.begin();
  for (; x != a.end() && y != b.end(); ++x, ++y) {
    std::weak_ordering order = Rank(x->value.type()) <=> Rank(y->value.type());
    if (std::is_eq(order) && a.is_object()) order = x->name <=> y->name;
    if (std::is_eq(order)) order = Compare(x->value, y->value);
    if (std::is_neq(order)) return order;
  }
  return (x != a.end()) <=> (y != b.end());
}

// The nearest double, and on which side of it the number lies. If it is not that double, its
// digits follow.
void AppendNumberKey(std::string& out, Value number) {
  const double nearest = number.number() + 0.0;  // Which is not -0.
  const auto bits = std::bit_cast<std::uint64_t>(nearest);
  const std::uint64_t ordered = (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
  AppendBigEndian(out, std::isnan(nearest) ? 0 : ordered);

  const bool is_double = number.is(Type::kDouble) || number.is(Type::kInt32);
  const auto side =
      is_double ? std::weak_ordering::equivalent : CompareNumbers(number, Value::Double(nearest));
  out += std::is_lt(side) ? '\0' : std::is_eq(side) ? '\1' : '\2';
  if (std::is_neq(side)) Decimal::Of(number).AppendKey(out);
}

// A NUL is written as 00 FF, and the end as 00 00.
void AppendTextKey(std::string& out, std::string_view text) {
  for (std::size_t nul = 0; (nul = text.find('\0')) != std::string_view::npos;) {
    out.append(text.substr(0, nul + 1)) += '\xFF';
    text.remove_prefix(nul + 1);
  }
  out.append(text).append(2, '\0');
}

void AppendUnrankedKey(std::string& out, Value value) {
  const std::string_view bytes = value.bytes();
  switch (value.type()) {
    case Type::kDouble:
    case Type::kInt32:
    case Type::kInt64:
    case Type::kDecimal: return AppendNumberKey(out, value);
    case Type::kString:
    case Type::kSymbol:
    case Type::kCode: return AppendTextKey(out, bytes);
    case Type::kObject:
    case Type::kArray:
      for (const auto& [name, child] : value) {
        out += static_cast<char>(Rank(child.type()));
        if (value.is_object()) out.append(name) += '\0';
        AppendUnrankedKey(out, child);
      }
      return out.push_back('\0');
    case Type::kBoolean: return out.push_back(value.boolean() ? 1 : 0);
    case Type::kDate:
      return AppendBigEndian(out, static_cast<std::uint64_t>(value.milliseconds()) ^ kSignBit);
    case Type::kTimestamp: return AppendBigEndian(out, value.timestamp());
    case Type::kBinary:
    case Type::kDbPointer:
      AppendBigEndian(out, LoadLittleEndian<std::uint32_t>(bytes));
      out += bytes.substr(4);
      return;
    case Type::kCodeWithScope: {
      const auto code_size = LoadLittleEndian<std::uint32_t>(bytes.substr(4));
      AppendTextKey(out, bytes.substr(8, code_size - 1));
      return AppendUnrankedKey(out, Value::Object(bytes.substr(8 + code_size)));
    }
    default: out += bytes;
  }
}

}  // namespace

int Rank(Type type) {
  switch (type) {
    case Type::kMinKey: return 1;
    case Type::kMissing:
    case Type::kUndefined: return 2;
    case Type::kNull: return 3;
    case Type::kDouble:
    case Type::kInt32:
    case Type::kInt64:
    case Type::kDecimal: return 4;
    case Type::kString:
    case Type::kSymbol: return 5;
    case Type::kObject: return 6;
    case Type::kArray: return 7;
    case Type::kBinary: return 8;
    case Type::kObjectId: return 9;
    case Type::kBoolean: return 10;
    case Type::kDate: return 11;
    case Type::kTimestamp: return 12;
    case Type::kRegex: return 13;
    case Type::kDbPointer: return 14;
    case Type::kCode: return 15;
    case Type::kCodeWithScope: return 16;
    case Type::kMaxKey: break;
  }
  return 17;
}

std::weak_ordering Compare(Value a, Value b) {
  if (a.is_number() && b.is_number()) return CompareNumbers(a, b);
  if (a.type() != b.type() && Rank(a.type()) != Rank(b.type())) {
    return Rank(a.type()) <=> Rank(b.type());
  }
  switch (a.type()) {
    case Type::kObject:
    case Type::kArray: return CompareFields(a, b);
    case Type::kBoolean: return a.boolean() <=> b.boolean();
    case Type::kDate: return a.milliseconds() <=> b.milliseconds();
    case Type::kTimestamp: return a.timestamp() <=> b.timestamp();
    case Type::kBinary:
    case Type::kDbPointer:
    case Type::kCodeWithScope: return Key(a) <=> Key(b);
    default: return a.bytes() <=> b.bytes();
  }
}

bool Equal(Value a, Value b) {
  if (a.is_string() && b.is_string()) return a.bytes() == b.bytes();
  return std::is_eq(Compare(a, b));
}

void AppendKey(std::string& out, Value value) {
  out += static_cast<char>(Rank(value.type()));
  AppendUnrankedKey(out, value);
}

std::string Key(Value value) {
  std::string key;
  AppendKey(key, value);
  return key;
}

}  // namespace parallax::bson
