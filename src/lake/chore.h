#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

#include "base/thread_pool.h"
#include "lake/table.h"

namespace parallax::lake {

// One kind of background work on one table. It never runs twice at once. If it fails it says so,
// and is tried again later; if it is slow, it holds up only the one thread.
class Chore : public std::enable_shared_from_this<Chore> {
 public:
  using Work = Result<bool> (Table::*)();  // Gives true if there is more, even with no new change.

  Chore(std::string_view verb, std::shared_ptr<Table> table, Work work)
      : verb_(verb), table_(std::move(table)), work_(work) {}

  // Gives false if there is nothing to do until the container next changes.
  // Call it from one thread only.
  bool StartIfNeeded(ThreadPool& threads);

 private:
  void Run(store::Sequence last_change);

  const std::string_view verb_;
  const std::shared_ptr<Table> table_;
  const Work work_;

  std::atomic<bool> is_running_ = false;  // Run owns the members below while this is set.
  std::optional<store::Sequence> finished_through_;
  std::chrono::steady_clock::time_point resting_until_;
};

}  // namespace parallax::lake
