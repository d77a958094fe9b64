#include "verify/columns.h"

#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "base/text.h"
#include "document/extended_json.h"
#include "document/parser.h"
#include "feed/cursor.h"
#include "lake/archive.h"
#include "lake/lake_folder.h"
#include "lake/live_rows.h"
#include "lake/table_image.h"
#include "lake/table_record.h"
#include "store/internal_container.h"
#include "store/item.h"

namespace parallax::verify {
namespace {

using document::Type;
using document::Value;

std::uint64_t Blend(std::uint64_t a, std::uint64_t b) {
  const std::array both{a, b};
  return StringHash()({reinterpret_cast<const char*>(both.data()), sizeof both});
}

std::uint64_t HashOfText(std::string_view text) { return Blend(1, StringHash()(text)); }
std::uint64_t HashOfNumber(double number) {
  return Blend(2, std::bit_cast<std::uint64_t>(number + 0.0));
}
std::uint64_t HashOfProperty(std::string_view key, std::uint64_t value) {
  return Blend(StringHash()(key), value);
}

// The same for values that differ only in the order of properties, or in how they are spelt.
// An object's is the sum of its properties'.
std::uint64_t HashOfValue(const Value& value) {
  if (value.is(Type::kString)) return HashOfText(value.string());
  if (value.is_number() && !value.is_rounded_by_double()) return HashOfNumber(value.number());
  const bool is_array = value.is(Type::kArray);
  if (!is_array && !value.is(Type::kObject)) return Blend(3, StringHash()(value.json()));
  std::uint64_t hash = is_array ? 4 : 5;
  for (const Value& member : value) {
    hash = is_array ? Blend(hash, HashOfValue(member))
                    : hash + HashOfProperty(member.key(), HashOfValue(member));
  }
  return hash;
}

// The documents as they were at an earlier sequence, each hashed as its row should be.
class PastDocuments {
 public:
  PastDocuments(const store::Store& store, const store::Container& container,
                const store::Snapshot& now, Sequence then, const std::stop_token& stop)
      : store_(store), container_(container), now_(now), then_(then), stop_(stop) {}

  // Those that the analytical TTL has passed, whose rows may or may not have been removed yet.
  const Versions& outlived() const { return outlived_; }

  Status Visit(const Emit& emit) {
    Status status;
    RETURN_IF_ERROR(now_.Scan(std::array{store::KeySpan()}, [&](auto, auto& stamp, auto body) {
      if (stamp.sequence <= then_) status = Hash(stamp, body, emit);
      return status.has_value();
    }));
    RETURN_IF_ERROR(status);
    ASSIGN_OR_RETURN(feed::Cursor log,
                     feed::Cursor::Open(store_, container_.id, then_, now_.sequence()));
    while (true) {
      ASSIGN_OR_RETURN(const store::Change* change, log.Next());
      if (change == nullptr) return {};
      if (change->previous == 0 || change->previous > then_) continue;
      ASSIGN_OR_RETURN(const auto before,
                       store_.ReadVersion(container_.id, change->range, change->previous));
      if (before) RETURN_IF_ERROR(Hash(before->stamp, before->body, emit));
    }
  }

 private:
  Status Hash(const store::Stamp& stamp, std::string_view body, const Emit& emit) {
    if (document::IsBson(body)) body = document::AsExactJson(bson::Value::Object(body), buffer_);
    ASSIGN_OR_RETURN(const Value* object, parser_.ParseObject(body));
    store::ResourceId rid = store::ResourceId::Of(container_);
    rid.item = stamp.created;
    const std::int64_t second = store::EpochSeconds(stamp.time);
    if (second < lake::OldestVisibleSecond(container_, began_)) outlived_.add(stamp.sequence);
    emit(stamp.sequence,
         HashOfValue(*object) + HashOfProperty(lake::kRidColumn, HashOfText(rid.ToString())) +
             HashOfProperty(lake::kEtagColumn, HashOfText(store::Etag(stamp.sequence))) +
             HashOfProperty(lake::kTimestampColumn, HashOfNumber(static_cast<double>(second))));
    return CheckNotStopped(stop_);
  }

