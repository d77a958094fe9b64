#pragma once

#include <cstdint>

#include "base/result.h"
#include "lake/delta_log.h"
#include "lake/table_record.h"
#include "lake/table_version.h"
#include "store/store.h"

namespace parallax::lake {

// The newest end of a table's Delta log, to which commits are added. Not thread-safe.
class DeltaTable {
 public:
  // A new table has version -1. Fails if the table is behind what the store remembers, or ahead of
  // the store's log: neither can be put right without losing rows. All that it is given must
  // outlive it. `mirror` may be null.
  [[nodiscard]] static Result<DeltaTable> Open(const store::Store& store, TableFolder& folder,
                                               ObjectMirror* mirror, TableRecord& record);

  const DeltaState& state() const { return state_; }
  std::int64_t version() const { return state_.version; }
  std::int64_t checkpoint_when_opened() const { return checkpoint_when_opened_; }

  // Requires that `next` has no tail, and that its segments all have the types of its schema.
  // On failure, nothing has changed.
  [[nodiscard]] Status Commit(const TableVersion& next, Operation operation, Timestamp now);

  // Makes the last commit durable, and tells the store, so that it can notice if that is ever lost.
  [[nodiscard]] Status Secure();

 private:
  DeltaTable(TableFolder& folder, ObjectMirror* mirror, TableRecord& record)
      : folder_(&folder), record_(&record), log_(folder, mirror) {}

  TableFolder* folder_;
  TableRecord* record_;
  DeltaLog log_;
  DeltaState state_;
  std::int64_t secure_version_ = -1;
  std::int64_t checkpoint_when_opened_ = 0;
};

}  // namespace parallax::lake
