#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "lake/deletion_vector.h"
#include "lake/schema.h"
#include "lake/segment.h"
#include "lake/table_version.h"

// A table as the Delta log describes it, and the actions that lead from one version to the next.
namespace parallax::lake {

struct DeltaFile {
  SegmentFile segment;
  std::optional<DeletionVector> deletions;
};

struct DeltaState {
  std::int64_t version = -1;  // Before the first commit.
  Timestamp time;             // Later than that of the version before.
  std::string table_id;
  std::shared_ptr<const Field> schema;
  store::Sequence sequence = 0;  // The table has exactly the changes up to this one.
  bool uses_deletion_vectors = false;
  std::map<std::string, DeltaFile> files;  // By name.

  // Of all the files that it needs.
  std::set<std::string> FileNames() const;

  // Reads the deletion vectors.
  [[nodiscard]] Result<TableVersion> Load(TableFolder& folder) const;
};

// The stored fields of an object, in the JSON that Spark and Delta have for a schema.
std::string SparkSchemaOf(const Field& root);

enum class Operation : std::uint8_t { kWrite, kDelete, kOptimize };

// A line of JSON for each action that turns `previous` into `next`. From a state with no version,
// that is what a checkpoint holds.
std::string WriteActions(const DeltaState& previous, const DeltaState& next, Operation operation);

// Changes all but the version. Refuses actions that WriteActions did not give.
[[nodiscard]] Status ApplyActions(std::string_view lines, DeltaState& state);

}  // namespace parallax::lake
