#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "api/common/account_key.h"
#include "base/result.h"
#include "document/bson_builder.h"
#include "lang/mongo/stream.h"
#include "mongo/change_stream.h"
#include "mongo/reader.h"

namespace parallax::api::mongo {

inline constexpr std::size_t kMostCursors = 10'000;
inline constexpr std::size_t kMostChangeStreams = 1000;
inline constexpr std::chrono::minutes kCursorTimeout(10);
inline constexpr std::chrono::minutes kSessionTimeout(30);

// A result that is read in batches.
struct Cursor {
  using Duration = std::chrono::steady_clock::duration;

  // Pushes up to `count` documents, and no more than fit in a reply, or in memory. Gives how many.
  // A failure ends the cursor, so only its first batch is ever refused for want of memory.
  [[nodiscard]] Result<std::int64_t> Fill(bson::Builder& batch, std::int64_t count);

  // For `postBatchResumeToken`. Requires a change stream.
  std::string ResumeToken() const;

  // These do not change once it is registered.
  std::string space;    // Such as "shop.orders".
  std::string session;  // The bytes of its session's id, or empty.
  KeyRole owner = KeyRole::kAccount;
  bool lasts_as_session = false;
  std::unique_ptr<parallax::mongo::Reader> reader;         // If `documents` needs one.
  std::unique_ptr<parallax::mongo::ChangeStream> changes;  // Likewise.

  // These are for whoever has borrowed it.
  lang::mongo::StreamPtr documents;
  std::int64_t left = -1;             // Until its limit. Negative if it has none.
  std::optional<Duration> time_left;  // Of its `maxTimeMS`.
  bool has_begun = false;
  bool has_ended = false;
  bson::Value held_over;  // It did not fit in the last batch.
  std::string last_token;

  std::atomic<bool> is_killed = false;
};

using CursorPointer = std::shared_ptr<Cursor>;

// The open cursors of all connections. Thread-safe.
class Cursors {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Choice = std::function<bool(const Cursor&)>;

  // Gives its id, which cannot be guessed.
  [[nodiscard]] Result<std::int64_t> Register(CursorPointer cursor);

  // Nobody else can have the cursor until Return. `check` may refuse it, and leaves it open.
  [[nodiscard]] Result<CursorPointer> Borrow(std::int64_t id,
                                             const std::function<Status(const Cursor&)>& check);
  void Return(std::int64_t id, bool stays_open);

  // These stop a borrower too. The first gives false if there is no such cursor to choose.
  bool Kill(std::int64_t id, const Choice& is_chosen);
  void KillAll(const Choice& is_chosen);

  // Counts the chosen ones as just used.
  void Refresh(const Choice& is_chosen);
  // Closes those that have been idle for too long.
  void Expire(Time now);

  std::size_t size() const;

 private:
  struct Entry {
    CursorPointer cursor;
    Time last_used;
    bool is_borrowed = false;
  };

  void RemoveIf(const std::function<bool(const Entry&)>& is_chosen);
  CursorPointer Remove(std::int64_t id);  // Requires mutex_.

  mutable std::mutex mutex_;
  std::unordered_map<std::int64_t, Entry> entries_;  // Guarded by mutex_.
  std::size_t change_streams_ = 0;                   // Guarded by mutex_.
};

}  // namespace parallax::api::mongo
