#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "api/common/key.h"
#include "api/common/sessions.h"
#include "base/result.h"

namespace parallax::api {

// The account's keys: a primary and a secondary, so that clients can use one while the other is
// regenerated. Each has a read-only key, which is derived from it and gives no way back to it.
//
// Thread-safe, and readers take no lock: a Key stays where it is for as long as this object lives,
// even once it has been revoked.
class AccountKey {
 public:
  // Those that users are given.
  static constexpr std::array kNames = {KeyName::kPrimary, KeyName::kPrimaryReadOnly,
                                        KeyName::kSecondary, KeyName::kSecondaryReadOnly};

  // Reads the keys in the data folder, and makes any that it lacks. With a `fixed` primary key,
  // there is no secondary, and nothing is read, stored or regenerated.
  [[nodiscard]] static Result<std::unique_ptr<AccountKey>> Open(
      const std::filesystem::path& data_folder, std::string_view fixed = {});

  explicit AccountKey(const std::filesystem::path& data_folder)  // For Open.
      : folder_(data_folder), sessions_(data_folder / "sessions") {}

  // Null only for a secondary key that does not exist.
  const Key* Get(KeyName name) const { return current_[std::to_underlying(name)]; }

  // The first of kNames that `is_wanted`, or null.
  const Key* FindIf(const auto& is_wanted) const {
    for (const KeyName name : kNames) {
      if (const Key* key = Get(name); key != nullptr && is_wanted(*key)) return key;
    }
    return nullptr;
  }

  // The one that a client has sent as its password, or null.
  const Key* Find(std::string_view password) const;

  // Replaces the primary or the secondary key, with its read-only key. When it returns, the new
  // ones are on disk and the old ones are revoked.
  [[nodiscard]] Status Regenerate(KeyName name);

  // The same, with the keys of another server, for each that differs. `secondary` may be empty.
  [[nodiscard]] Status Adopt(std::string_view primary, std::string_view secondary);

  Sessions& sessions() const { return sessions_; }

 private:
  // These take kPrimary or kSecondary, and require mutex_ once others can see the object.
  Status Load(KeyName name);
  Status Replace(KeyName name, std::string_view text);
  void Publish(KeyName name, std::string_view text);

  void Add(KeyName name, std::string text, std::string bytes, std::stop_token revoked);

  const std::filesystem::path folder_;
  bool is_fixed_ = false;
  std::array<std::atomic<const Key*>, kNames.size() + 1> current_{};
  mutable Sessions sessions_;

  std::mutex mutex_;
  std::deque<Key> all_;                       // Guarded by mutex_.
  std::array<std::stop_source, 2> revokers_;  // Of the primary and secondary. Guarded by mutex_.
};

}  // namespace parallax::api
