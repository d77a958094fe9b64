#pragma once

#include <filesystem>
#include <string>

#include "base/file_system.h"
#include "base/result.h"
#include "store/store.h"

// The lake's own folder:
//
//   parallax-lake                              the identity that the store remembers
//   containers/DATABASE.CONTAINER.SEQUENCE/    a Delta table, turned on at that sequence
namespace parallax::lake {

// Claims an empty folder for a store that has no lake yet. Otherwise checks that the folder is the
// store's lake, and removes the tables of containers that are gone.
[[nodiscard]] Status OpenLakeFolder(store::Store& store, FileSystem& files,
                                    const std::filesystem::path& folder);

// Requires a container with an analytical store.
std::filesystem::path TablePath(const std::filesystem::path& folder,
                                const store::Container& container);

}  // namespace parallax::lake
