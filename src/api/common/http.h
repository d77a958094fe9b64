#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace parallax::api {

int HttpStatus(ErrorCode code);

// The decoded steps of a URL path, less the slashes at either end.
[[nodiscard]] Result<std::vector<std::string>> PathSteps(std::string_view path);

}  // namespace parallax::api
