#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file_system.h"
#include "base/result.h"
#include "lake/delta_state.h"

namespace parallax::lake {

class ObjectMirror;

// The files of a Delta transaction log, which is a table's only manifest. It holds no state.
class DeltaLog {
 public:
  static constexpr std::string_view kFolderName = "_delta_log";

  // With the `mirror` that the table is in, reading asks the object store only for what the disk
  // lacks.
  explicit DeltaLog(const TableFolder& table, ObjectMirror* mirror = nullptr)
      : files_(&table.files()), mirror_(mirror), folder_(table.path() / kFolderName) {}

  static std::string CommitName(std::int64_t version);
  // The last that these files of a log have a commit or a checkpoint for, or else -1.
  static std::int64_t LastVersion(std::span<const std::string> names);

  // The files of a log that has this version alone: their contents, by path within the table.
  [[nodiscard]] static Result<std::map<std::string, std::string>> StartingAt(
      const DeltaState& state);

  // Reads a version from the checkpoint before it. Also gives the checkpoint's version, or 0 if
  // there is none.
  struct Found {
    DeltaState state;
    std::int64_t checkpoint = 0;
  };
  [[nodiscard]] Result<Found> Read(std::int64_t version) const;
  // The last of an empty log is version -1. `known` is one that the log ought to have.
  [[nodiscard]] Result<Found> ReadLast(std::int64_t known = -1) const;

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
  // The log's files, or at least those that lead to `version`.
  [[nodiscard]] Result<std::vector<std::string>> ListFor(std::int64_t version) const;
  [[nodiscard]] Result<Found> Replay(std::span<const std::string> names, std::int64_t last) const;

  FileSystem* files_;
  ObjectMirror* mirror_;
  std::filesystem::path folder_;
};

}  // namespace parallax::lake
