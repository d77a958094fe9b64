// This calls the SDK that Arrow's Azure file system is built on. That file system makes an empty
// blob before it writes one, which a Delta reader would take for an empty commit.

#include <algorithm>
#include <stdexcept>

#include <azure/core/http/curl_transport.hpp>
#include <azure/storage/blobs.hpp>

#include "base/format.h"
#include "lake/object_services.h"

namespace parallax::lake {
namespace {

namespace blobs = Azure::Storage::Blobs;

constexpr auto kFirstRetryDelay = std::chrono::milliseconds(50);
constexpr std::uint64_t kSlowestBytesPerSecond = 128 * 1024UZ;

// For one request and its retries. The SDK would wait minutes for a service that does not answer.
Azure::Core::Context Deadline(std::uint64_t bytes = 0) {
  return Azure::Core::Context(std::chrono::system_clock::now() + kSilenceTimeout +
                              std::chrono::seconds(bytes / kSlowestBytesPerSecond));
}

// Calls `action`, which gives a Result. The SDK reports failure by throwing.
template <typename Action>
auto Call(const Action& action) -> decltype(action()) {
  try {
    return action();
  } catch (const Azure::Core::RequestFailedException& error) {
    if (error.StatusCode == Azure::Core::Http::HttpStatusCode::NotFound) {
      return Fail(ErrorCode::kNotFound, "{}", error.ReasonPhrase);
    }
    return ServiceFailure(error.ReasonPhrase.empty() ? error.what() : error.ReasonPhrase);
  } catch (const Azure::Core::OperationCancelledException&) {
    return ServiceFailure("it did not answer in time");
  } catch (const std::exception& error) {
    return ServiceFailure(error.what());
  }
}

class FileBody final : public Azure::Core::IO::BodyStream {
 public:
  explicit FileBody(const ReadableFile& file) : file_(file) {}

  std::int64_t Length() const override { return static_cast<std::int64_t>(file_.size()); }
  void Rewind() override { offset_ = 0; }

 private:
  std::size_t OnRead(std::uint8_t* buffer, std::size_t count,
                     const Azure::Core::Context& /*context*/) override {
    count = std::min<std::uint64_t>(count, file_.size() - offset_);
    const Status read = file_.ReadAt(offset_, {reinterpret_cast<char*>(buffer), count});
    if (!read) throw std::runtime_error(read.error().message);
    offset_ += count;
    return count;
  }

  const ReadableFile& file_;
  std::uint64_t offset_ = 0;
};

class Blob final : public ReadableFile {
 public:
  explicit Blob(const blobs::BlobClient& client)
      : client_(client), size_(client_.GetProperties({}, Deadline()).Value.BlobSize) {}

  std::uint64_t size() const override { return size_; }

  Status ReadAt(std::uint64_t offset, std::span<char> out) const override {
    return Call([&]() -> Status {
      blobs::DownloadBlobOptions options;
      options.Range =
          Azure::Core::Http::HttpRange{static_cast<std::int64_t>(offset), std::ssize(out)};
      const Azure::Core::Context deadline = Deadline(out.size());
      const std::size_t count =
          client_.Download(options, deadline)
              .Value.BodyStream->ReadToCount(reinterpret_cast<std::uint8_t*>(out.data()),
                                             out.size(), deadline);
      if (count != out.size()) return Fail(ErrorCode::kCorruption, "a blob is cut short");
      return {};
    });
  }

 private:
  const blobs::BlobClient client_;
  const std::uint64_t size_;
};

class AzureStore final : public ObjectStore {
 public:
  AzureStore(blobs::BlobContainerClient client, std::string uri, std::string prefix)
      : client_(std::move(client)), uri_(std::move(uri)), prefix_(std::move(prefix)) {}

  const std::string& uri() const override { return uri_; }

  Status Put(const std::string& key, const ReadableFile& contents) override {
    return Call([&] {
      FileBody body(contents);
      client_.GetBlockBlobClient(prefix_ + key).Upload(body, {}, Deadline(contents.size()));
      return Status();
    });
  }

