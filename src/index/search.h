#pragma once

#include "base/result.h"
#include "index/indexes.h"
#include "index/reader.h"
#include "index/view.h"

// A search keeps no statistics but the sizes of ranges of terms. Where it cannot know which way is
// quicker, it tries the one that may end early for as long as the other is sure to take, and then
// changes over. So it takes at most a small multiple of the best way's time.
namespace parallax::index {

// Whether the spans have no more than `most` documents. It reads no more than that.
[[nodiscard]] Result<bool> HoldAtMost(const store::Store& store, store::ContainerId container,
                                      std::span<const store::KeySpan> spans, std::size_t most);

// False if a scan is surely as quick: nothing is asked of the documents, or there are only a few.
[[nodiscard]] Result<bool> MayRepayIndex(const store::Store& store, store::ContainerId container,
                                         const Request& request, const Costs& costs);

// As Indexes::Search. If the index fails, it reports that, and scans for the rest.
[[nodiscard]] Status Search(const View& view, const Request& request, const Costs& costs,
                            const Visitor& visit);

}  // namespace parallax::index
