#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <mutex>

#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>

#include "base/format.h"
#include "base/text.h"
#include "lake/object_services.h"

namespace parallax::lake {
namespace {

Status Check(const arrow::Status& status) {
  if (status.ok()) return {};
  if (arrow::internal::ErrnoFromStatus(status) != ENOENT) return ServiceFailure(status.message());
  return Fail(ErrorCode::kNotFound, "{}", status.message());
}

template <typename T>
Result<T> Check(arrow::Result<T> result) {
  RETURN_IF_ERROR(Check(result.status()));
  return std::move(result).ValueUnsafe();
}

class S3Object final : public ReadableFile {
 public:
  S3Object(std::shared_ptr<arrow::io::RandomAccessFile> file, std::uint64_t size)
      : file_(std::move(file)), size_(size) {}

  std::uint64_t size() const override { return size_; }

  Status ReadAt(std::uint64_t offset, std::span<char> out) const override {
    ASSIGN_OR_RETURN(
        const std::int64_t count,
        Check(file_->ReadAt(static_cast<std::int64_t>(offset), std::ssize(out), out.data())));
    if (count != std::ssize(out)) return Fail(ErrorCode::kCorruption, "an object is cut short");
    return {};
  }

 private:
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const std::uint64_t size_;
};

class S3Store final : public ObjectStore {
 public:
  S3Store(std::shared_ptr<arrow::fs::FileSystem> files, std::string uri, std::string root)
      : files_(std::move(files)), uri_(std::move(uri)), root_(std::move(root)) {}

  const std::string& uri() const override { return uri_; }

  Status Put(const std::string& key, const ReadableFile& contents) override {
    const std::scoped_lock lock(write_mutex_);
    ASSIGN_OR_RETURN(const auto output, Check(files_->OpenOutputStream(PathOf(key))));
    const auto append = [&](std::string_view piece) { return Check(output->Write(piece)); };
    const Status sent =
        CopyInPieces(contents, append).and_then([&] { return Check(output->Close()); });
    // Otherwise the stream's destructor would make an object of what has been sent.
    if (!sent) std::ignore = output->Abort();
    return sent;
  }

  Result<std::unique_ptr<ReadableFile>> Open(const std::string& key) override {
    ASSIGN_OR_RETURN(auto file, Check(files_->OpenInputFile(PathOf(key))));
    ASSIGN_OR_RETURN(const std::int64_t size, Check(file->GetSize()));
    return std::make_unique<S3Object>(std::move(file), size);
  }

  Result<std::vector<Entry>> ListEntries(const std::string& folder) override {
    arrow::fs::FileSelector selector;
    selector.base_dir = folder.empty() ? root_ : PathOf(folder);
    ASSIGN_OR_RETURN(const auto found, Check(files_->GetFileInfo(selector)));
    std::vector<Entry> entries;
    entries.reserve(found.size());
    for (const arrow::fs::FileInfo& each : found) {
      entries.emplace_back(each.base_name(), each.IsDirectory(), each.IsFile() ? each.size() : 0);
    }
    return entries;
  }

  Status Remove(const std::string& key) override {
    const std::scoped_lock lock(write_mutex_);
    ASSIGN_OR_RETURN(const auto entry, Check(files_->GetFileInfo(PathOf(key))));
    if (entry.IsDirectory()) return Check(files_->DeleteDir(PathOf(key)));
    if (entry.IsFile()) RETURN_IF_ERROR(Check(files_->DeleteFile(PathOf(key))));
    // Arrow keeps a marker for each folder, and the name of a partition's is a value.
    for (auto folder = std::filesystem::path(key).parent_path();
         folder.filename().native().contains('='); folder = folder.parent_path()) {
      const Result<std::vector<std::string>> names = List(folder);
      if (!names && names.error().code == ErrorCode::kNotFound) continue;
      RETURN_IF_ERROR(names);
      if (!names->empty()) break;
      RETURN_IF_ERROR(Check(files_->DeleteDir(PathOf(folder))));
    }
    return {};
  }

 private:
  std::string PathOf(const std::string& key) const { return Formatted("{}/{}", root_, key); }

  const std::shared_ptr<arrow::fs::FileSystem> files_;
  const std::string uri_;
  const std::string root_;
  std::mutex write_mutex_;  // Keeps a folder from being removed just as an object is put in it.
};

Status SetKeys(arrow::fs::S3Options& options, std::string_view secret) {
  if (secret.empty()) {
    ASSIGN_OR_RETURN(const std::string key_id, RequiredSetting("AWS_ACCESS_KEY_ID"));
    ASSIGN_OR_RETURN(const std::string key, RequiredSetting("AWS_SECRET_ACCESS_KEY"));
    options.ConfigureAccessKey(key_id, key, Setting("AWS_SESSION_TOKEN"));
    return {};
  }
  const std::vector<std::string_view> parts = Split(secret, ':');
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
    return Fail(ErrorCode::kInvalidArgument, "a secret for S3 must have the form KEY_ID:KEY");
  }
  options.ConfigureAccessKey(std::string(parts[0]), std::string(parts[1]));
  return {};
}

}  // namespace

// With no need to, the AWS SDK would still ask the virtual machine's metadata address.
ObjectStore::Libraries::Libraries() { ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1); }

// The AWS SDK cannot be started again once it has been stopped.
ObjectStore::Libraries::~Libraries() {
  if (arrow::fs::IsS3Initialized()) std::ignore = arrow::fs::EnsureS3Finalized();
}

Result<std::unique_ptr<ObjectStore>> ConnectToS3(const std::string& uri, const std::string& root,
                                                 std::string_view secret) {
  ASSIGN_OR_RETURN(const std::string region, RequiredSetting("AWS_REGION"));
  ASSIGN_OR_RETURN(const std::string endpoint, EndpointSetting("AWS_ENDPOINT_URL"));
  RETURN_IF_ERROR(Check(arrow::fs::EnsureS3Initialized()));
  arrow::fs::S3Options options;
  RETURN_IF_ERROR(SetKeys(options, secret));
  options.region = region;
  if (!endpoint.empty()) {
    options.scheme = Split(endpoint, ':')[0];
    options.endpoint_override = Split(endpoint, '/')[2];
  }
  options.connect_timeout = kConnectTimeout.count();
  options.request_timeout = kSilenceTimeout.count();
  options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(kRequestRetries);
  options.background_writes = false;
  options.allow_delayed_open = true;  // A small object then takes one request.
  ASSIGN_OR_RETURN(auto files, Check(arrow::fs::S3FileSystem::Make(options)));
  return std::make_unique<S3Store>(std::move(files), uri, root);
}

}  // namespace parallax::lake
