#include "lake/table_image.h"

#include "lake/delta_log.h"
#include "lake/lake_folder.h"
#include "lake/table_record.h"

namespace parallax::lake {

Result<TableImage> TableImage::Of(const std::shared_ptr<TableFolder>& folder,
                                  const DeltaState& state) {
  TableImage image{folder, state.version};
  if (state.version < 0) return image;
  ASSIGN_OR_RETURN(image.small_files, DeltaLog::StartingAt(state));
  for (const auto& [name, file] : state.files) {
    image.segments.push_back(folder->Share(file.segment));
    if (!file.deletions) continue;
    RETURN_IF_ERROR(file.deletions->Read(*folder));  // A damaged one must not be passed on.
    const std::string deletions = file.deletions->FileName();
    if (image.small_files.contains(deletions)) continue;
    ASSIGN_OR_RETURN(image.small_files[deletions],
                     folder->files().ReadWhole(folder->path() / deletions));
  }
  return image;
}

Status ExpectTables(store::Store& store, const std::map<std::string, std::int64_t>& versions) {
  for (const auto catalog = store.catalog(); const auto& [id, container] : catalog->containers) {
    if (container->analytical_since == 0) continue;
    const std::string name = TablePath({}, *container).filename();
    if (!versions.contains(name)) RETURN_IF_ERROR(TableRecord(store, name).Erase());
  }
  for (const auto& [name, version] : versions) {
    RETURN_IF_ERROR(TableRecord(store, name).Update([&](TableFacts& facts) {
      facts.version = facts.oldest_version = version;
    }));
  }
  return {};
}

}  // namespace parallax::lake
