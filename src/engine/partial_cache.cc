#include "engine/partial_cache.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "base/crypto.h"
#include "base/format.h"
#include "engine/segment_ranges.h"
#include "engine/split_aggregate.h"

namespace parallax::engine {
namespace {

constexpr std::size_t kLeastSegmentRows = 8192;   // Fewer are read faster than a share is planned.
constexpr std::size_t kLeastRowsPerPartial = 32;  // Fewer are grouped faster than it is merged.
constexpr std::size_t kLeastSharesHeld = 16;
// After this, a query leaves the other segments' shares to the next one.
constexpr std::chrono::milliseconds kTimeForShares(250);

// Two scans of one schema that get the same text give the same rows from a segment.
std::string FingerprintOf(const Statement& statement) {
  std::string text = statement.sql;
  for (const auto& [id, column, most_characters] : statement.scans[0].columns) {
    text += Formatted("\n{} {} {} {}", std::to_underlying(column.type),
                      std::to_underlying(column.view), column.suffix, most_characters);
    for (const void* field : column.fields) text += Formatted(" {}", field);
    for (const std::string& key : column.residual_keys)
      text += Formatted(" {}:{}", key.size(), key);
  }
  return Sha256(text);
}

// Which rows those are changes by the second.
bool MayHaveExpiredRows(const lake::Segment& segment, const lake::Snapshot& snapshot) {
  if (snapshot.oldest_visible_second <= 0) return false;
  const std::string name(lake::kTimestampColumn);
  const std::optional<lake::Column> times = lake::FindColumn(*snapshot.schema, {&name, 1});
  const lake::Bounds bounds = times ? segment.KnownBounds(times->fields) : lake::Bounds();
  const auto* oldest = std::get_if<std::int64_t>(&bounds.min);
  return oldest == nullptr || *oldest < snapshot.oldest_visible_second;
}

}  // namespace

// One query's use of the cache.
class PartialCache::Pass {
 public:
  Pass(PartialCache& cache, const SplitAggregate& split, const plan::Table& table,
       const Runner& run)
      : cache_(cache),
        split_(split),
        snapshot_(table.snapshot),
        ranges_(table, split.projects()),
        run_(run) {}

  // Null if the segment must be read.
  Result<RowBatch> ShareOf(const lake::LivePart& live) {
    if (live.live_rows() < kLeastSegmentRows || MayHaveExpiredRows(live.segment(), snapshot_))
      return nullptr;
    const Variant& variant = VariantFor(live.segment());
    const std::string key =
        Formatted("{}{} {}", variant.fingerprint, static_cast<const void*>(snapshot_.schema.get()),
                  static_cast<const void*>(live.part.get()));
    std::optional<Share> share = cache_.Find(key);
    if (share && share->is_futile) return nullptr;
    if (!share || share->dead.lock() != live.dead) {
      cache_.Put(key, {snapshot_.schema, live.part, live.dead}, 0);
      return nullptr;
    }
    if (share->rows || std::chrono::steady_clock::now() > deadline_) return share->rows;

    RowBatchBuilder builder(split_.partial_columns());
    const Result<RowBatch> rows = WorkOut(variant.statement, live, builder);
    if (!rows && rows.error().code == ErrorCode::kCancelled) return rows;
    // Any other error comes again when the segment is read, unless the whole query avoids it.
    share->rows = rows.value_or(nullptr);
    share->is_futile = !rows;
    cache_.Put(key, *share, rows ? builder.bytes() : 0);
    return share->rows;
  }

 private:
  struct Variant {
    Statement statement;
    std::string fingerprint;
  };

  // A window of time moves with each refresh, but that matters only to the segments at its edges.
  const Variant& VariantFor(const lake::Segment& segment) {
    const RangeOfColumn columns = ranges_.In(segment);
    SplitAggregate::Conditions settled;
    for (const plan::ExpressionPtr& each : split_.conjuncts()) {
      if (HoldsUnlessNull(*each, columns)) settled.insert(each.get());
    }
    const auto [variant, is_new] = variants_.try_emplace(settled);
    if (is_new) {
      variant->second.statement = WriteSql(split_.Partial(settled));
      variant->second.fingerprint = FingerprintOf(variant->second.statement);
    }
    return variant->second;
  }

  Result<RowBatch> WorkOut(Statement statement, const lake::LivePart& live,
                           RowBatchBuilder& builder) const {
    statement.scans[0].snapshot.version = std::make_shared<const lake::TableVersion>(
        snapshot_.version->sequence, snapshot_.version->schema, std::vector{live}, 1);
    RETURN_IF_ERROR(run_(std::move(statement), [&](std::span<const plan::Value> row) -> Status {
      if (builder.rows() > live.live_rows() / kLeastRowsPerPartial ||
          builder.bytes() > cache_.capacity_bytes_ / kLeastSharesHeld)
        return Fail(ErrorCode::kExhausted, "it has too many groups");
      return builder.Add(row);
    }));
    return builder.Finish();
  }

  PartialCache& cache_;
  const SplitAggregate& split_;
  const lake::Snapshot& snapshot_;
  SegmentRanges ranges_;
  const Runner& run_;
  const std::chrono::steady_clock::time_point deadline_ =
      std::chrono::steady_clock::now() + kTimeForShares;
  std::map<SplitAggregate::Conditions, Variant> variants_;
};

PartialCache::PartialCache(std::size_t capacity_bytes)
    : capacity_bytes_(capacity_bytes), shares_(capacity_bytes), shrinker_([this] {
        const std::scoped_lock lock(mutex_);
        shares_.DropOlderHalf();
      }) {}

Result<std::optional<plan::Query>> PartialCache::Shorten(const plan::Query& query,
                                                         std::vector<PrunedTable>& tables,
                                                         const Runner& run) {
  const auto split = capacity_bytes_ > 0 ? SplitAggregate::Find(query) : std::nullopt;
  if (!split) return std::nullopt;
  const lake::TableVersion& whole = *tables[split->table()].version;
  lake::TableVersion rest{whole.sequence, whole.schema};
  std::vector<RowBatch> shares;
  Pass pass(*this, *split, query.tables[split->table()], run);
  for (const lake::LivePart& live : whole.segments()) {
    ASSIGN_OR_RETURN(RowBatch share, pass.ShareOf(live));
    share ? shares.push_back(std::move(share)) : rest.parts.push_back(live);
  }
  if (shares.empty()) return std::nullopt;
  segments_reused_ += shares.size();
  rest.segment_count = rest.parts.size();
  rest.parts.append_range(whole.tail());
  const std::shared_ptr<const plan::FileSet> partials = FilesOf(std::move(shares));
  tables.push_back({.version = std::make_shared<const lake::TableVersion>(std::move(rest))});
  tables.push_back({.files = AllFilesOf(*partials)});
  return split->Merged(partials);
}

std::optional<PartialCache::Share> PartialCache::Find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const Share* share = shares_.Find(key);
  if (share == nullptr || share->schema.expired() || share->segment.expired()) return std::nullopt;
  return *share;
}

void PartialCache::Put(const std::string& key, Share share, std::size_t bytes) {
  constexpr std::size_t kFixedBytes = 2048;  // Of Arrow's objects, and those that the pointers pin.
  const std::scoped_lock lock(mutex_);
  shares_.Put(key, std::move(share), kFixedBytes + bytes);
}

}  // namespace parallax::engine
