#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/mongo/modifier.h"
#include "lang/mongo/predicate.h"

namespace parallax::lang::mongo {

// One operator at one path.
struct Edit {
  enum class Role : std::uint8_t { kAlways, kOnInsert, kRenamedTo };

  std::string_view dotted;
  Path path;
  Modifier modifier;
  bool needs_viable_path = false;
  Role role = Role::kAlways;
  Path source;  // Of kRenamedTo, which has no modifier.
};

// The order in which new fields are added: numbers by value, and other names by their bytes.
bool StepPrecedes(std::string_view a, std::string_view b);

// Whether a step is $[] or $[name].
inline bool IsArrayStep(std::string_view step) {
  return step.starts_with("$[") && step.ends_with(']');
}

using ArrayFilters = std::map<std::string_view, Predicate>;

// Makes the new version of one document. Values are in `context`, whose root is the old one.
class Editor {
 public:
  // `position` is what the step $ stands for.
  Editor(Context& context, const ArrayFilters& filters, std::optional<std::size_t> position,
         bool is_insert);

  Result<Value> Apply(std::span<const Edit> edits);

 private:
  using Edits = std::span<const Edit*>;

  // Each gives what `current` becomes, where it lies `depth` steps along the paths of `edits`.
  // `obstacle` is the value that the path could not go through, if there was one.
  Result<Value> At(Edits edits, std::size_t depth, Value current, Value obstacle);
  Result<Value> AtEnd(const Edit& edit, Value current, Value obstacle);
  Result<Value> InEachElement(Edits edits, std::size_t depth, Value array);
  Result<Value> InFields(Edits edits, std::size_t depth, Value current, Value obstacle);

  // `changes` are in the order of StepPrecedes.
  Result<Value> ChangedObject(Value object, std::span<Field> changes);
  Result<Value> ChangedArray(Value array, std::span<const Field> changes);

  Result<Value> RenamedValue(const Edit& edit) const;
  std::string_view StepOf(const Edit* edit, std::size_t depth) const;

  Context& context_;
  const ArrayFilters& filters_;
  std::string position_;
  bool is_insert_;
};

}  // namespace parallax::lang::mongo
