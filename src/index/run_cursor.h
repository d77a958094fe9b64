#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "index/run.h"
#include "index/run_format.h"

namespace parallax::index {

// A place in one run. After a failure it has no entry, and status() says why. Not thread-safe.
// Must not outlive the run.
class RunCursor {
 public:
  explicit RunCursor(const Run& run) : run_(run) {}
  RunCursor(const RunCursor&) = delete;
  RunCursor& operator=(const RunCursor&) = delete;
  ~RunCursor() = default;

  // Null if it is past either end. Valid until the cursor moves.
  const Entry* entry() const { return at_ < count_ ? &entries_[at_] : nullptr; }
  const Status& status() const { return status_; }

  // To the first entry after the place, or to the last one before it.
  void SeekAfter(const IsBefore& is_before);
  void SeekBefore(const IsBefore& is_before);

  // These require an entry.
  void Next() {
    if (++at_ == count_) NextGroup();
  }
  void Previous();

  template <typename Visit>
  [[nodiscard]] Status ForEach(const TermRange& range, const Visit& visit) {
    SeekAfter([&](const Entry& each) { return each.term < range.low; });
    // Most groups lie wholly inside the range, which their last entry shows.
    for (; entry() != nullptr && entries_[count_ - 1].term < range.high; NextGroup()) {
      for (; at_ < count_; ++at_) visit(entries_[at_]);
    }
    for (; entry() != nullptr && entry()->term < range.high; Next()) visit(*entry());
    return status_;
  }

 private:
  static constexpr std::size_t kNone = -1;

  void NextGroup();
  bool LoadBlock(std::size_t block);
  std::string_view GroupBytes(std::size_t group) const;
  void LoadGroup(std::size_t group);

  const Run& run_;
  Status status_;

  std::size_t block_ = kNone;
  std::string bytes_;
  std::size_t groups_ = 0;

  std::size_t group_ = 0;
  std::string terms_;  // What entries_ point into.
  std::array<Entry, format::kGroupEntries> entries_;
  std::size_t count_ = 0;
  std::size_t at_ = 0;
};

// The entries of several runs as one order, forwards or backwards from a place. Not thread-safe.
// Must not outlive the runs.
class Walk {
 public:
  Walk(std::span<const RunPointer> runs, const IsBefore& start, bool is_backward);

  // Null at the end, or after a failure. Valid until the next call.
  const Entry* Next();
  const Status& status() const { return status_; }

 private:
  bool Precedes(const RunCursor& a, const RunCursor& b) const {
    return is_backward_ ? *b.entry() < *a.entry() : *a.entry() < *b.entry();
  }

  // Moves the last cursor to its place, or drops it if it is spent.
  void SettleLast();

  const bool is_backward_;
  std::vector<std::unique_ptr<RunCursor>> cursors_;  // The one whose entry comes first is last.
  bool has_started_ = false;
  Status status_;
};

}  // namespace parallax::index
