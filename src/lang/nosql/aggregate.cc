#include "lang/nosql/aggregate.h"

#include <array>
#include <cmath>
#include <utility>

namespace parallax::lang::nosql {
namespace {

struct Names {
  std::string_view in_query;
  std::string_view in_plan;
};

// In the order of the enumeration.
constexpr auto kNames = std::to_array<Names>({
    {"AVG", "Average"},
    {"COUNT", "Count"},
    {"COUNTIF", "CountIf"},
    {"MAKELIST", "MakeList"},
    {"MAKESET", "MakeSet"},
    {"MAX", "Max"},
    {"MIN", "Min"},
    {"SUM", "Sum"},
});

}  // namespace

std::optional<Aggregate> FindAggregate(std::string_view name) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (EqualsIgnoreAsciiCase(name, kNames[i].in_query)) return static_cast<Aggregate>(i);
  }
  return std::nullopt;
}

std::string_view PlanName(Aggregate aggregate) {
  return kNames[std::to_underlying(aggregate)].in_plan;
}

bool ValueSet::Insert(const Value& value) {
  const auto [identity, is_new] = identities_.insert(IdentityOf(value));
  const std::size_t bytes = identity->size() + 2 * sizeof(std::string);
  if (is_new) held_bytes_ += bytes;
  is_new ? context_.Hold(bytes) : context_.Spend(bytes);
  return is_new;
}

Accumulator::Accumulator(Aggregate aggregate, Context& context) : aggregate_(aggregate) {
  if (aggregate == Aggregate::kMakeSet) seen_ = std::make_unique<ValueSet>(context);
  if (aggregate == Aggregate::kMakeList || seen_) list_.emplace(Kind::kArray);
}

void Accumulator::Add(const Value& value, std::int64_t times) {
  if (!value.is_defined() || (aggregate_ == Aggregate::kCountIf && !value.is_true())) return;
  count_ += times;
  if (list_) {
    if (!seen_ || seen_->Insert(value)) list_->Add(value.Owned());
  } else if (aggregate_ == Aggregate::kMin || aggregate_ == Aggregate::kMax) {
    const std::partial_ordering order = Compare(value, extreme_);
    // NaN is beyond every number, or the result would depend on the order of the rows.
    const bool is_beyond =
        count_ == times || (aggregate_ == Aggregate::kMin ? order < 0 : order > 0) ||
        (order == std::partial_ordering::unordered && std::isnan(value.number()));
    is_spoilt_ = is_spoilt_ || !value.is_primitive();
    if (is_beyond && !is_spoilt_) extreme_ = value.Owned();
  } else if (aggregate_ == Aggregate::kSum || aggregate_ == Aggregate::kAverage) {
    is_spoilt_ = is_spoilt_ || !value.is(Kind::kNumber);
    sum_.Add(value.number(), times);
  }
}

void Accumulator::Add(const Summary::Tally& tally) {
  if (tally.nulls > 0) Add(Value::Null(), tally.nulls);
  if (tally.values > 0) Add(tally.sample, tally.values);
  for (const double term : tally.terms) sum_.Add(term);
}

Value Accumulator::Finish() {
  if (is_spoilt_) return {};
  if (list_) return list_->Finish();
  switch (aggregate_) {
    case Aggregate::kSum: return Value::Number(sum_.Total());
    case Aggregate::kAverage:
      return count_ == 0 ? Value() : Value::Number(sum_.Total() / static_cast<double>(count_));
    case Aggregate::kMin:
    case Aggregate::kMax: return extreme_;
    default: return Value::Integer(count_);
  }
}

}  // namespace parallax::lang::nosql
