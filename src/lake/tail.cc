#include "lake/tail.h"

#include <algorithm>
#include <utility>

#include <arrow/array.h>
#include <arrow/array/concatenate.h>

#include "document/extended_json.h"
#include "feed/read_ahead.h"
#include "lake/arrow_bridge.h"
#include "lake/chunk.h"
#include "lake/live_rows.h"
#include "store/item.h"

namespace parallax::lake {
namespace {

// Larger chunks are not worth copying.
constexpr std::size_t kMergeBytes = 8 * limits::kMebibyte;

std::size_t BytesOf(std::span<const LivePart> chunks) {
  std::size_t bytes = 0;
  for (const LivePart& live : chunks) bytes += static_cast<const Chunk&>(*live.part).bytes();
  return bytes;
}

}  // namespace

Status VersionFeeder::Add(const store::Change& change, Shredder& shredder) {
  const std::string_view json =
      document::IsBson(change.body)
          ? document::AsExactJson(bson::Value::Object(change.body), buffer_)
          : change.body;
  ASSIGN_OR_RETURN(const document::Value* object, parser_.ParseObject(json));
  const store::Stamp& stamp = change.stamp;
  const store::ResourceId rid{container_.database, container_.container, stamp.created};
  const SystemValues system{rid.ToString(), store::EpochSeconds(stamp.time),
                            store::Etag(stamp.sequence)};
  shredder.Add(stamp.sequence, *object, &system);
  return {};
}

Tail::Tail(const store::Store& store, const store::Container& container, const LakeOptions& options,
           TailUsage& usage, TableVersion start)
    : store_(store),
      container_(store::ResourceId::Of(container)),
      turned_on_(container.analytical_since),
      options_(options),
      usage_(usage) {
  Publish(std::move(start));
}

void Tail::Publish(TableVersion next) {
  const std::size_t before = std::exchange(bytes_, BytesOf(next.tail()));
  usage_.bytes += bytes_ - before;
  usage_.tails += std::size_t{bytes_ > 0} - std::size_t{before > 0};
  version_ = std::make_shared<const TableVersion>(std::move(next));
}

double Tail::Fullness() const {
  double rows = 0;
  for (const LivePart& live : version_->tail()) rows += live.part->extent().rows;
  const std::size_t bytes = std::min<std::size_t>(usage_.bytes, bytes_ * usage_.tails);
  return std::max(rows / static_cast<double>(options_.tail_rows),
                  static_cast<double>(bytes) / static_cast<double>(options_.tail_bytes));
}

Result<bool> Tail::CatchUp(store::Sequence through, std::size_t budget_bytes) {
  ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(container_.container));
  stopped_at_.reset();
  if (std::min(end.sequence, through) <= version_->sequence) return true;
  if (!shredder_)
    shredder_.emplace(version_->schema, options_.chunk_rows, Shredder::Growth::kAllowed);
  TableVersion next = *version_;
  const Result<bool> is_caught_up = Apply(through, budget_bytes, next);
  if (is_caught_up) {
    Publish(std::move(next));
  } else {
    shredder_.reset();
  }
  return is_caught_up;
}

Result<bool> Tail::Apply(store::Sequence through, std::size_t budget_bytes, TableVersion& next) {
  ASSIGN_OR_RETURN(feed::Cursor cursor,
                   feed::Cursor::Open(store_, container_.container, next.sequence, through));
  feed::ReadAhead log(std::move(cursor));
  VersionFeeder feeder(container_);
  roaring::Roaring64Map superseded;
  const store::Change* change = nullptr;
  while (true) {
    ASSIGN_OR_RETURN(change, log.Next());
    if (change == nullptr) break;
    if (change->starts_transaction && shredder_->pending_bytes() >= budget_bytes) break;
    next.sequence = change->stamp.sequence;
    // What expired before the store was turned on is no archive: the log may or may not have it.
    const store::Sequence dead =
        next.sequence < turned_on_ ? change->previous : change->supersedes();
    if (dead != 0) superseded.add(dead);
    if (change->body.empty()) continue;
    RETURN_IF_ERROR(feeder.Add(*change, *shredder_));
  }
  if (change != nullptr) stopped_at_ = change->log_time;
  for (Batch& batch : shredder_->TakeBatches()) {
    next.parts.emplace_back(std::make_shared<const Chunk>(std::move(batch)));
  }
  next.schema = shredder_->schema();
  RETURN_IF_ERROR(Kill(next.parts, superseded));
  RETURN_IF_ERROR(MergeSmallChunks(next));
  return change == nullptr;
}

// Writing and querying by turns would otherwise leave a chunk for every row.
Status Tail::MergeSmallChunks(TableVersion& next) const {
  const auto loose = std::span(next.parts).subspan(std::max(next.segment_count, frozen_parts_));
  const Run run = PickMerge(loose, options_.chunk_rows / 4);
  const auto chunks = loose.subspan(run.begin, run.end - run.begin);
  if (chunks.empty() || BytesOf(chunks) > kMergeBytes) return {};

  arrow::ArrayVector batches;
  std::size_t merged_bytes = 0;
  RETURN_IF_ERROR(VisitLiveRows(chunks, next.schema, [&](const Batch& batch) {
    batches.push_back(batch);
    merged_bytes += DecodedBytes(*batch);
    return Status();
  }));
  if (merged_bytes > kMergeBytes) return {};
  auto place = next.parts.begin() + (chunks.data() - next.parts.data());
  place = next.parts.erase(place, place + std::ssize(chunks));
  if (batches.empty()) return {};
  ASSIGN_OR_RETURN(const auto merged, FromArrow(arrow::Concatenate(batches)));
  next.parts.emplace(
      place, std::make_shared<const Chunk>(std::static_pointer_cast<arrow::StructArray>(merged)));
  return {};
}

std::shared_ptr<const TableVersion> Tail::Freeze() {
  frozen_parts_ = version_->parts.size();
  return version_;
}

Status Tail::Rebase(const TableVersion& before, const TableVersion& after) {
  ASSIGN_OR_RETURN(TableVersion next, lake::Rebase(*version_, before, after));
  Publish(std::move(next));
  frozen_parts_ = 0;
  if (bytes_ == 0) shredder_.reset();  // The table may stay idle for long.
  return {};
}

}  // namespace parallax::lake
