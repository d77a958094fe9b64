#include "lang/mongo/accumulator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "lang/mongo/sum.h"

namespace parallax::lang::mongo {
namespace {

constexpr std::size_t kBytesPerKeptValue = 128;  // Of a node, and the strings in it.

template <Result<Value> (Sum::*kResult)(Context&) const>
class Summing final : public Accumulator {
 public:
  Status Add(Value value, std::string_view /*order*/, std::size_t& /*bytes*/) override {
    sum_.Add(value);
    return {};
  }
  Result<Value> Finish(Context& context) override { return (sum_.*kResult)(context); }

 private:
  Sum sum_;
};

// Welford's method.
template <int kDegreesLost>
class Deviation final : public Accumulator {
 public:
  Status Add(Value value, std::string_view /*order*/, std::size_t& /*bytes*/) override {
    if (!value.is_number()) return {};
    const double x = value.number();
    const double distance = x - mean_;
    ++count_;
    if (distance == 0) return {};
    mean_ += distance / count_;
    squares_ += distance * (x - mean_);
    return {};
  }
  Result<Value> Finish(Context& /*context*/) override {
    if (count_ <= kDegreesLost) return Value::Null();
    return Value::Double(std::sqrt(squares_ / (count_ - kDegreesLost)));
  }

 private:
  double count_ = 0, mean_ = 0, squares_ = 0;
};

// Keeps one value. `kReplaces` is given a missing one as the first that is kept.
template <bool (*kReplaces)(Value kept, Value next)>
class KeepingOne final : public Accumulator {
 public:
  Status Add(Value value, std::string_view /*order*/, std::size_t& bytes) override {
    if (!kReplaces(kept_.get(), value)) return {};
    bytes += value.bytes().size() - kept_.get().bytes().size();
    kept_.Set(OrNull(value));
    return {};
  }
  Result<Value> Finish(Context& /*context*/) override { return OrNull(kept_.get()); }

 private:
  OwnedValue kept_;
};

bool IsFirst(Value kept, Value /*next*/) { return !kept.exists(); }
bool IsLater(Value /*kept*/, Value /*next*/) { return true; }
bool IsLower(Value kept, Value next) {
  return !next.is_nullish() && (!kept.exists() || Less(next, kept));
}
bool IsHigher(Value kept, Value next) {
  return !next.is_nullish() && (!kept.exists() || Less(kept, next));
}

// Makes an array, of the values or else of their elements.
template <bool kOpensArrays, bool kIsSet>
class Listing final : public Accumulator {
 public:
  Status Add(Value value, std::string_view /*order*/, std::size_t& bytes) override {
    const std::size_t before = array_.size();
    if (!kOpensArrays) {
      Append(value, bytes);
    } else if (value.is_array()) {
      for (const Field& element : value) Append(element.value, bytes);
    } else if (value.exists()) {
      return Needs(14, kIsSet ? "$setUnion" : "$concatArrays", "arrays", value);
    }
    bytes += array_.size() - before;
    return Context().Room(array_.size());
  }
  Result<Value> Finish(Context& /*context*/) override { return array_.Finish(); }

 private:
  void Append(Value value, std::size_t& bytes) {
    if (kIsSet && value.exists()) {
      const auto [key, is_new] = seen_.try_emplace(bson::Key(value));
      if (!is_new) return;
      bytes += key->first.size() + kBytesPerKeptValue;
    }
    array_.Push(value);
  }

  std::string buffer_;
  Builder array_{buffer_, Type::kArray};
  StringMap<bool> seen_;
};

class Merging final : public Accumulator {
 public:
  Status Add(Value value, std::string_view /*order*/, std::size_t& bytes) override {
    if (value.is_nullish()) return {};
    if (!value.is_object()) return Needs(40400, "$mergeObjects", "objects", value);
    for (const auto& [name, child] : value) {
      const auto [place, is_new] = places_.try_emplace(std::string(name), fields_.size());
      if (is_new) fields_.emplace_back(place->first, OwnedValue());
      OwnedValue& kept = fields_[place->second].second;
      bytes += (is_new ? name.size() + kBytesPerKeptValue : 0) + child.bytes().size() -
               kept.get().bytes().size();
      kept.Set(child);
    }
    return {};
  }
  Result<Value> Finish(Context& context) override {
    Builder merged(context.Buffer());
    for (const auto& [name, value] : fields_) merged.Add(name, value.get());
    return context.Finish(merged);
  }

 private:
  StringMap<std::size_t> places_;
  std::vector<std::pair<std::string_view, OwnedValue>> fields_;
};

// The n values at one end of an order. Ties are in the order that they came.
class KeepingSome final : public Accumulator {
 public:
  struct Rule {
    bool keeps_last = false;
    bool orders_by_value = false;  // And leaves out nulls; the greatest then come first.
    bool is_single = false;        // The result is the value, and no array.
  };

