#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/nosql/aggregate.h"
#include "lang/nosql/exact_sum.h"

namespace parallax::lang::nosql {

// The aggregates of one group, in a form that a document can be taken back out of. They come to
// just what an Accumulator would make of the documents that remain.
class GroupTally {
 public:
  // Every candidate for the group's MINs and MAXs, since any may come to be the extreme. There is
  // no bound on their number, so the caller keeps them: a multiset of bytes for each aggregate.
  class Candidates {
   public:
    virtual ~Candidates() = default;
    [[nodiscard]] virtual Status Add(std::size_t aggregate, std::string_view term, int copies) = 0;
    [[nodiscard]] virtual Result<std::string> Least(std::size_t aggregate) = 0;
  };

  static bool Supports(Aggregate aggregate);

  // As much of an argument as the aggregate needs. Fails the context if that is NaN or an infinity.
  static std::string TermOf(Aggregate aggregate, const Value& argument, Context& context);

  // `saved` is what Save gave, or empty for a new group. `aggregates` must outlive the tally.
  GroupTally(std::span<const Aggregate> aggregates, std::string_view saved);
  std::string Save();

  bool is_empty() const { return documents_ == 0; }
  const std::vector<std::string>& keys() const { return keys_; }

  // Both take the fields of a Contribution. Remove requires terms that were added.
  [[nodiscard]] Status Add(std::span<const std::string> keys, std::span<const std::string> terms,
                           Candidates& candidates);
  [[nodiscard]] Status Remove(std::span<const std::string> terms, Candidates& candidates);

  // For ViewQuery::RowOfGroup.
  [[nodiscard]] Result<std::vector<Value>> Values(Candidates& candidates);

 private:
  struct Totals {
    std::int64_t terms = 0;
    std::int64_t spoilers = 0;  // Arguments of a kind that makes the aggregate undefined.
    ExactSum sum;
  };

  [[nodiscard]] Status Count(std::span<const std::string> terms, int sign, Candidates& candidates);
  [[nodiscard]] Result<Value> ValueOf(std::size_t aggregate, Candidates& candidates);

  std::span<const Aggregate> aggregates_;
  std::int64_t documents_ = 0;
  std::vector<Totals> totals_;
  std::vector<std::string> keys_;
};

}  // namespace parallax::lang::nosql
