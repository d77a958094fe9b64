#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/file_system.h"
#include "base/result.h"
#include "lake/chore.h"
#include "lake/lake.h"
#include "lake/object_mirror.h"
#include "store/store.h"

// The lake's own folder:
//
//   parallax-lake                              the identity that the store remembers
//   containers/DATABASE.CONTAINER.SEQUENCE/    a Delta table, turned on at that sequence
namespace parallax::lake {

inline constexpr std::string_view kTablesFolder = "containers";

// Claims an empty folder for a store that has no lake yet, and otherwise checks that the folder is
// the store's lake. Starts the uploads of `mirror`, which is null for a local lake.
[[nodiscard]] Status OpenLakeFolder(store::Store& store, const LakeOptions& options,
                                    ObjectMirror* mirror);

// Gives a restored store a new identity, so that it refuses the lake that it came from. Gives the
// name and contents of the file that the lake at `location` must then have.
[[nodiscard]] Result<std::pair<std::string, std::string>> ClaimNewLake(store::Store& store,
                                                                       const std::string& location);

enum class TableUse : std::uint8_t {
  kCurrent,
  kLingering,  // It has been dropped, but a query or a chore still holds it.
  kNone,
};

// Removes the tables whose containers are gone, or have turned the analytical store off. That of a
// deleted container stays for LakeOptions::archive_grace if it may hold archived rows.
[[nodiscard]] Result<Rest> RemoveDroppedTables(
    store::Store& store, FileSystem& files, const LakeOptions& options,
    const std::function<TableUse(const std::filesystem::path&)>& use_of);

// Requires a container with an analytical store.
std::filesystem::path TablePath(const std::filesystem::path& folder,
                                const store::Container& container);

}  // namespace parallax::lake
