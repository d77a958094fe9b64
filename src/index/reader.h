#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "index/indexes.h"
#include "index/run_cursor.h"
#include "index/view.h"

namespace parallax::index {

// Gets from an index's versions to the documents within some spans of keys. Not thread-safe.
class Reader {
 public:
  // The arguments must outlive it.
  Reader(const View& view, std::span<const store::KeySpan> spans, const Visitor& visit);

  // False if no key of this rank is in the spans.
  bool MayHold(Rank rank) const;
  bool IsDead(Sequence version) const {
    return has_dead_ && view_.contents->dead->contains(version);
  }

  // Nothing if the key is outside the spans. Requires a live version.
  [[nodiscard]] Result<std::optional<std::string>> KeyOf(Sequence version);

  // Visits the document, unless it has expired. Gives false once the visitor has had enough.
  [[nodiscard]] Result<bool> Offer(std::string_view key, Sequence version,
                                   std::string_view floor = {});

  // Visits documents in key order, from `from_key`, while `visit` gives true.
  [[nodiscard]] Status Scan(std::string_view from_key, const Visitor& visit) const;

 private:
  struct Ranks {
    Rank first = 0;
    Rank last = 0;
  };

  const View& view_;
  const std::span<const store::KeySpan> spans_;
  std::vector<Ranks> ranks_;  // Of each span.
  const Visitor& visit_;
  const bool has_dead_;
  std::vector<std::unique_ptr<RunCursor>> directories_;  // For each run, made when first needed.
};

}  // namespace parallax::index
