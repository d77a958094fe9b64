#include "lake/delta_table.h"

#include <algorithm>
#include <utility>

#include "base/crypto.h"

namespace parallax::lake {

Result<DeltaTable> DeltaTable::Open(const store::Store& store, TableFolder& folder,
                                    ObjectMirror* mirror, TableRecord& record) {
  DeltaTable table(folder, mirror, record);
  ASSIGN_OR_RETURN(const std::optional<TableFacts> facts, record.Read());
  ASSIGN_OR_RETURN(DeltaLog::Found found, table.log_.ReadLast(facts ? facts->version : -1));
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

Status DeltaTable::Commit(const TableVersion& next, Operation operation, Timestamp now) {
  RETURN_IF_ERROR(Secure());
  DeltaState state{.version = state_.version + 1,
                   .time = std::max(now, state_.time + std::chrono::milliseconds(1)),
                   .table_id = state_.version < 0 ? RandomUuid() : state_.table_id,
                   .schema = next.schema,
                   .sequence = next.sequence,
                   .uses_deletion_vectors = state_.uses_deletion_vectors};
  DeletionVectorFile deletions(*folder_);
  for (const LivePart& live : next.parts) {
    DeltaFile file{.segment = live.segment().file()};
    if (const auto old = state_.files.find(file.segment.name); old != state_.files.end()) {
      file.deletions = old->second.deletions;
    }
    // Rows only die, so the count tells whether any has.
    if (std::cmp_greater(live.dead->cardinality(),
                         file.deletions ? file.deletions->cardinality : 0)) {
      file.deletions = deletions.Add(*live.dead);
      state.uses_deletion_vectors = true;
    }
    state.files[file.segment.name] = file;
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

Status DeltaTable::Secure() {
  if (secure_version_ == state_.version) return {};
  RETURN_IF_ERROR(log_.Sync());
  RETURN_IF_ERROR(record_->Update([&](TableFacts& facts) { facts.version = state_.version; }));
  secure_version_ = state_.version;
  return {};
}

}  // namespace parallax::lake
