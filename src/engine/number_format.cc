// .NET's standard and custom patterns for numbers.

#include <algorithm>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/text.h"
#include "engine/culture.h"
#include "plan/type_facts.h"

namespace parallax::engine {
namespace {

using plan::TypeKind;
using Text = std::string_view;

// 0.DIGITS times ten to the power of `whole`. No digit at either end is a zero, so zero has none.
class Numeral {
 public:
  Numeral(bool is_negative, std::string digits, int whole)
      : is_negative_(is_negative), digits_(std::move(digits)), whole_(whole) {
    const std::size_t zeros = std::min(digits_.find_first_not_of('0'), digits_.size());
    digits_.erase(0, zeros);
    whole_ -= static_cast<int>(zeros);
    RoundToDigits(size());
  }

  bool is_zero() const { return digits_.empty(); }
  bool is_negative() const { return is_negative_ && !is_zero(); }
  Text sign() const { return is_negative() ? "-" : ""; }
  int size() const { return static_cast<int>(digits_.size()); }
  int whole() const { return is_zero() ? 0 : whole_; }
  int exponent() const { return is_zero() ? 0 : whole_ - 1; }

  void Scale(int power_of_ten) { whole_ += power_of_ten; }
  void RoundToDecimals(int decimals) { RoundToDigits(whole_ + decimals); }

  void RoundToDigits(int count) {
    const bool rounds_up = count >= 0 && count < size() && digits_[count] >= '5';
    digits_.resize(std::clamp(count, 0, size()));
    digits_.resize(digits_.find_last_not_of(rounds_up ? '9' : '0') + 1);
    if (!rounds_up) return;
    if (is_zero()) {
      digits_ = "1";
      ++whole_;
    } else {
      ++digits_.back();
    }
  }

  // Counted from the first that is not zero. All outside those are zeros.
  std::string Digits(int from, int count) const {
    std::string digits;
    for (int i = from; i < from + count; ++i) digits += i >= 0 && i < size() ? digits_[i] : '0';
    return digits;
  }

  std::string Whole(int least_digits) const {
    const int count = std::max(whole(), least_digits);
    return Digits(whole() - count, count);
  }
  std::string Fraction(int count) const { return Digits(whole(), count); }
  int fraction_size() const { return std::max(size() - whole(), 0); }

