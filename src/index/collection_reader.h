#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "index/collection_terms.h"
#include "index/run_cursor.h"
#include "index/view.h"

namespace parallax::index {

// Reads a collection's indexes as they were at one moment. It keeps their runs and nothing of the
// store, so it may last as long as a cursor. Not thread-safe.
class CollectionReader {
 public:
  explicit CollectionReader(View view);

  // False while that index is being built.
  bool Has(store::Sequence index) const;

  // Those of all documents together, and of versions that are dead but not yet merged away.
  [[nodiscard]] Result<Traits> TraitsOf(store::Sequence index) const;

  // About how many entries they hold.
  std::uint64_t Estimate(std::span<const TermRange> ranges) const;

  // Requires ranges that rise and do not overlap.
  void Start(std::vector<TermRange> ranges, bool is_backward);

  // The next live version in those ranges, each only once. Nothing at the end.
  [[nodiscard]] Result<std::optional<Sequence>> Next();

  // Requires a version that Next has given.
  [[nodiscard]] Result<std::string> KeyOf(Sequence version) const;

 private:
  // Has the index rebuilt if it is damaged, and gives the error back.
  std::unexpected<Error> Report(const Error& error) const;

  View view_;
  std::vector<TermRange> ranges_;  // Those that are left. The one being walked is last.
  bool is_backward_ = false;
  std::unique_ptr<Walk> walk_;
  Versions given_;
};

}  // namespace parallax::index
