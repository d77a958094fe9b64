#include "lake/object_mirror.h"

#include <algorithm>
#include <array>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <system_error>

#include "base/format.h"
#include "base/lru_cache.h"
#include "base/text.h"
#include "lake/delta_log.h"
#include "lake/table_folder.h"
#include "lake/uploader.h"

namespace parallax::lake {
namespace {

using Path = std::filesystem::path;
using std::chrono::steady_clock;

// After a failure, requests fail at once for this long, and do not each wait for a timeout.
constexpr auto kOutagePause = std::chrono::seconds(2);
constexpr std::string_view kSourceFile = "source";  // The URI that the cache is of.
constexpr std::size_t kParquetTrailerBytes = 8;

bool IsSegment(const Path& key) { return key.filename().native().starts_with("part-"); }
bool IsDraft(const Path& key) { return key.filename().native().starts_with('.'); }

template <typename T>
bool IsMissing(const Result<T>& result) {
  return !result && result.error().code == ErrorCode::kNotFound;
}

// Long ago, if it cannot be told.
Timestamp WriteTimeOf(const Path& file) {
  std::error_code error;
  const auto time = std::filesystem::last_write_time(file, error);
  if (error) return {};
  return std::chrono::floor<Timestamp::duration>(std::chrono::file_clock::to_sys(time));
}

// Calls `on_sync` once the contents are durable.
class OutgoingFile final : public WritableFile {
 public:
  OutgoingFile(std::unique_ptr<WritableFile> file, std::function<Status()> on_sync)
      : file_(std::move(file)), on_sync_(std::move(on_sync)) {}

  Status Append(std::string_view bytes) override { return file_->Append(bytes); }
  Status Sync() override { return file_->Sync().and_then(on_sync_); }

 private:
  const std::unique_ptr<WritableFile> file_;
  const std::function<Status()> on_sync_;
};

// Holds no descriptor, which would keep a dropped copy on the disk.
class SegmentHandle final : public ReadableFile {
 public:
  using Opener = std::function<Result<std::unique_ptr<ReadableFile>>(bool is_for_footer)>;

  SegmentHandle(Opener open, std::uint64_t size) : open_(std::move(open)), size_(size) {}

  std::uint64_t size() const override { return size_; }

  Status ReadAt(std::uint64_t offset, std::span<char> out) const override {
    ASSIGN_OR_RETURN(const auto file, open_(offset + out.size() + kParquetTrailerBytes >= size_));
    return file->ReadAt(offset, out);
  }

 private:
  const Opener open_;
  const std::uint64_t size_;
};

// A segment in the cache. Its file goes when it does.
class CachedCopy {
 public:
  CachedCopy(Path path, const bool& is_closing) : path_(std::move(path)), is_closing_(is_closing) {}
  CachedCopy(const CachedCopy&) = delete;
  ~CachedCopy() {
    if (!is_closing_) std::ignore = FileSystem::Local().Remove(path_);
  }

 private:
  const Path path_;
  const bool& is_closing_;
};

class Mirror final : public ObjectMirror {
 public:
  Mirror(std::unique_ptr<ObjectStore> remote, const LakeOptions& options, const Clock& clock)
      : remote_(std::move(remote)),
        root_(options.folder),
        outbox_(root_ / "outbox"),
        cache_(root_ / "cache"),
        copies_(options.local_copy_bytes),
        outages_(root_ / "outages", options.file_retention),
        uploader_(std::in_place, clock, outages_, std::bind_front(&Mirror::Send, this),
                  std::bind_front(&Mirror::MoveToCache, this)) {}

  ~Mirror() override {
    uploader_.reset();
    is_closing_ = true;
  }

