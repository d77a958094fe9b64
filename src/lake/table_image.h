#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "lake/delta_state.h"
#include "store/store.h"

// Tables on their way into a backup, and out of one.
namespace parallax::lake {

// The files that make a Delta table of one version and no history. Holding it keeps them.
struct TableImage {
  // Requires that no commit is made during the call.
  [[nodiscard]] static Result<TableImage> Of(const std::shared_ptr<TableFolder>& folder,
                                             const DeltaState& state);

  std::shared_ptr<TableFolder> folder;
  std::int64_t version = -1;  // If it has none yet, it has no files either.
  std::vector<std::shared_ptr<const Segment>> segments;
  std::map<std::string, std::string> small_files;  // Contents, by path within the table.
};

// Makes a restored store forget its old lake, and expect one with these versions of its tables, by
// the names of their folders. Its other tables will be built from the log.
[[nodiscard]] Status ExpectTables(store::Store& store,
                                  const std::map<std::string, std::int64_t>& versions);

}  // namespace parallax::lake
