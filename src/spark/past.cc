#include "spark/past.h"

#include <functional>
#include <memory>
#include <utility>

#include "base/limits.h"
#include "base/memory.h"
#include "feed/cursor.h"
#include "feed/versions.h"
#include "lake/archive.h"
#include "lake/chunk.h"
#include "lake/lake_folder.h"
#include "lake/table_record.h"
#include "lake/tail.h"
#include "store/internal_container.h"

namespace parallax::spark {
namespace {

using roaring::Roaring64Map;
using store::Change;

constexpr std::size_t kEndedVersionBytes = 256 * limits::kMebibyte;

class Traveller {
 public:
  Traveller(store::Store& store, const store::Container& container, const Past& past,
            lake::TableVersion table, memory::Claim& claim)
      : claim_(claim),
        store_(store),
        container_(container),
        past_(past),
        pin_(store.PinLog(container.id, 0)),
        table_(std::move(table)) {}

  Result<lake::TableVersion> Run() && {
    ASSIGN_OR_RETURN(const store::LogHorizon horizon, store_.HorizonOfLog(container_.id));
    if (!past_.keeps_expired) RETURN_IF_ERROR(HideExpired());
    const bool wants_ended = past_.has_all_versions || past_.keeps_deleted;
    if (wants_ended || past_.since != Timestamp()) RETURN_IF_ERROR(Survey());
    if (wants_ended && horizon.sequence > last_too_old_) {
      return Fail(ErrorCode::kExpired,
                  "the change log of '{}' no longer has its oldest replaced and deleted versions: "
                  "give a startTimestamp within the feed's retention",
                  container_.name);
    }
    if (last_too_old_ > 0) {
      ASSIGN_OR_RETURN(Roaring64Map too_old, SequencesOfRows());
      too_old.removeRangeClosed(last_too_old_ + 1, table_.sequence);
      RETURN_IF_ERROR(lake::Kill(table_.parts, too_old));
    }
    if (wants_ended) RETURN_IF_ERROR(AddEnded());
    return std::move(table_);
  }

 private:
  Status Walk(store::Sequence after, store::Sequence through,
              const std::function<Status(const Change&)>& visit) const {
    ASSIGN_OR_RETURN(feed::Cursor log, feed::Cursor::Open(store_, container_.id, after, through));
    while (true) {
      ASSIGN_OR_RETURN(const Change* change, log.Next());
      if (change == nullptr) return {};
      RETURN_IF_ERROR(visit(*change));
    }
  }

  Result<Roaring64Map> SequencesOfRows() const {
    Roaring64Map all;
    for (const lake::LivePart& live : table_.parts) {
      ASSIGN_OR_RETURN(const Roaring64Map* sequences, live.part->Sequences());
      all |= *sequences;
    }
    return all;
  }

  // A row's document was alive at the time if it still is, or if it came to its end later.
  Status HideExpired() {
    const lake::TableRecord record(store_, lake::TablePath({}, container_).filename());
    ASSIGN_OR_RETURN(const auto facts, record.Read());
    if (!store::MayArchive(container_.settings) && !(facts && facts->may_hold_archive)) return {};
    ASSIGN_OR_RETURN(lake::Census alive, lake::Census::Take(store_, container_.id));
    RETURN_IF_ERROR(store_.SweepExpired(container_.id, {}));  // Logs what the census passed over.
    const store::Expiry expiry(container_.settings.ttl_in_force(), past_.time);
    RETURN_IF_ERROR(Walk(table_.sequence, store_.committed(), [&](const Change& change) -> Status {
      if (change.kind == Change::Kind::kExpire) {
        ASSIGN_OR_RETURN(const auto ended, feed::ReadPrevious(store_, container_.id, change));
        if (!ended || expiry.Hides(ended->stamp, ended->body)) {
          hidden_documents_.add(change.stamp.created);
          return {};
        }
      }
      alive.versions.add(change.previous);
      return {};
    }));
    ASSIGN_OR_RETURN(const Roaring64Map rows, SequencesOfRows());
    return lake::Kill(table_.parts, rows - alive.versions);
  }

  Status Survey() {
    return Walk(0, table_.sequence, [&](const Change& change) {
      if (change.log_time < past_.since) last_too_old_ = change.stamp.sequence;
      const bool is_kept = change.kind == Change::Kind::kDelete
                               ? past_.keeps_deleted
                               : change.kind == Change::Kind::kReplace && past_.has_all_versions;
      if (is_kept) ended_.add(change.previous);
      const bool is_hidden = change.kind == Change::Kind::kDelete
                                 ? !past_.keeps_deleted
                                 : change.kind == Change::Kind::kExpire && !past_.keeps_expired;
      if (is_hidden) hidden_documents_.add(change.stamp.created);
      return Status();
    });
  }

  Status AddEnded() {
    lake::Shredder shredder(table_.schema, lake::LakeOptions().chunk_rows,
                            lake::Shredder::Growth::kAllowed);
    lake::VersionFeeder feeder(store::ResourceId::Of(container_));
    RETURN_IF_ERROR(Walk(last_too_old_, table_.sequence, [&](const Change& change) -> Status {
      const store::Stamp& stamp = change.stamp;
      if (!ended_.contains(stamp.sequence) || hidden_documents_.contains(stamp.created)) return {};
      RETURN_IF_ERROR(feeder.Add(change, shredder));
      if (shredder.pending_bytes() <= kEndedVersionBytes)
        return claim_.Resize(shredder.pending_bytes());
      return Fail(ErrorCode::kExhausted,
                  "the replaced and deleted versions take more than the limit of {} MiB: give a "
                  "later startTimestamp",
                  kEndedVersionBytes / limits::kMebibyte);
    }));
    for (lake::Batch& batch : shredder.TakeBatches()) {
      table_.parts.emplace_back(std::make_shared<const lake::Chunk>(std::move(batch)));
    }
    table_.schema = shredder.schema();
    return {};
  }

  memory::Claim& claim_;
  store::Store& store_;
  const store::Container& container_;
  const Past& past_;
  const std::shared_ptr<store::LogPin> pin_;
  lake::TableVersion table_;
  store::Sequence last_too_old_ = 0;  // The last change before `since`.
  Roaring64Map ended_;                // The replaced or deleted versions that may be wanted.
  Roaring64Map hidden_documents_;     // By Stamp::created.
};

}  // namespace

Result<lake::Snapshot> ReadPast(store::Store& store, lake::Lake& lake,
                                const store::Container& container, const Past& past) {
  if (past.since > past.time) {
    return Fail(ErrorCode::kInvalidArgument, "startTimestamp is later than timestampAsOf");
  }
  ASSIGN_OR_RETURN(lake::Snapshot snapshot, lake.TakePastSnapshot(container.id, past.time));
  struct Claimed {
    memory::Claim claim{memory::Use::kKept, "the DataFrame's past versions"};
    lake::TableVersion table;
  };
  const auto kept = std::make_shared<Claimed>();
  ASSIGN_OR_RETURN(kept->table,
                   Traveller(store, container, past, *snapshot.version, kept->claim).Run());
  snapshot.schema = kept->table.schema;
  snapshot.version = {kept, &kept->table};
  return snapshot;
}

}  // namespace parallax::spark
