#include "document/decimal128.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <limits>

#include <mpdecimal.h>

#include "base/encoding.h"

namespace parallax::bson {
namespace {

// In the high word: a sign, 14 bits of biased exponent, and the top 49 bits of the coefficient.
using DecimalBits = unsigned __int128;
constexpr int kCoefficientBits = 113;
constexpr int kExponentBias = 6176;
constexpr int kDecimalDigits = 34;
constexpr unsigned kInfinityTag = 0x1E;  // The five bits after the sign.
constexpr unsigned kNanTag = 0x1F;
constexpr DecimalBits kCoefficientLimit = DecimalBits{MPD_RADIX} * 1'000'000'000'000'000;

const mpd_context_t* DecimalContext() {
  static const mpd_context_t context = [] {
    mpd_context_t made;
    mpd_ieee_context(&made, MPD_DECIMAL128);
    return made;
  }();
  return &context;
}

mpd_context_t ContextThatRounds(Decimal::Rounding rounding) {
  constexpr std::array kModes = {MPD_ROUND_HALF_EVEN, MPD_ROUND_DOWN, MPD_ROUND_FLOOR,
                                 MPD_ROUND_CEILING};
  mpd_context_t context = *DecimalContext();
  context.round = kModes[static_cast<std::size_t>(rounding)];
  return context;
}

unsigned TagOf(const std::array<char, 16>& bytes) { return bytes[15] >> 2 & 0x1F; }

Decimal DecimalWithDigits(double number, int digits) {
  std::array<char, 64> text{};
  char* end =
      std::to_chars(text.begin(), text.end(), number, std::chars_format::scientific, digits - 1)
          .ptr;
  return *Decimal::Parse({text.data(), end});
}

}  // namespace

// The form that libmpdec works on, with its digits on the stack.
class UnpackedDecimal {
 public:
  UnpackedDecimal() = default;
  UnpackedDecimal(const UnpackedDecimal&) = delete;
  UnpackedDecimal& operator=(const UnpackedDecimal&) = delete;
  ~UnpackedDecimal() { mpd_del(&number_); }

  explicit UnpackedDecimal(const Decimal& decimal) {
    const auto bits = std::bit_cast<DecimalBits>(decimal.bytes_);
    const std::uint8_t sign = decimal.is_negative() ? MPD_NEG : MPD_POS;
    if (!decimal.is_finite()) {
      mpd_setspecial(&number_, sign, decimal.is_nan() ? MPD_NAN : MPD_INF);
      return;
    }
    // The second form of exponent implies a coefficient that is too large, and so stands for zero.
    const bool is_second_form = (bits >> 125 & 3) == 3;
    DecimalBits coefficient = bits & ((DecimalBits{1} << kCoefficientBits) - 1);
    if (is_second_form || coefficient >= kCoefficientLimit) coefficient = 0;
    const auto biased = bits >> (kCoefficientBits - (is_second_form ? 2 : 0)) & 0x3FFF;
    number_.exp = static_cast<int>(biased) - kExponentBias;
    words_[0] = static_cast<mpd_uint_t>(coefficient % MPD_RADIX);
    words_[1] = static_cast<mpd_uint_t>(coefficient / MPD_RADIX);
    number_.len = words_[1] != 0 ? 2 : 1;
    mpd_set_sign(&number_, sign);
    mpd_setdigits(&number_);
  }

  mpd_t* get() { return &number_; }
  std::uint32_t* status() { return &status_; }

  DecimalBits coefficient() const {
    return number_.data[0] + (number_.len > 1 ? DecimalBits{number_.data[1]} * MPD_RADIX : 0);
  }

  Decimal Pack() const {
    DecimalBits bits = DecimalBits{mpd_isnegative(&number_) != 0 && !mpd_isnan(&number_)} << 127;
    if (mpd_isspecial(&number_) != 0) {
      bits |= DecimalBits{mpd_isnan(&number_) != 0 ? kNanTag : kInfinityTag} << 122;
    } else {
      bits |= static_cast<DecimalBits>(number_.exp + kExponentBias) << kCoefficientBits;
      bits |= coefficient();
    }
    return Decimal(std::bit_cast<std::array<char, 16>>(bits));
  }

  template <typename Operation, typename... Decimals>
  static Decimal Compute(Operation operation, const Decimals&... operands) {
    UnpackedDecimal result;
    operation(result.get(), UnpackedDecimal(operands).get()..., DecimalContext(), result.status());
    return result.Pack();
  }

