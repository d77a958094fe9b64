#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "lang/kql/binder.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/functions.h"
#include "lang/kql/functions/operators.h"
#include "plan/json_path.h"

namespace parallax::lang::kql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using plan::JsonKind;
using Kind = ast::Node::Kind;

// `is_special` is true of a number with a fraction, and of a string that is an ISO 8601 time.
Type TypeOfJson(JsonKind kind, bool is_special) {
  switch (kind) {
    case JsonKind::kBoolean: return Type::kBool;
    case JsonKind::kNumber: return is_special ? Type::kReal : Type::kLong;
    case JsonKind::kString: return is_special ? Type::kDateTime : Type::kString;
    default: return Type::kDynamic;
  }
}

Type Merge(Type a, Type b) {
  const auto is_text = [](Type type) { return type == Type::kString || type == Type::kDateTime; };
  if (a == b) return a;
  return is_text(a) && is_text(b) ? Type::kString : Type::kDynamic;
}

// bag_unpack's arguments after the column, which may be given by name or by place.
struct UnpackOptions {
  std::string prefix;
  std::string on_conflict = "error";
  std::set<std::string> ignored;

  Status Set(std::string_view name, const ExpressionPtr& value) {
    const std::optional<std::string> text = ConstantString(value);
    if (name == "ignoredProperties" && TypeOf(value) == Type::kDynamic) {
      for (const ExpressionPtr& each : ConstantElements(value)) {
        ignored.insert(ConstantString(each).value_or(""));
      }
    } else if (name == "OutputColumnPrefix" && text) {
      prefix = *text;
    } else if (name == "columnsConflict" &&
               (text == "error" || text == "replace_source" || text == "keep_source")) {
      on_conflict = *text;
    } else {
      return Invalid("bag_unpack cannot take that for '{}'", Abbreviate(name));
    }
    return {};
  }
};

}  // namespace

// mv-expand, and the first half of mv-apply.
Status Binder::Expand(const Operation& operation, Scope* scope, Table& table) {
  ASSIGN_OR_RETURN(
      const std::string_view kind,
      ChooseOption(operation, operation.options.contains("kind") ? "kind" : "bagexpansion",
                   {"bag", "array"}));
  Values columns;
  plan::Expressions arrays;
  for (const ast::Item& item : operation.items) {
    ASSIGN_OR_RETURN(const Values values, BindItem(item, {scope, &table}));
    if (values[0].type() != Type::kDynamic) {
      return Invalid("{} takes dynamic values, and not a {}", operation.name,
                     TypeName(values[0].type()));
    }
    columns.push_back({nullptr, values[0].name});
    arrays.push_back(ExpandedElements(values[0].value, kind == "array"));
  }
  const bool zips = arrays.size() > 1;
  ASSIGN_OR_RETURN(const ExpressionPtr array,
                   zips ? CallFunction("pack_array", arrays) : arrays[0]);
  const auto [element, index] = planner_.Expand(
      table, zips ? plan::Expansion::kZippedElements : plan::Expansion::kJsonElements, array);
  if (operation.count) {
    ASSIGN_OR_RETURN(const std::int64_t count, BindCount(*operation.count, scope));
    Planner::Where(table, plan::Test(Function::kLess, {index, plan::Integer(count)}));
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const ExpressionPtr place = plan::Integer(static_cast<std::int64_t>(i));
    ASSIGN_OR_RETURN(const Term value, zips ? BindAccess({element}, place) : Term{element});
    const std::string& name = columns[i].name;
    table.Put({Convert(value.value, operation.items[i].type.value_or(Type::kDynamic)),
               name.empty() ? Names(table.columns).Take("") : name});
  }
  if (const auto name = operation.options.find("with_itemindex"); name != operation.options.end()) {
    table.columns.push_back({index, Names(table.columns).Take(name->second)});
  }
  return {};
}

