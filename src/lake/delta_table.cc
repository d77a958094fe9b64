#include "lake/delta_table.h"

#include <algorithm>
#include <set>

#include "base/crypto.h"
#include "base/text.h"

namespace parallax::lake {
namespace {

std::string NoteName(const std::string& folder_name) { return "lake/table/" + folder_name; }

const SegmentFile& FileOf(const LivePart& live) {
  return static_cast<const Segment&>(*live.part).file();
}

std::set<std::string> FileNames(const DeltaState& state) {
  std::set<std::string> names;
  for (const auto& [name, file] : state.files) {
    names.insert(name);
    if (file.deletions) names.insert(file.deletions->FileName());
  }
  return names;
}

}  // namespace

Result<DeltaTable> DeltaTable::Open(store::Store& store, std::shared_ptr<TableFolder> folder) {
  DeltaTable table(store, std::move(folder));
  ASSIGN_OR_RETURN(table.state_, ReadDeltaLog(*table.folder_));
  RETURN_IF_ERROR(table.CheckAgainstStore());
  if (table.state_.version < 0) {
    table.state_.table_id = RandomUuid();
    RETURN_IF_ERROR(table.Commit({.schema = std::make_shared<const Field>(EmptySchema())}));
  } else {
    RETURN_IF_ERROR(table.Load());
  }
  if (table.state_.version == 0) RETURN_IF_ERROR(table.Remember());
  return table;
}

Result<bool> DeltaTable::IsKnown(const store::Store& store, const std::string& folder_name) {
  return store.ReadNote(NoteName(folder_name)).transform(&std::optional<std::string>::has_value);
}

Status DeltaTable::Forget(store::Store& store, const std::string& folder_name) {
  return store.WriteNote(NoteName(folder_name), std::nullopt);
}

Status DeltaTable::CheckAgainstStore() const {
  const std::string path = folder_->path();
  ASSIGN_OR_RETURN(const auto note, store_->ReadNote(NoteName(folder_->path().filename())));
  if (note && ParseNumber<std::int64_t>(*note) > state_.version) {
    return Fail(ErrorCode::kCorruption,
                "the Delta table at {} has lost version {}: put its files back, or set "
                "analyticalStorageTtl to 0 and then -1 to build it again",
                path, *note);
  }
  if (state_.sequence > store_->committed() || (!note && state_.version > 0)) {
    return Fail(ErrorCode::kCorruption, "the Delta table at {} is newer than the store", path);
  }
  return {};
}

Status DeltaTable::Load() {
  // The last run may have died before its last commit had a durable name.
  RETURN_IF_ERROR(folder_->files().SyncFolder(folder_->path() / kDeltaLogFolder));
  contents_ = {state_.sequence, state_.schema, {}, state_.files.size()};
  for (const auto& [name, file] : state_.files) {
    LivePart& live = contents_.parts.emplace_back(std::make_shared<Segment>(folder_, file.segment));
    if (!file.deletions) continue;
    ASSIGN_OR_RETURN(roaring::Roaring dead, file.deletions->Read(*folder_));
    live.dead = std::make_shared<const roaring::Roaring>(std::move(dead));
  }
  std::ranges::sort(contents_.parts, {},
                    [](const LivePart& live) { return live.part->extent().first; });

  const std::set<std::string> used = FileNames(state_);
  ASSIGN_OR_RETURN(const std::vector<std::string> names, folder_->files().List(folder_->path()));
  for (const std::string& name : names) {
    const bool is_ours = name.starts_with("part-") || name.starts_with("deletion_vector_");
    if (is_ours && !used.contains(name)) unused_files_.emplace_back(name, store_->clock().Now());
  }
  return {};
}

Status DeltaTable::Commit(const TableVersion& next) {
  DeltaState state{state_.version + 1, state_.table_id, next.schema, next.sequence,
                   state_.uses_deletion_vectors};
  DeletionVectorFile deletions;
  for (const LivePart& live : next.parts) {
    DeltaFile file{.segment = FileOf(live)};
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
  const Timestamp now = store_->clock().Now();
  RETURN_IF_ERROR(deletions.Write(*folder_));
  RETURN_IF_ERROR(WriteDeltaCommit(*folder_, state_, state, now));

  const std::set<std::string> used = FileNames(state);
  for (const std::string& name : FileNames(state_)) {
    if (used.contains(name)) continue;
    const auto segment = std::ranges::find(contents_.parts, name,
                                           [](const LivePart& live) { return FileOf(live).name; });
    unused_files_.emplace_back(name, now,
                               segment == contents_.parts.end() ? nullptr : segment->part);
  }
  state_ = std::move(state);
  contents_ = next;
  return {};
}

Status DeltaTable::Remember() const {
  return store_->WriteNote(NoteName(folder_->path().filename()), std::to_string(state_.version));
}

Result<bool> DeltaTable::RemoveUnusedFiles(std::chrono::milliseconds retention) {
  const Timestamp cutoff = store_->clock().Now() - retention;
  Status status;
  std::erase_if(unused_files_, [&](const UnusedFile& file) {
    if (!status || file.since > cutoff || !file.readers.expired()) return false;
    status = folder_->files().Remove(folder_->path() / file.name);
    return status.has_value();
  });
  return status.transform([&] { return !unused_files_.empty(); });
}

}  // namespace parallax::lake
