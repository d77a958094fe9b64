#include "store/synced_files.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/limits.h"
#include "base/packing.h"

namespace parallax::store {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::string_view kSyncedRecord = "SYNCED";

bool IsWriteAheadLog(std::string_view name) { return name.ends_with(".log"); }
bool IsManifest(std::string_view name) { return name.starts_with("MANIFEST-"); }

class RunningHash {
 public:
  RunningHash() { XXH3_64bits_reset(state_.get()); }

  void Add(std::string_view bytes) { XXH3_64bits_update(state_.get(), bytes.data(), bytes.size()); }
  std::uint64_t value() const { return XXH3_64bits_digest(state_.get()); }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(),
                                                                  XXH3_freeState};
};

std::int64_t HashOfRecord(std::string_view entries) {
  return static_cast<std::int64_t>(XXH3_64bits(entries.data(), entries.size()));
}

IOStatus ForRocksDb(const Status& status) {
  if (status) return IOStatus::OK();
  const auto& [code, message, number] = status.error();
  return code == ErrorCode::kCorruption ? IOStatus::Corruption(message)
                                        : IOStatus::IOError(message);
}

}  // namespace

// A log's bytes count once their write is confirmed, and a manifest's once they are synced.
class SyncedFiles::Appender final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  Appender(SyncedFiles& files, std::string name, std::unique_ptr<FSWritableFile> file)
      : FSWritableFileOwnerWrapper(std::move(file)), files_(files), name_(std::move(name)) {}

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    if (*is_closed_) return IOStatus::IOError(name_, "an earlier write to it failed");
    IOStatus status = target()->Append(data, options, debug);
    if (status.ok()) {
      bytes_ += data.size();
      hash_.Add(data.ToStringView());
    }
    if (IsWriteAheadLog(name_)) {
      const std::scoped_lock lock(files_.mutex_);
      files_.pending_ = {name_, {bytes_, hash_.value()}, is_closed_};
    }
    return status;
  }

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*checksum*/,
                  IODebugContext* debug) override {
    return Append(data, options, debug);
  }

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    IOStatus status = target()->Sync(options, debug);
    if (status.ok() && IsManifest(name_)) {
      const std::scoped_lock lock(files_.mutex_);
      files_.synced_[name_] = {bytes_, hash_.value()};
      std::ignore = files_.Save(false);
    }
    return status;
  }

 private:
  SyncedFiles& files_;
  const std::string name_;
  const std::shared_ptr<bool> is_closed_ = std::make_shared<bool>(false);
  std::uint64_t bytes_ = 0;
  RunningHash hash_;
};

void SyncedFiles::Confirm() {
  const std::scoped_lock lock(mutex_);
  const std::optional<Pending> write = std::exchange(pending_, std::nullopt);
  if (!write) return;
  synced_[write->name] = write->written;
  std::ignore = Save(false);
}

// The log keeps its length, which RocksDB will put in the manifest. Recovery passes over zeros.
Status SyncedFiles::TakeBack() {
  const std::scoped_lock lock(mutex_);
  if (!pending_) return {};
  *pending_->is_closed = true;
  const std::filesystem::path path = folder_ / pending_->name;
  ASSIGN_OR_RETURN(const Descriptor log, Descriptor::Open(path, O_WRONLY));
  for (const std::uint64_t bytes : {synced_[pending_->name].bytes, pending_->written.bytes}) {
    if (::ftruncate(log.get(), static_cast<off_t>(bytes)) != 0) return FailedCall("truncate", path);
  }
  if (::fdatasync(log.get()) != 0) return FailedCall("sync", path);
  pending_.reset();
  return {};
}

Status SyncedFiles::Probe(std::uint64_t bytes) {
  std::error_code failure;
  if (std::filesystem::space(folder_, failure).available < bytes) {
    return Fail(ErrorCode::kIo, "the disk of {} is full, and needs {} MB free", folder_.string(),
                (bytes + limits::kMebibyte - 1) / limits::kMebibyte);
  }
  const std::scoped_lock lock(mutex_);
  return Save(true);
}

