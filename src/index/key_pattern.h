#pragma once

#include <string_view>
#include <vector>

#include "document/bson.h"
#include "lang/mongo/path.h"

namespace parallax::index {

// The `key` of a collection's index, such as {city: 1, age: -1}. Points into that document.
struct KeyPattern {
  struct Field {
    std::string_view dotted;
    lang::mongo::Path path;
    bool is_descending = false;
  };

  static KeyPattern Of(bson::Value key);

  std::vector<Field> fields;
  // It is {"a.$**": 1} or {"$**": 1}, and has one field, whose path leaves out the last step.
  bool is_wildcard = false;
};

}  // namespace parallax::index
