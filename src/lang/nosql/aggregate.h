#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <boost/unordered/unordered_flat_set.hpp>

#include "lang/nosql/context.h"
#include "lang/nosql/exact_sum.h"
#include "lang/nosql/summary.h"
#include "lang/nosql/value.h"

namespace parallax::lang::nosql {

enum class Aggregate : std::uint8_t {
  kAverage,
  kCount,
  kCountIf,
  kMakeList,
  kMakeSet,
  kMax,
  kMin,
  kSum
};

// By its name in a query, without regard to case.
std::optional<Aggregate> FindAggregate(std::string_view name);
// Its name in a query plan.
std::string_view PlanName(Aggregate aggregate);

// Remembers which values it has seen, at the expense of a context.
class ValueSet {
 public:
  explicit ValueSet(Context& context) : context_(context) {}
  ValueSet(const ValueSet&) = delete;
  ValueSet& operator=(const ValueSet&) = delete;
  ~ValueSet() { context_.Release(held_bytes_); }

  bool Insert(const Value& value);  // False if it was there already.
  bool Contains(const Value& value) const { return identities_.contains(IdentityOf(value)); }
  std::size_t size() const { return identities_.size(); }

 private:
  Context& context_;
  boost::unordered_flat_set<std::string> identities_;
  std::size_t held_bytes_ = 0;
};

// One aggregate over one group. It skips undefined values. Anything but a number makes a sum or an
// average undefined; an array or an object does that to MIN and MAX.
class Accumulator {
 public:
  Accumulator(Aggregate aggregate, Context& context);

  void Add(const Value& value, std::int64_t times = 1);  // A list takes it only once.
  void Add(const Summary::Tally& tally);
  Value Finish();  // Ends its use. The result needs no document.

 private:
  Aggregate aggregate_;
  bool is_spoilt_ = false;
  std::int64_t count_ = 0;
  ExactSum sum_;
  Value extreme_;
  std::optional<Value::Builder> list_;
  std::unique_ptr<ValueSet> seen_;
};

}  // namespace parallax::lang::nosql
