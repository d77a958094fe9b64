#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "lang/mongo/path.h"
#include "lang/mongo/values.h"

namespace parallax::lang::mongo {

using Steps = std::span<const std::string_view>;

// Tries `test` on each value that a filter's path reaches, until one passes.
template <typename Test>
class PathWalk {
 public:
  // If `opens_last_array`, an array at the end of the path is tried by its elements too.
  PathWalk(const Test& test, bool opens_last_array)
      : test_(test), opens_last_array_(opens_last_array) {}

  // Requires that `steps` is not empty.
  bool Any(Value container, Steps steps) {
    Value value = container[steps.front()];
    for (steps = steps.subspan(1); !steps.empty() && value.is_object(); steps = steps.subspan(1)) {
      value = value[steps.front()];
    }
    if (!value.is_array()) return test_(steps.empty() ? value : Value());
    if (!steps.empty()) return AnyElement(value, steps);
    return (opens_last_array_ && AnyElement(value, steps)) || test_(value);
  }

  // After a pass: the place in the outermost array that led to it, if any did.
  std::optional<std::size_t> position() const { return position_; }

 private:
  bool AnyElement(Value array, Steps steps) {
    const std::optional<std::size_t> named = steps.empty() ? std::nullopt : PositionOf(steps[0]);
    std::size_t position = 0;
    for (const auto& [name, element] : array) {
      if (steps.empty() ? test_(element) : element.is_object() && Any(element, steps)) {
        position_ = position;
        return true;
      }
      if (position++ == named && AtPosition(element, steps.subspan(1))) return true;
    }
    return false;
  }

  bool AtPosition(Value element, Steps steps) {
    if (steps.empty()) return test_(element);
    return element.is_array() ? AnyElement(element, steps)
                              : element.is_object() && Any(element, steps);
  }

  const Test& test_;
  bool opens_last_array_;
  std::optional<std::size_t> position_;
};

}  // namespace parallax::lang::mongo
