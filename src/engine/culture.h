#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "plan/type.h"
#include "plan/value.h"

// Values as .NET writes them for people, which is what FORMAT and PARSE mean.
namespace parallax::engine {

struct CultureRules {
  std::string_view name;
  std::string_view point;
  std::string_view group;  // Between thousands.
  // In these, n stands for the number.
  std::string_view money;
  std::string_view negative_money;
  std::string_view percent;
  // These are custom patterns.
  std::string_view short_date;
  std::string_view long_date;
  std::string_view month_and_day;
  std::string_view year_and_month;
  std::string_view short_time = "HH:mm";
  std::string_view long_time = "HH:mm:ss";
  std::string_view morning;
  std::string_view afternoon;
  int money_decimals = 2;
  std::size_t later_group_size = 3;  // The group nearest the point always has three digits.
};

struct Culture : CultureRules {
  std::array<std::string, 12> months;
  std::array<std::string, 12> months_with_day;  // Some languages inflect them.
  std::array<std::string, 12> short_months;
  std::array<std::string, 7> days;  // From Monday.
  std::array<std::string, 7> short_days;

  char date_separator() const { return short_date[short_date.find_first_of("/.-")]; }
};

// By a name such as en-US, or a language alone, in any case. Never gives null.
[[nodiscard]] Result<const Culture*> FindCulture(std::string_view name);

// Both are empty if the pattern is not valid for the value's type.
std::optional<std::string> FormatNumber(const plan::Variant& number, std::string_view pattern,
                                        const Culture& culture);
std::optional<std::string> FormatTemporal(const plan::Variant& time, std::string_view pattern,
                                          const Culture& culture);

// Takes a quoted or escaped literal from the start of a custom pattern, if one is there.
std::optional<std::string_view> TakeLiteral(std::string_view& pattern);

}  // namespace parallax::engine