  const store::Store& store_;
  const store::Container& container_;
  const store::Snapshot& now_;
  const Sequence then_;
  const std::stop_token& stop_;
  const Timestamp began_ = store_.clock().Now();
  Versions outlived_;
  document::Parser parser_;
  std::string buffer_;
};

Status HashRows(const lake::TableVersion& table, const Emit& emit, const std::stop_token& stop) {
  document::Parser parser;
  return lake::VisitLiveRows(table.parts, table.schema, [&](const lake::Batch& batch) {
    return lake::VisitDocuments(batch, *table.schema, [&](Sequence version, auto json) -> Status {
      ASSIGN_OR_RETURN(const Value* row, parser.ParseObject(json));
      emit(version, HashOfValue(*row));
      return CheckNotStopped(stop);
    });
  });
}

Result<lake::Snapshot> AwaitTable(lake::Lake& lake, store::ContainerId container,
                                  const std::stop_token& stop) {
  while (true) {
    ASSIGN_OR_RETURN(const lake::TableStatus before, lake.Describe(container));
    const auto snapshots = lake.TakeSnapshots({&container, 1});  // It waits for a few seconds.
    if (snapshots) return snapshots->front();
    if (!before.build_progress || snapshots.error().code != ErrorCode::kUnavailable ||
        lake.Describe(container).value_or(before).build_progress == before.build_progress) {
      return std::unexpected(snapshots.error());
    }
    RETURN_IF_ERROR(CheckNotStopped(stop));
  }
}

// A segment that is open can still be read when its file has been removed.
Status CheckFilesAreThere(lake::Lake& lake, store::ContainerId container) {
  ASSIGN_OR_RETURN(const auto image, lake.TakeImage(container));
  for (const auto& segment : image->segments)
    RETURN_IF_ERROR(image->folder->files().Open(image->folder->path() / segment->file().name));
  return {};
}

// Of the rows that have no document, those that are there by right.
Result<Versions> FindArchive(store::Store& store, const store::Container& container,
                             const Versions& rows, Sequence through, const std::stop_token& stop) {
  if (rows.isEmpty()) return rows;
  ASSIGN_OR_RETURN(const Fates fates, Fates::Read(store, container.id, through, stop));
  ASSIGN_OR_RETURN(const auto facts,
                   lake::TableRecord(store, lake::TablePath({}, container).filename()).Read());
  // Once the log has been trimmed of a version, nothing says how that one ended.
  if (store::MayArchive(container.settings) || store::IsInternal(container.settings) ||
      (facts && facts->may_hold_archive)) {
    return rows - fates.superseded;
  }
  return rows & (fates.expired | fates.standing);
}

}  // namespace

Result<Findings> CheckColumns(store::Store& store, lake::Lake& lake,
                              const store::Container& container, const std::stop_token& stop) {
  const auto pin = store.PinLog(container.id, 0);
  ASSIGN_OR_RETURN(const lake::Snapshot snapshot, AwaitTable(lake, container.id, stop));
  RETURN_IF_ERROR(CheckFilesAreThere(lake, container.id));
  const lake::TableVersion& table = *snapshot.version;
  ASSIGN_OR_RETURN(const auto now, store.TakeSnapshot(container.id));
  PastDocuments documents(store, container, *now, table.sequence, stop);
  ASSIGN_OR_RETURN(Findings findings,
                   Compare([&](const Emit& emit) { return documents.Visit(emit); },
                           [&](const Emit& emit) { return HashRows(table, emit, stop); }));
  findings.missing -= documents.outlived();
  ASSIGN_OR_RETURN(const Versions archive,
                   FindArchive(store, container, findings.extra, table.sequence, stop));
  findings.extra -= archive;
  findings.archived = archive.cardinality();
  return findings;
}

}  // namespace parallax::verify
