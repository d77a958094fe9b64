#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/value.h"
#include "store/types.h"

namespace parallax::store {

// Every container is cut into this many hash slices.
inline constexpr RangeId kRangesPerContainer = 4;

// One logical partition, the scope of an id and of a transaction.
struct PartitionKey {
  // Cosmos's effective partition key, as bytes. Clients compare its hex form with range bounds.
  std::string hash;
  // The values themselves, since hashes can collide. No encoding is a prefix of another.
  std::string encoded_values;
  RangeId range = 0;

  bool operator==(const PartitionKey&) const = default;
};

// How a container finds and hashes the partition key of a document. Fixed when it is made.
class PartitionScheme {
 public:
  enum class Kind : std::uint8_t { kHashV1, kHashV2, kMultiHash };

  // Paths are written as Cosmos writes them: /address/city, /"odd/name".
  [[nodiscard]] static Result<PartitionScheme> Make(Kind kind, std::vector<std::string> paths);

  Kind kind() const { return kind_; }
  const std::vector<std::string>& paths() const { return paths_; }
  // The property names along each path.
  const std::vector<std::vector<std::string>>& properties() const { return properties_; }

  [[nodiscard]] Result<PartitionKey> KeyOf(const document::Value& document) const;

  // From the form that clients send: an array with a value per path, and {} for a missing one.
  [[nodiscard]] Result<PartitionKey> KeyFromValues(const document::Value& array) const;

  // The lowest hash of a range, as bytes. kRangesPerContainer gives the end of the last range.
  std::string_view RangeStart(RangeId range) const;

  // The range of a hash, or of a document key, which starts with one.
  RangeId RangeOf(std::string_view hash) const;

  bool operator==(const PartitionScheme&) const = default;

 private:
  [[nodiscard]] Result<PartitionKey> Hash(std::span<const document::Value* const> values) const;

  Kind kind_ = Kind::kHashV2;
  std::vector<std::string> paths_;
  std::vector<std::vector<std::string>> properties_;
};

}  // namespace parallax::store
