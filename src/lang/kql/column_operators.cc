#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/format.h"
#include "base/text.h"
#include "lang/kql/binder.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/functions.h"
#include "lang/kql/functions/operators.h"

namespace parallax::lang::kql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using Kind = ast::Node::Kind;

// The type of a range from its start, stop and step.
Result<Type> TypeOfRange(const plan::Expressions& bounds) {
  if (std::ranges::contains(bounds, Type::kDecimal, TypeOf))
    return NotSupported("a range of decimals");
  const Type type = TypeOf(bounds[0]);
  if (type == Type::kDateTime || type == Type::kTimeSpan) {
    if (TypeOf(bounds[1]) == type && TypeOf(bounds[2]) == Type::kTimeSpan) return type;
  } else if (std::ranges::all_of(bounds, routines::IsNumber, TypeOf)) {
    return std::ranges::all_of(bounds, routines::IsInteger, TypeOf) ? Type::kLong : Type::kReal;
  }
  return Invalid("range takes three numbers, or two datetimes or timespans and a timespan");
}

// Requires literals of one representation, and a step that is not 0.
Result<std::int64_t> CountSteps(const plan::Expressions& bounds) {
  const auto at = [&](std::size_t i) -> long double {
    const auto* integer = std::get_if<std::int64_t>(&bounds[i]->literal);
    return integer != nullptr ? static_cast<long double>(*integer)
                              : std::get<double>(bounds[i]->literal);
  };
  if (at(2) == 0) return Invalid("the step of a range cannot be 0");
  // With fractions, a last step that is short only by rounding still counts.
  const long double slack = TypeOf(bounds[0]) == Type::kReal ? 1e-9L : 0;
  const long double steps = std::floor((at(1) - at(0)) / at(2) + slack);
  if (!(steps < 0x1p62L)) return Invalid("the range has too many steps");
  return steps < 0 ? 0 : static_cast<std::int64_t>(steps) + 1;
}

// Pads each run of digits, so that a2 sorts before a10.
std::string PadDigits(std::string_view name) {
  constexpr std::size_t kWidth = 20;
  std::string padded;
  while (!name.empty()) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
    const std::size_t length = std::max(digits, 1UZ);
    if (digits > 0 && digits < kWidth) padded.append(kWidth - digits, '0');
    padded += name.substr(0, length);
    name.remove_prefix(length);
  }
  return padded;
}

// Takes out the columns that match.
Values Extract(Values& columns, std::string_view pattern, bool has_wildcards) {
  const auto matches = std::ranges::stable_partition(columns, [&](const Value& column) {
    return has_wildcards ? !MatchesPattern(column.name, pattern) : column.name != pattern;
  });
  Values extracted(matches.begin(), matches.end());
  columns.erase(matches.begin(), matches.end());
  return extracted;
}

}  // namespace

Status Binder::Print(const Operation& operation, Scope* scope, Table& table) {
  table = Planner::OneRow();
  Names names;
  for (const ast::Item& item : operation.items) {
    ASSIGN_OR_RETURN(Values values, BindItem(item, {scope}));
    if (item.names.empty() && values.size() == 1) {
      values[0].name = Formatted("print_{}", table.columns.size());
    }
    for (Value& value : values) table.columns.push_back({value.value, names.Take(value.name)});
  }
  return {};
}

Status Binder::Range(const Operation& operation, Scope* scope, Table& table) {
  plan::Expressions bounds;
  for (const ast::NodePtr& each : operation.operands) {
    ASSIGN_OR_RETURN(bounds.emplace_back(), BindConstant(*each, scope));
  }
  ASSIGN_OR_RETURN(const Type type, TypeOfRange(bounds));
  for (ExpressionPtr& each : bounds) {
    if (routines::IsNumber(type)) each = Convert(each, type);
    if (each->is_null()) return Invalid("the start, stop and step of a range cannot be null");
  }
  ASSIGN_OR_RETURN(const std::int64_t count, CountSteps(bounds));
  table = planner_.Numbers(count);
  ExpressionPtr index = table.order[0].value;
  if (type == Type::kReal) index = Convert(index, type);
  const ExpressionPtr offset = plan::Call(bounds[2]->type, Function::kMultiply, {index, bounds[2]});
  table.columns = {{plan::Call(PlanType(type), Function::kAdd, {bounds[0], offset}),
                    operation.options.at("name")}};
  return {};
}

Status Binder::DataTable(const Operation& operation, Scope* scope, Table& table) {
  const std::vector<Column>& schema = operation.schema;
  if (operation.operands.size() % schema.size() != 0) {
    return Invalid("{} values do not fill rows of {} columns", operation.operands.size(),
                   schema.size());
  }
  plan::Expressions cells;
  for (const ast::NodePtr& each : operation.operands) {
    const Type type = routines::TypeOf(schema[cells.size() % schema.size()].type);
    ASSIGN_OR_RETURN(const Value value, BindValue(*each, {scope}));
    ASSIGN_OR_RETURN(cells.emplace_back(),
                     Within(each->position, [&] { return ConvertImplicitly(value.value, type); }));
  }
  table = planner_.Constants(schema, cells);
  return {};
}

Status Binder::GetSchema(const Operation& /*operation*/, Scope* /*scope*/, Table& table) {
  const plan::Type text = PlanType(Type::kString);
  const std::vector<Column> columns{{"ColumnName", text},
                                    {"ColumnOrdinal", PlanType(Type::kInt)},
                                    {"DataType", text},
                                    {"ColumnType", text}};
  plan::Expressions cells;
  for (const auto& [index, column] : std::views::enumerate(table.columns)) {
    cells.insert(cells.end(), {plan::Text(column.name), Constant(Type::kInt, std::int64_t{index}),
                               plan::Text(routines::DotNetName(column.type())),
                               plan::Text(TypeName(column.type()))});
  }
  table = planner_.Constants(columns, cells);
  return {};
}

