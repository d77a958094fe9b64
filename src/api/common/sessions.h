#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "api/common/key.h"
#include "base/clock.h"
#include "base/result.h"

namespace parallax::api {

// What browsers hold in place of keys. A session's token opens the HTTP routes that its key does,
// until it expires or is ended. Only a digest of the token and its key is kept, so the file opens
// nothing, and a session dies with its key. Thread-safe.
class Sessions {
 public:
  static constexpr std::chrono::days kLifetime{7};
  // For each role, so that readers cannot push out the owner. Past it, the oldest ends.
  static constexpr std::size_t kMost = 1000;

  // What it cannot read of the file counts as ended.
  explicit Sessions(std::filesystem::path file);

  // Gives the token. Blocks, as does End.
  std::string Start(const Key& key, Timestamp now);
  [[nodiscard]] Status End(const Key& key, std::string_view token);

  bool Has(const Key& key, std::string_view token, Timestamp now) const;

 private:
  struct Session {
    Timestamp expiry;
    KeyRole role;
    std::string digest;
  };

  Status Save();

  const std::filesystem::path file_;
  std::mutex saving_;  // Taken before mutex_, which is not held while the disk is waited for.
  mutable std::mutex mutex_;
  std::vector<Session> sessions_;  // Oldest first. Guarded by mutex_.
};

}  // namespace parallax::api
