// Numbers, times and bytes to and from text, as data flows have them. Patterns are Java's.

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include <unicode/decimfmt.h>
#include <unicode/gregocal.h>
#include <unicode/smpdtfmt.h>
#include <unicode/ucnv.h>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "document/value.h"
#include "routines/flow_text.h"
#include "routines/routine.h"
#include "routines/time_text.h"

namespace parallax::routines {
namespace {

constexpr Ticks kFlowMillisecond = plan::kTicksPerSecond / 1000;
constexpr std::size_t kLongestFlowPattern = 256;

bool IsAllDigits(Text text) { return text.find_first_not_of("0123456789") == Text::npos; }

// With no exponent, and a point. Nothing unless it is a number of a size that a decimal may have.
std::optional<std::string> PlainNumeral(Text text) {
  constexpr Integer kFarthestPoint = 400;
  text = TrimWhitespace(text);
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const Text mantissa = text.substr(0, text.find_first_of("eE"));
  Text power = mantissa.size() == text.size() ? "0" : text.substr(mantissa.size() + 1);
  if (power.starts_with('+')) power.remove_prefix(1);
  const std::optional<int> exponent = ParseNumber<int>(power);
  const Text whole = mantissa.substr(0, mantissa.find('.'));
  std::string digits(whole);
  digits += mantissa.substr(std::min(whole.size() + 1, mantissa.size()));
  if (!exponent || *exponent > kFarthestPoint || digits.empty() || !IsAllDigits(digits)) return {};
  const Integer point = std::max(std::ssize(whole) + *exponent, -kFarthestPoint);
  digits.append(std::max<Integer>(point - std::ssize(digits), 0), '0');
  digits.insert(0, 1 + std::max<Integer>(-point, 0), '0');
  digits.insert(1 + std::max<Integer>(point, 0), ".");
  return is_negative ? "-" + digits : digits;
}

// Drops any fraction.
Out TextToLong(In a) {
  if (const auto integer = ParseNumber<Integer>(a.text(0))) return integer;
  const std::optional<std::string> numeral = PlainNumeral(a.text(0));
  if (!numeral) return {};
  return ParseNumber<Integer>(Text(*numeral).substr(0, numeral->find('.')));
}

Out TextToReal(In a) {
  const Text text = TrimWhitespace(a.text(0));
  return ParseNumber<double>(text.substr(text.starts_with('+') ? 1 : 0));
}

Out TextToFlag(In a) {
  constexpr auto kWords =
      std::to_array<Text>({"t", "true", "y", "yes", "1", "f", "false", "n", "no", "0"});
  const auto* found = std::ranges::find(kWords, AsciiLower(TrimWhitespace(a.text(0))));
  if (found == kWords.end()) return {};
  return found < kWords.begin() + kWords.size() / 2;
}

// (text, whether to ignore the time of day). The month and the day may be short, or left out.
Out TextToTime(In a) {
  const Text text = TrimWhitespace(a.text(0));
  const Text date = text.substr(0, text.find_first_of("T "));
  const std::vector<Text> parts = Split(date, '-');
  if (parts.size() > 3 || parts[0].size() != 4) return {};
  const auto part = [&](std::size_t i) {
    return i < parts.size() ? ParseNumber<std::uint16_t>(parts[i]).value_or(0) : 1;
  };
  const std::optional<Ticks> midnight = plan::StartOf({part(0), part(1), part(2)});
  if (!midnight || (parts.size() < 3 && date != text)) return {};
  if (a.flag(1) || date == text) return midnight;
  return ParseDateTime(plan::FormatTime(*midnight, "Y-m-d", 0).append(text.substr(date.size())));
}

// (value, digits, mode), with the modes numbered as Java's, from 1. It rounds the digits that the
// value is written with, so 2.675 is a half.
Out RoundWritten(In a) {
  const double value = a.real(0);
  const Integer places = std::clamp<Integer>(a.integer(1), -400, 400);
  const Integer mode = a.integer(2);
  if (mode < 1 || mode > 8) {
    return Fail(ErrorCode::kInvalidArgument, "a rounding option is from 1 to 8, not {}", mode);
  }
  if (!std::isfinite(value) || value == 0) return value;
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end() - 1, std::abs(value),
                                  std::chars_format::scientific)
                        .ptr;
  const Text written(buffer.data(), end);
  const std::size_t mark = written.find('e');
  Integer digits = 0;
  Integer dropped = -places - std::strtol(&buffer[mark + 1], nullptr, 10) - 1;
  for (const char digit : written.substr(0, mark)) {
    if (digit == '.') continue;
    digits = digits * 10 + (digit - '0');
    ++dropped;
  }
  if (dropped <= 0) return value;
  const auto unit = static_cast<Integer>(plan::PowerOfTen(std::min<Integer>(dropped, 18)));
  const Integer kept = digits / unit;
  const Integer twice = digits % unit * 2;
  const std::array<bool, 8> goes_up = {
      true, false, value > 0, value<0, twice >= unit, twice> unit, twice + kept % 2 > unit, false};
  const Integer rounded = (kept + (goes_up[mode - 1] ? 1 : 0)) * (value < 0 ? -1 : 1);
  if (mode == 8) return {};
  constexpr Integer kMostExactPlaces = 22;
  if (places >= 0 && places <= kMostExactPlaces && document::FitsDouble(rounded)) {
    return static_cast<double>(rounded) / static_cast<double>(plan::PowerOfTen(places));
  }
  return ParseNumber<double>(Formatted("{}e{}", rounded, -places));
}

icu::UnicodeString ToUnicode(Text text) { return icu::UnicodeString::fromUTF8(text); }

std::string FromUnicode(const icu::UnicodeString& text) {
  std::string utf8;
  return text.toUTF8String(utf8);
}

// For the arguments from 1 on: a pattern, a locale, and whatever else `make` reads. The formatter
// is valid until the thread's next call.
template <typename Formatter>
Result<const Formatter*> FindFormatter(
    In a, Result<std::unique_ptr<Formatter>> (*make)(In, const icu::Locale&)) {
  constexpr std::size_t kMostKept = 64;
  thread_local StringMap<std::unique_ptr<Formatter>> formatters;
  std::string key;
  for (std::size_t i = 1; i < a.size(); ++i) key.append(a.text(i)).push_back('\0');
  if (const auto found = formatters.find(key); found != formatters.end()) {
    return found->second.get();
  }
  if (key.size() > kLongestFlowPattern) {
    return Fail(ErrorCode::kTooLarge, "a format may have {} bytes", kLongestFlowPattern);
  }
  UErrorCode error = U_ZERO_ERROR;
  const icu::Locale locale = icu::Locale::forLanguageTag(a.text(2), error);
  if (U_FAILURE(error) || *locale.getISO3Language() == '\0') {
    return Fail(ErrorCode::kInvalidArgument, "'{}' is not a locale, such as 'en-US'", a.text(2));
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Formatter> formatter, make(a, locale));
  if (formatters.size() == kMostKept) formatters.clear();
  return formatters.emplace(std::move(key), std::move(formatter)).first->second.get();
}

std::unexpected<Error> BadFlowPattern(Text pattern) {
  return Fail(ErrorCode::kInvalidArgument, "the format '{}' is invalid or not supported", pattern);
}

Result<std::unique_ptr<icu::DecimalFormat>> MakeNumberFormat(In a, const icu::Locale& locale) {
  UErrorCode error = U_ZERO_ERROR;
  const icu::DecimalFormatSymbols symbols(locale, error);
  auto format = std::make_unique<icu::DecimalFormat>(ToUnicode(a.text(1)), symbols, error);
  if (U_FAILURE(error)) return BadFlowPattern(a.text(1));
  if (a.text(1).contains('E') && a.text(1).contains('.')) {
    // Java counts these as significant digits, where ICU would count fewer.
    format->setMaximumSignificantDigits(format->getMaximumIntegerDigits() +
                                        format->getMaximumFractionDigits());
  }
  format->setLenient(true);
  return format;
}

// (numeral, pattern, locale)
Out FormatNumeral(In a) {
  ASSIGN_OR_RETURN(const auto* format, FindFormatter(a, MakeNumberFormat));
  const std::optional<std::string> numeral = PlainNumeral(a.text(0));
  if (!numeral) return a.text(0);
  UErrorCode error = U_ZERO_ERROR;
  icu::UnicodeString text;
  return FromUnicode(format->format(icu::StringPiece(*numeral), text, nullptr, error));
}

// (text, pattern, locale). Gives a numeral.
Out ReadNumeral(In a) {
  ASSIGN_OR_RETURN(const auto* format, FindFormatter(a, MakeNumberFormat));
  const icu::UnicodeString text = ToUnicode(TrimWhitespace(a.text(0)));
  icu::Formattable number;
  icu::ParsePosition position;
  format->parse(text, number, position);
  if (position.getIndex() == 0 || position.getIndex() < text.length()) return {};
  UErrorCode error = U_ZERO_ERROR;
  const icu::StringPiece numeral = number.getDecimalNumber(error);
  return Text(numeral.data(), numeral.size());
}

Result<std::unique_ptr<icu::SimpleDateFormat>> MakeTimeFormat(In a, const icu::Locale& locale) {
  bool is_quoted = false;
  for (const char c : a.text(1)) {
    is_quoted ^= c == '\'';
    const bool is_field = !is_quoted && AsciiLower(c) >= 'a' && AsciiLower(c) <= 'z';
    if (is_field && !Text("GyYMLwWDdFEaHkKhmsSzZX").contains(c)) return BadFlowPattern(a.text(1));
  }
  std::unique_ptr<icu::TimeZone> zone(icu::TimeZone::createTimeZone(ToUnicode(a.text(3))));
  if (*zone == icu::TimeZone::getUnknown()) {
    return Fail(ErrorCode::kInvalidArgument, "'{}' is not a time zone", a.text(3));
  }
  UErrorCode error = U_ZERO_ERROR;
  icu::GregorianCalendar calendar(*zone, locale, error);
  calendar.setGregorianChange(-1e17, error);  // Ticks have no Julian dates.
  auto format = std::make_unique<icu::SimpleDateFormat>(ToUnicode(a.text(1)), locale, error);
  if (is_quoted || U_FAILURE(error)) return BadFlowPattern(a.text(1));
  calendar.setLenient(false);
  format->setCalendar(calendar);
  return format;
}

// (time, pattern, locale, zone)
Out FormatByPattern(In a) {
  ASSIGN_OR_RETURN(const auto* format, FindFormatter(a, MakeTimeFormat));
  const Integer milliseconds = a.integer(0) / kFlowMillisecond - kUnixEpoch / kFlowMillisecond;
  icu::UnicodeString text;
  return FromUnicode(format->format(static_cast<UDate>(milliseconds), text));
}

// (text, pattern, locale, zone). As in Java, what follows the pattern's end is ignored.
Out ReadByPattern(In a) {
  ASSIGN_OR_RETURN(const auto* format, FindFormatter(a, MakeTimeFormat));
  icu::ParsePosition position;
  const UDate time = format->parse(ToUnicode(TrimWhitespace(a.text(0))), position);
  if (position.getIndex() == 0 || !(std::abs(time) < 1e15)) return {};
  return UnixTime(static_cast<Integer>(time), kFlowMillisecond);
}

// Between UTF-8 and a character set, whose bytes are in hexadecimal.
Out Transcode(In a, bool decodes) {
  constexpr auto kCharacterSets = std::to_array<Text>(
      {"utf-8", "utf-16", "utf-16be", "utf-16le", "us-ascii", "iso-8859-1", "windows-1252"});
  const std::string name = AsciiLower(a.text(1));
  if (!std::ranges::contains(kCharacterSets, name)) {
    return Fail(ErrorCode::kUnsupported, "the character set '{}' is not supported",
                Abbreviate(a.text(1)));
  }
  if (decodes) {
    const std::string bytes = DecodeHex(a.text(0)).value_or("");
    return FromUnicode({bytes.data(), static_cast<std::int32_t>(bytes.size()), name.c_str()});
  }
  // Java's UTF-16 is big-endian, after a mark.
  const bool is_marked = name == "utf-16";
  const icu::UnicodeString text = ToUnicode(a.text(0));
  std::string bytes(3 * text.length() + 4, '\0');
  bytes.resize(text.extract(0, text.length(), bytes.data(), bytes.size(),
                            is_marked ? "utf-16be" : name.c_str()));
  return (is_marked ? "FEFF" : "") + EncodeHex(bytes);
}

// As Spark counts them: whole for the same day of two months, or their last days, and otherwise
// with 31 days to a month.
Out MonthsBetween(In a) {
  const auto is_last_day = [](Ticks time) {
    return time + plan::kTicksPerDay >= plan::kEndOfTime ||
           plan::DateOf(time + plan::kTicksPerDay).day == 1;
  };
  const plan::CivilDate to = plan::DateOf(a.integer(0));
  const plan::CivilDate from = plan::DateOf(a.integer(1));
  const auto months = static_cast<double>((to.year - from.year) * 12 + to.month - from.month);
  if (to.day == from.day || (is_last_day(a.integer(0)) && is_last_day(a.integer(1)))) return months;
  const Ticks rest = (to.day - from.day) * plan::kTicksPerDay + a.integer(0) % plan::kTicksPerDay -
                     a.integer(1) % plan::kTicksPerDay;
  const double exact = months + static_cast<double>(rest) / (31.0 * plan::kTicksPerDay);
  return a.flag(2) ? std::round(exact * 1e8) / 1e8 : exact;
}

Out Factorial(In a) {
  constexpr Integer kGreatest = 20;
  if (a.integer(0) < 0 || a.integer(0) > kGreatest) return {};
  Integer product = 1;
  for (Integer i = 2; i <= a.integer(0); ++i) product *= i;
  return product;
}

constexpr auto kFlowFormatRoutines = std::to_array<Routine>({
    {"$flow_real_text", "real, bool -> text",
     [](In a) -> Out { return FlowRealText(a.real(0), a.flag(1)); }},
    {"$flow_real_json", "real, bool -> json",
     [](In a) -> Out { return FlowRealJson(a.real(0), a.flag(1)); }},
    {"$flow_time_text", "datetime -> text", [](In a) -> Out { return FlowTimeText(a.integer(0)); }},
    {"$flow_time_json", "datetime -> json", [](In a) -> Out { return FlowTimeJson(a.integer(0)); }},
    {"$flow_numeral", "string -> text", [](In a) -> Out { return PlainNumeral(a.text(0)); }},
    {"$flow_long", "string -> long", TextToLong},
    {"$flow_real", "string -> real", TextToReal},
    {"$flow_boolean", "string -> bool", TextToFlag},
    {"$flow_time", "string, bool -> datetime", TextToTime},
    {"$flow_format_number", "string, string, string=en-US -> text", FormatNumeral},
    {"$flow_read_number", "string, string, string=en-US -> text", ReadNumeral},
    {"$flow_format_time", "datetime, string, string=en-US, string=UTC -> text", FormatByPattern},
    {"$flow_read_time", "string, string, string=en-US, string=UTC -> datetime", ReadByPattern},
    {"$flow_encode", "string, string=UTF-8 -> text", [](In a) { return Transcode(a, false); }},
    {"$flow_decode", "string, string=UTF-8 -> text", [](In a) { return Transcode(a, true); }},
    {"$flow_hex_to_base64", "string -> text",
     [](In a) -> Out { return DecodeHex(a.text(0)).transform(EncodeBase64); }},
    {"$flow_base64_to_hex", "string -> text",
     [](In a) -> Out { return DecodeBase64(a.text(0)).transform(EncodeHex); }},
    {"$flow_float", "real -> real",
     [](In a) -> Out { return static_cast<double>(static_cast<float>(a.real(0))); }},
    {"$flow_round", "real, long=0, long=5 -> real", RoundWritten},
    {"$flow_months_between", "datetime, datetime, bool -> real", MonthsBetween},
    {"$flow_factorial", "long -> long", Factorial},
    {"$flow_cbrt", "real -> real", [](In a) -> Out { return std::cbrt(a.real(0)); }},
    {"$flow_sinh", "real -> real", [](In a) -> Out { return std::sinh(a.real(0)); }},
    {"$flow_cosh", "real -> real", [](In a) -> Out { return std::cosh(a.real(0)); }},
    {"$flow_tanh", "real -> real", [](In a) -> Out { return std::tanh(a.real(0)); }},
});

}  // namespace

std::span<const Routine> FlowFormatRoutines() { return kFlowFormatRoutines; }

}  // namespace parallax::routines
