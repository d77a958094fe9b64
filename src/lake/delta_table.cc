#include "lake/delta_table.h"

#include <algorithm>
#include <utility>

#include "base/crypto.h"
#include "lake/live_rows.h"
#include "lake/segment_writer.h"

namespace parallax::lake {
namespace {

// Undoes each widening since `before`, from which `field` has grown.
void KeepIntegers(Field& field, const Field& before) {
  if (before.type == document::Type::kInteger) field.type = before.type;
  for (std::size_t i = 0; i < before.children.size(); ++i) {
    KeepIntegers(field.children[i], before.children[i]);
  }
}

}  // namespace

Result<DeltaTable> DeltaTable::Open(const store::Store& store, TableFolder& folder,
                                    TableRecord& record, const LakeOptions& options) {
  DeltaTable table(folder, record, options);
  ASSIGN_OR_RETURN(const std::optional<TableFacts> facts, record.Read());
  Result<DeltaLog::Found> read = table.log_.Read();
  // A new table need not wait for an object store to say that it has no log.
  const bool is_new = !facts || facts->version < 0;
  if (is_new && !read && read.error().code == ErrorCode::kUnavailable) return table;
  ASSIGN_OR_RETURN(DeltaLog::Found found, std::move(read));
  if (facts && facts->version > found.state.version) {
    return Fail(ErrorCode::kCorruption,
                "the Delta table at {} has lost version {}: put its files back, or turn the "
                "analytical store off and on to build it again without its archived rows",
                folder.path().string(), facts->version);
  }
  if (found.state.sequence > store.committed() || (!facts && found.state.version >= 0)) {
    return Fail(ErrorCode::kCorruption, "the Delta table at {} is newer than the store",
                folder.path().string());
  }
  table.state_ = std::move(found.state);
  table.checkpoint_when_opened_ = found.checkpoint;
  RETURN_IF_ERROR(table.Secure());  // The last run may have died before it could.
  return table;
}

Status DeltaTable::Commit(const TableVersion& next, Operation operation, Types types,
                          Timestamp now) {
  RETURN_IF_ERROR(Secure());
  DeltaState state{.version = state_.version + 1,
                   .time = std::max(now, state_.time + std::chrono::milliseconds(1)),
                   .table_id = state_.version < 0 ? RandomUuid() : state_.table_id,
                   .schema = next.schema,
                   .published_schema = next.schema,
                   .sequence = next.sequence,
                   .uses_deletion_vectors = state_.uses_deletion_vectors};
  const bool needs_stand_ins =
      types == Types::kMixed && IsWidened(*state_.published_schema, *next.schema);
  if (needs_stand_ins) {
    Field narrower = *next.schema;
    KeepIntegers(narrower, *state_.published_schema);
    state.published_schema = std::make_shared<const Field>(std::move(narrower));
  }

  std::map<std::string_view, const DeltaFile*> by_segment;
  for (const auto& [name, file] : state_.files) by_segment[file.segment.name] = &file;
  std::vector<std::shared_ptr<const Segment>> stand_ins;  // In use, so that they are not removed.
  DeletionVectorFile deletions(*folder_);
  for (const LivePart& live : next.parts) {
    DeltaFile file{.segment = live.segment().file()};
    if (const auto old = by_segment.find(file.segment.name); old != by_segment.end()) {
      file.deletions = old->second->deletions;
      if (needs_stand_ins) file.stand_in = old->second->stand_in;
    } else if (needs_stand_ins) {
      ASSIGN_OR_RETURN(stand_ins.emplace_back(), WriteStandIn(live, state));
      file.stand_in = stand_ins.back()->file();
    }
    // Rows only die, so the count tells whether any has.
    if (std::cmp_greater(live.dead->cardinality(),
                         file.deletions ? file.deletions->cardinality : 0)) {
      file.deletions = deletions.Add(*live.dead);
      state.uses_deletion_vectors = true;
    }
    state.files[file.published().name] = file;
  }
  const Status committed =
      deletions.Write().and_then([&] { return log_.Commit(state_, state, operation); });
  if (!committed) {
    deletions.Discard();
    return committed;
  }
  for (const std::string& name : state.FileNames()) folder_->Keep(name);
  state_ = std::move(state);
  return {};
}

// It has the dead rows too, so that one deletion vector serves for both.
Result<std::shared_ptr<const Segment>> DeltaTable::WriteStandIn(const LivePart& live,
                                                                const DeltaState& next) const {
  const LivePart whole{live.part};
  return WriteSegment(
      *folder_,
      [&](const auto& visit) {
        return VisitReshredded({&whole, 1}, next.schema, next.published_schema, visit);
      },
      {next.published_schema, options_->row_group_rows}, live.segment().file().placement);
}

Status DeltaTable::Secure() {
  if (secure_version_ == state_.version) return {};
  RETURN_IF_ERROR(log_.Sync());
  RETURN_IF_ERROR(record_->Update([&](TableFacts& facts) { facts.version = state_.version; }));
  secure_version_ = state_.version;
  return {};
}

}  // namespace parallax::lake
