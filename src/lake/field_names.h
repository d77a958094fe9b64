#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "base/text.h"
#include "lake/schema.h"

namespace parallax::lake {

// Between a sibling's property name and its type: price__string.
inline constexpr std::string_view kSiblingMark = "__";

// The same for any names that Spark takes for one column's.
std::string FoldAsSpark(std::string_view name);

// Keeps the names of one object's fields distinct, for queries and for readers of the files.
class FieldNames {
 public:
  explicit FieldNames(bool is_root) : is_root_(is_root) {}

  // Gives a field, which has its key and type, two names that are free.
  void Name(Field& field, bool is_sibling) const;

  // Takes the names of the object's next field.
  void Add(const Field& field);

  // If `added` had to do without its property's name only because that had been made up for
  // `holder`, they trade their names for queries, and it gives true. Those in files cannot change.
  static bool Reclaim(Field& added, Field& holder);

  void Clear() { *this = FieldNames(is_root_); }

  // The position of the field that has this name for queries, in any case.
  std::optional<std::size_t> Find(std::string_view name) const;

 private:
  bool is_root_;
  StringMap<std::size_t> names_;                  // Folded.
  std::unordered_set<std::string> stored_names_;  // Folded as Spark compares them.
};

}  // namespace parallax::lake
