#include "lang/tsql/stored_json.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lake/column.h"
#include "lang/tsql/json_functions.h"

namespace parallax::lang::tsql {
namespace {

using lake::Column;
using lake::Field;
using plan::Call;
using plan::ExpressionPtr;
using plan::Function;
using FieldPath = std::vector<const Field*>;
using Steps = std::span<const plan::JsonPath::Step>;
using ValueType = document::Type;

bool IsContainer(const Field& field) {
  return field.type == ValueType::kObject || field.type == ValueType::kArray;
}

// The fields of one property: one for each type that it has had.
std::vector<const Field*> FieldsOf(const Field& object, const plan::JsonPath::Step& step) {
  std::vector<const Field*> fields;
  const auto* key = std::get_if<std::string>(&step);
  for (const Field& child : object.children) {
    if (key != nullptr && child.key == *key) fields.push_back(&child);
  }
  return fields;
}

FieldPath Into(FieldPath path, const Field* field) {
  path.push_back(field);
  return path;
}

class JsonReader {
 public:
  JsonReader(ColumnRegistry& registry, std::size_t table, const Column& start, bool wants_scalar)
      : registry_(registry), table_(table), start_(start), wants_scalar_(wants_scalar) {}

  ExpressionPtr ReadWellDefined(const FieldPath& container, Steps steps) {
    const Field& object = *container.back();
    if (object.type != ValueType::kObject || steps.empty()) return Search(container, steps);
    const std::vector<const Field*> fields = FieldsOf(object, steps[0]);
    if (steps.size() > 1) {
      const bool is_key = std::holds_alternative<std::string>(steps[1]);
      const auto next =
          std::ranges::find(fields, is_key ? ValueType::kObject : ValueType::kArray, &Field::type);
      if (next != fields.end()) return ReadWellDefined(Into(container, *next), steps.subspan(1));
    }
    // Values that were refused a field can be found only in the text.
    if (object.overflowed) return Search(container, steps);
    if (steps.size() > 1 || fields.empty()) return plan::Null(ResultType());
    return wants_scalar_ ? Scalar(container, fields) : Container(container, fields);
  }

  // The text has a wrapper round each value, so the last one on the path is searched.
  ExpressionPtr ReadFullFidelity(FieldPath path, Steps steps) {
    std::pair innermost(path, steps);
    for (; steps.size() > 1 && path.back()->type == ValueType::kObject; steps = steps.subspan(1)) {
      const std::vector<const Field*> fields = FieldsOf(*path.back(), steps[0]);
      if (fields.size() != 1) break;
      path.push_back(fields[0]);
      if (fields[0]->is_wrapper) innermost = {path, steps.subspan(1)};
    }
    return Search(innermost.first, innermost.second);
  }

 private:
  Column ColumnOf(const FieldPath& path) const {
    std::vector<std::string> names;
    for (const Field* parent = start_.root; const Field* field : path) {
      names.push_back(std::exchange(parent, field)->is_wrapper ? field->key : field->name);
    }
    return lake::FindColumn(*start_.root, names).value_or(Column());
  }

  ExpressionPtr Read(const FieldPath& path) { return registry_.Read(table_, ColumnOf(path)); }

  ExpressionPtr Apply(const ExpressionPtr& json, Steps steps) const {
    const ExpressionPtr path =
        plan::Text(plan::JsonPath{.steps = {steps.begin(), steps.end()}}.ToString());
    return wants_scalar_ ? JsonValue(json, path, /*is_capped=*/true) : JsonQuery(json, path);
  }

  plan::Type ResultType() { return Apply(Read(start_.fields), {})->type; }

  ExpressionPtr Search(const FieldPath& container, Steps steps) {
    return container == start_.fields ? nullptr : Apply(Read(container), steps);
  }

  ExpressionPtr Container(const FieldPath& parent, std::span<const Field* const> fields) {
    plan::Expressions choices;
    for (const Field* field : fields) {
      if (IsContainer(*field)) choices.push_back(Read(Into(parent, field)));
    }
    if (choices.empty()) return plan::Null(ResultType());
    return Call(ResultType(), Function::kCoalesce, std::move(choices));
  }

  ExpressionPtr Scalar(const FieldPath& parent, std::span<const Field* const> fields) {
    Column column = ColumnOf(Into(parent, fields[0]));
    if (fields.size() > 1 || column.type != lake::ColumnType::kString) {
      column.view = Column::View::kText;
      column.type = lake::ColumnType::kString;
      column.suffix = {};
    }
    const plan::Type type = ResultType();
    const ExpressionPtr text = registry_.Read(table_, column);
    const ExpressionPtr length = Call(plan::kInt64, Function::kLength, {text});
    const ExpressionPtr is_wanted = plan::Test(
        Function::kAnd, {plan::Test(Function::kIsNull, {Container(parent, fields)}),
                         plan::Test(Function::kLessOrEqual, {length, plan::Integer(type.length)})});
    return plan::When(is_wanted, plan::Retype(type, text));
  }

  ColumnRegistry& registry_;
  std::size_t table_;
  const Column& start_;
  bool wants_scalar_;
};

}  // namespace

ExpressionPtr ReadStoredJson(ColumnRegistry& registry, const NamedColumn::Origin& origin,
                             const plan::JsonPath& path, bool wants_scalar) {
  const std::optional<Column> start = registry.SourceOf(origin);
  // A strict path must tell a null from a miss, which the columns alone do not.
  if (path.is_strict || !start || start->type != lake::ColumnType::kJson || start->fields.empty() ||
      !start->residual_keys.empty()) {
    return nullptr;
  }
  JsonReader reader(registry, origin.table, *start, wants_scalar);
  if (start->root->representation == lake::Representation::kWellDefined) {
    return reader.ReadWellDefined(start->fields, path.steps);
  }
  const bool is_unseen_type =
      start->view == Column::View::kOneType && start->fields.back()->is_wrapper;
  return is_unseen_type ? nullptr : reader.ReadFullFidelity(start->fields, path.steps);
}

}  // namespace parallax::lang::tsql
