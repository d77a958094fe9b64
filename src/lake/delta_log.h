#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/result.h"
#include "lake/deletion_vector.h"
#include "lake/schema.h"
#include "lake/segment.h"
#include "lake/table_folder.h"

// The Delta Lake transaction log, which is a table's only manifest.
namespace parallax::lake {

struct DeltaFile {
  SegmentFile segment;
  std::optional<DeletionVector> deletions;
};

// A table as of one Delta version.
struct DeltaState {
  std::int64_t version = -1;  // Before the first commit.
  std::string table_id;
  std::shared_ptr<const Field> schema;
  store::Sequence sequence = 0;  // The table has exactly the changes up to this one.
  bool uses_deletion_vectors = false;
  std::map<std::string, DeltaFile> files;  // By name.
};

// Replays the log. Gives version -1 if there is none.
[[nodiscard]] Result<DeltaState> ReadDeltaLog(const TableFolder& folder);

// Commits the difference between two consecutive versions, durably. Every file that `next` names
// must have durable contents.
[[nodiscard]] Status WriteDeltaCommit(const TableFolder& folder, const DeltaState& previous,
                                      const DeltaState& next, Timestamp now);

inline constexpr std::string_view kDeltaLogFolder = "_delta_log";

}  // namespace parallax::lake
