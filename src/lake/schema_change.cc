#include "lake/schema_change.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "document/path.h"
#include "lake/field_names.h"
#include "lake/live_rows.h"
#include "lake/suffix.h"
#include "store/item.h"

namespace parallax::lake {
namespace {

using document::PathStep;
using document::Type;

constexpr std::string_view kChildKind = "lake";
constexpr std::string_view kChildName = "representation";

Result<Field> FitRows(const TableVersion& table, Field start) {
  ASSIGN_OR_RETURN(const auto grown, GrowToFit(table.parts, table.schema,
                                               std::make_shared<const Field>(std::move(start))));
  return *grown;
}

// --- The representation.

std::string_view ExampleOf(Type type) {
  switch (type) {
    case Type::kBoolean: return "false";
    case Type::kInteger: return "0";
    case Type::kDouble: return "0.5";
    case Type::kString: return R"("")";
    case Type::kArray: return "[]";
    case Type::kObject: return "{}";
    default: return "null";
  }
}

// Lists a document for each field at or below `field`, whose value goes between two texts.
void ListExamples(const Field& field, const std::string& before, const std::string& after,
                  std::vector<std::string>& documents) {
  if (!field.is_wrapper) {
    documents.push_back(Formatted("{}{}{}", before, ExampleOf(field.type), after));
  }
  for (const Field& child : field.children) {
    if (field.is_wrapper) {
      ListExamples(child.key == kNullSuffix ? Field() : child, before, after, documents);
    } else if (field.type == Type::kArray) {
      ListExamples(child, before + '[', ']' + after, documents);
    } else {
      std::string opened = before;
      document::JsonWriter(opened).BeginObject().Key(child.key);
      ListExamples(child, opened, '}' + after, documents);
    }
  }
}

// The shredder knows each representation's rules, so it is shown an example of every field.
Result<Field> Translate(const Field& root, Representation representation) {
  std::vector<std::string> examples;
  ListExamples(root, "", "", examples);
  Shredder shredder(std::make_shared<const Field>(EmptySchema(representation)), examples.size(),
                    Shredder::Growth::kAllowed);
  document::Parser parser;
  for (store::Sequence sequence = 0; const std::string& example : examples) {
    ASSIGN_OR_RETURN(const document::Value* object, parser.ParseObject(example));
    shredder.Add(++sequence, *object, nullptr);
  }
  return *shredder.schema();
}

// --- The plain type.

struct WantedType {
  std::string_view name;
  Type type;
  bool is_exact = true;  // Otherwise any type of its family will do.
};

constexpr auto kWantedTypes = std::to_array<WantedType>({{"array", Type::kArray},
                                                         {"boolean", Type::kBoolean},
                                                         {"double", Type::kDouble},
                                                         {"integer", Type::kInteger},
                                                         {"number", Type::kInteger, false},
                                                         {"object", Type::kObject},
                                                         {"string", Type::kString}});

void NameAnew(Field& object, Field& field, bool is_root, bool is_sibling) {
  FieldNames names(is_root);
  for (const Field& other : object.children) {
    if (&other != &field) names.Add(other);
  }
  names.Name(field, is_sibling);
}

// The field for one type of a property, which is added if need be.
Field& PropertyField(Field& object, bool is_root, const std::string& key, Type type) {
  bool is_sibling = false;
  for (Field& field : object.children) {
    if (field.key != key) continue;
    if (field.type == Type::kNull) field.type = type;
    if (Family(field.type) == Family(type)) return field;
    is_sibling = true;
  }
  Field& added = object.children.emplace_back(Field{.key = key, .type = type});
  NameAnew(object, added, is_root, is_sibling);
  for (Field& other : object.children) FieldNames::Reclaim(added, other);
  return added;
}

// An array has one element field, so one of another type is replaced.
Field& ElementField(Field& array, Type type) {
  if (array.children.empty() || Family(array.children.front().type) != Family(type)) {
    array.children = {Field{.type = type}};
  }
  return array.children.front();
}

// `field` takes the place and the names of its property's plain column. Gives that place.
Field& MakePlain(Field& object, bool is_root, Field& field) {
  Field& plain = *std::ranges::find(object.children, field.key, &Field::key);
  if (&plain == &field) return plain;
  std::swap(plain.type, field.type);
  std::swap(plain.children, field.children);
  std::swap(plain.overflowed, field.overflowed);
  NameAnew(object, field, is_root, /*is_sibling=*/true);
  return plain;
}

Type ContainerFor(const PathStep& step) { return step.is_wildcard ? Type::kArray : Type::kObject; }

// False if no document can have had this path.
bool MayExist(const Field& parent, std::span<const PathStep> path) {
  if (path.empty()) return true;
  if (parent.type != ContainerFor(path.front())) return false;
  const auto has_key = [&](const Field& child) {
    return path.front().is_wildcard || child.key == path.front().name;
  };
  if (std::ranges::none_of(parent.children, has_key)) {
    return parent.overflowed || path.front().is_wildcard;
  }
  return std::ranges::any_of(parent.children, [&](const Field& child) {
    return has_key(child) && MayExist(child, path.subspan(1));
  });
}

Field WithPlainType(Field root, std::span<const PathStep> path, const WantedType& wanted) {
  Field* field = &root;
  for (; !path.empty(); path = path.subspan(1)) {
    const Type type = path.size() > 1 ? ContainerFor(path[1]) : wanted.type;
    if (path.front().is_wildcard) {
      field = &ElementField(*field, type);
      continue;
    }
    Field& property = PropertyField(*field, field == &root, path.front().name, type);
    field = path.size() > 1 ? &property : &MakePlain(*field, field == &root, property);
  }
  if (wanted.is_exact) field->type = wanted.type;
  return root;
}

Result<std::vector<PathStep>> ParseColumnPath(std::string_view text) {
  auto path = document::ParsePath(text);
  const auto is_pattern = [](const PathStep& step) {
    return step.is_wildcard && step.name != "[]";
  };
  if (!path || path->front().is_wildcard || std::ranges::any_of(*path, is_pattern)) {
    return Fail(ErrorCode::kInvalidArgument,
                "'{}' is not the path of one column, such as /device/model or /lines/[]/price",
                Abbreviate(text));
  }
  if (path->front().name == "id" || store::IsSystemProperty(path->front().name)) {
    return Fail(ErrorCode::kInvalidArgument, "the type of {} is fixed", path->front().name);
  }
  const auto is_long = [](const PathStep& step) {
    return step.name.size() > limits::kColumnNameBytes;
  };
  if (path->size() > limits::kColumnDepth || std::ranges::any_of(*path, is_long)) {
    return Fail(ErrorCode::kTooLarge, "a column's path has at most {} steps, each of {} bytes",
                limits::kColumnDepth, limits::kColumnNameBytes);
  }
  return *std::move(path);
}

}  // namespace

SchemaChange ChangeRepresentation(Representation representation) {
  return [representation](const TableVersion& table) -> Result<Field> {
    if (table.schema->representation == representation) return *table.schema;
    if (table.schema->holds_bson)
      return Fail(ErrorCode::kUnsupported, "a MongoDB collection is always in full fidelity");
    ASSIGN_OR_RETURN(Field changed, Translate(*table.schema, representation));
    return FitRows(table, std::move(changed));
  };
}

Result<SchemaChange> ChangePlainType(std::string_view path, std::string_view type) {
  ASSIGN_OR_RETURN(const std::vector<PathStep> steps, ParseColumnPath(path));
  const auto* wanted = std::ranges::find(kWantedTypes, AsciiLower(type), &WantedType::name);
  if (wanted == kWantedTypes.end()) {
    return Fail(ErrorCode::kInvalidArgument,
                "'{}' is not a type: use string, number, integer, double, boolean, object or array",
                Abbreviate(type));
  }
  return [steps, wanted, name = Abbreviate(path)](const TableVersion& table) -> Result<Field> {
    if (table.schema->representation == Representation::kFullFidelity) {
      return Fail(ErrorCode::kInvalidArgument,
                  "a full-fidelity table has no plain types: each type has a column of its own");
    }
    if (!MayExist(*table.schema, steps)) {
      return Fail(ErrorCode::kNotFound, "no document has had {}, spelled in that case", name);
    }
    Field changed = WithPlainType(*table.schema, steps, *wanted);
    if (changed == *table.schema) return changed;
    ASSIGN_OR_RETURN(changed, FitRows(table, std::move(changed)));
    if (WithPlainType(changed, steps, *wanted) != changed) {
      return Fail(ErrorCode::kInvalidArgument,
                  "{} cannot be an integer while a row has a fraction there, or a number beyond "
                  "64 bits",
                  name);
    }
    return changed;
  };
}

Representation ChosenRepresentation(const store::Catalog& catalog, store::ContainerId container,
                                    Representation fallback) {
  const store::Child* choice = catalog.FindChild(container, kChildKind, kChildName);
  if (choice == nullptr) return fallback;
  document::Parser parser;
  return parser.Parse(choice->body)
      .and_then([](const document::Value* name) { return ParseRepresentation(name->string()); })
      .value_or(fallback);
}

Status ChooseRepresentation(store::Store& store, store::ContainerId container,
                            Representation representation) {
  store::Child choice{
      .parent = container, .kind = std::string(kChildKind), .name = std::string(kChildName)};
  document::JsonWriter(choice.body).String(RepresentationName(representation));
  RETURN_IF_ERROR(store.PutChild(std::move(choice), [](const store::Child*) { return Status(); }));
  return {};
}

}  // namespace parallax::lake
