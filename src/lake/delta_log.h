#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "base/clock.h"
#include "base/file_system.h"
#include "base/result.h"
#include "lake/delta_state.h"

namespace parallax::lake {

// The files of a Delta transaction log, which is a table's only manifest. It holds no state.
class DeltaLog {
 public:
  static constexpr std::string_view kFolderName = "_delta_log";

  explicit DeltaLog(const TableFolder& table)
      : files_(&table.files()), folder_(table.path() / kFolderName) {}

  // Reads a version, by default the last, from the checkpoint before it. If the log is empty, the
  // last is version -1. Also gives the checkpoint's version, or 0 if there is none.
  struct Found {
    DeltaState state;
    std::int64_t checkpoint = 0;
  };
  [[nodiscard]] Result<Found> Read(std::optional<std::int64_t> version = std::nullopt) const;

  // Applies the next commit. After a failure, `state` is of no use.
  [[nodiscard]] Status Advance(DeltaState& state) const;

  [[nodiscard]] Result<Timestamp> TimeOf(std::int64_t version) const;

  // Every file that `next` names must have durable contents. On success, readers see the commit,
  // and it is durable after Sync. On failure, none ever will.
  [[nodiscard]] Status Commit(const DeltaState& previous, const DeltaState& next,
                              Operation operation) const;
  [[nodiscard]] Status Sync() const;

  // Requires a durable commit.
  [[nodiscard]] Status WriteCheckpoint(const DeltaState& state) const;

  // Removes what is not needed to read `version` or a later one.
  [[nodiscard]] Status RemoveBefore(std::int64_t version) const;

 private:
  FileSystem* files_;
  std::filesystem::path folder_;
};

}  // namespace parallax::lake
