#include "engine/errors.h"

#include <optional>
#include <string_view>

#include <duckdb/common/error_data.hpp>
#include <duckdb/common/exception.hpp>

#include "base/encoding.h"
#include "base/format.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/kernels.h"
#include "plan/query_error.h"

namespace parallax::engine {
namespace {

using duckdb::ExceptionType;

constexpr std::string_view kOwnMark = "parallax";

// The message is in hexadecimal because DuckDB rewrites some characters and appends to the text.
std::optional<Error> DecodeOwn(std::string_view text) {
  const std::vector<std::string_view> fields = Split(text, ':');
  if (fields.size() < 5 || fields[0] != kOwnMark) return std::nullopt;
  return Error{static_cast<ErrorCode>(ParseNumber<int>(fields[1]).value_or(0)),
               DecodeHex(fields[3]).value_or(""), ParseNumber<int>(fields[2]).value_or(0)};
}

std::unexpected<Error> Translate(ExceptionType type, std::string_view text) {
  if (text.starts_with("Division by zero")) return kernels::DivisionByZero();
  if (text.starts_with("More than one row")) {
    return plan::QueryError(kManyRowsNumber, "{}", kManyRows);
  }
  if (text.starts_with("Max expression depth")) {
    return Fail(ErrorCode::kTooLarge, "the query is nested too deeply to run");
  }
  // The only conversions left to DuckDB are between numbers.
  if (type == ExceptionType::OUT_OF_RANGE || type == ExceptionType::CONVERSION) {
    return kernels::Overflow("its type");
  }
  if (type == ExceptionType::OUT_OF_MEMORY) {
    return Fail(ErrorCode::kExhausted, "the query needs more memory than analytics may use");
  }
  if (type == ExceptionType::INTERRUPT) {
    return Fail(ErrorCode::kCancelled, "the query was cancelled");
  }
  if (type == ExceptionType::IO) return Fail(ErrorCode::kIo, "{}", text);
  log::Warning(Formatted("the query engine failed: {}", text));
  if (type == ExceptionType::NOT_IMPLEMENTED || type == ExceptionType::BINDER) {
    return Fail(ErrorCode::kUnsupported,
                "the query has a form, such as a correlated subquery in an outer join, that is "
                "not supported");
  }
  return Fail(ErrorCode::kInternal, "the query engine failed; the server's log has the cause");
}

}  // namespace

void ThrowThroughDuckDb(const Error& error) {
  // Of this type, it may come even from a function that DuckDB runs once per distinct value.
  throw duckdb::Exception(ExceptionType::EXECUTOR,
                          Formatted("{}:{}:{}:{}:", kOwnMark, static_cast<int>(error.code),
                                    error.number, EncodeHex(error.message)));
}

Error TranslateError(const duckdb::ErrorData& error) {
  if (std::optional<Error> own = DecodeOwn(error.RawMessage())) return *std::move(own);
  return Translate(error.Type(), error.RawMessage()).error();
}

}  // namespace parallax::engine
