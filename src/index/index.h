#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "base/result.h"
#include "index/indexes.h"
#include "index/run_folder.h"
#include "index/view.h"

namespace parallax::index {

// The index of one container under one policy. Thread-safe.
//
//   log --Follow--> runs in memory --Flush--> a file --Compact--> fewer files
//
// 1. Entries belong to versions, so a write never looks up what it replaces: it only kills it.
// 2. The runs cover the log from its start, with no gap. The pin is at the end of the files.
// 3. Flush and compaction do their work unlocked, each on runs that nothing else replaces.
// 4. It holds nothing that the log does not, so on any damage it is thrown away and made again.
class Index : public std::enable_shared_from_this<Index> {
 public:
  // Touches no file until it is first used.
  Index(const store::Store& store, store::ContainerId container, Policy policy,
        const IndexOptions& options, std::filesystem::path folder);
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;
  ~Index();  // Removes the files, if Discard was called.

  const Policy& policy() const { return policy_; }

  // True once it has caught up with the log.
  bool is_built() const { return state_ == State::kBuilt; }
  // A young one waits, lest a damaged log make it start again without end.
  bool NeedsReplacing() const;
  bool HasUnflushedChanges() const;
  int PercentBuilt() const;

  // The age of the oldest change that a built index has been unable to keep up with.
  std::chrono::milliseconds Lag() const;

  // Has every write acknowledged before the call. Nothing until it is built, or if it fails.
  std::optional<View> Read();

  // One bounded step, with a flush if one is due. Gives true if there is more.
  bool Follow();

  // Merges files once. Gives true if there was anything to do.
  bool Compact();

  // Returns once no file holds a version that was dead at the call.
  [[nodiscard]] Status Scrub();

  // Ends any merge early. A discarded index also takes its files with it.
  void Stop() { stop_.request_stop(); }
  void Discard();

 private:
  enum class State : std::uint8_t { kUnopened, kBuilding, kBuilt };
  using Time = std::chrono::steady_clock::time_point;

  [[nodiscard]] Result<std::optional<View>> TryRead();

  // These require mutex_.
  [[nodiscard]] Status Open();
  [[nodiscard]] Result<bool> CatchUp(Sequence through);  // One step. True if it got there.
  [[nodiscard]] Status Append(RunPointer run);
  std::size_t UnflushedBytes() const;
  bool IsFull() const;

  [[nodiscard]] Status Flush(bool only_if_due);
  [[nodiscard]] Result<bool> MergeFiles(bool all);
  // Puts one file in the place of some of the current runs.
  [[nodiscard]] Status Replace(std::span<const RunPointer> runs);

  // Notes what a failure calls for: a pause, or a new index.
  void Report(const Error& error);
  bool MayWork() const;

  const store::Store& store_;
  const store::ContainerId container_;
  const Policy policy_;
  const IndexOptions& options_;
  const RunFolder folder_;
  const std::shared_ptr<store::LogPin> pin_;
  const Sequence committed_at_start_;
  const Time started_ = std::chrono::steady_clock::now();

  std::stop_source stop_;
  std::atomic<State> state_ = State::kUnopened;
  std::atomic<bool> is_damaged_ = false;
  std::atomic<bool> is_discarded_ = false;
  std::atomic<Sequence> through_ = 0;
  std::atomic<Timestamp> stopped_short_at_ = Timestamp::max();
  std::atomic<Time> resting_until_;

  std::mutex flush_mutex_;  // Each of these two is taken before mutex_.
  std::mutex compaction_mutex_;
  std::mutex mutex_;
  std::shared_ptr<const Contents> contents_;  // Guarded by mutex_.
  std::size_t frozen_runs_ = 0;  // How many in memory are being flushed. Guarded by mutex_.
  Time unflushed_since_;         // Guarded by mutex_.
};

}  // namespace parallax::index
