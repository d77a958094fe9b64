#include "lake/table_version.h"

#include <algorithm>
#include <unordered_map>

#include "lake/segment.h"

namespace parallax::lake {
namespace {

constexpr std::size_t kFewestToMerge = 4;

using DeadRows = std::unordered_map<const Part*, std::shared_ptr<const roaring::Roaring>>;

DeadRows DeadRowsOf(std::span<const LivePart> parts) {
  DeadRows dead;
  for (const LivePart& live : parts) dead.emplace(live.part.get(), live.dead);
  return dead;
}

void SortByAge(std::vector<LivePart>& segments) {
  std::ranges::sort(segments, {}, [](const LivePart& live) { return live.part->extent().first; });
}

// The sequences of the rows that are alive in `before`, were moved by `after`, and are dead `now`.
Result<roaring::Roaring64Map> FindLateDeaths(const DeadRows& now, const TableVersion& before,
                                             const DeadRows& after) {
  roaring::Roaring64Map sequences;
  for (const auto& [part, dead] : before.parts) {
    if (after.contains(part.get())) continue;
    roaring::Roaring died;
    if (const auto found = now.find(part.get()); found != now.end()) {
      died = *found->second;
    } else {
      died.addRange(0, part->extent().rows);  // A part is dropped when its last row dies.
    }
    died -= *dead;
    if (died.isEmpty()) continue;
    ASSIGN_OR_RETURN(const roaring::Roaring64Map* rows, part->Sequences());
    std::uint32_t row = 0;
    for (const store::Sequence sequence : *rows) {
      if (died.contains(row++)) sequences.add(sequence);
    }
  }
  return sequences;
}

// A field of doubles may have integers in some parts.
Bounds::Limit Outermost(Bounds::Limit a, Bounds::Limit b, bool is_greatest) {
  if (a.index() != b.index()) {
    for (Bounds::Limit* limit : {&a, &b}) {
      if (const auto* integer = std::get_if<std::int64_t>(limit))
        *limit = static_cast<double>(*integer);
    }
  }
  if (a.index() != b.index()) return {};
  return (a < b) == is_greatest ? b : a;
}

}  // namespace

Bounds TableVersion::BoundsOf(FieldPath path) const {
  Bounds all{.has_nulls = false, .has_values = false};
  for (const LivePart& live : parts) {
    const Result<std::vector<Block>> blocks = live.part->Blocks();
    if (!blocks) return {};
    for (const Block& block : *blocks) {
      const Bounds one = live.part->BoundsOf(block, path).value_or(Bounds());
      all.has_nulls |= one.has_nulls;
      if (!one.has_values) continue;
      all.min = all.has_values ? Outermost(all.min, one.min, /*is_greatest=*/false) : one.min;
      all.max = all.has_values ? Outermost(all.max, one.max, /*is_greatest=*/true) : one.max;
      all.has_values = true;
    }
  }
  return all;
}

const Segment& LivePart::segment() const { return static_cast<const Segment&>(*part); }

void TableVersion::Replace(std::span<const LivePart> replaced, std::span<const LivePart> segments) {
  const DeadRows gone = DeadRowsOf(replaced);
  std::erase_if(parts, [&](const LivePart& live) { return gone.contains(live.part.get()); });
  parts.append_range(segments);
  SortByAge(parts);
  segment_count = parts.size();
}

Status Kill(std::span<LivePart> parts, const roaring::Roaring64Map& sequences) {
  std::vector<store::Sequence> sorted(sequences.cardinality());
  sequences.toUint64Array(sorted.data());
  for (LivePart& live : parts) {
    const auto first = std::ranges::lower_bound(sorted, live.part->extent().first);
    if (first == sorted.end() || *first > live.part->extent().last) continue;
    ASSIGN_OR_RETURN(const roaring::Roaring64Map* rows, live.part->Sequences());
    const roaring::Roaring64Map found = sequences & *rows;
    if (found.isEmpty()) continue;
    auto dead = std::make_shared<roaring::Roaring>(*live.dead);
    for (const store::Sequence sequence : found) dead->add(rows->getIndex(sequence));
    live.dead = std::move(dead);
  }
  return {};
}

Result<TableVersion> Rebase(const TableVersion& now, const TableVersion& before,
                            const TableVersion& after) {
  const DeadRows dead_now = DeadRowsOf(now.parts);
  const DeadRows dead_before = DeadRowsOf(before.parts);
  const auto is_old = [&](const LivePart& live) { return dead_before.contains(live.part.get()); };

  TableVersion next{now.sequence, now.schema};
  std::ranges::remove_copy_if(after.parts, std::back_inserter(next.parts), is_old);
  if (!next.parts.empty()) {
    ASSIGN_OR_RETURN(const auto died, FindLateDeaths(dead_now, before, DeadRowsOf(after.parts)));
    RETURN_IF_ERROR(Kill(next.parts, died));
  }
  for (const LivePart& live : after.parts) {
    const auto found = dead_now.find(live.part.get());
    if (found == dead_now.end()) continue;
    const bool is_untouched = live.dead == dead_before.at(live.part.get());
    next.parts.emplace_back(
        live.part, is_untouched ? found->second
                                : std::make_shared<roaring::Roaring>(*found->second | *live.dead));
  }
  std::ranges::remove_copy_if(now.segments(), std::back_inserter(next.parts), is_old);
  SortByAge(next.parts);
  next.segment_count = next.parts.size();
  std::ranges::remove_copy_if(now.tail(), std::back_inserter(next.parts), is_old);
  return next;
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
