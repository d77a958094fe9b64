#include "import/input.h"

#include <cerrno>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/decoding.h"

namespace parallax::import {
namespace {

std::unexpected<Error> SystemFailure(std::string_view action) {
  return Fail(ErrorCode::kIo, "cannot {}: {}", action, std::generic_category().message(errno));
}

}  // namespace

Result<std::unique_ptr<Input>> Input::Open(const std::string& path, ProgressObserver observer) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY);
  if (descriptor < 0) return SystemFailure("open it");
  return std::unique_ptr<Input>(new Input(descriptor, std::move(observer)));
}

Input::Input(int descriptor, ProgressObserver observer)
    : descriptor_(descriptor), observer_(std::move(observer)), raw_(MakeRawWindow()) {
  struct stat file{};
  if (fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) &&
      lseek(descriptor, 0, SEEK_CUR) == 0) {
    size_ = file.st_size;
  }
  if (IsGzip(raw_)) unzipped_.emplace(Gunzip(raw_));
}

Input::~Input() { close(descriptor_); }

Status Input::Rewind(std::string_view stage) {
  if (!size_) RETURN_IF_ERROR(CopyToTemporaryFile());
  if (lseek(descriptor_, 0, SEEK_SET) != 0) return SystemFailure("rewind it");
  stage_ = stage;
  offset_ = 0;
  raw_ = MakeRawWindow();
  if (unzipped_) unzipped_.emplace(Gunzip(raw_));
  return {};
}

Result<int> Input::OpenForRandomAccess() {
  if (!size_ || unzipped_) RETURN_IF_ERROR(CopyToTemporaryFile());
  RETURN_IF_ERROR(Status(ending_));
  stage_ = "Importing";
  const int copy = dup(descriptor_);
  if (copy < 0) return SystemFailure("open it");
  return copy;
}

void Input::ReportProgress(std::optional<double> fraction) const {
  if (observer_) observer_(stage_, fraction);
}

Window Input::MakeRawWindow() {
  return Window([this](std::span<char> buffer) { return Read(buffer); });
}

Result<std::size_t> Input::Read(std::span<char> buffer) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, buffer.data(), buffer.size()));
  if (count < 0) return SystemFailure("read it");
  if (count == 0) return ending_.transform([] { return 0UZ; });
  offset_ += count;
  ReportProgress(size_.transform([this](std::uint64_t size) {
    return static_cast<double>(offset_) / static_cast<double>(std::max(size, offset_));
  }));
  return count;
}

Status Input::CopyToTemporaryFile() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "parallax-import-XXXXXX";
  if (error) return Fail(ErrorCode::kIo, "cannot use TMPDIR: {}", error.message());
  const int copy = mkstemp(path.data());
  if (copy < 0) return SystemFailure("make a temporary file in TMPDIR");
  unlink(path.c_str());

  stage_ = "Receiving";
  std::uint64_t size = 0;
  for (auto bytes = content().Peek(); !bytes.empty(); bytes = content().Peek()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(copy, bytes.data(), bytes.size()));
    if (count < 0) {
      const auto failure = SystemFailure("write a temporary copy in TMPDIR");
      close(copy);
      return failure;
    }
    content().Skip(count);
    size += count;
  }
  ending_ = content().status();
  close(std::exchange(descriptor_, copy));
  size_ = size;
  unzipped_.reset();
  return {};
}

}  // namespace parallax::import
