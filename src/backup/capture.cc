#include "backup/capture.h"

#include <algorithm>
#include <mutex>
#include <system_error>
#include <tuple>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/format.h"
#include "base/output_freeze.h"
#include "lake/lake_folder.h"
#include "lake/sealed_parquet.h"
#include "lake/table_image.h"

namespace parallax::backup {
namespace {

std::string WarehouseName() { return Formatted("{}/{}", kLakeFolder, kWarehouseFolder); }

bool IsUnfinished(std::string_view name) {
  return name.starts_with('.') && name.ends_with(".draft");
}

Status CheckSeal(std::unique_ptr<ReadableFile> sealed) {
  ASSIGN_OR_RETURN(const auto file, lake::Unseal(std::move(sealed), lake::Seal::kRequired));
  std::string piece;
  for (std::uint64_t offset = 0; offset < file->size(); offset += piece.size()) {
    piece.resize(std::min<std::uint64_t>(kPieceBytes, file->size() - offset));
    RETURN_IF_ERROR(file->ReadAt(offset, piece));
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Capture>> Capture::Take(const Sources& sources, const std::string& id,
                                               std::filesystem::path links) {
  std::unique_ptr<Capture> capture(new Capture(sources, id, std::move(links)));
  RETURN_IF_ERROR(capture->TakeAll());
  return capture;
}

Capture::~Capture() {
  sources_.store.imager().Release(manifest_.id);
  std::ignore = FileSystem::Local().Remove(links_);  // The next start would remove it too.
}

Status Capture::TakeAll() {
  store::Store& store = sources_.store;
  RETURN_IF_ERROR(FileSystem::Local().CreateFolder(links_));
  RETURN_IF_ERROR(store.imager().Prepare(manifest_.id));

  std::vector<std::shared_ptr<store::LogPin>> pins;
  for (const auto catalog = store.catalog(); const auto& [id, container] : catalog->containers) {
    if (container->analytical_since == 0) continue;
    pins.push_back(store.PinLog(id, 0));
    const Status added = AddTable(*container);
    if (added) continue;
    const auto latest = store.catalog()->ContainerWithId(id);
    if (latest == nullptr || latest->analytical_since != container->analytical_since) continue;
    return WithContext(Formatted("cannot back up the analytical store of {}", container->path()),
                       added.error());
  }

  const bool is_warehouse_local = !sources_.warehouse.contains("://");
  {
    const std::scoped_lock frozen(OutputFreeze());
    ASSIGN_OR_RETURN(manifest_.image, store.imager().Take(links_ / kStoreFolder));
    RETURN_IF_ERROR(AddFolder(sources_.data / "files", "files"));
    RETURN_IF_ERROR(AddFolder(sources_.data / kSpoolFolder, std::string(kSpoolFolder)));
    RETURN_IF_ERROR(AddFolder(sources_.copies, "copies"));
    if (is_warehouse_local) RETURN_IF_ERROR(AddFolder(sources_.warehouse, WarehouseName()));
  }
  RETURN_IF_ERROR(CheckNoTableWasMissed());
  RETURN_IF_ERROR(AddImage());
  if (is_warehouse_local) return {};
  ASSIGN_OR_RETURN(const std::shared_ptr<lake::ObjectStore> objects,
                   lake::ObjectStore::Connect(sources_.warehouse));
  return AddObjects(objects, "");
}

Status Capture::AddImage() {
  const std::filesystem::path folder = links_ / kStoreFolder;
  ASSIGN_OR_RETURN(const std::vector<std::string> names, FileSystem::Local().List(folder));
  for (const std::string& name : names) {
    RETURN_IF_ERROR(AddLocalFile(folder / name, Formatted("{}/{}", kStoreFolder, name)));
    contents_.back().check = [file = folder / name] { return store::CheckImageFile(file); };
  }
  return {};
}

Status Capture::AddTable(const store::Container& container) {
  ASSIGN_OR_RETURN(const auto table, sources_.lake.TakeImage(container.id));
  const std::string name = table->folder->path().filename();
  const std::string prefix = Formatted("{}/{}/{}/", kLakeFolder, lake::kTablesFolder, name);
  if (table->version < 0) return {};
  manifest_.tables[name] = table->version;
  for (const auto& segment : table->segments) {
    const lake::SegmentFile& file = segment->file();
    const auto open = [table, &file] {
      return table->folder->files().Open(table->folder->path() / file.name);
    };
    // Its name is never used again.
    Add({prefix + file.name, static_cast<std::uint64_t>(file.bytes), "segment"}, open);
    contents_.back().check = [open] { return open().and_then(CheckSeal); };
  }
  for (const auto& [path, contents] : table->small_files) {
    manifest_.files.push_back({prefix + path, contents.size()});
    contents_.emplace_back([table, &text = contents](std::uint64_t offset, std::size_t bytes) {
      return text.substr(offset, bytes);
    });
  }
  return {};
}

// A table that was made meanwhile is built from the log after a restore, so that must be whole.
Status Capture::CheckNoTableWasMissed() const {
  const auto catalog = sources_.store.catalog();
  for (const auto& [id, container] : catalog->containers) {
    const store::Sequence since = container->analytical_since;
    if (since == 0 || since > manifest_.image.sequence ||
        manifest_.tables.contains(lake::TablePath({}, *container).filename())) {
      continue;
    }
    if (sources_.store.HorizonOfLog(id).value_or(store::LogHorizon()).sequence > since) {
      return Fail(ErrorCode::kOverloaded, "the analytical store of {} was made during the backup",
                  container->path());
    }
  }
  return {};
}

// Symbolic links are left out, since nothing in the server follows them.
Status Capture::AddFolder(const std::filesystem::path& folder, const std::string& name) {
  const Result<std::vector<std::string>> entries = FileSystem::Local().List(folder);
  if (!entries && entries.error().code == ErrorCode::kNotFound) return {};
  if (!entries) return std::unexpected(entries.error());
  for (const std::string& entry : *entries) {
    const std::filesystem::path path = folder / entry;
    std::error_code error;
    const auto status = std::filesystem::symlink_status(path, error);
    if (error && error != std::errc::no_such_file_or_directory)
      return FailedCall("examine", path, error.value());
    Status added;
    if (is_directory(status) && entry != "lost+found") {
      added = AddFolder(path, Formatted("{}/{}", name, entry));
    } else if (is_regular_file(status) && !IsUnfinished(entry)) {
      added = AddLocalFile(path, Formatted("{}/{}", name, entry));
    }
    if (!added && added.error().code != ErrorCode::kNotFound) return added;
  }
  return {};
}

Status Capture::AddLocalFile(const std::filesystem::path& file, const std::string& name) {
  const std::filesystem::path link = links_ / std::to_string(contents_.size());
  const bool is_linked = ::link(file.c_str(), link.c_str()) == 0;
  struct stat status{};
  if (::stat((is_linked ? link : file).c_str(), &status) != 0) return FailedCall("examine", file);
  File entry{
      name, static_cast<std::uint64_t>(status.st_size),
      Formatted("{}-{}.{:09}", status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec)};
  if (is_linked) {
    Add(std::move(entry), [link] { return FileSystem::Local().Open(link); });
    return {};
  }
  // It is on another file system, so it is held open instead.
  ASSIGN_OR_RETURN(std::shared_ptr<const ReadableFile> opened, FileSystem::Local().Open(file));
  Add(std::move(entry), [opened = std::move(opened)] { return opened; });
  return {};
}

Status Capture::AddObjects(const std::shared_ptr<lake::ObjectStore>& objects,
                           const std::string& folder) {
  const auto entries = objects->ListEntries(folder);
  if (!entries && entries.error().code == ErrorCode::kNotFound) return {};
  if (!entries) return std::unexpected(entries.error());
  for (const lake::ObjectStore::Entry& entry : *entries) {
    const std::string key = folder.empty() ? entry.name : Formatted("{}/{}", folder, entry.name);
    if (entry.is_folder) {
      RETURN_IF_ERROR(AddObjects(objects, key));
    } else {
      Add({Formatted("{}/{}", WarehouseName(), key), entry.bytes},
          [objects, key] { return objects->Open(key); });
    }
  }
  return {};
}

void Capture::Add(File file, Opener open) {
  manifest_.files.push_back(std::move(file));
  contents_.emplace_back(
      [open = std::move(open)](std::uint64_t offset, std::size_t bytes) -> Result<std::string> {
        ASSIGN_OR_RETURN(const auto opened, open());
        std::string piece(bytes, '\0');
        RETURN_IF_ERROR(opened->ReadAt(offset, piece));
        return piece;
      });
}

Result<std::string> Capture::ReadPiece(std::size_t file, std::size_t piece) const {
  if (file >= contents_.size() || piece >= manifest_.files[file].CountPieces())
    return Fail(ErrorCode::kNotFound, "the snapshot has no such piece");
  const File& entry = manifest_.files[file];
  const std::uint64_t offset = piece * kPieceBytes;
  const Contents& contents = contents_[file];
  auto read = (piece == 0 && contents.check ? contents.check() : Status()).and_then([&] {
    return contents.read(offset, std::min<std::uint64_t>(kPieceBytes, entry.bytes - offset));
  });
  if (read) return read;
  return WithContext(Formatted("cannot back up {}", entry.path), read.error());
}

}  // namespace parallax::backup
