#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "sql/activity.h"

namespace parallax::sql {

// The open sessions, for other threads to list and to stop. Thread-safe.
class Registry {
 public:
  // One session's entry, until it is destroyed. Its members are for that session's thread.
  class Seat {
   public:
    Seat(Registry& registry, Activity activity)
        : registry_(registry), activity_(std::move(activity)) {}
    Seat(const Seat&) = delete;
    ~Seat();

    int id() const { return activity_.session_id; }
    const Client& client() const { return activity_.client; }
    Activity Describe() const;

    // `stop` is used to cancel, and at once if the session is over.
    void Begin(std::string_view text, Timestamp now, std::stop_source stop);
    void Show(std::string_view text);  // In place of what Begin was given.
    void End();
    std::stop_token stop_token() const { return stop_.get_token(); }  // Of what has begun.
    void CountRow() {
      rows_.store(rows_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }
    void Update(std::string_view database, int open_transactions);

    // Fails if the session was killed, or the server is stopping.
    [[nodiscard]] Status CheckIsWanted() const;

   private:
    friend class Registry;
    Activity Copy() const;  // Requires the mutex. Gives the text as it is.

    Registry& registry_;
    std::atomic<std::int64_t> rows_ = 0;
    std::atomic<bool> is_killed_ = false;
    // Changed under the registry's mutex.
    Activity activity_;
    std::stop_source stop_{std::nostopstate};
    std::optional<std::stop_callback<std::function<void()>>> on_revocation_;
  };

  // Fills in the id.
  [[nodiscard]] Result<std::unique_ptr<Seat>> Admit(Activity activity);

  std::vector<Activity> List() const;
  [[nodiscard]] Status Cancel(int id);
  [[nodiscard]] Status Kill(std::int64_t id);
  void Shutdown();

 private:
  mutable std::mutex mutex_;
  std::map<std::int64_t, Seat*> seats_;  // Guarded by mutex_.
  int last_id_ = 0;                      // Guarded by mutex_.
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace parallax::sql
