#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>

#include "engine/engine.h"
#include "lake/lake.h"
#include "lang/nosql/summary.h"
#include "store/store.h"

namespace parallax::summary {

// Sums up containers for NoSQL queries, from their analytical stores. Thread-safe.
struct Columns {
  // Null if the container's rows may not be just its documents, or are too few to repay the engine.
  // A failure of the lake or the engine only makes the source decline, unless it has given a
  // summary. This must outlive the source.
  std::unique_ptr<lang::nosql::SummarySource> SourceFor(const store::Container& container,
                                                        std::stop_token stop) const;

  const store::Store& store;
  lake::Lake& lake;
  engine::Engine& engine;
};

}  // namespace parallax::summary
