#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "base/result.h"
#include "lake/lake.h"
#include "lake/shredder.h"
#include "lake/table_version.h"
#include "store/resource_id.h"

namespace parallax::lake {

// The current version of a table, kept up with the log. Not thread-safe.
class Tail {
 public:
  Tail(const store::Store& store, const store::Container& container, const LakeOptions& options,
       TableVersion start);

  const std::shared_ptr<const TableVersion>& version() const { return version_; }

  // The size of the tail against its limits: 1 or more means that it is due to be flushed.
  double Fullness() const;

  // Applies whole transactions up to `through`, and stops early after about `budget_bytes`.
  // Gives true if it got there. On failure, nothing has changed.
  [[nodiscard]] Result<bool> CatchUp(store::Sequence through, std::size_t budget_bytes);

  // Gives the current version, and keeps its parts where they are until the next Rebase.
  std::shared_ptr<const TableVersion> Freeze();

  // Puts `after` in the place of `before`, whose parts must be the first of the current version.
  // The two hold the same live rows. Any that have died since are marked in their new places.
  [[nodiscard]] Status Rebase(const TableVersion& before, const TableVersion& after);

 private:
  [[nodiscard]] Result<bool> Apply(store::Sequence through, std::size_t budget_bytes,
                                   TableVersion& next);
  [[nodiscard]] Status MergeSmallChunks(TableVersion& next) const;

  const store::Store& store_;
  const store::ResourceId container_;
  const LakeOptions& options_;
  std::shared_ptr<const TableVersion> version_;
  std::size_t frozen_parts_ = 0;
  std::optional<Shredder> shredder_;  // Between calls it is empty, with version_'s schema.
};

}  // namespace parallax::lake
