#pragma once

#include <filesystem>

#include "base/file_system.h"
#include "jobs/preset.h"
#include "store/store.h"

namespace parallax::jobs::archive {

// Lets `copy`, the preset of copies into containers, take a target of the form
// {folder, format, intervalSeconds} too. Such folders lie under `root`.
Preset WithFileTargets(Preset copy, const store::Store& store, std::filesystem::path root,
                       FileSystem& files = FileSystem::Local());

}  // namespace parallax::jobs::archive
