#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.h"
#include "lang/mongo/path.h"
#include "lang/mongo/values.h"

namespace parallax::lang::mongo {

// The order of $sortArray and of $push's $sort: 1, -1, or an object of paths with those. Unlike the
// order of documents, it compares an array as a whole. It points into what it was parsed from.
class ElementOrder {
 public:
  static std::optional<ElementOrder> Parse(Value order) {
    ElementOrder parsed;
    if (!order.is_object()) return parsed.Add({}, order) ? std::optional(parsed) : std::nullopt;
    for (const auto& [dotted, direction] : order) {
      if (!parsed.Add(Split(dotted, '.'), direction)) return std::nullopt;
    }
    return order.empty() ? std::nullopt : std::optional(parsed);
  }

  void Sort(std::vector<Value>& elements) const {
    std::ranges::stable_sort(elements, [this](Value a, Value b) {
      for (const auto& [path, descending] : terms_) {
        const std::weak_ordering order = bson::Compare(Find(a, path), Find(b, path));
        if (std::is_neq(order)) return std::is_lt(order) != descending;
      }
      return false;
    });
  }

 private:
  struct Term {
    Path path;
    bool descending;
  };

  bool Add(const Path& path, Value direction) {
    terms_.push_back({path, direction.number() < 0});
    return (direction.number() == 1 || direction.number() == -1) &&
           !std::ranges::contains(path, "");
  }

  static Value Find(Value value, const Path& path) {
    if (!path.empty() && !value.is_object()) return Value::Null();
    for (const std::string_view step : path) value = value[step];
    return OrNull(value);
  }

  std::vector<Term> terms_;
};

}  // namespace parallax::lang::mongo
