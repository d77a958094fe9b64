#include "base/result.h"

#include "base/format.h"

namespace parallax {

std::string_view ErrorCodeName(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument: return "BadRequest";
    case ErrorCode::kUnsupported: return "NotSupported";
    case ErrorCode::kUnauthorized: return "Unauthorized";
    case ErrorCode::kForbidden:
    case ErrorCode::kReadOnly: return "Forbidden";
    case ErrorCode::kNotFound: return "NotFound";
    case ErrorCode::kAlreadyExists: return "Conflict";
    case ErrorCode::kPreconditionFailed: return "PreconditionFailed";
    case ErrorCode::kTooLarge: return "RequestEntityTooLarge";
    case ErrorCode::kExhausted: return "ResourceExhausted";
    case ErrorCode::kTimedOut: return "RequestTimeout";
    case ErrorCode::kContended: return "RetryWith";
    case ErrorCode::kOverloaded: return "TooManyRequests";
    case ErrorCode::kExpired: return "PositionExpired";
    case ErrorCode::kCancelled: return "Cancelled";
    case ErrorCode::kUnavailable: return "ServiceUnavailable";
    case ErrorCode::kCorruption: return "DataCorruption";
    case ErrorCode::kIo: return "StorageFailure";
    case ErrorCode::kInternal: return "InternalServerError";
  }
  std::unreachable();
}

std::unexpected<Error> FormatFailure(ErrorCode code, std::string_view format,
                                     std::format_args arguments) {
  return std::unexpected(Error{code, FormatArguments(format, arguments)});
}

std::unexpected<Error> WithContext(std::string_view context, Error error) {
  error.message = Formatted("{}: {}", context, error.message);
  return std::unexpected(std::move(error));
}

}  // namespace parallax
