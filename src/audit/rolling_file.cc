#include "audit/rolling_file.h"

#include <algorithm>
#include <ranges>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include "base/file_system.h"
#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"

namespace parallax::audit {

std::filesystem::path RollingFile::PathOf(int age) const {
  return stem_.string() + (age == 0 ? ".jsonl" : Formatted(".{}.jsonl", age));
}

Status RollingFile::Append(std::string_view line, bool is_synced) {
  std::unique_lock lock(mutex_);
  if (Status written = Write(line); !written) {
    file_ = nullptr;
    return written;
  }
  const std::shared_ptr<const Descriptor> file = file_;
  lock.unlock();
  if (is_synced && ::fdatasync(file->get()) != 0) return FailedCall("sync", PathOf(0));
  return {};
}

Status RollingFile::Write(std::string_view line) {
  if (file_ == nullptr) RETURN_IF_ERROR(Open());
  if (size_ > 0 && size_ + line.size() > file_bytes_) RETURN_IF_ERROR(Roll());
  size_ += line.size();
  while (!line.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file_->get(), line.data(), line.size()));
    if (written < 0) return FailedCall("write", PathOf(0));
    line.remove_prefix(written);
  }
  return {};
}

Status RollingFile::Open() {
  RETURN_IF_ERROR(FileSystem::Local().CreateFolder(stem_.parent_path()));
  ASSIGN_OR_RETURN(Descriptor file, Descriptor::Open(PathOf(0), O_RDWR | O_CREAT | O_APPEND));
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  char last = '\n';
  if (size < 0 || (size > 0 && ::pread(file.get(), &last, 1, size - 1) != 1))
    return FailedCall("read", PathOf(0));
  // A line that was cut short must not swallow the next.
  if (last != '\n' && ::write(file.get(), "\n", 1) != 1) return FailedCall("write", PathOf(0));
  if (size == 0) RETURN_IF_ERROR(FileSystem::Local().SyncFolder(stem_.parent_path()));
  size_ = size + (last != '\n' ? 1 : 0);
  file_ = std::make_shared<const Descriptor>(std::move(file));
  return {};
}

Status RollingFile::Roll() {
  // Only as far as the first gap, so that a roll that fails part of the way loses no more next
  // time.
  int gap = 1;
  for (std::error_code ignored; gap < kFiles - 1 && std::filesystem::exists(PathOf(gap), ignored);)
    ++gap;
  for (int age = gap; age > 0; --age) {
    Status moved = FileSystem::Local().Rename(PathOf(age - 1), PathOf(age));
    if (!moved && moved.error().code != ErrorCode::kNotFound) return moved;
  }
  return Open();
}

Result<std::vector<std::string>> RollingFile::Last(std::size_t count) const {
  // All are opened at one moment, since their names move.
  std::vector<std::unique_ptr<ReadableFile>> files;
  std::unique_lock lock(mutex_);
  for (int age = 0; age < kFiles; ++age) {
    auto file = FileSystem::Local().Open(PathOf(age));
    if (!file && file.error().code == ErrorCode::kNotFound) continue;
    ASSIGN_OR_RETURN(files.emplace_back(), std::move(file));
  }
  lock.unlock();

  std::vector<std::string> lines;
  document::Parser parser;
  for (const auto& file : files) {
    if (lines.size() == count) break;
    std::string text(file->size(), '\0');
    RETURN_IF_ERROR(file->ReadAt(0, text));
    for (const std::string_view line : std::views::reverse(Split(text, '\n'))) {
      if (lines.size() < count && parser.ParseObject(line)) lines.emplace_back(line);
    }
  }
  std::ranges::reverse(lines);
  return lines;
}

}  // namespace parallax::audit
