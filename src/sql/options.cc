#include "sql/options.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/errors.h"

namespace parallax::sql {
namespace {

using lang::tsql::NotSupported;
using lang::tsql::QueryError;

constexpr auto kSwitches = std::to_array<std::pair<std::string_view, bool Options::*>>({
    {"ANSI_DEFAULTS", &Options::begins_transactions},  // All else that it turns on is always on.
    {"FMTONLY", &Options::gives_only_columns},
    {"IMPLICIT_TRANSACTIONS", &Options::begins_transactions},
    {"NOCOUNT", &Options::hides_counts},
    {"QUOTED_IDENTIFIER", &Options::quotes_identifiers},
    {"XACT_ABORT", &Options::aborts_transactions},
});

// These ask for what happens anyway, or bear only on cursors, keys and locks, which do not exist.
constexpr auto kHarmless = std::to_array<std::string_view>({
    "ANSI_NULLS ON",
    "ANSI_NULL_DFLT_OFF OFF",
    "ANSI_NULL_DFLT_ON ON",
    "ANSI_PADDING ON",
    "ANSI_WARNINGS ON",
    "ARITHABORT OFF",  // ANSI_WARNINGS overrides it.
    "ARITHABORT ON",
    "ARITHIGNORE OFF",
    "CONCAT_NULL_YIELDS_NULL ON",
    "CURSOR_CLOSE_ON_COMMIT OFF",
    "CURSOR_CLOSE_ON_COMMIT ON",
    "FORCEPLAN OFF",
    "NOEXEC OFF",
    "NO_BROWSETABLE OFF",
    "NO_BROWSETABLE ON",
    "NUMERIC_ROUNDABORT OFF",
    "PARSEONLY OFF",
    "REMOTE_PROC_TRANSACTIONS OFF",
    "RESULT_SET_CACHING OFF",
    "SHOWPLAN_ALL OFF",
    "SHOWPLAN_TEXT OFF",
    "SHOWPLAN_XML OFF",
    "STATISTICS IO OFF",
    "STATISTICS PROFILE OFF",
    "STATISTICS TIME OFF",
    "STATISTICS XML OFF",
    "TRANSACTION ISOLATION LEVEL READ COMMITTED",
    "TRANSACTION ISOLATION LEVEL READ UNCOMMITTED",
});

constexpr auto kDateOrders =
    std::to_array<std::string_view>({"mdy", "dmy", "ymd", "ydm", "myd", "dym"});

Result<std::int64_t> Within(std::string_view name, std::string_view value, std::int64_t least,
                            std::int64_t most) {
  const std::optional<std::int64_t> number = ParseNumber<std::int64_t>(value);
  if (number && *number >= least && *number <= most) return *number;
  return QueryError(name == "DATEFIRST" ? 2742 : 507, "SET {} takes a number from {} to {}", name,
                    least, most);
}

}  // namespace

Status Options::SetWord(std::string_view name, std::string_view word) {
  const std::string setting = Formatted("{} {}", Abbreviate(name), word);
  for (const auto& [option, member] : kSwitches) {
    if (option != name || setting == "ANSI_DEFAULTS OFF") continue;
    this->*member = word == "ON";
    return {};
  }
  if (std::ranges::contains(kHarmless, setting)) return {};
  return NotSupported("SET " + setting);
}

Status Options::SetValue(std::string_view name, std::string_view value) {
  const std::string lower = AsciiLower(value);
  if (name == "ROWCOUNT") {
    ASSIGN_OR_RETURN(most_rows, Within(name, value, 0, INT64_MAX));
  } else if (name == "TEXTSIZE") {
    constexpr std::int64_t kOfZero = 4096;
    ASSIGN_OR_RETURN(const std::int64_t bytes, Within(name, value, -1, kAllText));
    text_bytes = bytes == 0 ? kOfZero : bytes < 0 ? kAllText : bytes;
  } else if (name == "LOCK_TIMEOUT") {
    ASSIGN_OR_RETURN(lock_timeout, Within(name, value, -1, INT32_MAX));
  } else if (name == "DATEFIRST") {
    ASSIGN_OR_RETURN(query.first_day_of_week, Within(name, value, 1, 7));
  } else if (name == "DATEFORMAT") {
    if (!std::ranges::contains(kDateOrders, lower)) {
      return QueryError(2741, "SET DATEFORMAT takes mdy, dmy, ymd, ydm, myd or dym");
    }
    query.date_order = lower;
  } else if (name == "LANGUAGE" && (lower == "us_english" || lower == "english")) {
    query = {query.now};
  } else if (name != "DEADLOCK_PRIORITY" && (name != "QUERY_GOVERNOR_COST_LIMIT" || value != "0")) {
    return NotSupported(Formatted("SET {} {}", Abbreviate(name), Abbreviate(value)));
  }
  return {};
}

std::int64_t Options::bits() const {
  // ANSI_WARNINGS, ANSI_PADDING, ANSI_NULLS, ARITHABORT, ANSI_NULL_DFLT_ON,
  // CONCAT_NULL_YIELDS_NULL.
  constexpr std::int64_t kAlways = 8 | 16 | 32 | 64 | 1024 | 4096;
  return kAlways | (begins_transactions ? 2 : 0) | (quotes_identifiers ? 256 : 0) |
         (hides_counts ? 512 : 0) | (aborts_transactions ? 16384 : 0);
}

}  // namespace parallax::sql
