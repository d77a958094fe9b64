#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file_system.h"
#include "base/result.h"

// A Delta checkpoint holds the same actions as a commit, as the rows of a Parquet file.
namespace parallax::lake {

// Takes a line of JSON for each action. Leaves out commitInfo, as the protocol asks.
[[nodiscard]] Result<std::string> EncodeCheckpoint(std::string_view actions);

[[nodiscard]] Result<std::string> DecodeCheckpoint(std::unique_ptr<ReadableFile> file);

}  // namespace parallax::lake
