#pragma once

#include <cstdint>

namespace parallax::plan {

// What a Measure works out from many rows.
enum class AggregateFunction : std::uint8_t {
  // These skip nulls. Over no values, the counts give 0 and the rest null.
  kCountRows,
  kCount,
  kSum,
  kAverage,  // Of doubles.
  kMin,
  kMax,
  kMinBy,  // (value, key)
  kMaxBy,
  kAny,
  kSampleVariance,
  kPopulationVariance,
  kExclusiveOr,       // Of the bits of integers.
  kJoinText,          // (text, constant separator), in the measure's order.
  kQuantile,          // (double, constant fraction). Interpolates between two values.
  kDiscreteQuantile,  // (number, constant fraction): the least with that share at or below it.
  kBitAnd,
  kBitOr,
  kSampleCovariance,  // (double, double)
  kPopulationCovariance,
  // (value, key). Unlike kMinBy, these may give a null value, and take a null key if all are.
  kAtLeastKey,
  kAtGreatestKey,
  kFirst,               // In the measure's order, even if it is null.
  kSampleSkewness,      // Of doubles.
  kPopulationKurtosis,  // Likewise. Less 3.
  kExactSum,    // Of doubles within ±2^53: the bytes of a few that add up to it with no rounding.
  kCountCodes,  // (integer from 0, a constant above them all): how many distinct ones are not 0.

  // Only in an Aggregate with sets.
  kIsLeftOut,  // (the column of a key): 1 if the row's set lacks that key, and otherwise 0.

  // Only in a Window. These go by the row's place in its partition, and ignore the frame.
  kRowNumber,
  kRank,
  kDenseRank,
  kPercentRank,
  kCumulativeShare,
  kTile,  // (count of tiles)
  kLag,   // (value, rows, value if there is no such row)
  kLead,
  // Only in a Window, of the frame.
  kFirstValue,
  kLastValue,
};

}  // namespace parallax::plan