 private:
  bool is_negative_;
  std::string digits_;
  int whole_;
};

// A float is first rounded to the digits that are sure to be right, unless more are asked for.
int SureDigits(const plan::Type& type) { return type.is(TypeKind::kReal) ? 7 : 15; }

Numeral ToNumeral(const plan::Variant& number, int wanted_digits = 0) {
  if (const auto* value = std::get_if<double>(&number.value)) {
    const int sure = SureDigits(number.type);
    std::string text =
        Formatted("{:.{}e}", std::abs(*value), wanted_digits > sure ? sure + 1 : sure - 1);
    const std::size_t mark = text.find('e');
    const int size = ParseNumber<int>(Text(text).substr(mark + 2)).value_or(0);
    const int exponent = text[mark + 1] == '-' ? -size : size;
    return {*value < 0, text.erase(mark).erase(1, 1), exponent + 1};
  }
  const auto* integer = std::get_if<std::int64_t>(&number.value);
  const plan::Wide value = integer != nullptr ? *integer : std::get<plan::Wide>(number.value);
  const std::string digits = Formatted("{}", value < 0 ? -value : value);
  return {value < 0, digits, static_cast<int>(digits.size()) - number.type.scale};
}

// Whether a separator follows a digit that has `after` more between it and the point.
bool EndsGroup(std::size_t after, const Culture& culture) {
  return after >= 3 && (after - 3) % culture.later_group_size == 0;
}

std::string WithPoint(Text fraction, const Culture& culture) {
  return fraction.empty() ? "" : Formatted("{}{}", culture.point, fraction);
}

// With no sign.
std::string Fixed(Numeral& numeral, int decimals, bool is_grouped, const Culture& culture) {
  numeral.RoundToDecimals(decimals);
  const std::string whole = numeral.Whole(1);
  std::string text;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    text += whole[i];
    if (is_grouped && EndsGroup(whole.size() - i - 1, culture)) text += culture.group;
  }
  return text + WithPoint(numeral.Fraction(decimals), culture);
}

std::string Scientific(const Numeral& numeral, int decimals, char mark, int exponent_digits,
                       const Culture& culture) {
  return Formatted("{}{}{}{}{:+0{}}", numeral.sign(), numeral.Digits(0, 1),
                   WithPoint(numeral.Digits(1, decimals), culture), mark, numeral.exponent(),
                   exponent_digits + 1);
}

std::string Fill(Text shape, Text number) {
  return std::string(shape).replace(shape.find('n'), 1, number);
}

std::string General(const plan::Variant& number, std::optional<int> precision, char mark,
                    const Culture& culture) {
  int digits = precision.value_or(0);
  if (digits == 0)
    digits = number.type.is_floating() ? SureDigits(number.type) : plan::kMaxPrecision;
  Numeral numeral = ToNumeral(number, digits);
  numeral.RoundToDigits(digits);
  const bool keeps_scale = number.type.is_fixed_point() && !precision;
  if (!keeps_scale && (numeral.exponent() >= digits || numeral.exponent() < -4)) {
    return Scientific(numeral, numeral.size() - 1, mark, 2, culture);
  }
  const int decimals = keeps_scale ? number.type.scale : numeral.fraction_size();
  return Formatted("{}{}", numeral.sign(), Fixed(numeral, decimals, false, culture));
}

// The sure digits if they read back as the same value, and otherwise two more.
std::string RoundTrip(const plan::Variant& number, const Culture& culture) {
  const double value = std::get<double>(number.value);
  const int sure = SureDigits(number.type);
  double read = ParseNumber<double>(Formatted("{:.{}e}", value, sure - 1)).value_or(0);
  if (number.type.is(TypeKind::kReal)) read = static_cast<float>(read);
  return General(number, read == value ? sure : sure + 2, 'E', culture);
}

std::string Hexadecimal(const plan::Variant& number, int least_digits, bool is_upper) {
  const int spare = 64 - 8 * plan::StorageBytes(number.type);
  const auto bits =
      static_cast<std::uint64_t>(std::get<std::int64_t>(number.value)) << spare >> spare;
  return is_upper ? Formatted("{:0{}X}", bits, least_digits)
                  : Formatted("{:0{}x}", bits, least_digits);
}

std::optional<std::string> Standard(const plan::Variant& number, char letter,
                                    std::optional<int> precision, const Culture& culture) {
  const char kind = AsciiLower(letter);
  const char mark = letter == kind ? 'e' : 'E';
  if ((kind == 'd' || kind == 'x') && !number.type.is_integer()) return std::nullopt;
  Numeral numeral = ToNumeral(number, kind == 'e' ? precision.value_or(6) + 1 : 0);
  if (kind == 'p') numeral.Scale(2);
  switch (kind) {
    case 'c': {
      const std::string text =
          Fixed(numeral, precision.value_or(culture.money_decimals), true, culture);
      return Fill(numeral.is_negative() ? culture.negative_money : culture.money, text);
    }
    case 'd':
      return Formatted("{}{}", numeral.sign(), numeral.Whole(std::max(precision.value_or(1), 1)));
    case 'e':
      numeral.RoundToDigits(precision.value_or(6) + 1);
      return Scientific(numeral, precision.value_or(6), mark, 3, culture);
    case 'f':
    case 'n':
    case 'p': {
      const std::string text = Fixed(numeral, precision.value_or(2), kind != 'f', culture);
      return Formatted("{}{}", numeral.sign(), Fill(kind == 'p' ? culture.percent : "n", text));
    }
    case 'g': return General(number, precision, mark, culture);
    case 'r':
      return number.type.is_floating() ? std::optional(RoundTrip(number, culture)) : std::nullopt;
    case 'x': return Hexadecimal(number, std::max(precision.value_or(1), 1), letter == 'X');
    default: return std::nullopt;
  }
}

// One section of a custom pattern, such as #,##0.00.
class Picture {
 public:
  // Takes the pattern up to and with its next semicolon.
  explicit Picture(Text& pattern) {
    while (!pattern.empty() && pattern[0] != ';') TakePiece(pattern);
    if (!pattern.empty()) pattern.remove_prefix(1);
    power_of_ten_ -= 3 * commas_;
  }

  bool is_empty() const { return pieces_.empty(); }

  // Scales and rounds, and gives the exponent that is to be shown.
  int Fit(Numeral& numeral) const {
    numeral.Scale(power_of_ten_);
    if (!has_exponent_) {
      numeral.RoundToDecimals(fraction_places_);
      return 0;
    }
    numeral.RoundToDigits(whole_places_ + fraction_places_);
    const int exponent = numeral.is_zero() ? 0 : numeral.whole() - whole_places_;
    numeral.Scale(-exponent);
    return exponent;
  }

