// Cultures and time zones: all that the engine asks of ICU.

#include "engine/culture.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <unicode/basictz.h>
#include <unicode/dtfmtsym.h>
#include <unicode/strenum.h>

#include "base/characters.h"
#include "base/format.h"
#include "base/text.h"
#include "engine/kernels.h"
#include "plan/query_error.h"

namespace parallax::engine {
namespace {

using plan::QueryError;
using plan::Ticks;

// As Windows has them, which is not always as ICU does. A language alone means its first culture.
// clang-format off
constexpr auto kRules = std::to_array<CultureRules>({
    {"en-US", ".", ",", "$n", "($n)", "n%", "M/d/yyyy", "dddd, MMMM d, yyyy", "MMMM d", "MMMM yyyy",
     "h:mm tt", "h:mm:ss tt", "AM", "PM"},
    {"en-GB", ".", ",", "£n", "-£n", "n%", "dd/MM/yyyy", "dd MMMM yyyy", "d MMMM", "MMMM yyyy",
     "HH:mm", "HH:mm:ss", "AM", "PM"},
    {"en-AU", ".", ",", "$n", "-$n", "n%", "d/MM/yyyy", "dddd, d MMMM yyyy", "d MMMM", "MMMM yyyy",
     "h:mm tt", "h:mm:ss tt", "AM", "PM"},
    {"en-CA", ".", ",", "$n", "-$n", "n%", "yyyy-MM-dd", "MMMM d, yyyy", "MMMM d", "MMMM, yyyy",
     "h:mm tt", "h:mm:ss tt", "AM", "PM"},
    {"en-IN", ".", ",", "₹ n", "₹ -n", "n%", "dd-MM-yyyy", "dd MMMM yyyy", "d MMMM", "MMMM, yyyy",
     "HH:mm", "HH:mm:ss", "AM", "PM", 2, 2},
    {"iv", ".", ",", "¤n", "(¤n)", "n %", "MM/dd/yyyy", "dddd, dd MMMM yyyy", "MMMM dd", "yyyy MMMM",
     "HH:mm", "HH:mm:ss", "AM", "PM"},
    {"de-DE", ",", ".", "n €", "-n €", "n %", "dd.MM.yyyy", "dddd, d. MMMM yyyy", "d. MMMM",
     "MMMM yyyy"},
    {"es-ES", ",", ".", "n €", "-n €", "n %", "dd/MM/yyyy", "dddd, d' de 'MMMM' de 'yyyy",
     "d' de 'MMMM", "MMMM' de 'yyyy", "H:mm", "H:mm:ss"},
    {"fr-FR", ",", "\u00A0", "n €", "-n €", "n %", "dd/MM/yyyy", "dddd d MMMM yyyy", "d MMMM",
     "MMMM yyyy"},
    {"it-IT", ",", ".", "n €", "-n €", "n%", "dd/MM/yyyy", "dddd d MMMM yyyy", "d MMMM",
     "MMMM yyyy"},
    {"nl-NL", ",", ".", "€ n", "€ -n", "n%", "d-M-yyyy", "dddd d MMMM yyyy", "d MMMM", "MMMM yyyy"},
    {"pl-PL", ",", "\u00A0", "n zł", "-n zł", "n%", "dd.MM.yyyy", "dddd, d MMMM yyyy", "d MMMM",
     "MMMM yyyy"},
    {"pt-BR", ",", ".", "R$ n", "-R$ n", "n%", "dd/MM/yyyy", "dddd, d' de 'MMMM' de 'yyyy",
     "d' de 'MMMM", "MMMM' de 'yyyy"},
    {"ru-RU", ",", "\u00A0", "n ₽", "-n ₽", "n%", "dd.MM.yyyy", "d MMMM yyyy 'г.'", "d MMMM",
     "MMMM yyyy", "H:mm", "H:mm:ss"},
    {"sv-SE", ",", "\u00A0", "n kr", "-n kr", "n %", "yyyy-MM-dd", "'den 'd MMMM yyyy",
     "'den 'd MMMM", "MMMM yyyy"},
    {"ja-JP", ".", ",", "¥n", "-¥n", "n%", "yyyy/MM/dd", "yyyy年M月d日", "M月d日", "yyyy年M月",
     "H:mm", "H:mm:ss", "午前", "午後", 0},
    {"zh-CN", ".", ",", "¥n", "¥-n", "n%", "yyyy/M/d", "yyyy年M月d日", "M月d日", "yyyy年M月",
     "H:mm", "H:mm:ss", "上午", "下午"},
});
// clang-format on

std::string ToUtf8(const icu::UnicodeString& text) {
  std::string utf8;
  text.toUTF8String(utf8);
  return utf8;
}

Culture LoadCulture(const CultureRules& rules) {
  using Symbols = icu::DateFormatSymbols;
  const bool is_english = rules.name.starts_with("en") || rules.name == "iv";
  UErrorCode error = U_ZERO_ERROR;  // The data is built in.
  const Symbols symbols(icu::Locale(is_english ? "en" : std::string(rules.name, 0, 2).c_str()),
                        error);
  Culture culture{rules};
  std::int32_t count = 0;
  const auto name = [&](const icu::UnicodeString* names, std::size_t index) {
    return ToUtf8(std::span(names, count)[index]);
  };
  for (std::size_t i = 0; i < culture.months.size(); ++i) {
    culture.months[i] = name(symbols.getMonths(count, Symbols::STANDALONE, Symbols::WIDE), i);
    culture.months_with_day[i] = name(symbols.getMonths(count), i);
    culture.short_months[i] =
        name(symbols.getMonths(count, Symbols::STANDALONE, Symbols::ABBREVIATED), i);
  }
  for (std::size_t i = 0; i < culture.days.size(); ++i) {
    const std::size_t day = (i + 1) % 7 + UCAL_SUNDAY;
    culture.days[i] = name(symbols.getWeekdays(count), day);
    culture.short_days[i] =
        name(symbols.getWeekdays(count, Symbols::STANDALONE, Symbols::ABBREVIATED), day);
  }
  return culture;
}

// --- Reading.

std::unexpected<Error> Unreadable(std::string_view text, std::string_view what,
                                  const Culture& culture) {
  return QueryError(9819, "cannot read '{}' as {} in the culture {}", Abbreviate(text), what,
                    culture.name);
}

bool IsLetter(std::string_view character) {
  const utf8proc_category_t category = utf8proc_category(CodeOf(character));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
}

// What a word of a date means to the parser of English ones. The names of days mean nothing.
std::string InEnglish(std::string_view word, const Culture& culture) {
  const std::string folded = FoldCase(word);
  const auto is_it = [&](std::string_view name) {
    return FoldCase(kernels::TrimEnd(name, ".")) == folded;
  };
  for (std::int64_t i = 0; i < 12; ++i) {
    if (is_it(culture.months[i]) || is_it(culture.months_with_day[i]) ||
        is_it(culture.short_months[i])) {
      return std::string(plan::MonthName(i + 1));
    }
  }
  if (word == "年" || word == "月") return "/";
  if (folded == "gmt") return "Z";
  const bool is_filler = word == "日" || folded == "de" || folded == "den" || folded == "г";
  if (is_filler || std::ranges::any_of(culture.days, is_it) ||
      std::ranges::any_of(culture.short_days, is_it)) {
    return "";
  }
  return std::string(word);
}

// --- Time zones.

using Zones = StringMap<std::unique_ptr<icu::BasicTimeZone>>;

// By Windows' names, in lower case.
Zones LoadZones() {
  Zones zones;
  UErrorCode error = U_ZERO_ERROR;
  const std::unique_ptr<icu::StringEnumeration> ids(icu::TimeZone::createTimeZoneIDEnumeration(
      UCAL_ZONE_TYPE_CANONICAL, nullptr, nullptr, error));
  while (const icu::UnicodeString* id = ids->snext(error)) {
    icu::UnicodeString name;
    if (icu::TimeZone::getWindowsID(*id, name, error).isEmpty() != 0) continue;
    auto& zone = zones[AsciiLower(ToUtf8(name))];
    if (zone) continue;
    icu::UnicodeString chief;
    icu::TimeZone::getIDForWindowsID(name, nullptr, chief, error);
    zone.reset(dynamic_cast<icu::BasicTimeZone*>(icu::TimeZone::createTimeZone(chief)));
  }
  return zones;
}

Result<const icu::BasicTimeZone*> FindZone(std::string_view name) {
  static const Zones kZones = LoadZones();
  const auto found = kZones.find(AsciiLower(name));
  if (found != kZones.end()) return found->second.get();
  return QueryError(
      9820, "'{}' is not a time zone; use a name of Windows', such as 'Pacific Standard Time'",
      Abbreviate(name));
}

// Windows knows nothing of the local mean times of the past, so all before 1972 has that year's
// rules.
UDate ToIcuTime(Ticks ticks) {
  constexpr Ticks kYear1970 = 719'162 * plan::kTicksPerDay;
  if (const plan::CivilDate date = plan::DateOf(ticks); date.year < 1972) {
    ticks = plan::StartOf({1972, date.month, date.day}).value_or(0) + ticks % plan::kTicksPerDay;
  }
  const std::int64_t milliseconds = (ticks - kYear1970) / (plan::kTicksPerSecond / 1000);
  return static_cast<UDate>(milliseconds);
}

constexpr std::int32_t kMillisecondsPerMinute = 60'000;

}  // namespace

Result<const Culture*> FindCulture(std::string_view name) {
  static const std::vector<Culture> kCultures = [] {
    std::vector<Culture> cultures;
    std::ranges::transform(kRules, std::back_inserter(cultures), LoadCulture);
    return cultures;
  }();
  for (const Culture& culture : kCultures) {
    if (EqualsIgnoreAsciiCase(culture.name.substr(0, name.size() == 2 ? 2 : 5), name))
      return &culture;
  }
  return std::unexpected(Error{ErrorCode::kUnsupported,
                               Formatted("the culture '{}' is not supported", Abbreviate(name)),
                               9818});
}

std::optional<std::string_view> TakeLiteral(std::string_view& pattern) {
  const char mark = pattern[0];
  if (mark != '\\' && mark != '\'' && mark != '"') return std::nullopt;
  pattern.remove_prefix(1);
  if (mark == '\\') return pattern.empty() ? pattern : TakeCharacter(pattern);
  const std::string_view literal = pattern.substr(0, pattern.find(mark));
  pattern.remove_prefix(std::min(literal.size() + 1, pattern.size()));
  return literal;
}

namespace kernels {

Result<std::optional<std::string>> Format(Bytes variant, Text pattern, Text culture) {
  ASSIGN_OR_RETURN(const Culture* found, FindCulture(culture));
  RETURN_IF_ERROR(CheckPattern(pattern));
  const plan::Variant value = plan::Variant::Unpack(variant);
  return value.type.is_temporal() ? FormatTemporal(value, pattern, *found)
                                  : FormatNumber(value, pattern, *found);
}

Result<std::string> PlainNumeral(Text text, Text culture) {
  ASSIGN_OR_RETURN(const Culture* found, FindCulture(culture));
  const auto without = [](Text from, Text piece, Text replacement = "") {
    return Replace(from, piece, replacement, plan::Collation::kBinary).value_or("");
  };
  std::string numeral(TrimWhitespace(without(text, TrimEnd(TrimStart(found->money, "n "), "n "))));
  if (numeral.starts_with('(') && numeral.ends_with(')')) {
    numeral = '-' + numeral.substr(1, numeral.size() - 2);
  } else if (numeral.ends_with('-')) {
    numeral = '-' + numeral.substr(0, numeral.size() - 1);
  }
  const std::size_t point = std::min(numeral.find(found->point), numeral.size());
  std::string whole = without(numeral.substr(0, point), found->group);
  if (found->group == "\u00A0") std::erase(whole, ' ');
  const bool has_foreign_point = whole.contains('.');
  numeral = whole + without(numeral.substr(point), found->point, ".");
  if (numeral.empty() || has_foreign_point || !TextToDouble(numeral)) {
    return Unreadable(text, "a number", *found);
  }
  // So that 12.0 converts to an integer.
  const std::size_t last = numeral.find_last_not_of('0');
  if (last != Text::npos && numeral[last] == '.' && last + 1 < numeral.size())
    numeral.replace(last, Text::npos, whole.empty() ? "0" : "");
  return numeral;
}

Result<std::string> PlainTime(Text text, Text culture) {
  constexpr std::size_t kLongest = 256;
  ASSIGN_OR_RETURN(const Culture* found, FindCulture(culture));
  std::string english;
  std::string word;
  for (Text rest = text.substr(0, text.size() <= kLongest ? kLongest : 0); !rest.empty();) {
    const Text character = TakeCharacter(rest);
    const bool is_letter = IsLetter(character);
    if (is_letter) word += character;
    if (!word.empty() && (!is_letter || rest.empty()))
      english += InEnglish(std::exchange(word, ""), *found);
    if (!is_letter) english += character;
  }
  const Text trimmed = TrimEnd(TrimStart(english, " ,."), " .");
  const char first = found->short_date[0];
  const auto format = first == 'M'   ? plan::DateFormat::kMdy
                      : first == 'd' ? plan::DateFormat::kDmy
                                     : plan::DateFormat::kYmd;
  const Result<Wide> time = TextToZoned(trimmed, format, plan::YearDigits::kAny);
  if (trimmed.empty() || !time) return Unreadable(text, "a date or time", *found);
  return plan::FormatValue(*time, plan::kZonedTime);
}

Result<Wide> UtcInZone(Ticks utc, Text zone) {
  ASSIGN_OR_RETURN(const icu::BasicTimeZone* rules, FindZone(zone));
  std::int32_t standard = 0;
  std::int32_t saving = 0;
  UErrorCode error = U_ZERO_ERROR;
  rules->getOffset(ToIcuTime(utc), 0, standard, saving, error);
  const Integer minutes = (standard + saving) / kMillisecondsPerMinute;
  return MakeZoned(utc + minutes * plan::kTicksPerMinute, minutes);
}

// A time that a change of the clocks skips or repeats is read with the offset from before it.
Result<Wide> LocalInZone(Ticks local, Text zone) {
  ASSIGN_OR_RETURN(const icu::BasicTimeZone* rules, FindZone(zone));
  std::int32_t standard = 0;
  std::int32_t saving = 0;
  UErrorCode error = U_ZERO_ERROR;
  rules->getOffsetFromLocal(ToIcuTime(local), UCAL_TZ_LOCAL_FORMER, UCAL_TZ_LOCAL_FORMER, standard,
                            saving, error);
  ASSIGN_OR_RETURN(const Wide time, MakeZoned(local, (standard + saving) / kMillisecondsPerMinute));
  return UtcInZone(ZonedUtc(time), zone);
}

}  // namespace kernels
}  // namespace parallax::engine
