#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/file_system.h"
#include "base/result.h"
#include "lake/object_store.h"

namespace parallax::backup {

// Where a server is to be restored. Folders are absolute, and have no final slash.
struct Destination {
  std::filesystem::path data;
  std::string lake;  // As `serve --lake` takes it. A URI requires lake::ObjectStore::Libraries.
};

// Refuses a data folder that is being restored, or whose restore was cut short.
[[nodiscard]] Status CheckIsWhole(const std::filesystem::path& data);

// A destination while it is being filled. Until Finish, a marker in the data folder keeps servers
// out, and lets another restore start again there; so does one in a lake that is elsewhere.
// If it ends before Finish, it removes what it has written. Not thread-safe.
class Site {
 public:
  // Refuses a data folder or a lake that has anything else in it.
  [[nodiscard]] static Result<std::unique_ptr<Site>> Claim(Destination destination);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  const std::filesystem::path& data() const { return destination_.data; }
  std::string lake_location() const;

  // `path` is as in a manifest. The file is durable by the time of Finish.
  using Writer = std::function<Status(WritableFile&)>;
  [[nodiscard]] Status Write(const std::string& path, const Writer& write);

  [[nodiscard]] Status Finish();

 private:
  explicit Site(Destination destination);

  [[nodiscard]] Status ClaimData();
  [[nodiscard]] Status ClaimLake();
  [[nodiscard]] Status ClearLake();
  [[nodiscard]] Status RemoveFromLake(const std::string& name);

  const Destination destination_;
  std::filesystem::path lake_folder_;           // Unless it is in an object store.
  std::unique_ptr<lake::ObjectStore> objects_;  // Otherwise.
  std::optional<Descriptor> marker_;            // Locked, while the data folder is ours to clear.
  bool has_marked_lake_ = false;
};

}  // namespace parallax::backup
