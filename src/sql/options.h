#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "lang/tsql/environment.h"
#include "plan/value.h"

namespace parallax::sql {

// What SET changes. A change made inside EXEC lasts until that returns.
struct Options {
  static constexpr std::int64_t kAllText = 2'147'483'647;

  bool hides_counts = false;           // NOCOUNT
  bool gives_only_columns = false;     // FMTONLY
  bool begins_transactions = false;    // IMPLICIT_TRANSACTIONS
  bool aborts_transactions = false;    // XACT_ABORT
  bool quotes_identifiers = true;      // QUOTED_IDENTIFIER
  std::int64_t most_rows = 0;          // ROWCOUNT, if it is not 0.
  std::int64_t text_bytes = kAllText;  // TEXTSIZE
  std::int64_t lock_timeout = -1;      // Only shown: nothing takes a lock.
  lang::tsql::QuerySettings query;

  // Names and words are in capitals. Both refuse a setting that would not be honoured.
  [[nodiscard]] Status SetWord(std::string_view name, std::string_view word);
  [[nodiscard]] Status SetValue(std::string_view name, std::string_view value);

  std::int64_t bits() const;  // As @@OPTIONS gives them.
};

}  // namespace parallax::sql