  Status Start() {
    if (disk_.ReadWhole(root_ / kSourceFile) != remote_->uri()) {
      RETURN_IF_ERROR(disk_.Remove(cache_));
      RETURN_IF_ERROR(disk_.CreateFolder(cache_));
      RETURN_IF_ERROR(disk_.WriteAtomically(root_ / kSourceFile, remote_->uri()));
    }
    RETURN_IF_ERROR(VisitFiles(cache_, [this](const Path& key) { Remember(key); }));
    RETURN_IF_ERROR(outages_.Load());
    // What the last run left has been kept from outside readers ever since it was written.
    std::optional<Timestamp> oldest;
    RETURN_IF_ERROR(VisitFiles(outbox_, [&](const Path& key) {
      std::ignore = uploader_->Add(key);
      oldest = std::min(WriteTimeOf(outbox_ / key), oldest.value_or(Timestamp::max()));
    }));
    if (oldest) outages_.Begin(*oldest);
    return {};
  }

  void StartUploads() override { uploader_->Start(); }

  std::string UriOf(const Path& path) const override {
    return path == root_ ? remote_->uri() : Formatted("{}/{}", remote_->uri(), KeyOf(path));
  }
  Status AwaitUploads(Time deadline) override { return uploader_->Await(deadline); }
  std::optional<Timestamp> RetentionCutoff() const override { return uploader_->RetentionCutoff(); }

  Result<std::unique_ptr<WritableFile>> Create(const Path& path) override {
    const std::string key = KeyOf(path);
    ASSIGN_OR_RETURN(auto file, CreateWithFolders(outbox_ / key));
    if (IsDraft(key)) return file;
    return std::make_unique<OutgoingFile>(std::move(file),
                                          [this, key] { return uploader_->Add(key); });
  }

  Status Rename(const Path& from, const Path& to) override {
    const std::string key = KeyOf(to);
    return uploader_->Add(key, [&]() -> Status {
      RETURN_IF_ERROR(disk_.Rename(outbox_ / KeyOf(from), outbox_ / key));
      // The object should not outlive its local name. The caller's own sync will report a failure.
      std::ignore = SyncFolder(to.parent_path());
      return {};
    });
  }

  Status CreateFolder(const Path& /*folder*/) override { return {}; }

  Status SyncFolder(const Path& folder) override {
    const Status synced = disk_.SyncFolder(outbox_ / KeyOf(folder));
    return IsMissing(synced) ? Status() : synced;
  }

  Result<std::unique_ptr<ReadableFile>> Open(const Path& path) override {
    const std::string key = KeyOf(path);
    if (IsSegment(key)) {
      const auto open = [this, key](bool is_for_footer) {
        return is_for_footer ? OpenAnywhere(key) : OpenOrDownload(key);
      };
      ASSIGN_OR_RETURN(const auto file, OpenAnywhere(key));
      return std::make_unique<SegmentHandle>(open, file->size());
    }
    // The lake's identity is read from the store if at all possible, so that a wrong one shows.
    if (!key.contains('/')) {
      auto fresh = Download(key);
      if (fresh) return fresh;
      if (IsMissing(fresh)) return disk_.Open(outbox_ / key);
    }
    return OpenOrDownload(key);
  }

  Result<std::vector<std::string>> ListLocal(const Path& folder) override {
    const std::string key = KeyOf(folder);
    std::set<std::string> names;
    for (const Path& local : {outbox_, cache_}) {
      const auto listed = disk_.List(local / key);
      if (IsMissing(listed)) continue;
      RETURN_IF_ERROR(listed);
      names.insert_range(*listed);
    }
    return std::vector(names.begin(), names.end());
  }

  // During an outage, gives the names that there are on the disk.
  Result<std::vector<std::string>> List(const Path& folder) override {
    ASSIGN_OR_RETURN(const std::vector<std::string> local, ListLocal(folder));
    auto listed = Ask([&] { return remote_->List(KeyOf(folder)); });
    if (local.empty()) return listed;
    std::set<std::string> names(local.begin(), local.end());
    if (listed) names.insert_range(*listed);
    return std::vector(names.begin(), names.end());
  }

