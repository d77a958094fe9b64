#pragma once

#include <cstdint>
#include <expected>
#include <format>
#include <string>
#include <string_view>
#include <utility>

namespace parallax {

enum class ErrorCode : std::uint8_t {
  kInvalidArgument,
  kUnsupported,  // Valid in the system we stand in for, but not offered. The message names it.
  kUnauthorized,
  kForbidden,
  kReadOnly,  // The server is a read region, and the request would change something.
  kNotFound,
  kAlreadyExists,
  kPreconditionFailed,
  kTooLarge,   // The input is past a stated limit.
  kExhausted,  // The work outgrew its time or memory budget.
  kTimedOut,
  kContended,   // Concurrent writes kept undoing the work. Trying again may succeed.
  kOverloaded,  // The server takes no more such work for now. Trying again later may succeed.
  kExpired,     // The position asked for is older than what is kept.
  kCancelled,
  kUnavailable,
  kCorruption,
  kIo,
  kInternal,
};

// The code as API replies spell it, such as "NotFound".
std::string_view ErrorCodeName(ErrorCode code);

struct Error {
  ErrorCode code = ErrorCode::kInternal;
  std::string message;  // Names the cause in words fit to show a user.
  int number = 0;       // The protocol's own finer code, if any: a Cosmos sub-status, a SQL error.
};

template <typename T>
using Result = std::expected<T, Error>;
using Status = Result<void>;

// Not inlined, so that each use of Fail compiles to one call.
std::unexpected<Error> FormatFailure(ErrorCode code, std::string_view format,
                                     std::format_args arguments);

template <typename... Args>
[[nodiscard]] std::unexpected<Error> Fail(ErrorCode code, std::format_string<const Args&...> format,
                                          const Args&... arguments) {
  return FormatFailure(code, format.get(), std::make_format_args(arguments...));
}

// The same error, with `context` before its message.
[[nodiscard]] std::unexpected<Error> WithContext(std::string_view context, Error error);

}  // namespace parallax

// Returns from the enclosing function if `expression`, a Result or Status, failed.
#define RETURN_IF_ERROR(expression)                              \
  do {                                                           \
    if (auto&& checked_result = (expression); !checked_result) { \
      return std::unexpected(std::move(checked_result).error()); \
    }                                                            \
  } while (false)

// As RETURN_IF_ERROR, and otherwise moves the value into `target`, which may be a declaration.
#define ASSIGN_OR_RETURN(target, expression) \
  PARALLAX_ASSIGN_OR_RETURN(PARALLAX_JOIN(result_, __COUNTER__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and declarations.
#define PARALLAX_ASSIGN_OR_RETURN(result, target, expression)     \
  auto result = (expression);                                     \
  if (!result) return std::unexpected(std::move(result).error()); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define PARALLAX_JOIN(a, b) PARALLAX_JOIN_EXPANDED(a, b)
#define PARALLAX_JOIN_EXPANDED(a, b) a##b
