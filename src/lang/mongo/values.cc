#include "lang/mongo/values.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "base/encoding.h"
#include "lang/mongo/limits.h"

namespace parallax::lang::mongo {

namespace {

// Scalars in a list, as of $in, are held compactly and do not count.
std::size_t CountTerms(Value query) {
  std::size_t count = 0;
  for (const auto& [name, part] : query) {
    const bool is_pattern =
        part.is(Type::kRegex) || name == "$regex" || name == "regex" || name == "pattern";
    count += is_pattern                                                 ? kTermsPerPattern
             : query.is_object() || part.is_object() || part.is_array() ? 1
                                                                        : 0;
    count += CountTerms(part);
  }
  return count;
}

}  // namespace

std::optional<Type> TypeNumbered(std::int64_t number) {
  if (number == -1) return Type::kMinKey;
  const bool exists = (number >= 1 && number <= std::to_underlying(Type::kDecimal)) ||
                      number == std::to_underlying(Type::kMaxKey);
  return exists ? std::optional(static_cast<Type>(number)) : std::nullopt;
}

std::optional<Type> TypeNamed(std::string_view name) {
  for (int number = -1; number <= std::to_underlying(Type::kMaxKey); ++number) {
    const std::optional<Type> type = TypeNumbered(number);
    if (type && bson::TypeName(*type) == name) return type;
  }
  return std::nullopt;
}

std::vector<Value> Elements(Value array) {
  std::vector<Value> elements;
  for (const Field& element : array) elements.push_back(element.value);
  return elements;
}

std::span<const Value> Slice(std::span<const Value> elements, std::int64_t start,
                             std::size_t count) {
  const std::int64_t size = std::ssize(elements);
  elements = elements.subspan(std::clamp<std::int64_t>(start < 0 ? size + start : start, 0, size));
  return elements.first(std::min(count, elements.size()));
}

std::vector<Value> SortedSet(std::vector<Value> values) {
  std::ranges::stable_sort(values, Less);
  values.erase(std::ranges::unique(values, bson::Equal).begin(), values.end());
  return values;
}

std::optional<std::int64_t> Truncated(Value value) {
  if (value.is_integer()) return value.integer();
  if (value.is(Type::kDecimal)) return Decimal::Of(value).ToInteger(Decimal::Rounding::kTowardZero);
  const double number = value.number();
  if (!value.is(Type::kDouble) || !(number >= -0x1p63 && number < 0x1p63)) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

std::optional<std::int64_t> WholeNumber(Value value) {
  const std::optional<std::int64_t> whole = Truncated(value);
  return whole && bson::Equal(Value::Int64(*whole), value) ? whole : std::nullopt;
}

std::optional<std::int32_t> WholeInt32(Value value) {
  const std::optional<std::int64_t> whole = WholeNumber(value);
  if (!whole || !std::in_range<std::int32_t>(*whole)) return std::nullopt;
  return static_cast<std::int32_t>(*whole);
}

std::optional<std::int64_t> TimeIn(Value value) {
  switch (value.type()) {
    case Type::kDate: return value.milliseconds();
    case Type::kTimestamp: return (value.timestamp() >> 32) * 1000;
    case Type::kObjectId:
      return static_cast<std::int32_t>(LoadBigEndian<std::uint32_t>(value.bytes())) * 1000LL;
    default: return std::nullopt;
  }
}

bool IsNan(Value value) {
  return value.is(Type::kDecimal) ? Decimal::Of(value).is_nan() : std::isnan(value.number());
}

Type WiderType(Type a, Type b) {
  for (const Type type : {Type::kDecimal, Type::kDouble, Type::kInt64}) {
    if (a == type || b == type) return type;
  }
  return Type::kInt32;
}

Decimal DecimalOf(Value number) {
  return number.is(Type::kDouble) ? Decimal::OfShortDouble(number.number()) : Decimal::Of(number);
}

double RandomFraction() {
  thread_local std::mt19937_64 generator{std::random_device()()};
  return std::uniform_real_distribution()(generator);
}

Status CheckTerms(Value query) {
  if (query.bytes().size() < kMostTerms / kTermsPerPattern || CountTerms(query) <= kMostTerms)
    return {};
  return Refuse(Code::kExceededMemoryLimit,
                "A query has more than {} terms, where a regular expression counts as {}",
                kMostTerms, kTermsPerPattern);
}

Result<Value> CheckComputed(Value value) {
  constexpr std::size_t kLeastBytesPerLevel = 7;
  const std::size_t size = value.bytes().size();
  if (size > kMostValueBytes) {
    return Refuse(Code::kExceededMemoryLimit, "A computed value is larger than {} MiB",
                  kMostValueBytes / limits::kMebibyte);
  }
  if (size > kMostLevels * kLeastBytesPerLevel && bson::Depth(value, kMostLevels) > kMostLevels) {
    return Refuse(Code::kOverflow, "A computed value is nested more than {} levels deep",
                  kMostLevels);
  }
  return value;
}

}  // namespace parallax::lang::mongo
