#include "region/seeding.h"

#include <functional>
#include <string>

#include "backup/restore.h"
#include "base/file_system.h"
#include "base/log.h"
#include "store/replication.h"

namespace parallax::region {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view kUnfinishedFolder = "copying";
constexpr std::string_view kStagedFolder = "copied";

// The primary flushes and lists its files before it sends any.
constexpr std::chrono::seconds kCopyPatience{120};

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
  ASSIGN_OR_RETURN(
      const Page joined,
      client.Send("PUT", Position().Target(self.name, ""), self.endpoint).and_then(Page::Decode));
  log::Info("copying the primary", {{"endpoint", upstream.endpoint}});
  FileSystem& files = FileSystem::Local();
  const Path copy = data_folder / kUnfinishedFolder;
  RETURN_IF_ERROR(files.Remove(copy));
  const Location primary{joined.primary_name, upstream.endpoint};
  RETURN_IF_ERROR(backup::Seed(std::bind_front(&PrimaryClient::Send, &client), {.data = copy},
                               std::bind_front(MakeCopyReadOnly, primary)));
  RETURN_IF_ERROR(client.CopyKeys());
  RETURN_IF_ERROR(files.Rename(copy, data_folder / kStagedFolder));
  return files.SyncFolder(data_folder);
}

bool HasStagedCopy(const Path& data_folder) {
  return FileSystem::Local().List(data_folder / kStagedFolder).has_value();
}

Status InstallStagedCopy(const Path& data_folder) {
  if (!HasStagedCopy(data_folder)) return {};
  FileSystem& files = FileSystem::Local();
  const Path staged = data_folder / kStagedFolder;
  ASSIGN_OR_RETURN(const std::vector<std::string> names, files.List(staged));
  RETURN_IF_ERROR(files.Remove(data_folder / "index"));
  for (const std::string& name : names) {
    // The files that jobs and statements have written here may be the only ones.
    if (name != "store" && name != "lake" && files.List(data_folder / name)) continue;
    RETURN_IF_ERROR(files.Remove(data_folder / name));
    RETURN_IF_ERROR(files.Rename(staged / name, data_folder / name));
  }
  RETURN_IF_ERROR(files.SyncFolder(data_folder));
  RETURN_IF_ERROR(files.Remove(staged));
  return files.SyncFolder(data_folder);
}

}  // namespace parallax::region
