#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "flow/connectors/delta_files.h"

namespace parallax::flow {

// The log of a Delta table that any program may have made, for writing to it. Not thread-safe, and
// of no use after a failure.
class DeltaHistory {
 public:
  using Transactions = std::map<std::string, std::int64_t>;  // Versions, by application.

  // What one commit does, beside what `files` shows: new files, and new deaths.
  struct Change {
    std::string schema;
    std::vector<external::DeltaVersion::File> removed;
    Transactions transactions;
    Timestamp time;
    std::chrono::minutes retention{0};  // Of the versions before it.
  };

  // The table need not exist. Refuses, by name, one that has a feature that a flow would break.
  [[nodiscard]] static Result<DeltaHistory> Read(const external::Place& table);

  // False once another writer has committed, or the table is gone.
  [[nodiscard]] Result<bool> IsCurrent() const;

  std::int64_t version() const { return latest_.number; }
  const std::string& schema() const { return latest_.schema; }
  const Transactions& transactions() const { return latest_.transactions; }

  // Fails with kContended if it is no longer current.
  [[nodiscard]] Status Commit(const Change& change);

  std::vector<DataFile> files;

 private:
  std::string LogPath(std::string_view name) const;
  Result<bool> HasCommit(std::int64_t version) const;
  Result<std::string> ReadCommit(std::int64_t version) const;
  Status PutInLog(const std::string& name, std::string contents) const;
  Status CheckFeatures() const;
  Status UpdateHeader(const Change& change, std::string& actions);
  Status WriteCheckpoint() const;
  Status Vacuum(Timestamp oldest) const;
  Status RemoveFilesEndedBy(std::int64_t version) const;

  external::Place table_;
  external::DeltaVersion latest_;  // But for its files.
};

}  // namespace parallax::flow