// Runs the operator's subquery on the rows of each value of `key`, which must be a column.
Status Binder::BindForEach(const Operation& operation, const ExpressionPtr& key, Scope* scope,
                           Table& table) {
  RETURN_IF_ERROR(CountJoin());
  Table rows{table.plan};
  Grouping distinct;
  const ExpressionPtr each = planner_.AddKey(distinct, key);
  table.subtables = {key, planner_.Group(rows, std::move(distinct), {}).plan, each};
  for (const Operation& stage : operation.subquery) {
    RETURN_IF_ERROR(BindStage(stage, scope, table, {}));
    if (table.subtables.key == nullptr) {
      return NotSupported(
          "inside mv-apply or partition, a function that does not start from its input");
    }
  }
  return {};
}

// The input's rows are numbered, expanded and worked on, and then joined back by their numbers.
Status Binder::Apply(const Operation& operation, Scope* scope, Table& table) {
  const Subtables around = std::exchange(table.subtables, {});
  const bool is_serialized = table.is_serialized;
  table.is_numbered &= around.key == nullptr;
  planner_.Number(table);
  table.subtables = around;
  const SharedTable input = planner_.Share(std::move(table));

  Table inner = planner_.Read(input);
  const Values before = inner.columns;
  RETURN_IF_ERROR(Expand(operation, scope, inner));
  planner_.DefineAll(inner, inner.columns);
  std::set<std::string> expanded;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (inner.columns[i].value != before[i].value) expanded.insert(before[i].name);
  }
  const ExpressionPtr row = inner.order[0].value;
  inner.order.erase(inner.order.begin());  // What is left is the index of each element.
  inner.is_numbered = true;
  RETURN_IF_ERROR(BindForEach(operation, row, scope, inner));

  table = planner_.Read(input);
  Table result{.columns = table.columns};
  std::erase_if(result.columns, [&](const Value& column) {
    return expanded.contains(column.name) && inner.Find(column.name) == nullptr;
  });
  for (const Value& column : inner.columns) result.Put(column);
  inner.is_serialized = true;
  table = Planner::Join(plan::JoinKind::kInner, table, inner, {table.order[0].value},
                        {inner.subtables.key});
  table.columns = std::move(result.columns);
  table.is_serialized = is_serialized;
  return {};
}

Status Binder::Partition(const Operation& operation, Scope* scope, Table& table) {
  ASSIGN_OR_RETURN(const Value column, BindValue(*operation.subject, {scope, &table}));
  ASSIGN_OR_RETURN(ExpressionPtr key, KeyOf(column, "partition by"));
  key = planner_.Define(table, key);
  RETURN_IF_ERROR(BindForEach(operation, key, scope, table));
  // A subtable's rows stay together.
  if (!table.order.empty()) table.order.insert(table.order.begin(), {table.subtables.key});
  table.is_serialized &= !table.order.empty();
  table.is_numbered = false;
  table.subtables = {};
  return {};
}

// The properties that these bags have, by name, each with the type that all its values share.
Result<std::vector<Column>> Binder::FindSlots(Table table, const Value& column) {
  if (const auto members = column.origin ? stored_.Members(*column.origin) : std::nullopt) {
    return FindStoredSlots(table, *members);
  }
  const ExpressionPtr& bag = column.value;
  ASSIGN_OR_RETURN(const ExpressionPtr type, CallFunction("gettype", {bag}));
  const plan::Expressions member = planner_.ExpandMembers(
      table, plan::When(plan::Test(Function::kEqual, {type, plan::Text("dictionary")}), bag));
  const ExpressionPtr& text = member[0];
  Planner::Where(table, plan::IsNotNull(text));
  ASSIGN_OR_RETURN(
      const ExpressionPtr is_time,
      BindOperator("matches regex", {text, plan::Text(R"(^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)")}));
  const ExpressionPtr is_special =
      plan::Call(plan::kBoolean, Function::kCase,
                 {plan::Test(Function::kEqual, {member[1], plan::Option(JsonKind::kNumber)}),
                  plan::Test(Function::kIsNull, {Convert(text, Type::kLong)}), is_time,
                  plan::IsNotNull(Convert(text, Type::kDateTime)), plan::Boolean(false)});
  Grouping distinct;
  Values columns;
  for (const ExpressionPtr& key : {member[2], member[1], is_special}) {
    columns.push_back({planner_.AddKey(distinct, key)});
  }
  ASSIGN_OR_RETURN(const std::vector<plan::Expressions> rows,
                   Fetch(planner_.Group({table.plan}, std::move(distinct), std::move(columns)),
                         limits::kResultColumns, "properties to unpack"));
  std::map<std::string, Type> types;
  for (const plan::Expressions& row : rows) {
    const Type seen = TypeOfJson(static_cast<JsonKind>(std::get<std::int64_t>(row[1]->literal)),
                                 std::get<bool>(row[2]->literal));
    Type& merged = types.try_emplace(std::get<std::string>(row[0]->literal), seen).first->second;
    merged = Merge(merged, seen);
  }
  std::vector<Column> slots;
  slots.reserve(types.size());
  for (const auto& [name, merged] : types) slots.push_back({name, PlanType(merged)});
  return slots;
}

