#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "document/bson.h"

namespace parallax::lang::mongo {

// What is the same for every document of one command: the time, and the variables of its `let`.
// A parser copies what it uses.
class Variables {
 public:
  Variables() = default;
  explicit Variables(Timestamp now) : now_(now) {}

  // These, and those that `let` defines by expressions. It may be missing.
  Result<Variables> Let(bson::Value let) const;

  // Copies `value`, which may be missing. Replaces any variable of that name.
  void Define(std::string_view name, bson::Value value);

  Timestamp now() const { return now_; }
  std::optional<bson::Value> Find(std::string_view name) const;

 private:
  Timestamp now_;
  std::map<std::string, bson::OwnedValue, std::less<>> values_;
};

}  // namespace parallax::lang::mongo
