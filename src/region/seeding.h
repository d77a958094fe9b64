#pragma once

#include <filesystem>
#include <stop_token>

#include "base/result.h"
#include "region/primary_client.h"
#include "region/protocol.h"

// A region begins as a copy of its primary's data folder, and begins again if it falls too far
// behind. The copy is first *staged* inside the region's own data folder, while that may be in use.
namespace parallax::region {

// Joins the primary, copies it, and makes the copy read-only. It is staged whole or not at all.
[[nodiscard]] Status StageCopy(const Upstream& upstream, const Location& self,
                               const std::filesystem::path& data_folder,
                               const std::stop_token& stop);

// The same, unless the folder has a store or a staged copy. It refuses one with a lake or indexes
// and no store, since those would be replaced.
[[nodiscard]] Status StageFirstCopy(const Upstream& upstream, const Location& self,
                                    const std::filesystem::path& data_folder);

bool HasStagedCopy(const std::filesystem::path& data_folder);

// What a crash has left of a copy that was not yet staged.
[[nodiscard]] Status RemoveUnfinishedCopy(const std::filesystem::path& data_folder);

// Puts a staged copy, if there is one, in the place of the store, its lake and its indexes.
// After a crash it goes on where it was. Requires that the store is closed.
[[nodiscard]] Status InstallStagedCopy(const std::filesystem::path& data_folder);

}  // namespace parallax::region
