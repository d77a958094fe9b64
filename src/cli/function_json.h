#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"
#include "document/value.h"

namespace parallax::cli {

// Whether this is an Azure function's function.json, rather than a job.
bool IsFunctionJson(const document::Value& json);

// The definition of the trigger that calls that function. With no `name` it is APP-FUNCTION, after
// the two folders above the file. `handler` is the URL at which its custom handler listens. %NAME%
// stands for a variable of the environment, or else for a value in the app's local.settings.json.
[[nodiscard]] Result<std::string> TriggerOfFunction(const document::Value& json,
                                                    const std::filesystem::path& file,
                                                    std::string_view handler,
                                                    std::string_view name);

}  // namespace parallax::cli
