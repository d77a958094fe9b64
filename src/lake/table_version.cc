#include "lake/table_version.h"

#include <algorithm>

namespace parallax::lake {
namespace {

constexpr std::size_t kFewestToMerge = 4;

std::unexpected<Error> NoSuchRow(store::Sequence sequence) {
  return Fail(ErrorCode::kCorruption, "the log supersedes row {}, which the table does not have",
              sequence);
}

}  // namespace

Status Kill(std::span<LivePart> parts, std::vector<store::Sequence> sequences) {
  std::ranges::sort(sequences);
  auto next = sequences.begin();
  for (LivePart& live : parts) {
    const auto end = std::upper_bound(next, sequences.end(), live.part->extent().last);
    if (next == end) continue;
    ASSIGN_OR_RETURN(const roaring::Roaring64Map* rows, live.part->Sequences());
    auto dead = std::make_shared<roaring::Roaring>(*live.dead);
    for (; next != end; ++next) {
      const std::int64_t row = rows->getIndex(*next);
      if (row < 0 || !dead->addChecked(row)) return NoSuchRow(*next);
    }
    live.dead = std::move(dead);
  }
  if (next != sequences.end()) return NoSuchRow(*next);
  return {};
}

Status CollectDeaths(const LivePart& before, const LivePart& now,
                     std::vector<store::Sequence>& sequences) {
  if (before.dead == now.dead) return {};
  ASSIGN_OR_RETURN(const roaring::Roaring64Map* rows, now.part->Sequences());
  const roaring::Roaring died = *now.dead - *before.dead;
  std::uint32_t row = 0;
  for (const store::Sequence sequence : *rows) {
    if (died.contains(row++)) sequences.push_back(sequence);
  }
  return {};
}

Run PickMerge(std::span<const LivePart> parts, std::size_t max_rows) {
  for (std::size_t end = parts.size(); end >= kFewestToMerge; --end) {
    Run longest;
    std::size_t total = 0;
    std::size_t largest = 0;
    for (std::size_t begin = end; begin-- > 0;) {
      total += parts[begin].live_rows();
      largest = std::max(largest, parts[begin].live_rows());
      if (total > max_rows) break;
      if (end - begin >= kFewestToMerge && 2 * largest <= total) longest = {begin, end};
    }
    if (!longest.empty()) return longest;
  }
  return {};
}

}  // namespace parallax::lake
