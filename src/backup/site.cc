#include "backup/site.h"

#include <algorithm>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <sys/file.h>

#include "backup/manifest.h"
#include "base/format.h"

namespace parallax::backup {
namespace {

constexpr std::string_view kRestoringMarker = "RESTORING";

// All but the marker, and what an empty file system has.
Result<std::vector<std::string>> ContentsOf(Result<std::vector<std::string>> names) {
  if (!names && names.error().code == ErrorCode::kNotFound) return std::vector<std::string>();
  if (names) {
    std::erase(*names, kRestoringMarker);
    std::erase(*names, "lost+found");
  }
  return names;
}

Status ClearFolder(const std::filesystem::path& folder) {
  ASSIGN_OR_RETURN(const auto names, ContentsOf(FileSystem::Local().List(folder)));
  for (const std::string& name : names) RETURN_IF_ERROR(FileSystem::Local().Remove(folder / name));
  return FileSystem::Local().SyncFolder(folder);
}

Status WriteLocally(const std::filesystem::path& path, const Site::Writer& write) {
  FileSystem& files = FileSystem::Local();
  RETURN_IF_ERROR(files.CreateFolder(path.parent_path()));
  ASSIGN_OR_RETURN(const auto file, files.Create(path));
  RETURN_IF_ERROR(write(*file));
  RETURN_IF_ERROR(file->Sync());
  return files.SyncFolder(path.parent_path());
}

std::unexpected<Error> Occupied(std::string_view location) {
  return Fail(ErrorCode::kAlreadyExists, "{} is not empty, and a restore replaces nothing",
              location);
}

}  // namespace

Status CheckIsWhole(const std::filesystem::path& data) {
  if (std::error_code ignored; !std::filesystem::exists(data / kRestoringMarker, ignored))
    return {};
  return Fail(ErrorCode::kPreconditionFailed,
              "the restore to {} has not finished: wait for it, or run it again", data.string());
}

Site::Site(Destination destination)
    : destination_(std::move(destination)),
      lake_folder_(destination_.lake.empty() ? data() / kLakeFolder
                                             : std::filesystem::path(destination_.lake)) {}

Result<std::unique_ptr<Site>> Site::Claim(Destination destination) {
  std::unique_ptr<Site> site(new Site(std::move(destination)));
  if (site->destination_.lake.contains("://")) {
    ASSIGN_OR_RETURN(site->objects_, lake::ObjectStore::Connect(site->destination_.lake));
  }
  RETURN_IF_ERROR(site->ClaimData());
  if (site->lake_folder_ != site->data() / kLakeFolder) RETURN_IF_ERROR(site->ClaimLake());
  return site;
}

// Each marker goes only once all else has.
Site::~Site() {
  if (has_marked_lake_ && ClearLake()) std::ignore = RemoveFromLake(std::string(kRestoringMarker));
  if (marker_ && ClearFolder(data()))
    std::ignore = FileSystem::Local().Remove(data() / kRestoringMarker);
}

std::string Site::lake_location() const {
  return objects_ != nullptr ? objects_->uri() : lake_folder_.string();
}

Status Site::ClaimData() {
  FileSystem& files = FileSystem::Local();
  RETURN_IF_ERROR(files.CreateFolder(data()));
  ASSIGN_OR_RETURN(const auto contents, ContentsOf(files.List(data())));
  ASSIGN_OR_RETURN(Descriptor marker, [&]() -> Result<Descriptor> {
    auto file =
        Descriptor::Open(data() / kRestoringMarker, O_RDWR | (contents.empty() ? O_CREAT : 0));
    if (!file && file.error().code == ErrorCode::kNotFound) return Occupied(data().native());
    return file;
  }());
  // The one that had the lock may have finished since the marker was opened.
  if (::flock(marker.get(), LOCK_EX | LOCK_NB) != 0 || CheckIsWhole(data()))
    return Fail(ErrorCode::kUnavailable, "another restore is writing to {}", data().string());
  marker_.emplace(std::move(marker));
  return ClearFolder(data());
}

// The marker names its data folder, so that no other restore takes the lake over.
Status Site::ClaimLake() {
  const std::string marker(kRestoringMarker);
  FileSystem& files = FileSystem::Local();
  ASSIGN_OR_RETURN(const auto contents,
                   ContentsOf(objects_ != nullptr ? objects_->List("") : files.List(lake_folder_)));
  if (const auto file =
          objects_ != nullptr ? objects_->Open(marker) : files.Open(lake_folder_ / marker)) {
    std::string owner((*file)->size(), '\0');
    RETURN_IF_ERROR((*file)->ReadAt(0, owner));
    if (owner != data() && !(owner.empty() && contents.empty())) return Occupied(lake_location());
    RETURN_IF_ERROR(ClearLake());
  } else if (!contents.empty()) {
    return Occupied(lake_location());
  }
  has_marked_lake_ = true;
  return Write(Formatted("{}/{}", kLakeFolder, marker),
               [&](WritableFile& file) { return file.Append(data().native()); });
}

Status Site::ClearLake() {
  if (objects_ == nullptr) return ClearFolder(lake_folder_);
  ASSIGN_OR_RETURN(const auto names, ContentsOf(objects_->List("")));
  for (const std::string& name : names) RETURN_IF_ERROR(objects_->Remove(name));
  return {};
}

Status Site::RemoveFromLake(const std::string& name) {
  if (objects_ != nullptr) return objects_->Remove(name);
  RETURN_IF_ERROR(FileSystem::Local().Remove(lake_folder_ / name));
  return FileSystem::Local().SyncFolder(lake_folder_);
}

Status Site::Write(const std::string& path, const Writer& write) {
  const std::size_t slash = path.find('/');
  if (path.substr(0, slash) != kLakeFolder) return WriteLocally(data() / path, write);
  const std::string key = path.substr(slash + 1);
  if (objects_ == nullptr) return WriteLocally(lake_folder_ / key, write);
  const std::filesystem::path draft = data() / "upload";
  RETURN_IF_ERROR(WriteLocally(draft, write));
  ASSIGN_OR_RETURN(const auto file, FileSystem::Local().Open(draft));
  RETURN_IF_ERROR(objects_->Put(key, *file));
  return FileSystem::Local().Remove(draft);
}

Status Site::Finish() {
  if (has_marked_lake_) RETURN_IF_ERROR(RemoveFromLake(std::string(kRestoringMarker)));
  RETURN_IF_ERROR(FileSystem::Local().Remove(data() / kRestoringMarker));
  has_marked_lake_ = false;
  marker_.reset();
  return FileSystem::Local().SyncFolder(data());
}

}  // namespace parallax::backup