  KeepingSome(std::size_t n, Rule rule) : n_(n), rule_(rule) {}

  Status Add(Value value, std::string_view order, std::size_t& bytes) override {
    if (rule_.orders_by_value && value.is_nullish()) return {};
    std::string key = rule_.orders_by_value ? bson::Key(value) : std::string(order);
    if (kept_.size() == n_) {
      const auto worst = rule_.keeps_last ? kept_.begin() : std::prev(kept_.end());
      const bool is_tie_kept = rule_.keeps_last && !rule_.orders_by_value && order.empty();
      if (key == worst->first ? !is_tie_kept : (key < worst->first) == rule_.keeps_last) return {};
      bytes -= SizeOf(*worst);
      kept_.erase(worst);
    }
    bytes += SizeOf(*kept_.emplace(std::move(key), OwnedValue(OrNull(value))));
    return {};
  }

  Result<Value> Finish(Context& context) override {
    std::vector<Value> values;
    for (const auto& [key, value] : kept_) values.push_back(value.get());
    if (rule_.is_single) return values.empty() ? Value::Null() : values.front();
    if (rule_.keeps_last && rule_.orders_by_value) std::ranges::reverse(values);
    return context.ArrayOf(values);
  }

 private:
  using Kept = std::multimap<std::string, OwnedValue>;

  static std::size_t SizeOf(const Kept::value_type& entry) {
    return entry.first.size() + entry.second.get().bytes().size() + kBytesPerKeptValue;
  }

  std::size_t n_;
  Rule rule_;
  Kept kept_;
};

template <typename Made>
std::unique_ptr<Accumulator> MakeAccumulator(std::size_t /*n*/) {
  return std::make_unique<Made>();
}

template <KeepingSome::Rule kRule>
std::unique_ptr<Accumulator> MakeKeeping(std::size_t n) {
  return std::make_unique<KeepingSome>(n, kRule);
}

using Form = AccumulatorKind::Form;

constexpr auto kAccumulators = std::to_array<AccumulatorKind>({
    {"$sum", MakeAccumulator<Summing<&Sum::Total>>},
    {"$count", MakeAccumulator<Summing<&Sum::Total>>, Form::kNothing},
    {"$avg", MakeAccumulator<Summing<&Sum::Mean>>},
    {"$stdDevPop", MakeAccumulator<Deviation<0>>},
    {"$stdDevSamp", MakeAccumulator<Deviation<1>>},
    {"$min", MakeAccumulator<KeepingOne<IsLower>>},
    {"$max", MakeAccumulator<KeepingOne<IsHigher>>},
    {"$first", MakeAccumulator<KeepingOne<IsFirst>>},
    {"$last", MakeAccumulator<KeepingOne<IsLater>>},
    {"$push", MakeAccumulator<Listing<false, false>>},
    {"$addToSet", MakeAccumulator<Listing<false, true>>},
    {"$concatArrays", MakeAccumulator<Listing<true, false>>},
    {"$setUnion", MakeAccumulator<Listing<true, true>>},
    {"$mergeObjects", MakeAccumulator<Merging>},
    {"$firstN", MakeKeeping<{}>, Form::kCounted},
    {"$lastN", MakeKeeping<{.keeps_last = true}>, Form::kCounted},
    {"$minN", MakeKeeping<{.orders_by_value = true}>, Form::kCounted},
    {"$maxN", MakeKeeping<{.keeps_last = true, .orders_by_value = true}>, Form::kCounted},
    {"$top", MakeKeeping<{.is_single = true}>, Form::kSorted},
    {"$bottom", MakeKeeping<{.keeps_last = true, .is_single = true}>, Form::kSorted},
    {"$topN", MakeKeeping<{}>, Form::kSortedCounted},
    {"$bottomN", MakeKeeping<{.keeps_last = true}>, Form::kSortedCounted},
});

}  // namespace

const AccumulatorKind* FindAccumulator(std::string_view name) {
  const auto* found = std::ranges::find(kAccumulators, name, &AccumulatorKind::name);
  return found != kAccumulators.end() ? found : nullptr;
}

Parameters CountedParameters(std::string_view name) {
  const bool is_by_value = name == "$minN" || name == "$maxN";
  return {is_by_value ? 5787900 : 5787801, 5787901, {{"input", 5787907}, {"n", 5787906}}};
}

Result<std::size_t> CountToKeep(std::string_view owner, Value n) {
  if (!n.is_number()) return Needs(5787902, owner, "a number as n", n);
  const std::optional<std::int64_t> whole = WholeNumber(n);
  if (!whole) return Needs(Truncated(n) ? 5787903 : 31109, owner, "a whole number as n", n);
  if (*whole <= 0) return Needs(5787908, owner, "an n above 0", n);
  return *whole;
}

}  // namespace parallax::lang::mongo
