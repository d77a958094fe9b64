#pragma once

#include <filesystem>

#include "base/result.h"
#include "document/parser.h"

namespace parallax::cli {

// Parses a small file of settings, or standard input for "-". It may have comments and trailing
// commas, as the Azure Functions host allows. Errors name the file.
[[nodiscard]] Result<const document::Value*> ReadJsonFile(const std::filesystem::path& file,
                                                          document::Parser& parser);

}  // namespace parallax::cli
