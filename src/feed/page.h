#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>

#include "base/limits.h"
#include "base/result.h"
#include "store/store.h"

// The change feed as clients read it: a page at a time, from one range, with an LSN as the token.
namespace parallax::feed {

enum class Mode : std::uint8_t {
  kLatestVersion,  // Only the changes that wrote what the documents now are.
  kAllVersions,    // Every change, deletes and expiries too.
};

struct PageRequest {
  store::ContainerId container = 0;
  store::RangeId range = 0;
  store::KeySpan keys;  // Changes to other documents are passed over.
  Mode mode = Mode::kLatestVersion;
  std::optional<store::Lsn> after = 0;  // Empty starts at the end.
  Timestamp since;                      // Older changes are passed over too.

  // A page ends with the transaction that reaches either limit.
  std::size_t most_changes = 100;
  std::size_t most_bytes = limits::kPageBytes;

  // When few changes are wanted, a page also ends once it has something and has read this much of
  // the log. With nothing it goes on, since some clients take an empty page for the end.
  std::size_t stint_bytes = 8 * limits::kMebibyte;
  std::stop_token stop;
};

struct PageEnd {
  store::Lsn token = 0;  // The `after` of the next page.
  bool is_caught_up = false;
};

// Takes the next change of a page, and gives the page's size so far in bytes.
using PageSink = std::function<Result<std::size_t>(const store::Change&)>;

// Gives `sink` whole transactions, in commit order, and nothing only if it has caught up. Fails
// with kExpired if all versions are asked for and some have been trimmed, with kInvalidArgument if
// `after` is past the end on a primary, and with kCancelled. After a failure, what `sink` was given
// must be thrown away.
[[nodiscard]] Result<PageEnd> ReadPage(const store::Store& store, const PageRequest& request,
                                       const PageSink& sink);

}  // namespace parallax::feed
