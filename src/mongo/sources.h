#pragma once

#include <memory>
#include <string>
#include <vector>

#include "index/collection_reader.h"
#include "mongo/candidates.h"
#include "mongo/page_cache.h"
#include "store/store.h"

// The ways to get a collection's documents. `store` must outlive each.
namespace parallax::mongo {

// Those that have these keys.
std::unique_ptr<Candidates> ReadKeys(const store::Store& store, store::ContainerId collection,
                                     std::vector<std::string> keys);

// Requires spans that rise and do not overlap.
std::unique_ptr<Candidates> ScanSpans(const store::Store& store, store::ContainerId collection,
                                      std::vector<store::KeySpan> spans, bool is_backward);

// For a search that is likely to read every document. `cache` must outlive the result.
std::unique_ptr<Candidates> ScanWhole(const store::Store& store, PageCache& cache,
                                      store::ContainerId collection);

// Each as it was when the index was read. Requires a reader that has been started.
std::unique_ptr<Candidates> FetchVersions(const store::Store& store, store::ContainerId collection,
                                          std::unique_ptr<index::CollectionReader> reader);

}  // namespace parallax::mongo