// The same for a stored object, whose schema has the names and types. Only which of them these rows
// have is left to find.
Result<std::vector<Column>> Binder::FindStoredSlots(const Table& table, const Values& members) {
  std::vector<Column> slots;
  if (members.empty()) return slots;
  Grouping grouping;
  Values counts;
  for (const Value& member : members) {
    const ExpressionPtr held = KeyOf(member, "").value_or(member.value);
    counts.push_back(
        {planner_.AddMeasure(grouping, plan::kInt64, plan::AggregateFunction::kCount, {held})});
    slots.push_back({member.name, held->type});
  }
  ASSIGN_OR_RETURN(
      const std::vector<plan::Expressions> rows,
      Fetch(planner_.Group({table.plan}, std::move(grouping), std::move(counts)), 1, "rows"));
  std::vector<Column> present;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (ConstantInteger(rows[0][i]) > 0) present.push_back(slots[i]);
  }
  return present;
}

Status Binder::Unpack(const Operation& operation, Scope* scope, Table& table) {
  const std::vector<ast::NodePtr>& arguments = operation.subject->operands;
  constexpr std::array kPlaces{"", "OutputColumnPrefix", "columnsConflict", "ignoredProperties"};
  if (arguments.empty() || arguments.size() > kPlaces.size()) {
    return Invalid("bag_unpack takes from 1 to {} arguments", kPlaces.size());
  }
  ASSIGN_OR_RETURN(const Value bag, BindValue(*arguments[0], {scope, &table}));
  if (bag.type() != Type::kDynamic) return Invalid("bag_unpack takes a dynamic column");
  UnpackOptions options;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const Node& each = *arguments[i];
    const bool is_named = each.is(Kind::kNamed);
    ASSIGN_OR_RETURN(const auto value, BindConstant(is_named ? *each.operands[0] : each, scope));
    RETURN_IF_ERROR(options.Set(is_named ? each.text : kPlaces[i], value));
  }
  const bool has_schema = !operation.schema.empty();
  ASSIGN_OR_RETURN(std::vector<Column> slots,
                   has_schema ? operation.schema : FindSlots(table, bag));
  std::erase_if(table.columns, [&](const Value& column) { return column.name == bag.name; });
  const Table source = table;
  const bool keeps_all = !has_schema || operation.options.contains("*");
  if (!keeps_all) table.columns.clear();
  for (Column& slot : slots) {
    const bool has_prefix = has_schema && slot.name.starts_with(options.prefix);
    const std::string key = slot.name.substr(has_prefix ? options.prefix.size() : 0);
    if (!has_schema) slot.name.insert(0, options.prefix);
    const Type type = routines::TypeOf(slot.type);
    const Value* existing = source.Find(slot.name);
    if (options.ignored.contains(key) && existing == nullptr) {
      if (has_schema) table.Put({Absent(type), slot.name});
    } else if (existing == nullptr ||
               (options.on_conflict == "replace_source" && !options.ignored.contains(key))) {
      ASSIGN_OR_RETURN(const Value value, Access(bag, plan::Text(key)));
      table.Put(
          {Convert(value.value, type), slot.name, type == Type::kDynamic ? value.origin : nullptr});
    } else if (!keeps_all || options.on_conflict != "error" || options.ignored.contains(key)) {
      table.Put(*existing);
    } else {
      return Invalid("there is a column '{}' already; give bag_unpack a prefix, or columnsConflict",
                     Abbreviate(slot.name));
    }
  }
  return {};
}

}  // namespace parallax::lang::kql