 private:
  std::array<mpd_uint_t, MPD_MINALLOC_MAX> words_;
  mpd_t number_{MPD_STATIC | MPD_STATIC_DATA, 0, 0, 0, MPD_MINALLOC_MAX, words_.data()};
  std::uint32_t status_ = 0;
};

Decimal::Decimal(std::int64_t integer) {
  const auto bits = static_cast<std::uint64_t>(integer);
  bytes_ = std::bit_cast<std::array<char, 16>>(DecimalBits{integer < 0} << 127 |
                                               DecimalBits{kExponentBias} << kCoefficientBits |
                                               (integer < 0 ? 0 - bits : bits));
}

Decimal Decimal::Of(Value number) {
  if (number.is(Type::kDecimal)) {
    Decimal decimal;
    std::ranges::copy(number.bytes(), decimal.bytes_.begin());
    return decimal;
  }
  if (!number.is(Type::kDouble)) return Decimal(number.integer());

  // Of the zeros at the end, only those before the point are kept.
  const Decimal reduced =
      UnpackedDecimal::Compute(mpd_qreduce, DecimalWithDigits(number.number(), kDecimalDigits));
  return reduced.is_zero() ? reduced : reduced + Decimal();
}

Decimal Decimal::OfShortDouble(double number) {
  return DecimalWithDigits(number, number == 0 ? 1 : std::numeric_limits<double>::digits10);
}

std::optional<Decimal> Decimal::Parse(std::string_view text) {
  if (text.contains('\0')) return std::nullopt;
  UnpackedDecimal number;
  mpd_qset_string(number.get(), std::string(text).c_str(), DecimalContext(), number.status());
  if ((*number.status() & (MPD_Conversion_syntax | MPD_Overflow | MPD_Underflow)) != 0) {
    return std::nullopt;
  }
  return number.Pack();
}

bool Decimal::is_nan() const { return TagOf(bytes_) == kNanTag; }
bool Decimal::is_finite() const { return TagOf(bytes_) < kInfinityTag; }
bool Decimal::is_zero() const { return mpd_iszero(UnpackedDecimal(*this).get()) != 0; }
bool Decimal::is_negative() const { return (bytes_[15] & 0x80) != 0; }

std::string Decimal::ToString() const {
  if (is_nan()) return "NaN";
  char* text = mpd_to_sci(UnpackedDecimal(*this).get(), 1);
  std::string copy = text;
  mpd_free(text);
  return copy;
}

double Decimal::ToDouble() const { return std::strtod(ToString().c_str(), nullptr); }

std::optional<std::int64_t> Decimal::ToInteger(Rounding rounding) const {
  const mpd_context_t context = ContextThatRounds(rounding);
  UnpackedDecimal whole;
  mpd_qround_to_int(whole.get(), UnpackedDecimal(*this).get(), &context, whole.status());
  const std::int64_t integer = mpd_qget_i64(whole.get(), whole.status());
  if ((*whole.status() & MPD_Invalid_operation) != 0) return std::nullopt;
  return integer;
}

Decimal Decimal::operator+(const Decimal& other) const {
  return UnpackedDecimal::Compute(mpd_qadd, *this, other);
}
Decimal Decimal::operator-(const Decimal& other) const {
  return UnpackedDecimal::Compute(mpd_qsub, *this, other);
}
Decimal Decimal::operator*(const Decimal& other) const {
  return UnpackedDecimal::Compute(mpd_qmul, *this, other);
}
Decimal Decimal::operator/(const Decimal& other) const {
  return UnpackedDecimal::Compute(mpd_qdiv, *this, other);
}

Decimal Decimal::operator%(const Decimal& other) const {
  // The quotient must be exact, however many digits that takes.
  mpd_context_t unbounded;
  mpd_maxcontext(&unbounded);
  UnpackedDecimal rest;
  mpd_qrem(rest.get(), UnpackedDecimal(*this).get(), UnpackedDecimal(other).get(), &unbounded,
           rest.status());
  mpd_qfinalize(rest.get(), DecimalContext(), rest.status());
  return rest.Pack();
}

Decimal Decimal::Power(const Decimal& exponent) const {
  if (exponent.is_zero()) return Decimal(1);
  return UnpackedDecimal::Compute(mpd_qpow, *this, exponent);
}
Decimal Decimal::Abs() const { return UnpackedDecimal::Compute(mpd_qabs, *this); }
Decimal Decimal::SquareRoot() const { return UnpackedDecimal::Compute(mpd_qsqrt, *this); }
Decimal Decimal::Exp() const { return UnpackedDecimal::Compute(mpd_qexp, *this); }
Decimal Decimal::Ln() const { return UnpackedDecimal::Compute(mpd_qln, *this); }
Decimal Decimal::Log10() const { return UnpackedDecimal::Compute(mpd_qlog10, *this); }

Decimal Decimal::Round(int places, Rounding rounding) const {
  const mpd_context_t context = ContextThatRounds(rounding);
  UnpackedDecimal rounded;
  mpd_qrescale(rounded.get(), UnpackedDecimal(*this).get(), -places, &context, rounded.status());
  if (rounded.get()->digits > kDecimalDigits) mpd_setspecial(rounded.get(), MPD_POS, MPD_NAN);
  return rounded.Pack();
}

std::weak_ordering Decimal::operator<=>(const Decimal& other) const {
  if (is_nan() || other.is_nan()) return other.is_nan() <=> is_nan();
  UnpackedDecimal left(*this);
  return mpd_qcmp(left.get(), UnpackedDecimal(other).get(), left.status()) <=> 0;
}

void Decimal::AppendKey(std::string& out) const {
  UnpackedDecimal number(*this);
  DecimalBits digits = number.coefficient();
  for (auto count = number.get()->digits; count < kDecimalDigits; ++count) digits *= 10;
  const DecimalBits magnitude = static_cast<unsigned>(mpd_adjexp(number.get()) + kExponentBias);
  DecimalBits key = magnitude << kCoefficientBits | digits;
  if (is_negative()) key = ~key;
  AppendBigEndian(out, static_cast<std::uint64_t>(key >> 64));
  AppendBigEndian(out, static_cast<std::uint64_t>(key));
}

}  // namespace parallax::bson
