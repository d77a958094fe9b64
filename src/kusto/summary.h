#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kusto/entity.h"

namespace parallax::kusto {

// A view's query, taken apart so that its result for many rows can be put together from its results
// for some of them. Each piece is the text of operators, to follow the name of a table.
//
// A *state* is such a result. It has the view's columns, then a sum and a count for each average.
// If the view has no keys then its state starts with a constant one, so that no rows give no state.
class Summary {
 public:
  // Nothing unless the view's source is a table of KQL's own, whose rows never change, and its
  // query gives the same for a row at any time, and ends in aggregates that can be merged.
  static std::optional<Summary> Of(const Directory& directory, const Entity& view);

  // From rows of the source to their state.
  const std::string& partial() const { return partial_; }
  std::size_t state_keys() const { return std::max(keys_, 1UZ); }

  // From several states to one. Nothing if the columns' types do not allow it.
  std::optional<std::string> Merge(std::span<const kql::Column> state) const;
  // From one state, or from several, to the view's rows. Requires that Merge gives something.
  std::string Finish(std::span<const kql::Column> state, bool is_merged) const;

 private:
  std::optional<std::string> Aggregates(std::span<const kql::Column> state) const;

  std::string partial_;
  std::vector<std::string_view> merges_;  // The function that merges each of the aggregates.
  std::size_t averages_ = 0;
  std::size_t keys_ = 0;
};

}  // namespace parallax::kusto
