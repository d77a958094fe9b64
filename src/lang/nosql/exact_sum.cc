#include "lang/nosql/exact_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace parallax::lang::nosql {
namespace {

__extension__ using Wide = __int128;

constexpr int kDigitBits = 32;
constexpr std::int64_t kBase = std::int64_t{1} << kDigitBits;
constexpr int kDigitsPerTerm = 3;
constexpr int kFractionBits = 52;
constexpr int kLeastExponent = -1074;
constexpr std::int32_t kTermsPerCarry = 1 << 30;

}  // namespace

void ExactSum::Add(double term, std::int64_t times) {
  if (!std::isfinite(term)) non_finite_ += term;
  if (!std::isfinite(term) || term == 0) return;
  constexpr std::uint64_t kHiddenBit = std::uint64_t{1} << kFractionBits;
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(term));
  const int shift = std::max(static_cast<int>(bits >> kFractionBits) - 1, 0);
  const std::uint64_t mantissa = bits < kHiddenBit ? bits : bits % kHiddenBit + kHiddenBit;

  const int place = shift / kDigitBits;
  if (digits_.empty()) first_place_ = place;
  if (place < first_place_) {
    digits_.insert(digits_.begin(), first_place_ - place, 0);
    first_place_ = place;
  }
  const std::size_t start = place - first_place_;
  const std::size_t end = start + kDigitsPerTerm + (times > 1 ? 1 : 0);
  if (digits_.size() < end) digits_.resize(end);
  Wide rest = (Wide{mantissa} * times) << (shift % kDigitBits);
  for (std::size_t i = start; i < end; ++i, rest >>= kDigitBits) {
    const auto digit = static_cast<std::int64_t>(rest & (kBase - 1));
    digits_[i] += term < 0 ? -digit : digit;
  }
  if (++terms_since_carry_ == kTermsPerCarry) Carry();
}

void ExactSum::Carry() {
  terms_since_carry_ = 0;
  std::int64_t carry = 0;
  for (std::size_t i = 0; i < digits_.size() || carry != 0; ++i) {
    if (i == digits_.size()) digits_.push_back(0);
    digits_[i] += carry;
    carry = (digits_[i] + kBase / 2) >> kDigitBits;
    digits_[i] -= carry * kBase;
  }
  while (!digits_.empty() && digits_.back() == 0) digits_.pop_back();
  const auto first = std::ranges::find_if(digits_, [](std::int64_t digit) { return digit != 0; });
  first_place_ += static_cast<int>(first - digits_.begin());
  digits_.erase(digits_.begin(), first);
}

double ExactSum::Total() {
  if (non_finite_ != 0) return non_finite_;
  Carry();
  // Three digits have more bits than a double. Of the rest, only the sign can sway the rounding.
  const int lowest = std::max(static_cast<int>(digits_.size()) - kDigitsPerTerm, 0);
  Wide top = 0;
  for (int i = static_cast<int>(digits_.size()) - 1; i >= lowest; --i)
    top = top * kBase + digits_[i];
  int sign_of_rest = 0;
  for (int i = 0; i < lowest; ++i) {
    if (digits_[i] != 0) sign_of_rest = digits_[i] < 0 ? -1 : 1;
  }
  return std::ldexp(static_cast<double>(2 * top + sign_of_rest),
                    (first_place_ + lowest) * kDigitBits + kLeastExponent - 1);
}

void ExactSum::Save(Packer& out) {
  Carry();
  out.Number(first_place_).Number(std::ssize(digits_));
  for (const std::int64_t digit : digits_) out.Number(digit);
}

ExactSum ExactSum::Load(Unpacker& in) {
  ExactSum sum;
  sum.first_place_ = static_cast<int>(in.Number());
  for (std::int64_t left = in.Number(); left > 0 && !in.empty(); --left)
    sum.digits_.push_back(in.Number());
  return sum;
}

}  // namespace parallax::lang::nosql
