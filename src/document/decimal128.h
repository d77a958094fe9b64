#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "document/bson.h"

namespace parallax::bson {

// An IEEE 754 decimal of 34 digits, as BSON encodes it. Arithmetic rounds half to even, and keeps
// trailing zeros as the standard says.
class Decimal {
 public:
  enum class Rounding : std::uint8_t { kHalfEven, kTowardZero, kFloor, kCeiling };

  Decimal() : Decimal(std::int64_t{0}) {}
  explicit Decimal(std::int64_t integer);
  // Any number. A double is rounded to 34 digits.
  static Decimal Of(Value number);
  // Always with 15 digits, which are all that a double is sure to have been given.
  static Decimal OfShortDouble(double number);
  // Empty if `text` is no number, or is too large or too small.
  static std::optional<Decimal> Parse(std::string_view text);

  Value value() const& { return Value::Of(Type::kDecimal, {bytes_.data(), bytes_.size()}); }
  Value value() && = delete;

  bool is_nan() const;
  bool is_finite() const;
  bool is_zero() const;
  bool is_negative() const;

  std::string ToString() const;
  double ToDouble() const;
  std::optional<std::int64_t> ToInteger(Rounding rounding) const;  // Empty if out of range.

  Decimal operator+(const Decimal& other) const;
  Decimal operator-(const Decimal& other) const;
  Decimal operator*(const Decimal& other) const;
  Decimal operator/(const Decimal& other) const;
  Decimal operator%(const Decimal& other) const;
  Decimal Power(const Decimal& exponent) const;
  Decimal Abs() const;
  Decimal SquareRoot() const;
  Decimal Exp() const;
  Decimal Ln() const;
  Decimal Log10() const;
  // With exactly that many digits after the point, or NaN if 34 in all are too few.
  Decimal Round(int places, Rounding rounding) const;

  // NaN is equal to itself, and less than all else.
  std::weak_ordering operator<=>(const Decimal& other) const;
  bool operator==(const Decimal& other) const { return std::is_eq(*this <=> other); }

  // Bytes of one length that sort as finite numbers of one sign do, zero aside.
  void AppendKey(std::string& out) const;

 private:
  friend class UnpackedDecimal;

  explicit Decimal(const std::array<char, 16>& bytes) : bytes_(bytes) {}

  std::array<char, 16> bytes_{};
};

}  // namespace parallax::bson
