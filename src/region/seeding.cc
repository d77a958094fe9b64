#include "region/seeding.h"

#include <functional>
#include <string>
#include <system_error>

#include "backup/restore.h"
#include "base/file_system.h"
#include "base/log.h"
#include "store/replication.h"

namespace parallax::region {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view kUnfinishedFolder = "copying";
constexpr std::string_view kStagedFolder = "copied";
constexpr std::string_view kIndexFolder = "index";

// The primary flushes and lists its files before it sends any.
constexpr std::chrono::seconds kCopyPatience{120};

// True too if it cannot be examined.
bool MayExist(const Path& path) {
  std::error_code ignored;
  return std::filesystem::symlink_status(path, ignored).type() !=
         std::filesystem::file_type::not_found;
}

// Spark's tables are not followed, so those here may be the only ones.
Status KeepWarehouse(const Path& data_folder, const Path& staged) {
  const Path warehouse = Path(backup::kLakeFolder) / backup::kWarehouseFolder;
  if (!MayExist(data_folder / warehouse) || !MayExist(staged / backup::kLakeFolder)) return {};
  FileSystem& files = FileSystem::Local();
  RETURN_IF_ERROR(files.Remove(staged / warehouse));
  RETURN_IF_ERROR(files.Rename(data_folder / warehouse, staged / warehouse));
  return files.SyncFolder(staged / backup::kLakeFolder);
}

Status MakeCopyReadOnly(const Location& primary, const store::StoreOptions& copy) {
  ASSIGN_OR_RETURN(const auto store, store::Store::Open(copy));
  store::Replication& replication = store->replication();
  RETURN_IF_ERROR(replication.StopWriting());
  for (const store::Subscriber& subscriber : replication.subscribers())
    RETURN_IF_ERROR(replication.Unsubscribe(subscriber.name));
  return primary.SaveAsPrimary(*store);
}

}  // namespace

Status StageCopy(const Upstream& upstream, const Location& self, const Path& data_folder,
                 const std::stop_token& stop) {
  PrimaryClient client(upstream, kCopyPatience, stop);
  ASSIGN_OR_RETURN(const Page joined,
                   client.Ask("PUT", Position().Target(self.name, ""), self.endpoint));
  log::Info("copying the primary", {{"endpoint", upstream.endpoint}});
  FileSystem& files = FileSystem::Local();
  const Path copy = data_folder / kUnfinishedFolder;
  RETURN_IF_ERROR(RemoveUnfinishedCopy(data_folder));
  const Location primary{joined.primary_name, upstream.endpoint};
  RETURN_IF_ERROR(backup::Seed(std::bind_front(&PrimaryClient::Send, &client), {.data = copy},
                               std::bind_front(MakeCopyReadOnly, primary)));
  RETURN_IF_ERROR(client.CopyKeys(self.name));
  RETURN_IF_ERROR(files.Rename(copy, data_folder / kStagedFolder));
  return files.SyncFolder(data_folder);
}

Status StageFirstCopy(const Upstream& upstream, const Location& self, const Path& data_folder) {
  if (MayExist(data_folder / backup::kStoreFolder) || HasStagedCopy(data_folder)) return {};
  for (const std::string_view name : {backup::kLakeFolder, kIndexFolder}) {
    if (!MayExist(data_folder / name)) continue;
    return Fail(ErrorCode::kAlreadyExists, "that would replace {}: give an empty --data",
                (data_folder / name).string());
  }
  return StageCopy(upstream, self, data_folder, {});
}

bool HasStagedCopy(const Path& data_folder) {
  return FileSystem::Local().List(data_folder / kStagedFolder).has_value();
}

Status RemoveUnfinishedCopy(const Path& data_folder) {
  return FileSystem::Local().Remove(data_folder / kUnfinishedFolder);
}

Status InstallStagedCopy(const Path& data_folder) {
  if (!HasStagedCopy(data_folder)) return {};
  FileSystem& files = FileSystem::Local();
  const Path staged = data_folder / kStagedFolder;
  ASSIGN_OR_RETURN(const std::vector<std::string> names, files.List(staged));
  RETURN_IF_ERROR(files.Remove(data_folder / kIndexFolder));
  RETURN_IF_ERROR(KeepWarehouse(data_folder, staged));
  for (const std::string& name : names) {
    // The files that jobs and statements have written here may be the only ones.
    const bool is_followed = name == backup::kStoreFolder || name == backup::kLakeFolder;
    if (!is_followed && MayExist(data_folder / name)) continue;
    RETURN_IF_ERROR(files.Remove(data_folder / name));
    RETURN_IF_ERROR(files.Rename(staged / name, data_folder / name));
  }
  RETURN_IF_ERROR(files.SyncFolder(data_folder));
  RETURN_IF_ERROR(files.Remove(staged));
  return files.SyncFolder(data_folder);
}

}  // namespace parallax::region
