#include "api/common/http.h"

#include <utility>

#include "base/encoding.h"
#include "base/text.h"
#include "document/parser.h"

namespace parallax::api {

int HttpStatus(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
    case ErrorCode::kUnsupported:
    case ErrorCode::kExhausted:
    case ErrorCode::kExpired:
    case ErrorCode::kCancelled: return 400;
    case ErrorCode::kUnauthorized: return 401;
    case ErrorCode::kForbidden:
    case ErrorCode::kReadOnly: return 403;
    case ErrorCode::kNotFound: return 404;
    case ErrorCode::kTimedOut: return 408;
    case ErrorCode::kAlreadyExists: return 409;
    case ErrorCode::kPreconditionFailed: return 412;
    case ErrorCode::kTooLarge: return 413;
    case ErrorCode::kOverloaded: return 429;
    case ErrorCode::kContended: return 449;
    case ErrorCode::kUnavailable: return 503;
    case ErrorCode::kCorruption:
    case ErrorCode::kIo:
    case ErrorCode::kInternal: return 500;
  }
  std::unreachable();
}

Result<std::vector<std::string>> PathSteps(std::string_view path) {
  while (path.starts_with('/')) path.remove_prefix(1);
  while (path.ends_with('/')) path.remove_suffix(1);
  std::vector<std::string> steps;
  if (path.empty()) return steps;
  steps.reserve(6);
  for (const std::string_view encoded : Split(path, '/')) {
    std::optional<std::string> step = DecodePercent(encoded);
    if (!step || !document::IsValidUtf8(*step)) {
      return Fail(ErrorCode::kInvalidArgument, "the path is not percent-encoded UTF-8");
    }
    steps.push_back(*std::move(step));
  }
  return steps;
}

}  // namespace parallax::api
