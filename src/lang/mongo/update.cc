#include "lang/mongo/update.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "lang/mongo/editor.h"
#include "lang/mongo/limits.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/pipeline.h"

namespace parallax::lang::mongo {

struct Update::Program {
  OwnedValue update;
  OwnedValue filter_list;
  Timestamp now;

  bool is_replacement = false;
  std::optional<Pipeline> pipeline;
  std::vector<Edit> edits;  // Sorted by path.
  ArrayFilters array_filters;
  bool is_positional = false;
};

namespace {

Result<Edit> EditAt(std::string_view dotted) {
  Edit edit{.dotted = dotted, .path = Split(dotted, '.')};
  if (std::ranges::contains(edit.path, "")) {
    return Refuse(Code::kEmptyFieldName, "The path '{}' has an empty step", Abbreviate(dotted));
  }
  if (edit.path.size() > kMostLevels) {
    return Refuse(Code::kOverflow, "A field path has more than {} steps", kMostLevels);
  }
  if (edit.path[0] == "$" || IsArrayStep(edit.path[0]) || std::ranges::count(edit.path, "$") > 1) {
    return Refuse(Code::kBadValue, "The path '{}' has a positional step first, or $ twice",
                  Abbreviate(dotted));
  }
  return edit;
}

bool StartsWith(const Path& path, const Path& start) {
  return std::ranges::mismatch(path, start).in2 == start.end();
}

Status ParseRename(std::string_view from, Value to, std::vector<Edit>& edits) {
  ASSIGN_OR_RETURN(Edit source, EditAt(from));
  if (!to.is_string() || to.string().contains('\0'))
    return Needs(2, "$rename", "a field's name", to);
  ASSIGN_OR_RETURN(Edit target, EditAt(to.string()));
  const auto is_dynamic = [](std::string_view step) { return step == "$" || IsArrayStep(step); };
  if (StartsWith(source.path, target.path) || StartsWith(target.path, source.path) ||
      std::ranges::any_of(source.path, is_dynamic) ||
      std::ranges::any_of(target.path, is_dynamic)) {
    return Refuse(Code::kBadValue,
                  "$rename cannot move '{}' to '{}': the paths must be fixed, and apart",
                  Abbreviate(from), Abbreviate(to.string()));
  }
  source.modifier = Setting({});
  source.needs_viable_path = true;
  target.role = Edit::Role::kRenamedTo;
  target.source = source.path;
  edits.push_back(std::move(source));
  edits.push_back(std::move(target));
  return {};
}

Status ParseEdits(std::string_view name, Value fields, const Variables& variables,
                  std::vector<Edit>& edits) {
  const ModifierKind* kind = FindModifier(name);
  if (kind == nullptr && name != "$rename") {
    return Refuse(Code::kFailedToParse, "Unknown update operator: {}", Abbreviate(name));
  }
  if (!fields.is_object()) return Needs(9, name, "an object of fields", fields);
  for (const auto& [dotted, operand] : fields) {
    if (kind == nullptr) {
      RETURN_IF_ERROR(ParseRename(dotted, operand, edits));
      continue;
    }
    ASSIGN_OR_RETURN(Edit edit, EditAt(dotted));
    ASSIGN_OR_RETURN(edit.modifier, kind->parse(dotted, operand, variables));
    edit.needs_viable_path = kind->needs_viable_path;
    if (name == "$setOnInsert") edit.role = Edit::Role::kOnInsert;
    edits.push_back(std::move(edit));
  }
  return {};
}

// Fails with `code` if one path is within another, or takes for an array what another does not.
Status SortEdits(std::vector<Edit>& edits, Code code) {
  const auto precedes = [](std::string_view a, std::string_view b) {
    return IsArrayStep(a) != IsArrayStep(b) ? IsArrayStep(a) : StepPrecedes(a, b);
  };
  std::ranges::sort(edits, [&](const Edit& a, const Edit& b) {
    return std::ranges::lexicographical_compare(a.path, b.path, precedes);
  });
  for (std::size_t i = 1; i < edits.size(); ++i) {
    const Edit& first = edits[i - 1];
    const auto [a, b] = std::ranges::mismatch(first.path, edits[i].path);
    if (a == first.path.end() || IsArrayStep(*a) != IsArrayStep(*b)) {
      return Refuse(code, "Setting the path '{}' would create a conflict at '{}'",
                    Abbreviate(edits[i].dotted), Abbreviate(first.dotted));
    }
  }
  return {};
}

// The first steps of its paths.
void CollectIdentifiers(const Predicate& predicate, std::set<std::string_view>& names) {
  if (!predicate.path.empty()) {
    names.insert(predicate.path.front());
    return;
  }
  for (const Predicate& child : predicate.children) CollectIdentifiers(child, names);
}

Status ParseArrayFilters(Value list, const Variables& variables, ArrayFilters& filters) {
  if (list.exists() && !list.is_array()) return Needs(14, "arrayFilters", "an array", list);
  for (const auto& [index, query] : list) {
    if (!query.is_object()) return Needs(14, "arrayFilters", "objects", query);
    if (query["$expr"].exists() || query["$jsonSchema"].exists()) {
      return Refuse(Code::kQueryFeatureNotAllowed,
                    "An array filter cannot use $expr or $jsonSchema");
    }
    ASSIGN_OR_RETURN(Predicate predicate, ParsePredicate(query, variables, false));
    std::set<std::string_view> names;
    CollectIdentifiers(predicate, names);
    if (names.size() != 1) return Needs(9, "An array filter", "exactly one identifier", query);
    const std::string_view name = *names.begin();
    if (!CheckVariableName(name) || name.contains('_')) {
      return Needs(2, "An array filter", "letters and digits, from a lower-case letter", query);
    }
    if (!filters.emplace(name, std::move(predicate)).second) {
      return Refuse(Code::kFailedToParse, "Two array filters are for '{}'", Abbreviate(name));
    }
  }
  return {};
}

Status ParseOperators(Update::Program& program, const Variables& variables) {
  for (const auto& [name, fields] : program.update.get()) {
    RETURN_IF_ERROR(ParseEdits(name, fields, variables, program.edits));
  }
  std::set<std::string_view> used;
  for (const Edit& edit : program.edits) {
    for (const std::string_view step : edit.path) {
      program.is_positional |= step == "$";
      if (!IsArrayStep(step) || step == "$[]") continue;
      if (!program.array_filters.contains(*used.insert(step.substr(2, step.size() - 3)).first)) {
        return Refuse(Code::kBadValue, "No array filter is given for {} in the path '{}'",
                      Abbreviate(step), Abbreviate(edit.dotted));
      }
    }
  }
  RETURN_IF_ERROR(SortEdits(program.edits, Code::kConflictingUpdateOperators));
  for (const auto& [name, filter] : program.array_filters) {
    if (used.contains(name)) continue;
    return Refuse(Code::kFailedToParse, "The array filter for '{}' is not used", Abbreviate(name));
  }
  return {};
}

Status ParseUpdatePipeline(Update::Program& program, const Variables& variables) {
  if (!program.array_filters.empty()) {
    return Refuse(Code::kFailedToParse, "An update by a pipeline takes no arrayFilters");
  }
  ASSIGN_OR_RETURN(program.pipeline, Pipeline::Parse(program.update.get(), variables));
  for (const auto& [index, stage] : program.update.get()) {
    const std::string_view name = FirstName(stage);
    if (name == "$match" || name == "$redact" || name == program.pipeline->FirstStageOverMany()) {
      return Refuse(Code::kInvalidOptions, "{} is not allowed in an update", name);
    }
  }
  return {};
}

// It would be taken for an operator. A pipeline's $setField can reach such a field.
Status CheckTopLevelName(std::string_view name) {
  if (!name.starts_with('$') || IsDbRefField(name)) return {};
  return Refuse(Code::kDollarPrefixedFieldName, "An update cannot write a field named '{}' there",
                Abbreviate(name));
}

Status CheckId(Value id) {
  for (const auto& [name, part] : id.is_object() ? id : Value())
    RETURN_IF_ERROR(CheckTopLevelName(name));
  if (id.is_array() || id.is(Type::kRegex) || id.is(Type::kUndefined)) {
    return Refuse(Code::kInvalidIdField, "The '_id' value cannot be of type {}", TypeOf(id));
  }
  return {};
}

// Writes `next` with the _id that it must have first. `old_id` is missing if any will do.
Result<Value> WithId(Value next, Value old_id, Value id, std::string& buffer) {
  if (old_id.exists() && !bson::Identical(id, old_id)) {
    return Refuse(Code::kImmutableField, "The update would change the immutable field '_id'");
  }
  buffer.clear();
  if (FirstName(next) == "_id" && bson::Identical(next.At(0), id)) {
    return Value::Object(buffer.assign(next.bytes()));
  }
  Builder document(buffer);
  document.Add("_id", id);
  for (const Field& field : next) {
    if (field.name != "_id") document.Add(field);
  }
  return document.Finish();
}

// `filter` is null for an insert.
Result<Value> Run(const Update::Program& program, Value old, const Filter* filter,
                  std::string& buffer) {
  Context context(old);
  Value next = program.update.get();
  if (program.pipeline) {
    ASSIGN_OR_RETURN(next, program.pipeline->Transform(old, context.Buffer()));
  } else if (program.is_replacement) {
    for (const Field& field : next) RETURN_IF_ERROR(CheckTopLevelName(field.name));
  } else {
    std::optional<std::size_t> position;
    if (program.is_positional && filter != nullptr) {
      ASSIGN_OR_RETURN(position, filter->MatchedPosition(old));
    }
    ASSIGN_OR_RETURN(
        next,
        Editor(context, program.array_filters, position, filter == nullptr).Apply(program.edits));
    for (const Edit& edit : program.edits) {
      const std::string_view name = edit.path.front();
      if (filter != nullptr && name.starts_with('$') && next[name].exists()) {
        RETURN_IF_ERROR(CheckTopLevelName(name));
      }
    }
  }

  const Value old_id = old["_id"];
  Value id = next["_id"];
  const bool is_whole = program.is_replacement || program.pipeline;
  if (is_whole && (!id.exists() || (old_id.exists() && bson::Equal(id, old_id)))) id = old_id;
  if (!id.exists() && !old_id.exists()) {
    const auto seconds = static_cast<std::uint32_t>(program.now.time_since_epoch().count() / 1000);
    id = Value::Of(Type::kObjectId, context.Buffer() = bson::NewObjectId(seconds));
  }
  if (is_whole || filter == nullptr) RETURN_IF_ERROR(CheckId(id));
  return WithId(next, old_id, id, buffer);
}

}  // namespace

Result<Update> Update::Parse(Value update, Value array_filters, const Variables& variables) {
  if (!update.is_object() && !update.is_array()) {
    return Needs(9, "An update", "an object or an array", update);
  }
  const auto program =
      std::make_shared<Program>(OwnedValue(update), OwnedValue(array_filters), variables.now());
  RETURN_IF_ERROR(ParseArrayFilters(program->filter_list.get(), variables, program->array_filters));
  const std::string_view first = FirstName(update);
  program->is_replacement = update.is_object() && (!first.starts_with('$') || first == "$ref");
  if (!program->is_replacement) {
    RETURN_IF_ERROR(
        (update.is_array() ? ParseUpdatePipeline : ParseOperators)(*program, variables));
  }
  Update parsed;
  parsed.program_ = program;
  return parsed;
}

bool Update::is_replacement() const { return program_->is_replacement; }

Result<Value> Update::Apply(Value document, const Filter& filter, std::string& buffer) const {
  return Run(*program_, document, &filter, buffer);
}

Result<Value> Update::Upsert(const Filter& filter, std::string& buffer) const {
  if (filter.query()["$expr"].exists()) {
    return Refuse(Code::kQueryFeatureNotAllowed, "$expr is not allowed in the filter of an upsert");
  }
  std::vector<Field> equalities;
  if (!filter.passes_all()) CollectEqualities(filter.tree()->root, equalities);
  std::vector<Edit> edits;
  for (const auto& [dotted, value] : equalities) {
    if (is_replacement() && dotted.starts_with("_id.")) {
      return Refuse(Code{111}, "A replacement cannot take its _id from the filter's '{}'",
                    Abbreviate(dotted));
    }
    if (is_replacement() && dotted != "_id") continue;
    ASSIGN_OR_RETURN(edits.emplace_back(), EditAt(dotted));
    edits.back().modifier = Setting(value);
  }
  RETURN_IF_ERROR(SortEdits(edits, Code::kNotSingleValueField));
  Context context(Value::EmptyObject());
  ASSIGN_OR_RETURN(const Value start, Editor(context, {}, {}, true).Apply(edits));
  return Run(*program_, start, nullptr, buffer);
}

}  // namespace parallax::lang::mongo