Status Binder::Where(const Operation& operation, Scope* scope, Table& table) {
  ASSIGN_OR_RETURN(const Value predicate, BindValue(*operation.subject, {scope, &table}));
  ASSIGN_OR_RETURN(ExpressionPtr condition, AsCondition(predicate.value));
  Planner::Where(table, std::move(condition));
  return {};
}

// project, extend and serialize.
Status Binder::Project(const Operation& operation, Scope* scope, Table& table) {
  const bool extends = operation.name != "project";
  Names names(extends ? table.columns : Values());
  Values assigned;
  for (const ast::Item& item : operation.items) {
    ASSIGN_OR_RETURN(Values values, BindItem(item, {scope, &table, nullptr, &assigned}));
    for (const auto& [index, value] : std::views::enumerate(values)) {
      if (!extends && index < std::ssize(item.names) && names.Has(value.name)) {
        return Invalid("there are two columns named '{}'", Abbreviate(value.name));
      }
      const bool replaces = extends && names.Has(value.name);
      if (!replaces) value.name = names.Take(value.name);
      assigned.push_back(std::move(value));
    }
  }
  if (!extends) table.columns.clear();
  for (Value& value : assigned) table.Put(std::move(value));
  return {};
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a row of kHandlers.
Status Binder::Rename(const Operation& operation, Scope* /*scope*/, Table& table) {
  Values renamed = table.columns;
  for (const ast::Item& item : operation.items) {
    if (item.names.size() != 1 || !item.value->is(Kind::kName)) {
      return Invalid("project-rename takes pairs such as NewName = OldName");
    }
    const Value* column = table.Find(item.value->text);
    if (column == nullptr) return NoSuchColumn(table, item.value->text);
    renamed[column - table.columns.data()].name = item.names[0];
  }
  Names names;
  for (const Value& column : renamed) {
    if (names.Take(column.name) != column.name) {
      return Invalid("there are two columns named '{}'", Abbreviate(column.name));
    }
  }
  table.columns = std::move(renamed);
  return {};
}

// project-away, project-keep and project-reorder.
Status Binder::Choose(const Operation& operation, Scope* /*scope*/, Table& table) {
  Values chosen;
  Values rest = table.columns;
  for (const ast::Item& item : operation.items) {
    const Node& pattern = *item.value;
    if (!pattern.is(Kind::kPattern) && !pattern.is(Kind::kName)) {
      return Invalid("{} takes the names of columns", operation.name);
    }
    if (pattern.is(Kind::kName) && table.Find(pattern.text) == nullptr) {
      return NoSuchColumn(table, pattern.text);
    }
    RETURN_IF_ERROR(AddWork(rest.size()));
    Values matches = Extract(rest, pattern.text, pattern.is(Kind::kPattern));
    if (item.is_descending) {
      std::ranges::sort(matches, {}, [&](const Value& column) {
        return item.orders_digits ? PadDigits(column.name) : column.name;
      });
      if (*item.is_descending) std::ranges::reverse(matches);
    }
    chosen.append_range(matches);
  }
  if (operation.name == "project-keep") {
    const Names dropped(rest);
    std::erase_if(table.columns, [&](const Value& column) { return dropped.Has(column.name); });
    return {};
  }
  table.columns = operation.name == "project-away" ? Values() : std::move(chosen);
  table.columns.append_range(rest);
  return {};
}

// Names that no column has are passed over.
Status Binder::ChooseByNames(const Operation& operation, Scope* scope, Table& table) {
  Values chosen;
  for (const ast::Item& item : operation.items) {
    ASSIGN_OR_RETURN(const ExpressionPtr names, BindConstant(*item.value, scope));
    for (const ExpressionPtr& each : ConstantElements(names)) {
      const std::optional<std::string> pattern = ConstantString(each);
      if (!pattern) return Invalid("project-by-names takes strings, and arrays of them");
      RETURN_IF_ERROR(AddWork(table.columns.size()));
      chosen.append_range(Extract(table.columns, *pattern, true));
    }
  }
  table.columns = std::move(chosen);
  return {};
}

// sort and top. A dynamic of no one type is sorted as a number, and then as a string.
Status Binder::Sort(const Operation& operation, Scope* scope, Table& table) {
  std::vector<plan::SortKey> keys;
  for (const ast::Item& item : operation.keys) {
    ASSIGN_OR_RETURN(const Value value, BindValue(*item.value, {scope, &table}));
    const bool is_descending = item.is_descending.value_or(true);
    const bool nulls_first = item.nulls_first.value_or(!is_descending);
    const Result<ExpressionPtr> key = KeyOf(value, "sort by");
    if (!key) keys.push_back({Convert(value.value, Type::kReal), is_descending, nulls_first});
    keys.push_back({key.value_or(Convert(value.value, Type::kString)), is_descending, nulls_first});
  }
  planner_.Sort(table, std::move(keys));
  return operation.count ? Take(operation, scope, table) : Status();
}

// take and sample.
Status Binder::Take(const Operation& operation, Scope* scope, Table& table) {
  ASSIGN_OR_RETURN(const std::int64_t count, BindCount(*operation.count, scope));
  if (operation.name == "sample") {
    ASSIGN_OR_RETURN(const ExpressionPtr random, CallFunction("rand", {}));
    planner_.Sort(table, {{random}});
  }
  planner_.Take(table, count);
  return {};
}

}  // namespace parallax::lang::kql
