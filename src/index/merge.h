#pragma once

#include <cstddef>
#include <span>
#include <stop_token>

#include "base/file_system.h"
#include "base/result.h"
#include "index/run.h"

// Each merge takes adjacent runs, oldest first, and leaves out the versions that they kill.
namespace parallax::index {

[[nodiscard]] Result<RunPointer> MergeInMemory(std::span<const RunPointer> runs);

// The file is synced on success.
[[nodiscard]] Status MergeToFile(std::span<const RunPointer> runs, WritableFile& file,
                                 const std::stop_token& stop);

// Which runs are worth merging, if any: all of them once a third of their documents are dead, or
// else enough that each document's run grows fourfold, which bounds how often it is rewritten.
std::span<const RunPointer> PickMerge(std::span<const RunPointer> runs);

}  // namespace parallax::index
