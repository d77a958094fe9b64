#pragma once

#include <optional>

#include "base/result.h"
#include "store/rocks.h"
#include "store/store.h"

// The log as RocksDB has it. Nothing here checks that the container still exists.
namespace parallax::store {

// Gives the changes in (after, through], as they were when it was made.
class RocksLogReader final : public LogReader {
 public:
  RocksLogReader(const Rocks& rocks, ContainerId container, RangeId range, Sequence after,
                 Sequence through);

  // Starts again on another stretch.
  void Move(Sequence after, Sequence through);

  Result<const Change*> Next() override;

 private:
  const ContainerId container_;
  const RangeId range_;
  Rocks::Range entries_;
  Change change_;
};

// As Store::SeekLog, in a log that ends at `end`.
[[nodiscard]] Result<Sequence> SeekInLog(const Rocks& rocks, ContainerId container, RangeId range,
                                         Sequence end, Lsn after, Timestamp since);

// As Store::ReadVersion and Store::FindCreated.
[[nodiscard]] Result<std::optional<Document>> ReadLoggedVersion(const Rocks& rocks,
                                                                ContainerId container,
                                                                RangeId range, Sequence sequence);
[[nodiscard]] Result<std::optional<DocumentKey>> FindLoggedKey(const Rocks& rocks,
                                                               ContainerId container, RangeId range,
                                                               Sequence created);

}  // namespace parallax::store
