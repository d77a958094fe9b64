#include "lake/object_store.h"

#include <algorithm>
#include <cstdlib>

#include "base/limits.h"
#include "base/text.h"
#include "lake/object_services.h"

namespace parallax::lake {
namespace {

constexpr std::size_t kTransferPieceBytes = 8 * limits::kMebibyte;
constexpr std::size_t kSchemeBytes = std::string_view("s3://").size();

}  // namespace

std::string Setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Result<std::string> RequiredSetting(const char* name) {
  if (std::string value = Setting(name); !value.empty()) return value;
  return Fail(ErrorCode::kInvalidArgument, "this object store needs {} to be set", name);
}

Result<std::string> EndpointSetting(const char* name) {
  std::string url = Setting(name);
  while (url.ends_with('/')) url.pop_back();
  if (url.empty() || url.starts_with("http://") || url.starts_with("https://")) return url;
  return Fail(ErrorCode::kInvalidArgument, "{} must start with http:// or https://", name);
}

std::unexpected<Error> ServiceFailure(std::string_view cause) {
  return Fail(ErrorCode::kUnavailable, "the object store has failed: {}", cause);
}

Result<std::string> ObjectStore::CheckUri(std::string_view uri) {
  if (!uri.starts_with("s3://") && !uri.starts_with("az://")) {
    return Fail(ErrorCode::kUnsupported,
                "storage at {}:// is not supported: use a folder, s3://BUCKET/PREFIX or "
                "az://CONTAINER/PREFIX",
                Abbreviate(uri.substr(0, uri.find(':'))));
  }
  while (uri.ends_with('/')) uri.remove_suffix(1);
  const std::string_view root = uri.substr(std::min(uri.size(), kSchemeBytes));
  const auto is_odd = [](std::string_view step) {
    return step.empty() || step == "." || step == "..";
  };
  // The URI is not quoted, since it may hold a secret.
  if (root.find_first_of("@?#%: ") != std::string_view::npos ||
      std::ranges::any_of(Split(root, '/'), is_odd)) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "an object store's URI takes only a bucket or container and a plain prefix: the endpoint "
        "and the keys come from the environment");
  }
  return std::string(uri);
}

Result<std::unique_ptr<ObjectStore>> ObjectStore::Connect(std::string_view uri,
                                                          std::string_view secret) {
  ASSIGN_OR_RETURN(const std::string plain, CheckUri(uri));
  const auto connect = plain.starts_with("s3://") ? ConnectToS3 : ConnectToAzure;
  return connect(plain, plain.substr(kSchemeBytes), secret);
}

Result<std::vector<std::string>> ObjectStore::List(const std::string& folder) {
  ASSIGN_OR_RETURN(std::vector<Entry> entries, ListEntries(folder));
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (Entry& entry : entries) names.push_back(std::move(entry.name));
  std::ranges::sort(names);
  return names;
}

Status CopyInPieces(const ReadableFile& from,
                    const std::function<Status(std::string_view)>& append) {
  std::string piece;
  for (std::uint64_t offset = 0; offset < from.size(); offset += piece.size()) {
    piece.resize(std::min<std::uint64_t>(kTransferPieceBytes, from.size() - offset));
    RETURN_IF_ERROR(from.ReadAt(offset, piece));
    RETURN_IF_ERROR(append(piece));
  }
  return {};
}

}  // namespace parallax::lake
