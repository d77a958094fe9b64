#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "lang/nosql/context.h"
#include "lang/nosql/read_ahead.h"

namespace parallax::lang::nosql {

// Keeps the rows with the least keys of all that it is offered: every row below some key, and no
// other. It keeps at least `fewest` if there are so many, and beyond that no more than fit both
// `most` and `most_bytes`.
class LeastRows {
 public:
  LeastRows(std::size_t fewest, std::size_t most, std::size_t most_bytes, Context& context)
      : fewest_(fewest), most_(most), most_bytes_(most_bytes), context_(context) {}

  bool Wants(std::string_view key) const { return !next_key_ || key < *next_key_; }

  // A second row with the same key is dropped.
  void Offer(std::string key, std::string row);

  // Says that there is a row with this key, which will not be offered. Requires none so great yet.
  void StopAt(std::optional<std::string> key) {
    if (key && Wants(*key)) next_key_ = std::move(key);
  }

  bool Has(const std::string& key) const { return rows_.contains(key); }

  SortedRows Finish() && {
    const std::size_t count = rows_.size();
    return {std::move(rows_), std::move(next_key_), 0, bytes_, count};
  }

 private:
  std::size_t fewest_;
  std::size_t most_;
  std::size_t most_bytes_;
  Context& context_;
  std::map<std::string, std::string> rows_;
  std::size_t bytes_ = 0;
  std::optional<std::string> next_key_;
};

}  // namespace parallax::lang::nosql
