#include "lake/object_store.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include <arrow/filesystem/azurefs.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>

#include "base/limits.h"
#include "base/text.h"
#include "lake/delta_log.h"

namespace parallax::lake {
namespace {

using Files = std::shared_ptr<arrow::fs::FileSystem>;

constexpr std::size_t kPieceBytes = 8 * limits::kMebibyte;
constexpr double kConnectSeconds = 5;
constexpr double kSilentSeconds = 30;

Status Check(const arrow::Status& status) {
  if (status.ok()) return {};
  if (arrow::internal::ErrnoFromStatus(status) == ENOENT) {
    return Fail(ErrorCode::kNotFound, "{}", status.message());
  }
  return Fail(ErrorCode::kUnavailable, "the object store has failed: {}", status.message());
}

// The Azure SDK reports a lost connection by throwing, and Arrow lets that through.
template <typename Action>
auto Call(const Action& action) -> decltype(action()) {
  try {
    return action();
  } catch (const std::exception& error) {
    return arrow::Status::IOError(error.what());
  }
}

template <typename Action>
auto Fetch(const Action& action) -> Result<typename decltype(action())::ValueType> {
  auto result = Call(action);
  RETURN_IF_ERROR(Check(result.status()));
  return std::move(result).ValueUnsafe();
}

class Object final : public ReadableFile {
 public:
  Object(std::shared_ptr<arrow::io::RandomAccessFile> file, std::uint64_t size)
      : file_(std::move(file)), size_(size) {}

  std::uint64_t size() const override { return size_; }

  Status ReadAt(std::uint64_t offset, std::span<char> out) const override {
    ASSIGN_OR_RETURN(const std::int64_t count, Fetch([&] {
                       return file_->ReadAt(static_cast<std::int64_t>(offset), std::ssize(out),
                                            out.data());
                     }));
    if (count != std::ssize(out)) return Fail(ErrorCode::kCorruption, "an object is cut short");
    return {};
  }

 private:
  const std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const std::uint64_t size_;
};

class ArrowObjectStore final : public ObjectStore {
 public:
  ArrowObjectStore(Files files, std::string uri, std::string root)
      : files_(std::move(files)), uri_(std::move(uri)), root_(std::move(root)) {}

  ~ArrowObjectStore() override {
    files_.reset();
    std::ignore = arrow::fs::EnsureS3Finalized();
  }

  const std::string& uri() const override { return uri_; }

  Status Put(const std::string& key, const ReadableFile& contents) override {
    const std::scoped_lock lock(write_mutex_);
    const std::filesystem::path path = PathOf(key);
    if (files_->type_name() == "s3" || path.parent_path().filename() != DeltaLog::kFolderName) {
      return Upload(path, contents);
    }
    // In Azure, Arrow makes an empty blob first, which a reader would take for an empty commit.
    const std::string draft = path.parent_path() / ".upload";
    RETURN_IF_ERROR(Upload(draft, contents));
    RETURN_IF_ERROR(Check(Call([&] { return files_->CopyFile(draft, path); })));
    return Check(Call([&] { return files_->DeleteFile(draft); }));
  }

  Result<std::unique_ptr<ReadableFile>> Open(const std::string& key) override {
    ASSIGN_OR_RETURN(auto file, Fetch([&] { return files_->OpenInputFile(PathOf(key)); }));
    ASSIGN_OR_RETURN(const std::int64_t size, Fetch([&] { return file->GetSize(); }));
    return std::make_unique<Object>(std::move(file), size);
  }

  Result<std::vector<std::string>> List(const std::string& folder) override {
    arrow::fs::FileSelector selector;
    selector.base_dir = PathOf(folder);
    ASSIGN_OR_RETURN(const auto entries, Fetch([&] { return files_->GetFileInfo(selector); }));
    std::vector<std::string> names;
    names.reserve(entries.size());
    for (const arrow::fs::FileInfo& entry : entries) names.push_back(entry.base_name());
    std::ranges::sort(names);
    return names;
  }

  Status Remove(const std::string& key) override {
    const std::scoped_lock lock(write_mutex_);
    ASSIGN_OR_RETURN(const auto entry, Fetch([&] { return files_->GetFileInfo(PathOf(key)); }));
    if (entry.IsDirectory()) return RemoveFolder(key);
    if (entry.IsFile())
      RETURN_IF_ERROR(Check(Call([&] { return files_->DeleteFile(PathOf(key)); })));
    // Arrow keeps a marker for each folder, and the name of a partition's is a value.
    for (auto folder = std::filesystem::path(key).parent_path();
         folder.filename().native().contains('='); folder = folder.parent_path()) {
      const Result<std::vector<std::string>> names = List(folder);
      if (!names && names.error().code == ErrorCode::kNotFound) continue;
      RETURN_IF_ERROR(names);
      if (!names->empty()) break;
      RETURN_IF_ERROR(RemoveFolder(folder));
    }
    return {};
  }

 private:
  std::string PathOf(const std::string& key) const {
    return key.empty() ? root_ : std::format("{}/{}", root_, key);
  }

  Status RemoveFolder(const std::string& key) {
    return Check(Call([&] { return files_->DeleteDir(PathOf(key)); }));
  }

  Status Upload(const std::string& path, const ReadableFile& contents) {
    ASSIGN_OR_RETURN(const auto output, Fetch([&] { return files_->OpenOutputStream(path); }));
    const Status sent = CopyInPieces(contents, [&](std::string_view piece) {
                          return Check(Call([&] { return output->Write(piece); }));
                        }).and_then([&] { return Check(Call([&] { return output->Close(); })); });
    // Otherwise the stream's destructor would make an object of what has been sent.
    if (!sent) std::ignore = Call([&] { return output->Abort(); });
    return sent;
  }

