#pragma once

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

  // These, and each field of `values`.
  Variables With(bson::Value values) const;

  Timestamp now() const { return now_; }
  bson::Value Find(std::string_view name) const;  // Missing if there is no such variable.

 private:
  Timestamp now_;
  std::string values_;  // A document, or empty.
};

}  // namespace parallax::lang::mongo
