#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/mongo/values.h"

namespace parallax::lang::mongo {

// The work on one document: its variables, and the memory of the values computed from it. Those
// are valid until the context is reset, or goes back to a mark from before they were made.
class Context {
 public:
  struct Mark {
    std::size_t buffers = 0;
    std::size_t bytes = 0;
  };

  explicit Context(Value root = {}) : root_(root) {}

  // Starts on another document, with the same buffers.
  void Reset(Value root) {
    root_ = root;
    turns_ = 0;
    if (used_.buffers != 0) Rewind({});
  }

  Value root() const { return root_; }
  void set_root(Value root) { root_ = root; }
  Value local(std::size_t slot) const { return locals_[slot]; }
  void Bind(std::size_t slot, Value value);

  // An empty string to make a value in. Pass that to Finish or Count.
  std::string& Buffer();
  Result<Value> Finish(Builder& builder) { return Count(builder.Finish()); }
  Result<Value> Count(Value made);

  // Fails if a value of this size could not be counted. For use before making one that might be far
  // larger than what it is made from.
  Status Room(std::size_t bytes) const;

  // Each gives a copy.
  Result<Value> Keep(Value value);
  Result<Value> Keep(const Decimal& decimal) { return Keep(decimal.value()); }
  Result<Value> Text(std::string_view text) { return Keep(Value::String(text)); }
  Result<Value> ArrayOf(std::span<const Value> elements);  // What is missing becomes null.

  Mark mark() const { return used_; }
  void Rewind(Mark mark);

  // Ends one turn of a loop: goes back to `mark`, but for `held_bytes` of results so far. Fails if
  // the document has taken too much time or memory.
  Status EndTurn(Mark mark, std::size_t held_bytes);

 private:
  Value root_;
  std::vector<Value> locals_;
  std::vector<std::unique_ptr<std::string>> buffers_;
  Mark used_;
  std::size_t turns_ = 0;
  std::chrono::steady_clock::time_point deadline_;
};

}  // namespace parallax::lang::mongo
