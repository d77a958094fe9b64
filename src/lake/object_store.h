#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_system.h"
#include "base/result.h"

namespace parallax::lake {

// Named objects under a prefix of an S3 bucket or an Azure Blob container. A key is a path below
// that prefix. Errors are kNotFound if the store says so, and otherwise kUnavailable. Thread-safe.
class ObjectStore {
 public:
  // Takes s3://BUCKET/PREFIX or az://CONTAINER/PREFIX, and the rest from the environment, as
  // docs/object-storage.md lists it. Credentials must be there, or else in `secret`, as KEY_ID:KEY
  // for S3 or a SAS token for Azure: none is looked for elsewhere. Makes no request.
  [[nodiscard]] static Result<std::unique_ptr<ObjectStore>> Connect(std::string_view uri,
                                                                    std::string_view secret = {});

  // Gives the URI with no final slash, if Connect would take it.
  [[nodiscard]] static Result<std::string> CheckUri(std::string_view uri);

  // A process that may connect must make one before its threads, and keep it past every store.
  struct Libraries {
    Libraries();
    Libraries(const Libraries&) = delete;
    Libraries& operator=(const Libraries&) = delete;
    ~Libraries();
  };

  struct Entry {
    std::string name;
    bool is_folder = false;
    std::uint64_t bytes = 0;
  };

  virtual ~ObjectStore() = default;

  // With no final slash.
  virtual const std::string& uri() const = 0;

  // No reader sees part of the object.
  [[nodiscard]] virtual Status Put(const std::string& key, const ReadableFile& contents) = 0;
  [[nodiscard]] virtual Result<std::unique_ptr<ReadableFile>> Open(const std::string& key) = 0;
  // In no order. An empty `folder` is the prefix itself.
  [[nodiscard]] virtual Result<std::vector<Entry>> ListEntries(const std::string& folder) = 0;
  // As those of FileSystem. Remove also takes away the folders that it leaves empty.
  [[nodiscard]] Result<std::vector<std::string>> List(const std::string& folder);
  [[nodiscard]] virtual Status Remove(const std::string& key) = 0;
};

// Gives `from` to `append` a piece at a time.
[[nodiscard]] Status CopyInPieces(const ReadableFile& from,
                                  const std::function<Status(std::string_view)>& append);

}  // namespace parallax::lake
