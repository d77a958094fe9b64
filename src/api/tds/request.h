#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/tds/bytes.h"
#include "base/result.h"
#include "sql/listener.h"
#include "sql/session.h"

// What a client may ask once it has logged in. Each reader starts after SkipHeaders.
namespace parallax::api::tds {

// They name the transaction and the trace that a request belongs to, which change nothing here.
[[nodiscard]] Status SkipHeaders(Reader& reader);

[[nodiscard]] Result<std::string> ReadBatch(Reader& reader);

struct Call {
  std::string procedure;
  std::vector<sql::Parameter> parameters;
};

// A message may hold several, so there is another if anything is left.
[[nodiscard]] Result<Call> ReadCall(Reader& reader);

// A commit or a rollback may ask for a new transaction to begin too.
[[nodiscard]] Result<std::vector<sql::TransactionEvent>> ReadTransactionRequest(Reader& reader);

}  // namespace parallax::api::tds
