#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/result.h"
#include "index/policy.h"
#include "index/run.h"
#include "store/store.h"

namespace parallax::index {

// An index as it was at one sequence. Immutable.
struct Contents {
  Sequence through = 0;
  std::vector<RunPointer> runs;  // Adjacent, and oldest first. Those in files come first.
  std::size_t files = 0;
  std::shared_ptr<const Versions> dead = std::make_shared<const Versions>();  // All of their kills.
};

// A container and its index at the same moment, for the length of one request.
struct View {
  std::unique_ptr<store::Snapshot> snapshot;
  std::shared_ptr<const Contents> contents;
  Policy policy;
  std::function<void(const Error&)> report_damage;
};

}  // namespace parallax::index
