#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "store/log_bounds.h"
#include "store/rocks.h"

namespace parallax::store {

// Commits of the primary's that a region writes as one, and what they change in its memory.
struct Shipment {
  Shipment(const Rocks& rocks, Sequence after) : batch(rocks), last(after) {}

  // Takes the next commit, less what concerns only the primary: its local notes and its trimming.
  [[nodiscard]] Status Add(const Rocks& rocks, std::string_view commit);

  struct Step {
    Sequence ended = 0;  // A version, or 0.
    Sequence begun = 0;
  };

  Rocks::Batch batch;
  Sequence last;
  bool changes_catalog = false;
  std::vector<ContainerId> saved;  // Made, or given new settings.
  std::vector<ContainerId> erased;
  std::map<ContainerId, LogEnd> ends;
  std::vector<std::string> row_keys;
  std::vector<Step> steps;  // One for each change, in order.
};

}  // namespace parallax::store
