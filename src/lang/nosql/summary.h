#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/result.h"
#include "lang/nosql/access.h"
#include "lang/nosql/value.h"

// How a query that only groups or counts asks for summaries in place of documents. The source tests
// the simplest conditions, and sums up the documents that agree in all that the rest of the query
// reads. The executor then runs the query as usual, with each summary standing for its documents.
// So a source needs to know nothing of the language's functions.
namespace parallax::lang::nosql {

// False for a value of any other kind than the constant, which is a boolean, a finite number or a
// string.
struct Comparison {
  // For kLike, the constant is a string with no NUL and no '_', in which '%' stands for any text.
  enum class Op : std::uint8_t { kEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual, kLike };

  Path path;
  Op op = Op::kEqual;
  Value constant;
};

// No path in it has an array step.
struct SummaryRequest {
  struct Measure {
    enum class Kind : std::uint8_t { kCount, kSum, kMin, kMax };

    Kind kind = Kind::kCount;
    Path path;
  };

  std::vector<std::vector<Comparison>> filter;  // A document must pass one of each list.
  std::vector<Path> keys;
  std::vector<Measure> measures;
  bool spells_keys = false;  // Whether a number among them must be spelt as its document has it.
};

// Of some documents that have the same value at each key.
struct Summary {
  struct Tally {
    std::int64_t nulls = 0;
    std::int64_t values = 0;  // Those that are neither null nor undefined.
    // If there are any: the least or the greatest. For a sum of numbers it is 0, and otherwise any
    // value but a number.
    Value sample;
    std::vector<double> terms;  // For a sum of numbers: these add up to exactly that.
  };

  std::int64_t documents = 0;
  std::vector<Value> keys;     // No array or object is among them.
  std::vector<Tally> tallies;  // One for each measure.
};

class SummarySource {
 public:
  using Visitor = std::function<bool(const Summary&)>;  // False ends the scan.

  virtual ~SummarySource() = default;

  // A scan of no more documents than this is likely to be quicker.
  virtual std::size_t break_even() const = 0;

  // Covers each document that passes the filter once, in any order, and sees every write that was
  // acknowledged before the call. Gives false, having visited nothing, if it cannot.
  [[nodiscard]] virtual Result<bool> Summarize(const SummaryRequest& request,
                                               const Visitor& visit) = 0;
};

}  // namespace parallax::lang::nosql
