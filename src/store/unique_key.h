#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "document/value.h"

namespace parallax::store {

// Paths whose values, taken together, no two documents of one partition may share. A missing value
// counts as null.
class UniqueKey {
 public:
  [[nodiscard]] static Result<UniqueKey> Make(std::vector<std::string> paths);

  const std::vector<std::string>& paths() const { return paths_; }

  // Equal for two documents just when their values are, however each was spelt.
  std::string ValuesOf(const document::Value& document) const;

  bool operator==(const UniqueKey&) const = default;

 private:
  std::vector<std::string> paths_;
  std::vector<std::vector<std::string>> properties_;
};

}  // namespace parallax::store
