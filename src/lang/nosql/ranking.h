#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/nosql/ast.h"

// ORDER BY RANK is run as several plain queries, by a client that follows a plan or else by the
// server. One counts words in all the documents. Then one for each score, which has those counts
// written into it, gives that score's best rows. Their ranks are fused.
namespace parallax::lang::nosql {

// What is written into the queries: numbers, or marks that a client replaces.
struct TextStatistics {
  struct OfScore {
    std::string words;
    std::string hits;  // An array, of the documents with each term.
  };
  std::string documents;
  std::vector<OfScore> scores;  // One for each sort key.

  static TextStatistics Marks(const Select& select);
};

// These require a bound query that is ranked.
class RankedQueries {
 public:
  explicit RankedQueries(const Select& select) : select_(select) {}

  // Refuses a query whose parts would be too long. The rest require that it has passed.
  [[nodiscard]] Status Check() const;

  bool needs_statistics() const;
  std::string StatisticsQuery() const;

  // How many rows each score puts forward.
  std::uint64_t candidates() const;
  // Higher is better, whatever the sign of its weight.
  std::string Score(std::size_t key, const TextStatistics& statistics) const;
  // Gives {_rid, orderByItems, payload: {payload, componentScores}}. `filter` is one more
  // condition.
  std::string ScoreQuery(std::size_t key, const TextStatistics& statistics,
                         std::string_view filter) const;

  // The rows of the whole query, as JSON. `run` gives all the rows of a plain one.
  using Rows = std::vector<std::string>;
  [[nodiscard]] Result<Rows> Run(const std::function<Result<Rows>(std::string_view)>& run) const;

 private:
  const Select& select_;
};

}  // namespace parallax::lang::nosql
