#include "lang/kql/stored_tables.h"

#include <algorithm>
#include <set>
#include <span>

#include "lake/bson_types.h"
#include "lake/field_names.h"
#include "lake/suffix.h"

namespace parallax::lang::kql {
namespace {

using lake::ColumnType;
using lake::Field;
using plan::ExpressionPtr;
using Json = document::Type;
using View = lake::Column::View;

bool IsScalar(const Field& field) {
  return field.type != Json::kObject && field.type != Json::kArray;
}

// Empty unless the field is one type of a collection's property.
std::string_view BsonSuffixOf(const Field& root, std::span<const Field* const> path) {
  return root.holds_bson && path.size() > 1 ? path.back()->key : std::string_view();
}

Type TypeOfColumn(ColumnType type) {
  switch (type) {
    case ColumnType::kBoolean: return Type::kBool;
    case ColumnType::kInteger: return Type::kLong;
    case ColumnType::kDouble: return Type::kReal;
    default: return Type::kString;
  }
}

ExpressionPtr AsDynamic(const ExpressionPtr& json) {
  return plan::Retype(PlanType(Type::kDynamic), json);
}

ExpressionPtr FirstOf(plan::Expressions values) {
  const plan::Type type = values[0]->type;
  return values.size() == 1 ? values[0]
                            : plan::Call(type, plan::Function::kCoalesce, std::move(values));
}

}  // namespace

Table StoredTables::Scan(const StoredTable& stored, lake::Snapshot snapshot) {
  snapshot.oldest_visible_second = std::max(snapshot.oldest_visible_second, stored.oldest_second);
  const Field& root = *snapshot.schema;
  const std::size_t index = planner_.tables().size();
  planner_.tables().push_back({std::move(snapshot)});
  Table table{{plan::MakeRelation(plan::Scan{index}), 1, 1}};
  if (stored.schema) {
    for (const DeclaredColumn& each : *stored.schema) {
      table.columns.push_back({ReadDeclared(index, each), each.column.name});
    }
    return table;
  }
  std::set<std::string_view> keys;
  for (const Field& field : root.children) {
    if (!keys.insert(field.key).second) continue;
    Value column = ReadProperty({.table = index, .keys = {field.key}});
    const Origin& origin = *column.origin;
    if (origin.plain && !origin.has_conflict) column.value = OrEmpty(origin.plain);
    column.name = field.key.empty() ? field.name : field.key;
    table.columns.push_back(std::move(column));
  }
  if (root.overflowed) {
    const lake::Column overflow{.type = ColumnType::kJson, .view = View::kOverflow};
    table.columns.push_back({AsDynamic(Read(index, overflow)),
                             Names(table.columns).Take(lake::kOverflowColumn),
                             std::make_shared<const Origin>(index)});
  }
  std::ranges::rotate(table.columns, table.columns.begin() + lake::kSystemFields);
  return table;
}

Value StoredTables::Member(const Origin& origin, std::string_view key) {
  Origin member{origin.table, origin.parents, origin.keys};
  for (Path& path : FieldsOf(origin)) {
    if (path.back()->type == Json::kObject) member = {origin.table, std::move(path)};
  }
  member.keys.emplace_back(key);
  Value value = ReadProperty(std::move(member));
  // _overflow has only the properties that lack a field.
  if (origin.keys.empty() && !FieldsOf(*value.origin).empty()) return {Absent(Type::kDynamic)};
  return value;
}

std::optional<Values> StoredTables::Members(const Origin& origin) {
  const std::vector<Path> fields = FieldsOf(origin);
  if (fields.empty()) return std::nullopt;
  std::set<std::string_view> keys;
  for (const Path& path : fields) {
    if (path.back()->type != Json::kObject) continue;
    if (path.back()->overflowed) return std::nullopt;
    for (const Field& child : path.back()->children) keys.insert(child.key);
  }
  Values members;
  for (const std::string_view key : keys) members.emplace_back(Member(origin, key)).name = key;
  return members;
}

std::optional<Value> StoredTables::FindHidden(const Table& table, std::string_view name) {
  const std::size_t mark = name.rfind(lake::kSiblingMark);
  const Value* column = mark == std::string_view::npos ? nullptr : table.Find(name.substr(0, mark));
  if (column != nullptr && column->origin) {
    for (Path& path : FieldsOf(*column->origin)) {
      const Field& field = *path.back();
      const bool is_bson = planner_.tables()[column->origin->table].snapshot.schema->holds_bson;
      const std::string_view type = is_bson ? field.key : lake::FamilyName(field.type);
      if (!IsScalar(field) || type != name.substr(mark + lake::kSiblingMark.size())) continue;
      return Value{OrEmpty(ReadField(column->origin->table, std::move(path))), std::string(name)};
    }
  }
  const Value* overflow = table.Find(lake::kOverflowColumn);
  if (overflow == nullptr || !overflow->origin || !overflow->origin->keys.empty()) {
    return std::nullopt;
  }
  Value value = Member(*overflow->origin, name);
  value.name = name;
  return value.origin ? std::optional(std::move(value)) : std::nullopt;
}

const Field& StoredTables::Parent(const Origin& origin) const {
  return origin.parents.empty() ? *planner_.tables()[origin.table].snapshot.schema
                                : *origin.parents.back();
}

std::vector<StoredTables::Path> StoredTables::FieldsOf(const Origin& origin) const {
  std::vector<Path> paths;
  if (origin.keys.size() != 1) return paths;
  for (const Field& field : Parent(origin).children) {
    if (field.key != origin.keys[0] || field.type == Json::kNull) continue;
    Path path = origin.parents;
    path.push_back(&field);
    if (!field.is_wrapper) {
      paths.push_back(std::move(path));
      continue;
    }
    for (const Field& wrapped : field.children) {
      if (wrapped.key != lake::kNullSuffix) paths.emplace_back(path).push_back(&wrapped);
    }
  }
  return paths;
}

ExpressionPtr StoredTables::Read(std::size_t table, lake::Column source) {
  ExpressionPtr& column = columns_[{table, source.fields, source.residual_keys, source.view}];
  if (column == nullptr) {
    plan::Table& stored = planner_.tables()[table];
    source.root = stored.snapshot.schema.get();
    column = planner_.NewColumn(PlanType(TypeOfColumn(source.type)));
    stored.columns.push_back({column->column, std::move(source)});
  }
  return column;
}

ExpressionPtr StoredTables::ReadField(std::size_t table, Path path) {
  const Field& field = *path.back();
  const std::string_view suffix = BsonSuffixOf(*planner_.tables()[table].snapshot.schema, path);
  ExpressionPtr value = Read(table, {field.name, lake::ColumnTypeOf(field.type), std::move(path)});
  if (suffix == lake::kDateSuffix) return Convert(std::move(value), Type::kDateTime);
  return suffix == lake::kDecimalSuffix ? Convert(std::move(value), Type::kDecimal) : value;
}

// BSON's numbers are one column, since drivers choose among their types by value.
ExpressionPtr StoredTables::ReadBsonNumbers(std::size_t table, const std::vector<Path>& fields) {
  plan::Expressions numbers;
  Type widest = Type::kLong;
  for (const Path& path : fields) {
    if (!lake::IsBsonNumber(path.back()->key)) continue;
    widest = std::max(widest, TypeOf(numbers.emplace_back(ReadField(table, path))));
  }
  for (ExpressionPtr& number : numbers) number = Convert(std::move(number), widest);
  return FirstOf(std::move(numbers));
}

Value StoredTables::ReadProperty(Origin origin) {
  const std::vector<Path> fields = FieldsOf(origin);
  origin.has_conflict = fields.size() > 1;
  const auto is_bson_number = [&](const Path& path) {
    return lake::IsBsonNumber(BsonSuffixOf(*planner_.tables()[origin.table].snapshot.schema, path));
  };
  if (!fields.empty() && is_bson_number(fields[0])) {
    origin.plain = ReadBsonNumbers(origin.table, fields);
    origin.has_conflict = !std::ranges::all_of(fields, is_bson_number);
  } else if (!fields.empty() && IsScalar(*fields[0].back())) {
    origin.plain = ReadField(origin.table, fields[0]);
  }
  const Field& parent = Parent(origin);
  const bool is_residual =
      parent.overflowed && !std::ranges::contains(parent.children, origin.keys[0], &Field::key);
  if (fields.empty() && !is_residual) {
    return {.value = Absent(Type::kDynamic), .origin = std::make_shared<const Origin>(origin)};
  }
  ExpressionPtr value = ReadAnyType(origin, fields);
  return {.value = std::move(value), .origin = std::make_shared<const Origin>(std::move(origin))};
}

// The text view has every value as JSON but strings, which it does not quote.
ExpressionPtr StoredTables::ReadAnyType(const Origin& origin, const std::vector<Path>& fields) {
  lake::Column text{origin.keys.back(), ColumnType::kString, origin.parents};
  text.view = View::kText;
  plan::Expressions values;
  if (fields.empty()) {
    text.residual_keys = origin.keys;
    lake::Column strings = text;
    strings.view = View::kOneType;
    strings.suffix = lake::SuffixOf(Json::kString);
    values.push_back(Convert(Read(origin.table, std::move(strings)), Type::kDynamic));
  } else {
    text.fields.push_back(fields[0][origin.parents.size()]);
  }
  for (const Path& path : fields) {
    if (IsScalar(*path.back())) {
      values.push_back(Convert(ReadField(origin.table, path), Type::kDynamic));
    }
  }
  if (values.size() != fields.size()) {
    values.push_back(AsDynamic(Read(origin.table, std::move(text))));
  }
  return FirstOf(std::move(values));
}

ExpressionPtr StoredTables::ReadDeclared(std::size_t table, const DeclaredColumn& declared) {
  const Type type = routines::TypeOf(declared.column.type);
  plan::Expressions values;
  for (Path& path : FieldsOf({.table = table, .keys = {declared.property}})) {
    if (!IsScalar(*path.back())) continue;
    ExpressionPtr value = ReadField(table, std::move(path));
    values.push_back(value->type.representation() == declared.column.type.representation()
                         ? plan::Retype(declared.column.type, value)
                         : Convert(std::move(value), type));
  }
  return values.empty() ? Absent(type) : OrEmpty(FirstOf(std::move(values)));
}

}  // namespace parallax::lang::kql