IOStatus SyncedFiles::LockFile(const std::string& path, const IOOptions& options,
                               rocksdb::FileLock** lock, IODebugContext* debug) {
  if (IOStatus locked = target()->LockFile(path, options, lock, debug); !locked.ok()) return locked;
  const Status loaded = Load();
  if (!loaded) target()->UnlockFile(std::exchange(*lock, nullptr), options, debug);
  return ForRocksDb(loaded);
}

IOStatus SyncedFiles::NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                      std::unique_ptr<rocksdb::FSWritableFile>* file,
                                      IODebugContext* debug) {
  const std::string name = std::filesystem::path(path).filename();
  const bool is_tracked = folder_ / name == path && (IsWriteAheadLog(name) || IsManifest(name));
  IOStatus status = ForRocksDb(is_tracked ? Forget(path) : Status());
  if (status.ok()) status = target()->NewWritableFile(path, options, file, debug);
  if (status.ok() && is_tracked) *file = std::make_unique<Appender>(*this, name, std::move(*file));
  return status;
}

IOStatus SyncedFiles::DeleteFile(const std::string& path, const IOOptions& options,
                                 IODebugContext* debug) {
  const Status forgotten = Forget(path);
  return forgotten ? target()->DeleteFile(path, options, debug) : ForRocksDb(forgotten);
}

Status SyncedFiles::Load() {
  const std::filesystem::path path = folder_ / kSyncedRecord;
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(Descriptor record, Descriptor::Open(path, O_RDWR | O_CREAT));
  ASSIGN_OR_RETURN(const std::string text, parallax::FileSystem::Local().ReadWhole(path));
  Unpacker whole(text);
  const std::string_view entries = whole.Bytes();
  for (Unpacker in(whole.Number() == HashOfRecord(entries) ? entries : ""); !in.empty();) {
    const std::string name(in.Bytes());
    const Prefix prefix{static_cast<std::uint64_t>(in.Number()),
                        static_cast<std::uint64_t>(in.Number())};
    const Status verified = Verify(name, prefix);
    const bool is_missing = !verified && verified.error().code == ErrorCode::kNotFound;
    // A crash can lose one that was not yet in use. RocksDB names one that it needs.
    if (is_missing && IsManifest(name)) continue;
    if (is_missing || (!verified && verified.error().code == ErrorCode::kCorruption)) {
      return Fail(ErrorCode::kCorruption,
                  "{}. Put it back or restore a backup; or remove {} to start with what is left",
                  verified.error().message, path.string());
    }
    RETURN_IF_ERROR(verified);
    synced_[name] = prefix;
  }
  record_.emplace(std::move(record));
  return Save(true);
}

Status SyncedFiles::Verify(const std::string& name, const Prefix& synced) const {
  ASSIGN_OR_RETURN(const auto file, parallax::FileSystem::Local().Open(folder_ / name));
  RunningHash hash;
  std::string piece;
  for (std::uint64_t done = 0; done < synced.bytes; done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(synced.bytes - done, limits::kMebibyte));
    RETURN_IF_ERROR(file->ReadAt(done, piece));
    hash.Add(piece);
  }
  if (synced.bytes == 0 || hash.value() == synced.hash) return {};
  return Fail(ErrorCode::kCorruption, "{} is damaged", (folder_ / name).string());
}

Status SyncedFiles::Forget(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  if (folder_ / path.filename() != path) return {};
  auto entry = synced_.extract(path.filename());
  const Status saved = entry ? Save(true) : Status();
  if (!saved) synced_.insert(std::move(entry));
  return saved;
}

// It is overwritten in place, which needs no room on a full disk.
Status SyncedFiles::Save(bool durably) {
  if (!record_) return {};
  Packer out;
  for (const auto& [name, prefix] : synced_) {
    out.Bytes(name).Number(static_cast<std::int64_t>(prefix.bytes));
    out.Number(static_cast<std::int64_t>(prefix.hash));
  }
  const std::string entries = out.Finish();
  const std::string text = Packer().Bytes(entries).Number(HashOfRecord(entries)).Finish();
  if (::pwrite(record_->get(), text.data(), text.size(), 0) != std::ssize(text) ||
      (durably && ::fdatasync(record_->get()) != 0)) {
    return FailedCall("write", folder_ / kSyncedRecord);
  }
  return {};
}

}  // namespace parallax::store
