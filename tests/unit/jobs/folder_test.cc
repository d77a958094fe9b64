#include "jobs/archive/folder.h"

#include <gtest/gtest.h>

#include "storage/fragile_disk.h"
#include "support/check.h"

namespace parallax::jobs::archive {
namespace {

using test::Must;

// Calls `before` ahead of every change to a name, which fails if that gives false.
class WatchedFiles final : public FileSystem {
 public:
  WatchedFiles(FileSystem& files, std::function<bool()> before)
      : files_(files), before_(std::move(before)) {}

  Result<std::unique_ptr<WritableFile>> Create(const Path& path) override {
    return Step().and_then([&] { return files_.Create(path); });
  }
  Result<std::unique_ptr<ReadableFile>> Open(const Path& path) override {
    return files_.Open(path);
  }
  Status Rename(const Path& from, const Path& to) override {
    return Step().and_then([&] { return files_.Rename(from, to); });
  }
  Status Remove(const Path& path) override {
    return Step().and_then([&] { return files_.Remove(path); });
  }
  Result<std::vector<std::string>> List(const Path& folder) override { return files_.List(folder); }
  Status CreateFolder(const Path& folder) override {
    return Step().and_then([&] { return files_.CreateFolder(folder); });
  }
  Status SyncFolder(const Path& folder) override {
    return Step().and_then([&] { return files_.SyncFolder(folder); });
  }

 private:
  Status Step() { return before_() ? Status() : Fail(ErrorCode::kIo, "the disk failed"); }

  FileSystem& files_;
  std::function<bool()> before_;
};

constexpr std::string_view kChanges = "abcdef";

// Commits the changes one at a time, two to a file, until a call fails.
Status CommitAll(Folder& folder, std::size_t& committed) {
  ASSIGN_OR_RETURN(const Checkpoint start, folder.Open());
  for (std::size_t next = start.sequence; next < kChanges.size(); committed = ++next) {
    const std::size_t first = std::max<std::size_t>(start.sequence, next / 2 * 2);
    RETURN_IF_ERROR(folder.Commit({next + 1}, std::to_string(first), [&](auto file) {
      return file->Append(kChanges.substr(first, next + 1 - first)).and_then([&] {
        return file->Sync();
      });
    }));
  }
  return {};
}

std::string Contents(const std::filesystem::path& path) {
  std::string contents;
  for (const std::string& name : Must(FileSystem::Local().List(path))) {
    if (std::isdigit(name.front()) != 0)
      contents += Must(FileSystem::Local().ReadWhole(path / name));
  }
  return contents;
}

TEST(Folder, FilesMatchTheCheckpointWhereverThePowerOrTheDiskFails) {
  for (int failing_call = 0;; ++failing_call) {
    const test::TemporaryFolder root;
    const test::TemporaryFolder after_cut;
    test::FragileDisk disk(root.path());
    int calls = 0;
    WatchedFiles files(disk.file_system(), [&] { return calls++ != failing_call; });
    Folder folder(files, root.path() / "f", 1);
    std::size_t committed = 0;
    if (CommitAll(folder, committed)) {
      EXPECT_GT(failing_call, 30);
      break;
    }

    disk.CopyAfterPowerCut(after_cut.path(), 0);
    const Checkpoint recovered =
        Must(Folder(FileSystem::Local(), after_cut.path() / "f", 1).Open());
    EXPECT_GE(recovered.sequence, committed);
    EXPECT_EQ(Contents(after_cut.path() / "f"), kChanges.substr(0, recovered.sequence));

    Must(CommitAll(folder, committed));
    EXPECT_EQ(Contents(root.path() / "f"), kChanges);
  }
}

}  // namespace
}  // namespace parallax::jobs::archive