  Status Remove(const Path& path) override {
    const std::string key = KeyOf(path);
    RETURN_IF_ERROR(AwaitUploads(Time::max()));  // Among them is the commit that let go of it.
    RETURN_IF_ERROR(
        Ask([&] { return CheckLogOf(key).and_then([&] { return remote_->Remove(key); }); }));
    const std::scoped_lock lock(mutex_);
    IsSegment(key) ? copies_.Erase(key) : copies_.EraseWithPrefix(key + '/');
    for (const Path& local : {outbox_, cache_}) {
      RETURN_IF_ERROR(disk_.Remove(local / key));
      RemoveEmptyPartitions(local, key);
    }
    return {};
  }

 private:
  std::string KeyOf(const Path& path) const {
    const std::string& text = path.native();
    const std::string key = text.substr(std::min(text.size(), root_.native().size() + 1));
    return key.ends_with('/') ? key.substr(0, key.size() - 1) : key;
  }

  // Removes drafts, and gives the key of each other file.
  Status VisitFiles(const Path& folder, const std::function<void(const Path&)>& visit) {
    RETURN_IF_ERROR(disk_.CreateFolder(folder));
    std::vector<Path> files;
    std::error_code error;
    for (std::filesystem::recursive_directory_iterator entry(folder, error);
         !error && entry != end(entry); entry.increment(error)) {
      if (entry->is_regular_file(error)) files.push_back(entry->path());
    }
    if (error) return Fail(ErrorCode::kIo, "cannot list {}: {}", folder.string(), error.message());
    for (const Path& file : files) {
      if (IsDraft(file)) {
        RETURN_IF_ERROR(disk_.Remove(file));
      } else {
        visit(file.lexically_relative(folder));
      }
    }
    return {};
  }

  template <typename Request>
  auto Ask(const Request& request) -> decltype(request()) {
    std::unique_lock lock(mutex_);
    if (steady_clock::now() < paused_until_) return std::unexpected(last_error_);
    lock.unlock();
    auto answer = request();
    if (!answer && answer.error().code == ErrorCode::kUnavailable) {
      lock.lock();
      paused_until_ = steady_clock::now() + kOutagePause;
      last_error_ = answer.error();
    }
    return answer;
  }

  Result<std::unique_ptr<WritableFile>> CreateWithFolders(const Path& path) {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(disk_.CreateFolder(path.parent_path()));
    return disk_.Create(path);
  }

  // A file only ever moves from the outbox to the cache, so looking in that order cannot miss it.
  Result<std::unique_ptr<ReadableFile>> OpenLocal(const std::string& key) {
    if (auto file = disk_.Open(outbox_ / key); !IsMissing(file)) return file;
    const std::scoped_lock lock(mutex_);
    copies_.Find(key);
    return disk_.Open(cache_ / key);
  }

  Result<std::unique_ptr<ReadableFile>> OpenAnywhere(const std::string& key) {
    if (auto file = OpenLocal(key); !IsMissing(file)) return file;
    return Ask([&] { return remote_->Open(key); });
  }

  Result<std::unique_ptr<ReadableFile>> OpenOrDownload(const std::string& key) {
    if (auto file = OpenLocal(key); !IsMissing(file)) return file;
    const std::scoped_lock turn(download_mutexes_[StringHash()(key) % download_mutexes_.size()]);
    if (auto file = OpenLocal(key); !IsMissing(file)) return file;
    return Download(key);
  }

  Result<std::unique_ptr<ReadableFile>> Download(const std::string& key) {
    const Path copy = cache_ / key;
    const Path draft = copy.parent_path() / ('.' + copy.filename().string());
    auto downloaded = Ask([&]() -> Result<std::unique_ptr<ReadableFile>> {
      ASSIGN_OR_RETURN(const auto object, remote_->Open(key));
      ASSIGN_OR_RETURN(const auto file, CreateWithFolders(draft));
      RETURN_IF_ERROR(CopyInPieces(*object, std::bind_front(&WritableFile::Append, file.get())));
      RETURN_IF_ERROR(file->Sync());
      return disk_.Open(draft);
    });
    if (!downloaded || !Adopt(draft, key)) std::ignore = disk_.Remove(draft);
    return downloaded;
  }

