#include "store/partition_key.h"

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/text.h"
#include "document/path.h"
#include "store/item.h"
#include "store/partition_hash.h"

namespace parallax::store {
namespace {

using document::Type;
using document::Value;

Result<std::vector<std::string>> ParsePath(std::string_view path) {
  if (auto properties = document::ParsePropertyPath(path)) return *std::move(properties);
  return Fail(ErrorCode::kInvalidArgument,
              "'{}' is not a partition key path: write one such as /deviceId or /address/city",
              Abbreviate(path));
}

Status CheckValue(const Value& value, std::string_view path) {
  if (value.is(Type::kArray) || (value.is(Type::kObject) && !value.empty())) {
    return Fail(ErrorCode::kInvalidArgument,
                "the partition key {} must be a string, a number, a boolean or null, not {}", path,
                Abbreviate(value.json()));
  }
  if (value.string().size() > limits::kPartitionKeyBytes) {
    return Fail(ErrorCode::kInvalidArgument, "the partition key {} is longer than {} bytes", path,
                limits::kPartitionKeyBytes);
  }
  return {};
}

using RangeStarts = std::array<std::string, kRangesPerContainer + 1>;

// Equal slices of the hash. The first starts at "" and the last ends at "FF".
RangeStarts MakeRangeStarts(bool is_version_1) {
  RangeStarts starts;
  for (unsigned range = 1; range < kRangesPerContainer; ++range) {
    starts[range] = is_version_1 ? Version1Prefix((1ULL << 32) / kRangesPerContainer * range)
                                 : static_cast<char>(0x40 / kRangesPerContainer * range) +
                                       std::string(15, '\0');
  }
  starts.back() = "\xFF";
  return starts;
}

}  // namespace

Result<PartitionScheme> PartitionScheme::Make(Kind kind, std::vector<std::string> paths) {
  if (paths.empty() || paths.size() > (kind == Kind::kMultiHash ? limits::kPartitionKeyPaths : 1)) {
    return Fail(ErrorCode::kInvalidArgument,
                "a partition key has one path, or up to {} if its kind is MultiHash",
                limits::kPartitionKeyPaths);
  }
  PartitionScheme scheme;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(scheme.properties_.emplace_back(), ParsePath(path));
    if (IsSystemProperty(scheme.properties_.back().front())) {
      return Fail(ErrorCode::kInvalidArgument, "the system property {} cannot be a partition key",
                  path);
    }
  }
  scheme.kind_ = kind;
  scheme.paths_ = std::move(paths);
  return scheme;
}

Result<PartitionKey> PartitionScheme::KeyOf(const Value& document) const {
  std::array<const Value*, limits::kPartitionKeyPaths> values{};
  for (std::size_t i = 0; i < paths_.size(); ++i) values[i] = &document.At(properties_[i]);
  return Hash(std::span(values).first(paths_.size()));
}

Result<PartitionKey> PartitionScheme::KeyFromValues(const Value& array) const {
  std::vector<const Value*> values;
  for (const Value& value : array) values.push_back(&value);
  if (!array.is(Type::kArray) || values.size() != paths_.size()) {
    return Fail(ErrorCode::kInvalidArgument,
                "the partition key must be an array of {} value(s), one for each path, not {}",
                paths_.size(), Abbreviate(array.json()));
  }
  return Hash(values);
}

std::string_view PartitionScheme::RangeStart(RangeId range) const {
  static const RangeStarts kVersion1 = MakeRangeStarts(true);
  static const RangeStarts kVersion2 = MakeRangeStarts(false);
  return (kind_ == Kind::kHashV1 ? kVersion1 : kVersion2)[range];
}

RangeId PartitionScheme::RangeOf(std::string_view hash) const {
  RangeId range = 0;
  while (hash >= RangeStart(range + 1)) ++range;
  return range;
}

Result<PartitionKey> PartitionScheme::Hash(std::span<const Value* const> values) const {
  PartitionKey key;
  for (std::size_t i = 0; i < values.size(); ++i) {
    RETURN_IF_ERROR(CheckValue(*values[i], paths_[i]));
    AppendKeyValue(key.encoded_values, *values[i]);
    key.hash += kind_ == Kind::kHashV1 ? HashVersion1(values) : HashVersion2(values.subspan(i, 1));
  }
  key.range = RangeOf(key.hash);
  return key;
}

}  // namespace parallax::store
