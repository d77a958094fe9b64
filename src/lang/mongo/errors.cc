#include "lang/mongo/errors.h"

#include <utility>

#include "base/format.h"

namespace parallax::lang::mongo {
namespace {

ErrorCode KindOf(Code code) {
  switch (code) {
    case Code::kInternalError: return ErrorCode::kInternal;
    case Code::kCommandNotSupported: return ErrorCode::kUnsupported;
    case Code::kNamespaceNotFound: return ErrorCode::kNotFound;
    case Code::kDuplicateKey: return ErrorCode::kAlreadyExists;
    case Code::kBSONObjectTooLarge: return ErrorCode::kTooLarge;
    case Code::kExceededMemoryLimit: return ErrorCode::kExhausted;
    default: return ErrorCode::kInvalidArgument;
  }
}

}  // namespace

std::string CodeName(Code code) {
  switch (code) {
#define PARALLAX_MONGO_CASE(name, number) \
  case Code::k##name: return #name;
    PARALLAX_MONGO_CODES(PARALLAX_MONGO_CASE)
#undef PARALLAX_MONGO_CASE
  }
  return Formatted("Location{}", std::to_underlying(code));
}

Code CodeOf(const Error& error) {
  if (error.number != 0) return Code{error.number};
  switch (error.code) {
    case ErrorCode::kInvalidArgument: return Code::kBadValue;
    case ErrorCode::kUnsupported: return Code::kCommandNotSupported;
    case ErrorCode::kUnauthorized:
    case ErrorCode::kForbidden: return Code::kUnauthorized;
    case ErrorCode::kReadOnly: return Code::kNotWritablePrimary;
    case ErrorCode::kNotFound: return Code::kNamespaceNotFound;
    case ErrorCode::kAlreadyExists: return Code::kNamespaceExists;
    case ErrorCode::kTooLarge: return Code::kBSONObjectTooLarge;
    case ErrorCode::kExhausted: return Code::kExceededMemoryLimit;
    case ErrorCode::kTimedOut: return Code::kMaxTimeMSExpired;
    case ErrorCode::kPreconditionFailed:
    case ErrorCode::kContended: return Code::kWriteConflict;
    case ErrorCode::kExpired: return Code::kChangeStreamHistoryLost;
    case ErrorCode::kCancelled: return Code::kInterrupted;
    case ErrorCode::kOverloaded:
    case ErrorCode::kUnavailable: return Code::kOperationFailed;
    default: return Code::kInternalError;
  }
}

std::unexpected<Error> FormatRefusal(Code code, std::string_view format,
                                     std::format_args arguments) {
  return std::unexpected(
      Error{KindOf(code), FormatArguments(format, arguments), std::to_underlying(code)});
}

std::unexpected<Error> Unsupported(std::string_view feature) {
  return Refuse(Code::kCommandNotSupported, "{} is not supported", feature);
}

}  // namespace parallax::lang::mongo
