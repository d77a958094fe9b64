#include "engine/relation_spelling.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "engine/code_functions.h"
#include "engine/exact_sum.h"

namespace parallax::engine {
namespace {

std::string SqlBound(std::optional<std::int64_t> rows, std::string_view unbounded) {
  constexpr std::int64_t kFarthest = std::int64_t{1} << 61;  // Row numbers are added to it.
  if (!rows) return Formatted("UNBOUNDED {}", unbounded);
  if (*rows == 0) return "CURRENT ROW";
  return Formatted("{} {}", std::min(std::abs(*rows), kFarthest),
                   *rows < 0 ? "PRECEDING" : "FOLLOWING");
}

}  // namespace

std::string_view AggregateName(plan::AggregateFunction function) {
  using enum plan::AggregateFunction;
  switch (function) {
    case kCountRows: return "count_star";
    case kCount: return "count";
    case kSum: return "sum";
    case kAverage: return "avg";
    case kMin: return "min";
    case kMax: return "max";
    case kMinBy: return "arg_min";
    case kMaxBy: return "arg_max";
    case kAny: return "any_value";
    case kSampleVariance: return "var_samp";
    case kPopulationVariance: return "var_pop";
    case kExclusiveOr: return "bit_xor";
    case kJoinText: return "string_agg";
    case kQuantile: return "quantile_cont";
    case kDiscreteQuantile: return "quantile_disc";
    case kBitAnd: return "bit_and";
    case kBitOr: return "bit_or";
    case kSampleCovariance: return "covar_samp";
    case kPopulationCovariance: return "covar_pop";
    case kAtLeastKey: return "arg_min_nulls_last";
    case kAtGreatestKey: return "arg_max_nulls_last";
    case kFirst: return "first";
    case kSampleSkewness: return "skewness";
    case kPopulationKurtosis: return "kurtosis_pop";
    case kExactSum: return kExactSumFunction;
    case kCountCodes: return kCountCodesFunction;
    case kIsLeftOut: return "grouping";
    case kRowNumber: return "row_number";
    case kRank: return "rank";
    case kDenseRank: return "dense_rank";
    case kPercentRank: return "percent_rank";
    case kCumulativeShare: return "cume_dist";
    case kTile: return "ntile";
    case kLag: return "lag";
    case kLead: return "lead";
    case kFirstValue: return "first_value";
    case kLastValue: return "last_value";
  }
  std::unreachable();
}

std::string_view JoinName(plan::JoinKind kind) {
  switch (kind) {
    case plan::JoinKind::kCross: return "CROSS";
    case plan::JoinKind::kInner: return "INNER";
    case plan::JoinKind::kLeft: return "LEFT";
    case plan::JoinKind::kRight: return "RIGHT";
    case plan::JoinKind::kFull: return "FULL";
  }
  std::unreachable();
}

std::string SqlFrame(const plan::Frame& frame) {
  return Formatted("{} BETWEEN {} AND {}", frame.has_peers ? "RANGE" : "ROWS",
                   SqlBound(frame.first, "PRECEDING"), SqlBound(frame.last, "FOLLOWING"));
}

}  // namespace parallax::engine
