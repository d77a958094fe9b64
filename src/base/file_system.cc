#include "base/file_system.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/format.h"

namespace parallax {
namespace {

using Path = FileSystem::Path;

class LocalWritableFile final : public WritableFile {
 public:
  LocalWritableFile(Descriptor file, Path path) : file_(std::move(file)), path_(std::move(path)) {}

  Status Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return FailedCall("write", path_);
      bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return {};
  }

  Status Sync() override {
    if (::fdatasync(file_.get()) != 0) return FailedCall("sync", path_);
    return {};
  }

 private:
  Descriptor file_;
  Path path_;
};

class LocalReadableFile final : public ReadableFile {
 public:
  LocalReadableFile(Descriptor file, Path path, std::uint64_t size)
      : file_(std::move(file)), path_(std::move(path)), size_(size) {}

  std::uint64_t size() const override { return size_; }

  Status ReadAt(std::uint64_t offset, std::span<char> out) const override {
    while (!out.empty()) {
      const ssize_t read = ::pread(file_.get(), out.data(), out.size(), static_cast<off_t>(offset));
      if (read == 0) return Fail(ErrorCode::kCorruption, "{} is cut short", path_.string());
      if (read < 0 && errno == EINTR) continue;
      if (read < 0) return FailedCall("read", path_);
      offset += read;
      out = out.subspan(read);
    }
    return {};
  }

 private:
  Descriptor file_;
  Path path_;
  std::uint64_t size_;
};

class LocalFileSystem final : public FileSystem {
 public:
  Result<std::unique_ptr<WritableFile>> Create(const Path& path) override {
    ASSIGN_OR_RETURN(Descriptor file, Descriptor::Open(path, O_WRONLY | O_CREAT | O_TRUNC));
    return WritableFileOf(std::move(file), path);
  }

  Result<std::unique_ptr<ReadableFile>> Open(const Path& path) override {
    ASSIGN_OR_RETURN(Descriptor file, Descriptor::Open(path, O_RDONLY));
    return ReadableFileOf(std::move(file), path);
  }

  Status Rename(const Path& from, const Path& to) override {
    if (::rename(from.c_str(), to.c_str()) != 0) return FailedCall("rename", from);
    return {};
  }

  Status Remove(const Path& path) override {
    std::error_code error;
    std::filesystem::remove_all(path, error);
    if (error) return FailedCall("remove", path, error.value());
    return {};
  }

  Result<std::vector<std::string>> List(const Path& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) return FailedCall("list", folder, error.value());
    std::ranges::sort(names);
    return names;
  }

  Status CreateFolder(const Path& folder) override {
    std::error_code ignored;
    const Path parent = std::filesystem::absolute(folder, ignored).parent_path();
    // Whatever made it may have died or failed before its sync, unless it cannot have been us.
    if (std::filesystem::is_directory(folder, ignored))
      return ::access(parent.c_str(), R_OK | W_OK) == 0 ? SyncFolder(parent) : Status();
    RETURN_IF_ERROR(CreateFolder(parent));
    if (::mkdir(folder.c_str(), S_IRWXU) != 0) {
      const int error = errno;
      if (!std::filesystem::is_directory(folder, ignored))
        return FailedCall("create", folder, error);
    }
    return SyncFolder(parent);
  }

  Status SyncFolder(const Path& folder) override {
    ASSIGN_OR_RETURN(const Descriptor file, Descriptor::Open(folder, O_RDONLY | O_DIRECTORY));
    if (::fsync(file.get()) != 0) return FailedCall("sync", folder);
    return {};
  }
};

}  // namespace

Result<std::unique_ptr<ReadableFile>> ReadableFileOf(Descriptor file, const Path& path) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return FailedCall("examine", path);
  return std::make_unique<LocalReadableFile>(std::move(file), path, status.st_size);
}

std::unique_ptr<WritableFile> WritableFileOf(Descriptor file, const Path& path) {
  return std::make_unique<LocalWritableFile>(std::move(file), path);
}

FileSystem& FileSystem::Local() {
  static LocalFileSystem local;
  return local;
}

Result<std::string> FileSystem::ReadWhole(const Path& path) {
  ASSIGN_OR_RETURN(const auto file, Open(path));
  std::string contents(file->size(), '\0');
  RETURN_IF_ERROR(file->ReadAt(0, contents));
  return contents;
}

Status FileSystem::WriteAtomically(const Path& path, std::string_view contents) {
  // Readers of a Delta table pass over names that start with a dot.
  const Path draft = path.parent_path() / Formatted(".{}.draft", path.filename().string());
  ASSIGN_OR_RETURN(const auto file, Create(draft));
  RETURN_IF_ERROR(file->Append(contents));
  RETURN_IF_ERROR(file->Sync());
  RETURN_IF_ERROR(Rename(draft, path));
  return SyncFolder(path.parent_path());
}

}  // namespace parallax
