#include "index/key_pattern.h"

#include "base/text.h"

namespace parallax::index {

KeyPattern KeyPattern::Of(bson::Value key) {
  KeyPattern pattern;
  for (const auto& [dotted, direction] : key) {
    Field& field = pattern.fields.emplace_back(dotted, Split(dotted, '.'), direction.number() < 0);
    if (field.path.back() != "$**") continue;
    pattern.is_wildcard = true;
    field.path.pop_back();
    field.is_descending = false;
  }
  return pattern;
}

}  // namespace parallax::index