  Result<std::unique_ptr<ReadableFile>> Open(const std::string& key) override {
    return Call([&]() -> Result<std::unique_ptr<ReadableFile>> {
      return std::make_unique<Blob>(client_.GetBlobClient(prefix_ + key));
    });
  }

  Result<std::vector<Entry>> ListEntries(const std::string& folder) override {
    return Call([&]() -> Result<std::vector<Entry>> {
      blobs::ListBlobsOptions options;
      options.Prefix = folder.empty() ? prefix_ : prefix_ + folder + '/';
      const std::size_t start = options.Prefix->size();
      std::vector<Entry> entries;
      for (auto page = client_.ListBlobsByHierarchy("/", options, Deadline()); page.HasPage();
           page.MoveToNextPage(Deadline())) {
        for (const auto& blob : page.Blobs) {
          entries.emplace_back(blob.Name.substr(start), false, blob.BlobSize);
        }
        for (const std::string& inner : page.BlobPrefixes) {
          entries.emplace_back(inner.substr(start, inner.size() - start - 1), true);
        }
      }
      std::erase_if(entries, [](const Entry& entry) { return entry.name.empty(); });
      if (entries.empty()) return Fail(ErrorCode::kNotFound, "{}/{} does not exist", uri_, folder);
      return entries;
    });
  }

  Status Remove(const std::string& key) override {
    return Call([&] {
      blobs::ListBlobsOptions options;
      options.Prefix = prefix_ + key + '/';
      std::vector<std::string> names{prefix_ + key};
      for (auto page = client_.ListBlobs(options, Deadline()); page.HasPage();
           page.MoveToNextPage(Deadline())) {
        for (const auto& blob : page.Blobs) names.push_back(blob.Name);
      }
      // Where folders are real, they must be empty first.
      std::ranges::sort(names, std::greater());
      for (const std::string& name : names)
        client_.GetBlobClient(name).DeleteIfExists({}, Deadline());
      return Status();
    });
  }

 private:
  const blobs::BlobContainerClient client_;
  const std::string uri_;
  const std::string prefix_;  // Empty, or with a final slash.
};

blobs::BlobClientOptions ClientOptions() {
  Azure::Core::Http::CurlTransportOptions transport;
  transport.ConnectionTimeout = kConnectTimeout;
  blobs::BlobClientOptions options;
  options.Transport.Transport = std::make_shared<Azure::Core::Http::CurlTransport>(transport);
  options.Retry.MaxRetries = kRequestRetries;
  options.Retry.RetryDelay = kFirstRetryDelay;
  return options;
}

}  // namespace

Result<std::unique_ptr<ObjectStore>> ConnectToAzure(const std::string& uri, const std::string& root,
                                                    std::string_view secret) {
  ASSIGN_OR_RETURN(const std::string account, RequiredSetting("AZURE_STORAGE_ACCOUNT_NAME"));
  const std::string token =
      secret.empty() ? Setting("AZURE_STORAGE_SAS_TOKEN") : std::string(secret);
  ASSIGN_OR_RETURN(const std::string key,
                   token.empty() ? RequiredSetting("AZURE_STORAGE_ACCOUNT_KEY") : "");
  ASSIGN_OR_RETURN(std::string url, EndpointSetting("AZURE_STORAGE_ENDPOINT"));
  if (url.empty()) url = Formatted("https://{}.blob.core.windows.net", account);
  const std::string container = root.substr(0, root.find('/'));
  url += '/' + container;
  if (!token.empty()) url += token.starts_with('?') ? token : '?' + token;

  return Call([&]() -> Result<std::unique_ptr<ObjectStore>> {
    using Credential = Azure::Storage::StorageSharedKeyCredential;
    return std::make_unique<AzureStore>(
        token.empty() ? blobs::BlobContainerClient(url, std::make_shared<Credential>(account, key),
                                                   ClientOptions())
                      : blobs::BlobContainerClient(url, ClientOptions()),
        uri, (root + '/').substr(container.size() + 1));
  });
}

}  // namespace parallax::lake