  // With no sign.
  std::string Draw(const Numeral& numeral, int exponent, const Culture& culture) const {
    const std::string whole = numeral.Whole(least_whole_);
    const std::string fraction =
        numeral.Fraction(std::max(numeral.fraction_size(), least_fraction_));
    std::string text;
    std::size_t drawn = 0;
    const auto draw_whole_until = [&](int left) {
      for (; std::ssize(whole) - static_cast<int>(drawn) > left; ++drawn) {
        text += whole[drawn];
        if (is_grouped_ && EndsGroup(whole.size() - drawn - 1, culture)) text += culture.group;
      }
    };
    int place = -whole_places_;  // From the point.
    for (const auto& [kind, literal] : pieces_) {
      if (kind == Kind::kDigit) {
        if (place < 0) draw_whole_until(-place - 1);
        if (place >= 0 && place < std::ssize(fraction)) text += fraction[place];
        ++place;
      } else if (kind == Kind::kPoint) {
        draw_whole_until(0);
        if (!fraction.empty()) text += culture.point;
      } else if (kind == Kind::kExponent) {
        const Text sign = exponent < 0 ? "-" : (literal[1] == '+' ? "+" : "");
        text += Formatted("{}{}{:0{}}", literal[0], sign, std::abs(exponent),
                          std::ranges::count(literal, '0'));
      } else {
        text += literal;
      }
    }
    return text;
  }

 private:
  enum class Kind : std::uint8_t { kLiteral, kDigit, kPoint, kExponent };

  // Such as E+00, or zero if none starts `pattern`.
  static std::size_t ExponentSize(Text pattern) {
    if (AsciiLower(pattern[0]) != 'e' || pattern.size() < 2) return 0;
    const std::size_t start = pattern[1] == '+' || pattern[1] == '-' ? 2 : 1;
    const std::size_t end = std::min(pattern.find_first_not_of('0', start), pattern.size());
    return end > start ? end : 0;
  }

  void TakePiece(Text& pattern) {
    if (const std::optional<Text> literal = TakeLiteral(pattern)) {
      pieces_.emplace_back(Kind::kLiteral, *literal);
      return;
    }
    const std::size_t exponent_size = has_exponent_ ? 0 : ExponentSize(pattern);
    if (pattern.starts_with('%')) power_of_ten_ += 2;
    if (pattern.starts_with("‰")) power_of_ten_ += 3;
    const Text piece = pattern.substr(0, std::max<std::size_t>(exponent_size, 1));
    pattern.remove_prefix(piece.size());
    if (piece == "0" || piece == "#") {
      AddDigit(piece == "0");
    } else if (piece == ",") {
      if (!has_point_ && whole_places_ > 0) ++commas_;
    } else if (piece == ".") {
      if (!std::exchange(has_point_, true)) pieces_.emplace_back(Kind::kPoint, piece);
    } else {
      has_exponent_ |= exponent_size > 0;
      pieces_.emplace_back(exponent_size > 0 ? Kind::kExponent : Kind::kLiteral, piece);
    }
  }

  void AddDigit(bool is_required) {
    pieces_.emplace_back(Kind::kDigit, "");
    if (has_point_) {
      ++fraction_places_;
      if (is_required) least_fraction_ = fraction_places_;
      return;
    }
    ++whole_places_;
    if (is_required || least_whole_ > 0) ++least_whole_;
    is_grouped_ |= std::exchange(commas_, 0) > 0;
  }

  std::vector<std::pair<Kind, Text>> pieces_;
  int whole_places_ = 0;
  int fraction_places_ = 0;
  int least_whole_ = 0;
  int least_fraction_ = 0;
  int power_of_ten_ = 0;
  int commas_ = 0;  // Since the last digit. Each that no digit follows divides by a thousand.
  bool has_point_ = false;
  bool has_exponent_ = false;
  bool is_grouped_ = false;
};

std::string Custom(Numeral numeral, Text pattern, const Culture& culture) {
  const Picture positive(pattern);
  const Picture negative(pattern);
  const Picture zero(pattern);
  const bool has_own_sign = numeral.is_negative() && !negative.is_empty();
  const Picture& picture = has_own_sign ? negative : positive;
  const int exponent = picture.Fit(numeral);
  if (numeral.is_zero()) return (zero.is_empty() ? positive : zero).Draw(numeral, 0, culture);
  return Formatted("{}{}", has_own_sign ? "" : numeral.sign(),
                   picture.Draw(numeral, exponent, culture));
}

}  // namespace

std::optional<std::string> FormatNumber(const plan::Variant& number, Text pattern,
                                        const Culture& culture) {
  if (pattern.empty()) pattern = "G";
  const char letter = AsciiLower(pattern[0]);
  if (letter >= 'a' && letter <= 'z' && pattern.size() <= 3 &&
      pattern.find_first_not_of("0123456789", 1) == Text::npos) {
    return Standard(number, pattern[0], ParseNumber<int>(pattern.substr(1)), culture);
  }
  return Custom(ToNumeral(number), pattern, culture);
}

}  // namespace parallax::engine
