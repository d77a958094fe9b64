#include "storage/fragile_disk.h"

#include <fstream>
#include <map>
#include <mutex>

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include "support/check.h"

namespace parallax::test {

using Path = std::filesystem::path;

// Mirrors every write, and does the syncing itself, so the real disk never has to.
class FragileDisk::Ledger {
 public:
  struct File {
    std::string bytes;
    std::size_t synced = 0;
    std::string name;
  };
  using Handle = std::shared_ptr<File>;

  explicit Ledger(Path root) : root_(std::move(root)) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root_)) {
      // SYNCED is written behind this disk's back, and the store may lose it in any crash.
      if (entry.is_directory() || entry.path().filename() == "SYNCED") continue;
      std::string bytes = Must(FileSystem::Local().ReadWhole(entry.path()));
      const std::size_t size = bytes.size();
      names_[entry.path()] = std::make_shared<File>(std::move(bytes), size);
    }
    durable_names_ = names_;
  }

  Handle Create(const Path& path) {
    const std::scoped_lock lock(mutex_);
    return names_[path] = std::make_shared<File>("", 0, path);
  }

  void Append(File& file, std::string_view bytes) {
    const std::scoped_lock lock(mutex_);
    file.bytes += bytes;
  }

  void Sync(File& file) {
    const std::scoped_lock lock(mutex_);
    if (ignored_suffix_.empty() || !file.name.ends_with(ignored_suffix_))
      file.synced = file.bytes.size();
  }

  void Rename(const Path& from, const Path& to) {
    const std::scoped_lock lock(mutex_);
    names_[to] = names_.extract(from).mapped();
  }

  // A removal may reach the disk at any time, and at once is the worst case.
  void Remove(const Path& path) {
    const std::scoped_lock lock(mutex_);
    const auto is_within = [&](const auto& entry) {
      return entry.first == path || entry.first.native().starts_with(path.native() + "/");
    };
    std::erase_if(names_, is_within);
    std::erase_if(durable_names_, is_within);
  }

  void SyncFolder(const Path& folder) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(durable_names_,
                  [&](const auto& entry) { return entry.first.parent_path() == folder; });
    for (const auto& [path, file] : names_) {
      if (path.parent_path() == folder) durable_names_[path] = file;
    }
  }

  void CopyDurable(const Path& folder, std::size_t torn_bytes) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [path, file] : durable_names_) {
      const Path copy = folder / path.lexically_relative(root_);
      std::filesystem::create_directories(copy.parent_path());
      std::ofstream(copy) << std::string_view(file->bytes).substr(0, file->synced + torn_bytes);
    }
  }

  void IgnoreSyncsOf(std::string suffix) {
    const std::scoped_lock lock(mutex_);
    ignored_suffix_ = std::move(suffix);
  }

 private:
  const Path root_;
  std::mutex mutex_;
  std::map<Path, Handle> names_;
  std::map<Path, Handle> durable_names_;
  std::string ignored_suffix_;
};

class FragileDisk::OurFiles final : public FileSystem {
 public:
  explicit OurFiles(Ledger& ledger) : ledger_(ledger) {}

  Result<std::unique_ptr<WritableFile>> Create(const Path& path) override {
    RETURN_IF_ERROR(Before("create", path));
    ASSIGN_OR_RETURN(auto real, Local().Create(path));
    return std::make_unique<Writer>(*this, path, std::move(real));
  }
  Status Rename(const Path& from, const Path& to) override {
    RETURN_IF_ERROR(Before("rename", from));
    return Local().Rename(from, to).transform([&] { ledger_.Rename(from, to); });
  }
  Status Remove(const Path& path) override {
    RETURN_IF_ERROR(Before("remove", path));
    ledger_.Remove(path);
    return Local().Remove(path);
  }
  Status SyncFolder(const Path& folder) override {
    return Before("sync folder", folder).transform([&] { ledger_.SyncFolder(folder); });
  }
  Result<std::unique_ptr<ReadableFile>> Open(const Path& path) override {
    return Before("open", path).and_then([&] { return Local().Open(path); });
  }
  Result<std::vector<std::string>> List(const Path& folder) override {
    return Before("list", folder).and_then([&] { return Local().List(folder); });
  }
  Status CreateFolder(const Path& folder) override {
    return Before("create folder", folder).and_then([&] { return Local().CreateFolder(folder); });
  }

  Hook hook;

 private:
  struct Writer final : WritableFile {
    Writer(OurFiles& owner, Path where, std::unique_ptr<WritableFile> opened)
        : files(owner),
          path(std::move(where)),
          file(files.ledger_.Create(path)),
          real(std::move(opened)) {}

