#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/result.h"
#include "lang/mongo/context.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/values.h"

namespace parallax::lang::mongo {

// Brings many values down to one, for a group or over an array.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  // Copies what it keeps of `value`, which may be missing. `order` is the document's sort key, for
  // $top and its kin. Adds any growth in its memory to `bytes`.
  virtual Status Add(Value value, std::string_view order, std::size_t& bytes) = 0;

  // The result lasts as long as both this and `context` do. Nothing may be added afterwards.
  virtual Result<Value> Finish(Context& context) = 0;
};

struct AccumulatorKind {
  enum class Form : std::uint8_t {
    kValue,         // {$sum: value}
    kNothing,       // {$count: {}}
    kCounted,       // {$firstN: {input, n}}
    kSorted,        // {$top: {output, sortBy}}
    kSortedCounted  // {$topN: {output, sortBy, n}}
  };

  std::string_view name;
  std::unique_ptr<Accumulator> (*make)(std::size_t n);
  Form form = Form::kValue;
};

const AccumulatorKind* FindAccumulator(std::string_view name);  // Null if there is none.

// Of $firstN, $lastN, $minN and $maxN: input, and n.
Parameters CountedParameters(std::string_view name);

// The `n` of $firstN and its kin.
Result<std::size_t> CountToKeep(std::string_view owner, Value n);

}  // namespace parallax::lang::mongo
