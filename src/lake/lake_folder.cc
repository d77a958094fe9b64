#include "lake/lake_folder.h"

#include <algorithm>
#include <cctype>

#include "base/crypto.h"
#include "base/format.h"
#include "base/log.h"
#include "lake/table_record.h"
#include "store/dropped_collection.h"

namespace parallax::lake {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view kIdentityFile = "parallax-lake";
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
Status CheckIdentity(store::Store& store, FileSystem& files, const Path& folder,
                     const std::string& location, const std::optional<std::string>& claimed) {
  ASSIGN_OR_RETURN(std::optional<std::string> identity, store.ReadNote(kIdentityNote));
  if (!identity) {
    identity = RandomUuid() + "\n";
    RETURN_IF_ERROR(store.WriteNote(kIdentityNote, identity));
  }

  const Result<std::string> found = files.ReadWhole(folder / kIdentityFile);
  if (!found && found.error().code != ErrorCode::kNotFound) return std::unexpected(found.error());
  if (found ? *found != *identity : claimed.has_value()) {
    return Fail(ErrorCode::kInvalidArgument, "{} is not this store's lake{}", location,
                claimed ? ", which was last at " + *claimed : ": it belongs to another");
  }
  if (!found) {
    RETURN_IF_ERROR(files.CreateFolder(folder));
    if (!files.List(folder / kTablesFolder).value_or(std::vector<std::string>()).empty()) {
      return Fail(ErrorCode::kInvalidArgument, "a new lake needs {} to be empty",
                  (Path(location) / kTablesFolder).string());
    }
    RETURN_IF_ERROR(files.WriteAtomically(folder / kIdentityFile, *identity));
  }
  return {};
}

}  // namespace

Status OpenLakeFolder(store::Store& store, const LakeOptions& options, ObjectMirror* mirror) {
  FileSystem& files = mirror != nullptr ? *mirror : *options.file_system;
  const std::string location =
      mirror != nullptr ? mirror->UriOf(options.folder) : options.folder.string();
  ASSIGN_OR_RETURN(const std::optional<std::string> claimed, store.ReadNote(kClaimedNote));
  RETURN_IF_ERROR(CheckIdentity(store, files, options.folder, location, claimed));
  RETURN_IF_ERROR(files.CreateFolder(options.folder / kTablesFolder));
  if (mirror != nullptr) {
    mirror->StartUploads();
    // A bucket that takes no writes should be refused now, and not fill the disk.
    if (!claimed) RETURN_IF_ERROR(mirror->AwaitUploads());
  }
  return claimed == location ? Status() : store.WriteNote(kClaimedNote, location);
}

Result<std::pair<std::string, std::string>> ClaimNewLake(store::Store& store,
                                                         const std::string& location) {
  const std::string identity = RandomUuid() + "\n";
  RETURN_IF_ERROR(store.WriteNote(kIdentityNote, identity));
  RETURN_IF_ERROR(store.WriteNote(kClaimedNote, location));
  return std::pair(std::string(kIdentityFile), identity);
}

Result<Rest> RemoveDroppedTables(store::Store& store, FileSystem& files, const LakeOptions& options,
                                 const std::function<TableUse(const Path&)>& use_of) {
  const Path tables = options.folder / kTablesFolder;
  const Result<std::vector<std::string>> names = files.List(tables);
  if (!names && names.error().code == ErrorCode::kNotFound) return Rest();
  RETURN_IF_ERROR(names);
  const Timestamp now = store.clock().Now();
  Rest rest;
  for (const std::string& name : *names) {
    const TableUse use = use_of(tables / name);
    if (use == TableUse::kLingering) rest = Sooner(rest, std::chrono::milliseconds(100));
    if (use != TableUse::kNone) continue;
    TableRecord record(store, name);
    ASSIGN_OR_RETURN(std::optional<TableFacts> facts, record.Read());
    if (!facts) continue;  // It is not ours.
    const auto container = store.catalog()->ContainerWithId(facts->container);
    if (facts->may_hold_archive &&
        (container == nullptr || store::IsDropped(container->settings))) {
      if (facts->dropped == Timestamp()) {
        facts->dropped = now;
        RETURN_IF_ERROR(record.Update([&](TableFacts& saved) { saved = *facts; }));
        log::Info(Formatted("the table {} may hold archived rows, so it stays until {:%F}", name,
                            now + options.archive_grace));
      }
      if (const Timestamp due = facts->dropped + options.archive_grace; now < due) {
        rest = Sooner(rest, due - now);
        continue;
      }
    }
    RETURN_IF_ERROR(files.Remove(tables / name));
    RETURN_IF_ERROR(record.Erase());
  }
  return rest;
}

Path TablePath(const Path& folder, const store::Container& container) {
  return folder / kTablesFolder /
         Formatted("{}.{}.{}", SafeName(container.database_name), SafeName(container.name),
                   container.analytical_since);
}

}  // namespace parallax::lake
