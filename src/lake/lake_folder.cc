#include "lake/lake_folder.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/crypto.h"
#include "base/log.h"
#include "lake/delta_table.h"

namespace parallax::lake {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view kIdentityFile = "parallax-lake";
constexpr std::string_view kTablesFolder = "containers";
constexpr std::string_view kIdentityNote = "lake/identity";
constexpr std::string_view kClaimedNote = "lake/claimed";

// Only a hint for people: the sequence after it is what makes a table's folder unique.
std::string SafeName(std::string_view name) {
  std::string safe(name.substr(0, 64));
  std::ranges::replace_if(
      safe, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return safe;
}

// The store has its identity before any folder does, so a crash here leaves nothing to refuse.
Status CheckIdentity(store::Store& store, FileSystem& files, const Path& folder) {
  ASSIGN_OR_RETURN(std::optional<std::string> identity, store.ReadNote(kIdentityNote));
  ASSIGN_OR_RETURN(const std::optional<std::string> claimed, store.ReadNote(kClaimedNote));
  if (!identity) {
    identity = RandomUuid() + "\n";
    RETURN_IF_ERROR(store.WriteNote(kIdentityNote, identity));
  }

  const Result<std::string> found = files.ReadWhole(folder / kIdentityFile);
  if (!found && found.error().code != ErrorCode::kNotFound) return std::unexpected(found.error());
  if (found ? *found != *identity : claimed.has_value()) {
    return Fail(ErrorCode::kInvalidArgument, "{} is not this store's lake{}", folder.string(),
                claimed ? ", which was last at " + *claimed : ": it belongs to another");
  }
  if (!found) {
    RETURN_IF_ERROR(files.CreateFolder(folder));
    if (!files.List(folder / kTablesFolder).value_or(std::vector<std::string>()).empty()) {
      return Fail(ErrorCode::kInvalidArgument, "a new lake needs {} to be empty",
                  (folder / kTablesFolder).string());
    }
    RETURN_IF_ERROR(files.WriteAtomically(folder / kIdentityFile, *identity));
  }
  return claimed == folder.string() ? Status() : store.WriteNote(kClaimedNote, folder.string());
}

Status RemoveDroppedTables(store::Store& store, FileSystem& files, const Path& folder) {
  std::set<Path> wanted;
  for (const auto catalog = store.catalog(); const auto& [id, container] : catalog->containers) {
    if (container->analytical_since != 0) wanted.insert(TablePath(folder, *container));
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, files.List(folder / kTablesFolder));
  for (const std::string& name : names) {
    const Path path = folder / kTablesFolder / name;
    ASSIGN_OR_RETURN(const bool is_ours, DeltaTable::IsKnown(store, name));
    if (!is_ours || wanted.contains(path)) continue;
    log::Info(std::format("removing {}, whose container was deleted", path.string()));
    RETURN_IF_ERROR(files.Remove(path));
    RETURN_IF_ERROR(DeltaTable::Forget(store, name));
  }
  return {};
}

}  // namespace

Status OpenLakeFolder(store::Store& store, FileSystem& files, const Path& folder) {
  RETURN_IF_ERROR(CheckIdentity(store, files, folder));
  RETURN_IF_ERROR(files.CreateFolder(folder / kTablesFolder));
  return RemoveDroppedTables(store, files, folder);
}

Path TablePath(const Path& folder, const store::Container& container) {
  return folder / kTablesFolder /
         std::format("{}.{}.{}", SafeName(container.database_name), SafeName(container.name),
                     container.analytical_since);
}

}  // namespace parallax::lake
