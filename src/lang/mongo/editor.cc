#include "lang/mongo/editor.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "lang/mongo/limits.h"

namespace parallax::lang::mongo {
namespace {

std::unexpected<Error> Conflict(const Edit& edit) {
  return Refuse(Code::kConflictingUpdateOperators, "The update makes a conflict at '{}'",
                Abbreviate(edit.dotted));
}

// Null if there is none. Requires the order of StepPrecedes.
Field* FindChange(std::span<Field> changes, std::string_view name) {
  constexpr std::size_t kMostScanned = 16;
  const auto found = changes.size() <= kMostScanned
                         ? std::ranges::find(changes, name, &Field::name)
                         : std::ranges::lower_bound(changes, name, StepPrecedes, &Field::name);
  return found != changes.end() && found->name == name ? &*found : nullptr;
}

// What $rename finds at a path. Neither of its paths may go through an array.
Result<Value> FindForRename(Value value, const Path& path, bool is_source) {
  bool is_in_array = false;
  for (const std::string_view step : path) {
    is_in_array |= value.is_array();
    value = value[step];
  }
  if (!is_in_array || (is_source && !value.exists())) return value;
  return Refuse(Code::kBadValue, "$rename cannot reach '{}', which is within an array",
                Abbreviate(path.back()));
}

}  // namespace

bool StepPrecedes(std::string_view a, std::string_view b) {
  // Numbers stand together where a name that starts with a digit would, so that the order is total.
  const auto key = [](std::string_view step) {
    const bool is_number = !step.empty() && step[0] <= '9' && PositionOf(step);
    return std::tuple(is_number ? "0" : step, is_number ? step.size() : 0, step);
  };
  return key(a) < key(b);
}

Editor::Editor(Context& context, const ArrayFilters& filters, std::optional<std::size_t> position,
               bool is_insert)
    : context_(context),
      filters_(filters),
      position_(position ? std::to_string(*position) : ""),
      is_insert_(is_insert) {}

Result<Value> Editor::Apply(std::span<const Edit> edits) {
  std::vector<const Edit*> all;
  all.reserve(edits.size());
  for (const Edit& edit : edits) all.push_back(&edit);
  return all.empty() ? context_.root() : InFields(all, 0, context_.root(), {});
}

std::string_view Editor::StepOf(const Edit* edit, std::size_t depth) const {
  return edit->path[depth] == "$" ? position_ : edit->path[depth];
}

Result<Value> Editor::At(Edits edits, std::size_t depth, Value current, Value obstacle) {
  const auto ends = [&](const Edit* edit) { return edit->path.size() == depth; };
  if (std::ranges::any_of(edits, ends)) {
    return edits.size() == 1 ? AtEnd(*edits[0], current, obstacle) : Conflict(*edits[0]);
  }
  const auto is_for_each = [&](const Edit* edit) { return IsArrayStep(edit->path[depth]); };
  if (std::ranges::none_of(edits, is_for_each)) return InFields(edits, depth, current, obstacle);
  if (!std::ranges::all_of(edits, is_for_each)) return Conflict(*edits[0]);
  if (current.is_array()) return InEachElement(edits, depth, current);
  return Refuse(Code::kBadValue, "The path '{}' needs an array at '{}', but that is {}",
                Abbreviate(edits[0]->dotted), Abbreviate(edits[0]->path[depth - 1]),
                TypeOf(current));
}

Result<Value> Editor::RenamedValue(const Edit& edit) const {
  ASSIGN_OR_RETURN(const Value moved, FindForRename(context_.root(), edit.source, true));
  if (moved.exists()) RETURN_IF_ERROR(FindForRename(context_.root(), edit.path, false));
  return moved;
}

Result<Value> Editor::AtEnd(const Edit& edit, Value current, Value obstacle) {
  if (edit.role == Edit::Role::kOnInsert && !is_insert_) return current;
  const bool is_renamed_to = edit.role == Edit::Role::kRenamedTo;
  ASSIGN_OR_RETURN(const Value next,
                   is_renamed_to ? RenamedValue(edit) : edit.modifier(current, context_));
  if (obstacle.exists() && (next.exists() || edit.needs_viable_path)) {
    return Refuse(Code::kPathNotViable, "The path '{}' cannot go through {}",
                  Abbreviate(edit.dotted), Describe(obstacle));
  }
  return is_renamed_to && !next.exists() ? current : next;
}

Result<Value> Editor::InEachElement(Edits edits, std::size_t depth, Value array) {
  Builder changed(context_.Buffer(), Type::kArray);
  const Context::Mark mark = context_.mark();
  std::vector<const Edit*> chosen;
  for (const auto& [index, element] : array) {
    chosen.clear();
    for (const Edit* edit : edits) {
      const std::string_view name = edit->path[depth].substr(2, edit->path[depth].size() - 3);
      ASSIGN_OR_RETURN(const bool applies,
                       name.empty() ? true : PassesAs(filters_.at(name), name, element));
      if (applies) chosen.push_back(edit);
    }
    ASSIGN_OR_RETURN(const Value next,
                     chosen.empty() ? element : At(chosen, depth + 1, element, {}));
    changed.Push(OrNull(next));
    RETURN_IF_ERROR(context_.EndTurn(mark, changed.size()));
  }
  context_.Rewind(mark);
  return context_.Finish(changed);
}

Result<Value> Editor::InFields(Edits edits, std::size_t depth, Value current, Value obstacle) {
  const auto step_of = [&](const Edit* edit) { return StepOf(edit, depth); };
  if (!std::ranges::is_sorted(edits, StepPrecedes, step_of)) {
    std::ranges::stable_sort(edits, StepPrecedes, step_of);
  }
  if (step_of(edits.front()).empty() && edits.front()->path[depth] == "$") {
    return Refuse(Code::kBadValue, "The filter matched no element for the $ in '{}'",
                  Abbreviate(edits.front()->dotted));
  }

  // Each step's present value is found in one pass, however many steps there are.
  std::vector<Field> changes;
  for (const Edit* edit : edits) {
    if (changes.empty() || changes.back().name != step_of(edit)) changes.push_back({step_of(edit)});
  }
  for (const auto& [name, value] : current) {
    Field* change = FindChange(changes, name);
    if (change != nullptr && !change->value.exists()) change->value = value;
  }

  bool has_changed = false;
  for (auto& [step, value] : changes) {
    const std::size_t count =
        std::ranges::find_if(edits, [&](const Edit* e) { return step_of(e) != step; }) -
        edits.begin();
    const bool is_viable =
        !current.exists() || current.is_object() || (current.is_array() && PositionOf(step));
    ASSIGN_OR_RETURN(const Value next,
                     At(edits.first(count), depth + 1, value, is_viable ? obstacle : current));
    has_changed |= !bson::Identical(std::exchange(value, next), next);
    edits = edits.subspan(count);
  }
  if (!has_changed) return current;
  return current.is_array() ? ChangedArray(current, changes) : ChangedObject(current, changes);
}

Result<Value> Editor::ChangedObject(Value object, std::span<Field> changes) {
  std::string& buffer = context_.Buffer();
  buffer.reserve(object.bytes().size() + 64);
  Builder changed(buffer);
  for (const auto& [name, value] : object) {
    Field* change = FindChange(changes, name);
    changed.Add(name, change != nullptr ? std::exchange(change->value, {}) : value);
  }
  for (const Field& added : changes) changed.Add(added);
  return context_.Finish(changed);
}

Result<Value> Editor::ChangedArray(Value array, std::span<const Field> changes) {
  std::vector<Value> elements = Elements(array);
  for (const auto& [step, value] : changes) {
    const std::optional<std::size_t> position = PositionOf(step);
    if (!position || (*position >= elements.size() && !value.exists())) continue;
    if (*position > elements.size() + kMostPadding) {
      return Refuse(Code{34}, "An update cannot pad an array with more than {} nulls",
                    kMostPadding);
    }
    RETURN_IF_ERROR(context_.Room(*position * sizeof(Value)));
    elements.resize(std::max(elements.size(), *position + 1));
    elements[*position] = value;
  }
  return context_.ArrayOf(elements);
}

}  // namespace parallax::lang::mongo
