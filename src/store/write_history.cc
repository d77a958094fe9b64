#include "store/write_history.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <optional>
#include <system_error>
#include <vector>

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include "base/format.h"
#include "base/log.h"
#include "base/packing.h"
#include "base/text.h"

namespace parallax::store {
namespace {

constexpr auto kLongestHold = std::chrono::days(35);

std::optional<std::uint64_t> NumberOfWriteAheadFile(const std::filesystem::path& file) {
  if (file.extension() != ".log") return std::nullopt;
  return ParseNumber<std::uint64_t>(file.stem().native());
}

Result<std::vector<std::string>> ListIfAny(FileSystem& files, const std::filesystem::path& folder) {
  auto names = files.List(folder);
  if (!names && names.error().code == ErrorCode::kNotFound) return std::vector<std::string>();
  return names;
}

class DivertingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  DivertingFileSystem(const rocksdb::Env& base, WriteHistory& history)
      : FileSystemWrapper(base.GetFileSystem()), history_(history) {}

  const char* Name() const override { return "DivertingFileSystem"; }

  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    if (history_.Adopt(name)) return rocksdb::IOStatus::OK();
    return target()->DeleteFile(name, options, debug);
  }

 private:
  WriteHistory& history_;
};

}  // namespace

WriteHistory::WriteHistory(const StoreOptions& options)
    : options_(options),
      files_(*options.file_system),
      archive_(options.folder / "archive"),
      holds_folder_(options.folder / "holds"),
      environment_(rocksdb::NewCompositeEnv(std::make_shared<DivertingFileSystem>(
          options.environment != nullptr ? *options.environment : *rocksdb::Env::Default(),
          *this))) {}

WriteHistory::~WriteHistory() = default;

// It changes nothing, since another process may yet turn out to have the store open.
Result<std::unique_ptr<WriteHistory>> WriteHistory::Open(const StoreOptions& options) {
  std::unique_ptr<WriteHistory> history(new WriteHistory(options));
  FileSystem& files = history->files_;
  ASSIGN_OR_RETURN(const auto holds, ListIfAny(files, history->holds_folder_));
  for (const std::string& name : holds) {
    if (name.starts_with('.')) continue;
    ASSIGN_OR_RETURN(const std::string text, files.ReadWhole(history->holds_folder_ / name));
    Unpacker fields(text);
    history->holds_[name] = {static_cast<std::uint64_t>(fields.Number()),
                             Timestamp(std::chrono::milliseconds(fields.Number()))};
  }
  ASSIGN_OR_RETURN(const auto kept, ListIfAny(files, history->archive_));
  for (const std::string& name : kept) {
    ASSIGN_OR_RETURN(const auto file, files.Open(history->archive_ / name));
    if (const auto number = NumberOfWriteAheadFile(name)) history->sizes_[*number] = file->size();
  }
  return history;
}

void WriteHistory::Hold(const std::string& name, std::uint64_t first_file) {
  const std::scoped_lock lock(mutex_);
  holds_[name] = {first_file, options_.clock->Now()};
}

void WriteHistory::Release(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  holds_.erase(name);
  std::ignore = RemoveUnwanted();  // The next file that RocksDB gives up brings another try.
}

Status WriteHistory::Keep(const std::string& name, const std::string& lasting_name) {
  const std::scoped_lock lock(mutex_);
  const auto found = holds_.find(name);
  if (found == holds_.end() || options_.history_bytes == 0) return {};
  const Claim claim = found->second;
  Packer fields;
  fields.Number(static_cast<std::int64_t>(claim.first_file));
  fields.Number(claim.made.time_since_epoch().count());
  RETURN_IF_ERROR(files_.CreateFolder(holds_folder_));
  RETURN_IF_ERROR(files_.WriteAtomically(holds_folder_ / lasting_name, fields.Finish()));
  holds_.erase(found);
  holds_[lasting_name] = claim;
  return RemoveUnwanted();
}

bool WriteHistory::IsHeld(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return holds_.contains(name);
}

Status WriteHistory::Erase() {
  const std::scoped_lock lock(mutex_);
  if (holds_.empty() && sizes_.empty()) return {};
  RETURN_IF_ERROR(files_.Remove(holds_folder_));
  holds_.clear();
  return RemoveUnwanted().and_then([&] { return files_.SyncFolder(options_.folder); });
}

bool WriteHistory::Adopt(const std::filesystem::path& file) {
  const std::optional<std::uint64_t> number = NumberOfWriteAheadFile(file);
  if (!number || file.parent_path().filename() != options_.folder.filename()) return false;
  const std::scoped_lock lock(mutex_);
  const auto move = [&]() -> Status {
    ASSIGN_OR_RETURN(const auto opened, files_.Open(file));
    RETURN_IF_ERROR(files_.CreateFolder(archive_));
    RETURN_IF_ERROR(files_.Rename(file, archive_ / file.filename()));
    sizes_[*number] = opened->size();
    return {};
  };
  const bool is_wanted = *number >= FirstWanted();
  const Status moved = is_wanted ? move() : Status();
  for (const Status& status : {moved, StayWithinBounds()}) {
    if (!status) log::Warning("cannot keep the writes for backups: " + status.error().message);
  }
  return is_wanted && moved;
}

std::uint64_t WriteHistory::FirstWanted() const {
  std::uint64_t first = std::numeric_limits<std::uint64_t>::max();
  for (const auto& [name, claim] : holds_) first = std::min(first, claim.first_file);
  return first;
}

Status WriteHistory::RemoveUnwanted() {
  while (!sizes_.empty() && sizes_.begin()->first < FirstWanted()) {
    RETURN_IF_ERROR(files_.Remove(archive_ / Formatted("{:06}.log", sizes_.begin()->first)));
    sizes_.erase(sizes_.begin());
  }
  return {};
}

Status WriteHistory::StayWithinBounds() {
  while (true) {
    RETURN_IF_ERROR(RemoveUnwanted());
    if (holds_.empty()) return {};
    std::uint64_t bytes = 0;
    for (const auto& [number, size] : sizes_) bytes += size;
    std::error_code unknown;  // It then gives the largest number.
    const std::uint64_t room = std::min<std::uint64_t>(
        options_.history_bytes, std::filesystem::space(options_.folder, unknown).available);
    const auto oldest = std::ranges::min_element(
        holds_, {}, [](const auto& hold) { return hold.second.first_file; });
    const Timestamp made = oldest->second.made;
    if (bytes <= room && options_.clock->Now() - made < kLongestHold) return {};
    log::Warning(Formatted(
        "the writes since the backup of {:%FT%T}Z are no longer kept, since {}: no time between "
        "that backup and the next can be restored",
        made, bytes > room ? "they outgrew --backup-history or the free space" : "it is too old"));
    RETURN_IF_ERROR(files_.Remove(holds_folder_ / oldest->first));
    holds_.erase(oldest);
  }
}

}  // namespace parallax::store