    Status Append(std::string_view bytes) override {
      if (file->bytes.empty()) RETURN_IF_ERROR(files.Before("append", path));
      files.ledger_.Append(*file, bytes);
      return real->Append(bytes);
    }
    Status Sync() override {
      return files.Before("sync", path).transform([&] { files.ledger_.Sync(*file); });
    }

    OurFiles& files;
    Path path;
    Ledger::Handle file;
    std::unique_ptr<WritableFile> real;
  };

  Status Before(std::string_view call, const Path& path) const {
    return hook ? hook(call, path) : Status();
  }

  Ledger& ledger_;
};

class FragileDisk::RocksFiles final : public rocksdb::FileSystemWrapper {
 public:
  using Context = rocksdb::IODebugContext;
  using IOStatus = rocksdb::IOStatus;
  using Options = rocksdb::IOOptions;

  explicit RocksFiles(Ledger& ledger)
      : FileSystemWrapper(rocksdb::FileSystem::Default()), ledger_(ledger) {}

  const char* Name() const override { return "FragileDisk"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           Context* context) override {
    IOStatus status = target()->NewWritableFile(path, options, file, context);
    if (status.ok())
      *file = std::make_unique<Writer>(ledger_, ledger_.Create(path), std::move(*file));
    return status;
  }
  IOStatus RenameFile(const std::string& from, const std::string& to, const Options& options,
                      Context* context) override {
    IOStatus status = target()->RenameFile(from, to, options, context);
    if (status.ok()) ledger_.Rename(from, to);
    return status;
  }
  IOStatus DeleteFile(const std::string& path, const Options& options, Context* context) override {
    ledger_.Remove(path);
    return target()->DeleteFile(path, options, context);
  }
  IOStatus NewDirectory(const std::string& path, const Options& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* folder,
                        Context* /*context*/) override {
    *folder = std::make_unique<Folder>(ledger_, path);
    return IOStatus::OK();
  }

 private:
  struct Writer final : rocksdb::FSWritableFileOwnerWrapper {
    Writer(Ledger& owner, Ledger::Handle handle, std::unique_ptr<rocksdb::FSWritableFile> real)
        : FSWritableFileOwnerWrapper(std::move(real)), ledger(owner), file(std::move(handle)) {}

    IOStatus Append(const rocksdb::Slice& bytes, const Options& options,
                    Context* context) override {
      ledger.Append(*file, bytes.ToStringView());
      return target()->Append(bytes, options, context);
    }
    IOStatus Append(const rocksdb::Slice& bytes, const Options& options,
                    const rocksdb::DataVerificationInfo& /*checksum*/, Context* context) override {
      return Append(bytes, options, context);
    }
    IOStatus Sync(const Options& /*options*/, Context* /*context*/) override {
      ledger.Sync(*file);
      return IOStatus::OK();
    }
    IOStatus Fsync(const Options& options, Context* context) override {
      return Sync(options, context);
    }

    Ledger& ledger;
    Ledger::Handle file;
  };

  struct Folder final : rocksdb::FSDirectory {
    Folder(Ledger& owner, Path where) : ledger(owner), path(std::move(where)) {}

    IOStatus Fsync(const Options& /*options*/, Context* /*context*/) override {
      ledger.SyncFolder(path);
      return IOStatus::OK();
    }
    IOStatus Close(const Options& /*options*/, Context* /*context*/) override {
      return IOStatus::OK();
    }

    Ledger& ledger;
    Path path;
  };

  Ledger& ledger_;
};

FragileDisk::FragileDisk(const Path& root)
    : ledger_(std::make_unique<Ledger>(root)),
      file_system_(std::make_unique<OurFiles>(*ledger_)),
      environment_(rocksdb::NewCompositeEnv(std::make_shared<RocksFiles>(*ledger_))) {}

FragileDisk::~FragileDisk() = default;

FileSystem& FragileDisk::file_system() { return *file_system_; }
rocksdb::Env& FragileDisk::environment() { return *environment_; }

void FragileDisk::CopyAfterPowerCut(const Path& folder, std::size_t torn_bytes) {
  ledger_->CopyDurable(folder, torn_bytes);
}

void FragileDisk::BeforeEachCall(Hook hook) { file_system_->hook = std::move(hook); }

void FragileDisk::IgnoreSyncsOf(std::string suffix) { ledger_->IgnoreSyncsOf(std::move(suffix)); }

}  // namespace parallax::test
