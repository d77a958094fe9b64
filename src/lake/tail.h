#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/result.h"
#include "document/parser.h"
#include "lake/lake.h"
#include "lake/shredder.h"
#include "lake/table_version.h"
#include "store/resource_id.h"

namespace parallax::lake {

// Gives a shredder the versions that one container's changes wrote. Not thread-safe.
class VersionFeeder {
 public:
  explicit VersionFeeder(const store::ResourceId& container) : container_(container) {}

  // Requires a change with a body.
  [[nodiscard]] Status Add(const store::Change& change, Shredder& shredder);

 private:
  const store::ResourceId container_;
  document::Parser parser_;
  std::string buffer_;
};

// The memory that all the tails of a lake take.
struct TailUsage {
  std::atomic<std::size_t> bytes = 0;
  std::atomic<std::size_t> tails = 0;  // Those that are not empty.
};

// The current version of a table, kept up with the log. Not thread-safe.
class Tail {
 public:
  Tail(const store::Store& store, const store::Container& container, const LakeOptions& options,
       TailUsage& usage, TableVersion start);
  Tail(const Tail&) = delete;
  ~Tail() { Publish({}); }

  const std::shared_ptr<const TableVersion>& version() const { return version_; }

  // The size of the tail against its limits: 1 or more means that it is due to be flushed.
  // When the lake's memory for tails runs out, those larger than the average are due.
  double Fullness() const;

  // Applies whole transactions up to `through`, and stops early after about `budget_bytes`.
  // Gives true if it got there. On failure, nothing has changed.
  [[nodiscard]] Result<bool> CatchUp(store::Sequence through, std::size_t budget_bytes);

  // When the change at which CatchUp last stopped early was made. Nothing if it did not.
  std::optional<Timestamp> stopped_at() const { return stopped_at_; }

  // Gives the current version, and keeps its parts where they are until the next Rebase.
  std::shared_ptr<const TableVersion> Freeze();

  // Puts `after` in the place of `before`, from which the current version must have come.
  [[nodiscard]] Status Rebase(const TableVersion& before, const TableVersion& after);

 private:
  [[nodiscard]] Result<bool> Apply(store::Sequence through, std::size_t budget_bytes,
                                   TableVersion& next);
  [[nodiscard]] Status MergeSmallChunks(TableVersion& next) const;
  void Publish(TableVersion next);

  const store::Store& store_;
  const store::ResourceId container_;
  const store::Sequence turned_on_;
  const LakeOptions& options_;
  TailUsage& usage_;
  std::shared_ptr<const TableVersion> version_;
  std::size_t bytes_ = 0;  // Of its tail.
  std::optional<Timestamp> stopped_at_;
  std::size_t frozen_parts_ = 0;
  std::optional<Shredder> shredder_;  // Between calls it is empty, with version_'s schema.
};

}  // namespace parallax::lake
