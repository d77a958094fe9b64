#include "index/merge.h"

#include <algorithm>

#include "index/run_cursor.h"
#include "index/run_writer.h"

namespace parallax::index {
namespace {

constexpr std::size_t kFewestRunsToMerge = 6;
constexpr std::uint64_t kLeastGrowth = 4;
constexpr std::uint64_t kDocumentsPerDead = 3;
constexpr std::size_t kEntriesPerPause = 4096;

// Calls `pause` now and then, and stops if that fails.
Result<Stretch> Merge(std::span<const RunPointer> runs, RunWriter& writer,
                      const std::function<Status()>& pause) {
  Stretch stretch{runs.front()->stretch().after, runs.back()->stretch().through};
  for (const RunPointer& run : runs) stretch.kills |= run->stretch().kills;
  const bool has_kills = !stretch.kills.isEmpty();
  Walk walk(runs, [](const Entry&) { return false; }, false);
  for (std::size_t count = 1; const Entry* entry = walk.Next(); ++count) {
    if (!has_kills || !stretch.kills.contains(entry->version)) writer.Add(*entry);
    if (count % kEntriesPerPause == 0) RETURN_IF_ERROR(pause());
  }
  RETURN_IF_ERROR(Status(walk.status()));
  stretch.kills.removeRangeClosed(stretch.after + 1, stretch.through);
  return stretch;
}

}  // namespace

Result<RunPointer> MergeInMemory(std::span<const RunPointer> runs) {
  RunWriter writer;
  ASSIGN_OR_RETURN(const Stretch stretch, Merge(runs, writer, [] { return Status(); }));
  return std::move(writer).FinishInMemory(stretch);
}

Status MergeToFile(std::span<const RunPointer> runs, WritableFile& file,
                   const std::stop_token& stop) {
  RunWriter writer;
  ASSIGN_OR_RETURN(const Stretch stretch, Merge(runs, writer, [&]() -> Status {
                     if (stop.stop_requested())
                       return Fail(ErrorCode::kCancelled, "the merge was stopped");
                     return writer.Drain(file);
                   }));
  return std::move(writer).Finish(stretch, file);
}

std::span<const RunPointer> PickMerge(std::span<const RunPointer> runs) {
  std::uint64_t documents = 0;
  std::uint64_t dead = 0;
  for (const RunPointer& run : runs) {
    documents += run->documents();
    dead += run->stretch().kills.cardinality();
  }
  if (dead * kDocumentsPerDead > documents) return runs;

  // The longest stretch that ends at the newest run, or failing that at the one before, and so on.
  for (std::size_t end = runs.size(); end >= kFewestRunsToMerge; --end) {
    std::span<const RunPointer> best;
    std::uint64_t total = 0;
    std::uint64_t largest = 0;
    for (std::size_t begin = end; begin-- > 0;) {
      total += runs[begin]->bytes();
      largest = std::max(largest, runs[begin]->bytes());
      if (end - begin >= kFewestRunsToMerge && largest * kLeastGrowth <= total)
        best = runs.subspan(begin, end - begin);
    }
    if (!best.empty()) return best;
  }
  return {};
}

}  // namespace parallax::index