  Files files_;
  const std::string uri_;
  const std::string root_;
  std::mutex write_mutex_;  // Keeps a folder from being removed just as an object is put in it.
};

std::string Setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Result<std::string> RequiredSetting(const char* name) {
  if (std::string value = Setting(name); !value.empty()) return value;
  return Fail(ErrorCode::kInvalidArgument, "a lake in this object store needs {} to be set", name);
}

// Leaves `scheme` and `authority` as they are if the setting is absent.
Status ReadEndpoint(const char* name, std::string& scheme, std::string& authority) {
  const std::string url = Setting(name);
  if (url.empty()) return {};
  if (!url.starts_with("http://") && !url.starts_with("https://")) {
    return Fail(ErrorCode::kInvalidArgument, "{} must start with http:// or https://", name);
  }
  scheme = url.substr(0, url.find(':'));
  authority = Split(url, '/')[2];
  return {};
}

Result<Files> ConnectToS3() {
  // With no need to, the AWS SDK would still ask the virtual machine's metadata address.
  ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  ASSIGN_OR_RETURN(const std::string key_id, RequiredSetting("AWS_ACCESS_KEY_ID"));
  ASSIGN_OR_RETURN(const std::string secret, RequiredSetting("AWS_SECRET_ACCESS_KEY"));
  ASSIGN_OR_RETURN(const std::string region, RequiredSetting("AWS_REGION"));
  RETURN_IF_ERROR(Check(arrow::fs::EnsureS3Initialized()));
  arrow::fs::S3Options options;
  options.ConfigureAccessKey(key_id, secret, Setting("AWS_SESSION_TOKEN"));
  options.region = region;
  options.connect_timeout = kConnectSeconds;
  options.request_timeout = kSilentSeconds;
  options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(3);
  options.background_writes = false;
  options.allow_delayed_open = true;  // A small object then takes one request.
  const Result<Files> files =
      ReadEndpoint("AWS_ENDPOINT_URL", options.scheme, options.endpoint_override).and_then([&] {
        return Fetch([&] { return arrow::fs::S3FileSystem::Make(options); });
      });
  if (!files) std::ignore = arrow::fs::EnsureS3Finalized();
  return files;
}

Result<Files> ConnectToAzure() {
  arrow::fs::AzureOptions options;
  ASSIGN_OR_RETURN(options.account_name, RequiredSetting("AZURE_STORAGE_ACCOUNT_NAME"));
  constexpr const char* kEndpoint = "AZURE_STORAGE_ENDPOINT";
  RETURN_IF_ERROR(
      ReadEndpoint(kEndpoint, options.blob_storage_scheme, options.blob_storage_authority));
  RETURN_IF_ERROR(
      ReadEndpoint(kEndpoint, options.dfs_storage_scheme, options.dfs_storage_authority));
  // Arrow puts the account before an authority that starts with a dot, and otherwise in the path.
  for (std::string* authority : {&options.blob_storage_authority, &options.dfs_storage_authority}) {
    if (authority->starts_with(options.account_name + '.')) {
      authority->erase(0, options.account_name.size());
    }
  }
  options.background_writes = false;
  if (const std::string token = Setting("AZURE_STORAGE_SAS_TOKEN"); !token.empty()) {
    RETURN_IF_ERROR(
        Check(options.ConfigureSASCredential(token.starts_with('?') ? token : '?' + token)));
  } else {
    ASSIGN_OR_RETURN(const std::string key, RequiredSetting("AZURE_STORAGE_ACCOUNT_KEY"));
    RETURN_IF_ERROR(Check(options.ConfigureAccountKeyCredential(key)));
  }
  return Fetch([&] { return arrow::fs::AzureFileSystem::Make(options); });
}

}  // namespace

Result<std::unique_ptr<ObjectStore>> ObjectStore::Connect(std::string_view uri) {
  const bool is_s3 = uri.starts_with("s3://");
  if (!is_s3 && !uri.starts_with("az://")) {
    return Fail(ErrorCode::kUnsupported,
                "a lake at {}:// is not supported: use a folder, s3://BUCKET/PREFIX or "
                "az://CONTAINER/PREFIX",
                Abbreviate(uri.substr(0, uri.find(':'))));
  }
  while (uri.ends_with('/')) uri.remove_suffix(1);
  const std::string_view root = uri.substr(std::min(uri.size(), std::string_view("s3://").size()));
  const auto is_odd = [](std::string_view step) {
    return step.empty() || step == "." || step == "..";
  };
  // The URI is not quoted, since it may hold a secret.
  if (root.find_first_of("@?#%: ") != std::string_view::npos ||
      std::ranges::any_of(Split(root, '/'), is_odd)) {
    return Fail(ErrorCode::kInvalidArgument,
                "the lake's URI takes only a bucket or container and a plain prefix: the endpoint "
                "and the keys come from the environment");
  }
  ASSIGN_OR_RETURN(Files files, is_s3 ? ConnectToS3() : ConnectToAzure());
  return std::make_unique<ArrowObjectStore>(std::move(files), std::string(uri), std::string(root));
}

Status CopyInPieces(const ReadableFile& from,
                    const std::function<Status(std::string_view)>& append) {
  std::string piece;
  for (std::uint64_t offset = 0; offset < from.size(); offset += piece.size()) {
    piece.resize(std::min<std::uint64_t>(kPieceBytes, from.size() - offset));
    RETURN_IF_ERROR(from.ReadAt(offset, piece));
    RETURN_IF_ERROR(append(piece));
  }
  return {};
}

}  // namespace parallax::lake