  // Before the first change to a table, sees that its log in the object store has no commit that we
  // did not make, as it has if the data folder was restored from a backup.
  Status CheckLogOf(const std::string& key) {
    const std::vector<std::string_view> steps = Split(key, '/');
    if (steps.size() < 3) return {};  // It is not inside a table.
    const std::string log = Formatted("{}/{}/{}", steps[0], steps[1], DeltaLog::kFolderName);
    if (const std::scoped_lock lock(mutex_); checked_logs_.contains(log)) return {};
    ASSIGN_OR_RETURN(const std::vector<std::string> ours, ListLocal(root_ / log));
    if (ours.empty()) return {};
    const Result<std::vector<std::string>> theirs = remote_->List(log);
    if (!IsMissing(theirs)) {
      RETURN_IF_ERROR(theirs);
      const std::int64_t last = DeltaLog::LastVersion(*theirs);
      ASSIGN_OR_RETURN(const bool differs, Differs(log + '/' + DeltaLog::CommitName(last)));
      if (differs || last > DeltaLog::LastVersion(ours)) {
        return Fail(ErrorCode::kCorruption, "the Delta log at {}/{} is newer than the store",
                    remote_->uri(), log);
      }
    }
    const std::scoped_lock lock(mutex_);
    checked_logs_.insert(log);
    return {};
  }

  // True if there is a local copy of this object, with other contents.
  Result<bool> Differs(const std::string& key) {
    const auto read = [](const std::unique_ptr<ReadableFile>& file) {
      std::string contents(file->size(), '\0');
      return file->ReadAt(0, contents).transform([&] { return std::move(contents); });
    };
    const Result<std::string> ours = OpenLocal(key).and_then(read);
    if (IsMissing(ours)) return false;
    RETURN_IF_ERROR(ours);
    ASSIGN_OR_RETURN(const std::string theirs, remote_->Open(key).and_then(read));
    return *ours != theirs;
  }

  Status Send(const std::string& key) {
    RETURN_IF_ERROR(CheckLogOf(key));
    ASSIGN_OR_RETURN(const auto file, disk_.Open(outbox_ / key));
    RETURN_IF_ERROR(remote_->Put(key, *file));
    const std::scoped_lock lock(mutex_);
    paused_until_ = {};
    return {};
  }

  // If it fails, the file stays where it is and is uploaded again at the next start.
  void MoveToCache(const std::string& key) { std::ignore = Adopt(outbox_ / key, key); }

  Status Adopt(const Path& file, const std::string& key) {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(disk_.CreateFolder((cache_ / key).parent_path()));
    RETURN_IF_ERROR(disk_.Rename(file, cache_ / key));
    Remember(key);
    return {};
  }

  // Requires mutex_. Other files are small, and needed to open a table, so they always stay.
  void Remember(const std::string& key) {
    if (!IsSegment(key) || copies_.Find(key) != nullptr) return;
    std::error_code error;
    const std::uintmax_t bytes = std::filesystem::file_size(cache_ / key, error);
    copies_.Put(key, std::make_unique<CachedCopy>(cache_ / key, is_closing_), error ? 0 : bytes);
  }

  FileSystem& disk_ = FileSystem::Local();
  const std::unique_ptr<ObjectStore> remote_;
  const Path root_;
  const Path outbox_;
  const Path cache_;
  std::array<std::mutex, 16> download_mutexes_;  // So that a file is downloaded once.
  bool is_closing_ = false;

  std::mutex mutex_;  // Guards these four, and the existence of local folders.
  LruCache<std::unique_ptr<CachedCopy>> copies_;
  std::set<std::string> checked_logs_;
  Time paused_until_;
  Error last_error_;

  Outages outages_;
  std::optional<Uploader> uploader_;
};

}  // namespace

Result<std::unique_ptr<ObjectMirror>> ObjectMirror::Make(std::unique_ptr<ObjectStore> remote,
                                                         const LakeOptions& options,
                                                         const Clock& clock) {
  auto mirror = std::make_unique<Mirror>(std::move(remote), options, clock);
  RETURN_IF_ERROR(mirror->Start());
  return mirror;
}

}  // namespace parallax::lake
