#include <algorithm>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lang/kql/binder.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/aggregates.h"
#include "lang/kql/functions/builder.h"
#include "lang/kql/functions/functions.h"
#include "lang/kql/functions/operators.h"

namespace parallax::lang::kql {
namespace {

using plan::ExpressionPtr;
using Kind = ast::Node::Kind;

constexpr std::size_t kMostHeight = 4 * limits::kQueryDepth;
constexpr std::size_t kMostListed = 10'000;

Values ToValues(std::vector<Term> terms) {
  Values values;
  for (Term& term : terms) values.push_back({std::move(term.value), std::move(term.name)});
  return values;
}

// Calls `bind` with the values as terms. Should it refuse a stored property that is dynamic, it is
// offered the values of that property's first type, so that a stray document breaks no query.
template <typename Bind>
auto WithTerms(const Values& values, Bind bind) {
  std::vector<Term> terms;
  for (const Value& each : values) terms.push_back({each.value, each.name});
  auto result = bind(terms);
  const auto has_plain = [](const Value& each) {
    return each.origin && each.origin->plain && each.type() == Type::kDynamic;
  };
  if (result || std::ranges::none_of(values, has_plain)) return result;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (has_plain(values[i])) terms[i].value = OrEmpty(values[i].origin->plain);
  }
  return bind(terms);
}

Result<Value> Operate(std::string_view spelling, const Values& operands) {
  ASSIGN_OR_RETURN(ExpressionPtr result, WithTerms(operands, [&](const std::vector<Term>& terms) {
                     plan::Expressions values;
                     for (const Term& term : terms) values.push_back(term.value);
                     return BindOperator(spelling, std::move(values));
                   }));
  return Value{std::move(result)};
}

Result<Values> Alone(Result<Value> value) {
  if (!value) return std::unexpected(std::move(value).error());
  return Values{*std::move(value)};
}

// The last argument of a subquery is of its own rows.
bool DependsOnRow(const plan::Expression& value) {
  return value.kind == plan::Expression::Kind::kColumn ||
         std::ranges::any_of(
             std::span(value.arguments).first(value.relation ? 1 : value.arguments.size()),
             [](const ExpressionPtr& each) { return DependsOnRow(*each); });
}

Status CheckSize(const plan::Expression& value) {
  if (value.terms <= limits::kQueryTerms && value.height <= kMostHeight) return {};
  return Fail(ErrorCode::kTooLarge,
              "written out in full, the expression has more than {} terms or {} levels",
              limits::kQueryTerms, kMostHeight);
}

}  // namespace

std::unexpected<Error> NoSuchColumn(const Table& table, std::string_view name) {
  const auto other = std::ranges::find_if(
      table.columns, [&](const Value& each) { return EqualsIgnoreAsciiCase(each.name, name); });
  if (other == table.columns.end()) return Invalid("there is no column '{}'", Abbreviate(name));
  return Invalid("there is no column '{}'; there is '{}', and case matters", Abbreviate(name),
                 Abbreviate(other->name));
}

Result<ExpressionPtr> KeyOf(const Value& value, std::string_view verb) {
  if (ExpressionPtr held = Unwrap(value.value); TypeOf(held) != Type::kDynamic) return held;
  return Invalid("cannot {} a dynamic value; convert it first, as with tostring() or tolong()",
                 verb);
}

Result<Values> Binder::BindValues(const Node& node, const Context& context) {
  const auto bind = [&]() -> Result<Values> {
    switch (node.kind) {
      case Kind::kLiteral: return Values{{node.literal}};
      case Kind::kName: return Alone(BindName(node, context));
      case Kind::kAccess: return Alone(BindMember(node, context));
      case Kind::kOperator: return Alone(BindOperation(node, context));
      case Kind::kCall: return BindCall(node, context);
      case Kind::kPattern: return Invalid("'{}' cannot stand here", Abbreviate(node.text));
      case Kind::kNamed: return Invalid("only a user's function takes arguments by name");
      default: return Invalid("a value is needed here; to get one from a table, use toscalar()");
    }
  };
  return Within(node.position, [&]() -> Result<Values> {
    ASSIGN_OR_RETURN(Values values, bind());
    for (const Value& each : values) RETURN_IF_ERROR(CheckSize(*each.value));
    return values;
  });
}

Result<Value> Binder::BindValue(const Node& node, const Context& context) {
  ASSIGN_OR_RETURN(Values values, BindValues(node, context));
  return std::move(values.front());
}

// A column hides any other name.
Result<Value> Binder::BindName(const Node& name, const Context& context) {
  Table* rows = name.database ? nullptr : context.rows;
  const Value* column = rows == nullptr ? nullptr : rows->Find(name.text);
  if (column != nullptr && context.grouping == nullptr) return *column;
  if (Scope* found = name.database ? nullptr : FindName(context.scope, name.text);
      found != nullptr && (found->definition == nullptr || !found->definition->function)) {
    if (!found->value && (found->definition == nullptr || found->stages)) {
      return Invalid("'{}' is a table, and not a value", Abbreviate(name.text));
    }
    if (!found->value) {
      ASSIGN_OR_RETURN(found->value, BindValue(*found->definition, {found->closure}));
      found->tables_open = tables_open_;
    }
    RETURN_IF_ERROR(Spend(*found->value->value));
    if (found->tables_open != tables_open_ && DependsOnRow(*found->value->value)) {
      return Invalid("'{}' differs from row to row, so a subquery cannot use it; use a join",
                     Abbreviate(name.text));
    }
    return Value{found->value->value, name.text, found->value->origin};
  }
  if (column != nullptr) {
    return Invalid("the column '{}' must be inside an aggregate here", Abbreviate(name.text));
  }
  if (context.earlier != nullptr &&
      std::ranges::contains(*context.earlier, name.text, &Value::name)) {
    planner_.DefineAll(*rows, *context.earlier);
    return *std::ranges::find_last(*context.earlier, name.text, &Value::name).begin();
  }
  ASSIGN_OR_RETURN(const Callee callee, FindFunction(name, context.scope));
  if (callee.function != nullptr) {
    ASSIGN_OR_RETURN(Values values, CallForValues(callee, name, context));
    return std::move(values.front());
  }
  if (rows == nullptr) return Invalid("there is no value named '{}'", Abbreviate(name.text));
  std::optional<Value> hidden = stored_.FindHidden(*rows, name.text);
  if (!hidden || context.grouping != nullptr) return NoSuchColumn(*rows, name.text);
  return *std::move(hidden);
}

Result<Value> Binder::BindMember(const Node& access, const Context& context) {
  ASSIGN_OR_RETURN(const Values values, BindValues(*access.operands[0], context));
  ASSIGN_OR_RETURN(const Value key, BindValue(*access.operands[1], context));
  if (values.size() == 1) return Access(values[0], key.value);
  const std::int64_t index = ConstantInteger(key.value).value_or(-1);
  if (index < 0 || index >= std::ssize(values)) {
    return Invalid("the function gives {} columns: choose one by its number, from 0",
                   values.size());
  }
  return values[index];
}

Result<Value> Binder::Access(const Value& value, const ExpressionPtr& key) {
  const std::optional<std::string> name = ConstantString(key);
  if (name && value.origin && value.type() == Type::kDynamic) {
    Value member = stored_.Member(*value.origin, *name);
    member.name = value.name + "_" + *name;
    return member;
  }
  ASSIGN_OR_RETURN(Term member, BindAccess({value.value, value.name}, key));
  return Value{std::move(member.value), std::move(member.name)};
}

Result<Value> Binder::BindOperation(const Node& node, const Context& context) {
  if (node.text == ":") return Invalid("':' can only join a column and a term in search");
  if (node.operands.size() == 2 && (node.text.ends_with("in") || node.text.ends_with("in~") ||
                                    node.text == "has_any" || node.text == "has_all")) {
    const Node& list = *node.operands[1];
    const bool is_column =
        list.is(Kind::kName) && context.rows != nullptr &&
        (context.rows->Find(list.text) != nullptr || stored_.FindHidden(*context.rows, list.text));
    ASSIGN_OR_RETURN(const bool is_table, is_column ? false : IsTable(list, context.scope));
    if (is_table) return BindMembership(node, context);
  }
  const bool is_any_column = node.operands[0]->is_star() && context.rows != nullptr &&
                             context.grouping == nullptr && !node.text.starts_with('!');
  Values operands(is_any_column ? 1 : 0);
  for (const ast::NodePtr& each : std::span(node.operands).subspan(operands.size())) {
    ASSIGN_OR_RETURN(operands.emplace_back(), BindValue(*each, context));
  }
  if (!is_any_column) return Operate(node.text, operands);
  Values tests(2, {plan::Boolean(false)});
  for (const Value& column : context.rows->columns) {
    operands[0] = {Convert(column.value, Type::kString)};
    ASSIGN_OR_RETURN(tests.emplace_back(), Operate(node.text, operands));
    RETURN_IF_ERROR(Spend(*tests.back().value));
  }
  return Operate("or", tests);
}

// A value against the first column of a table.
Result<Value> Binder::BindMembership(const Node& node, const Context& context) {
  ASSIGN_OR_RETURN(Value value, BindValue(*node.operands[0], context));
  ASSIGN_OR_RETURN(Table table, BindTable(*node.operands[1], context.scope));
  if (table.columns.empty()) return Invalid("the table after {} has no columns", node.text);
  table.is_serialized = false;
  const Value list = table.columns[0];
  if (list.type() != Type::kDynamic && (node.text == "in" || node.text == "!in")) {
    const plan::Expressions sides{value.value, list.value};
    ASSIGN_OR_RETURN(const Type type,
                     value.type() == Type::kDynamic ? list.type() : CommonType(sides));
    const ExpressionPtr found = plan::Test(
        plan::Function::kCoalesce,
        {plan::Subquery(plan::kBoolean, plan::Expression::Kind::kAnySubquery, table.plan.relation,
                        table.plan.terms, {Convert(value.value, type), Convert(list.value, type)}),
         plan::Boolean(false)});
    if (context.rows != nullptr) {
      context.rows->plan.height = std::max(context.rows->plan.height, table.plan.height + 1);
    }
    return Value{node.text == "in" ? found : plan::Test(plan::Function::kNot, {found})};
  }
  Grouping distinct;
  const Values columns{{planner_.AddKey(distinct, list.value)}};
  ASSIGN_OR_RETURN(const std::vector<plan::Expressions> rows,
                   Fetch(planner_.Group(table, std::move(distinct), columns), kMostListed,
                         Formatted("values in the table after {}", node.text)));
  Values operands{std::move(value)};
  for (const plan::Expressions& row : rows) operands.push_back({row[0]});
  if (rows.empty()) operands.push_back({Constant(Type::kDynamic, std::string("[]"))});
  return Operate(node.text, operands);
}

Result<Values> Binder::BindCall(const Node& call, const Context& context) {
  ASSIGN_OR_RETURN(const Callee callee, FindFunction(call, context.scope));
  const bool is_aggregate = IsAggregate(call.text) && !call.database;
  if (callee.function != nullptr && !(callee.is_stored && is_aggregate)) {
    return CallForValues(callee, call, context);
  }
  if (call.database) return Invalid("the database has no function '{}'", Abbreviate(call.text));
  if (is_aggregate) return CallAggregate(call, context);
  if (call.text == "toscalar" || call.text == "column_ifexists" || call.text == "columnifexists" ||
      call.text == "column_names_of" || call.text == "current_database") {
    return Alone(BindReflection(call, context));
  }
  if (context.grouping != nullptr && !IsRowFunction(call.text)) {
    // It may be an aggregate that is not offered, which matters more than what it was given.
    const Result<std::vector<Term>> probe = BindFunction(call.text, {}, now_);
    if (!probe && probe.error().code == ErrorCode::kUnsupported) RETURN_IF_ERROR(probe);
  }
  ASSIGN_OR_RETURN(const Values arguments, BindArguments(call, context));
  if (IsRowFunction(call.text)) {
    if (context.rows == nullptr || context.grouping != nullptr || !context.rows->is_serialized) {
      return Invalid("{}() needs rows that are in order; use sort or serialize first", call.text);
    }
    ASSIGN_OR_RETURN(ExpressionPtr value, WithTerms(arguments, [&](const std::vector<Term>& terms) {
                       return BindRowFunction(call.text, terms, *context.rows);
                     }));
    return Values{{std::move(value)}};
  }
  ASSIGN_OR_RETURN(std::vector<Term> terms, WithTerms(arguments, [&](const auto& each) {
                     return BindFunction(call.text, each, now_);
                   }));
  Values results = ToValues(std::move(terms));
  // An operator may use its operand twice, and must then see one value.
  if ((call.text == "rand" || call.text == "new_guid") && context.rows != nullptr &&
      context.grouping == nullptr) {
    results[0].value = planner_.Define(*context.rows, results[0].value);
  }
  // A function of an aggregate is named after it.
  if (context.grouping != nullptr && results[0].name.empty() && !arguments.empty()) {
    results[0].name = arguments[0].name;
  }
  // As parse_json(device).model is still a path.
  if (!arguments.empty() && results[0].value == arguments[0].value) {
    results[0].origin = arguments[0].origin;
  }
  return results;
}

// Writes out a `*` as the columns of the rows. One is implied at the end of pack_all().
Result<Values> Binder::BindArguments(const Node& call, const Context& context) {
  Values arguments;
  const bool has_rows = context.rows != nullptr && context.grouping == nullptr;
  const auto add_columns = [&] {
    arguments.append_range(context.rows->columns);
    return AddWork(context.rows->columns.size());
  };
  for (const ast::NodePtr& each : call.operands) {
    if (each->is_star() && has_rows) {
      RETURN_IF_ERROR(add_columns());
    } else {
      ASSIGN_OR_RETURN(arguments.emplace_back(), BindValue(*each, context));
    }
  }
  if (call.text == "pack_all" && has_rows) RETURN_IF_ERROR(add_columns());
  return arguments;
}

Result<Values> Binder::CallAggregate(const Node& call, const Context& context) {
  if (context.grouping == nullptr) {
    return Invalid(
        "{}() is an aggregate, so it can stand only in summarize and the like, and not "
        "inside another",
        call.text);
  }
  Values arguments;
  for (const ast::NodePtr& each : call.operands) {
    if (!each->is_star()) {
      ASSIGN_OR_RETURN(arguments.emplace_back(), BindValue(*each, {context.scope, context.rows}));
      continue;
    }
    RETURN_IF_ERROR(AddWork(context.rows->columns.size()));
    for (const Value& column : context.rows->columns) {
      if (std::ranges::contains(context.grouping->key_columns, column.name)) continue;
      const bool is_given = !arguments.empty() && arguments[0].value == column.value;
      if (!is_given) arguments.push_back(column);
    }
  }
  return WithTerms(arguments,
                   [&](const std::vector<Term>& terms) {
                     return BindAggregate(call.text, terms, context.grouping->aggregation);
                   })
      .transform(ToValues);
}

Result<Values> Binder::CallForValues(const Callee& callee, const Node& call,
                                     const Context& context) {
  ASSIGN_OR_RETURN(Scope * inside, PassArguments(callee, call, context, nullptr));
  Result<Value> result = BindValue(*callee.function->result, {inside});
  if (!result) return std::unexpected(InFunction(callee, call.text, std::move(result).error()));
  return Values{{result->value, "", result->origin}};
}

// The functions that ask about tables and names.
Result<Value> Binder::BindReflection(const Node& call, const Context& context) {
  const bool is_if_exists = call.text.ends_with("ifexists");
  const std::size_t arity =
      is_if_exists ? 2 : static_cast<std::size_t>(call.text != "current_database");
  if (call.operands.size() != arity) return Invalid("{}() takes {} arguments", call.text, arity);
  if (arity == 0) return Value{plan::Text(context.scope->database)};
  const Node& first = *call.operands[0];
  if (is_if_exists) {
    Node name{Kind::kName, first.position};
    ASSIGN_OR_RETURN(name.text, BindString(first, context.scope));
    const bool exists = context.rows != nullptr && context.rows->Find(name.text) != nullptr;
    ASSIGN_OR_RETURN(const Value value, BindValue(exists ? name : *call.operands[1], context));
    return Value{value.value, name.text, value.origin};
  }
  ASSIGN_OR_RETURN(const bool is_table, IsTable(first, context.scope));
  if (call.text == "toscalar" && !is_table) {
    ASSIGN_OR_RETURN(ExpressionPtr value, BindConstant(first, context.scope));
    return Value{std::move(value)};
  }
  ASSIGN_OR_RETURN(Table table, BindTable(first, context.scope));
  plan::Expressions names;
  for (const Value& column : table.columns) names.push_back(plan::Text(column.name));
  ASSIGN_OR_RETURN(ExpressionPtr value, call.text == "toscalar"
                                            ? FetchScalar(std::move(table))
                                            : CallFunction("pack_array", names));
  return Value{std::move(value)};
}

Result<ExpressionPtr> Binder::BindConstant(const Node& node, Scope* scope) {
  ASSIGN_OR_RETURN(const Value value, BindValue(node, {scope}));
  if (value.value->kind == plan::Expression::Kind::kLiteral) return value.value;
  Table row = Planner::OneRow();
  row.columns = {value};
  return FetchScalar(std::move(row));
}

Result<std::string> Binder::BindString(const Node& node, Scope* scope) {
  return Within(node.position, [&]() -> Result<std::string> {
    ASSIGN_OR_RETURN(const ExpressionPtr value, BindConstant(node, scope));
    if (TypeOf(value) != Type::kString) return Invalid("a string is needed here");
    return ConstantString(value).value_or("");
  });
}

Result<std::int64_t> Binder::BindCount(const Node& node, Scope* scope) {
  return Within(node.position, [&]() -> Result<std::int64_t> {
    ASSIGN_OR_RETURN(const ExpressionPtr value, BindConstant(node, scope));
    const std::int64_t count = ConstantInteger(value).value_or(-1);
    if (count < 0 || !routines::IsInteger(TypeOf(value))) {
      return Invalid("a whole number from 0 up is needed here");
    }
    return count;
  });
}

Result<Values> Binder::BindItem(const ast::Item& item, const Context& context) {
  ASSIGN_OR_RETURN(Values values, BindValues(*item.value, context));
  if (item.names.size() > values.size()) {
    return Invalid("there are {} names for {} columns", item.names.size(), values.size());
  }
  for (std::size_t i = 0; i < item.names.size(); ++i) values[i].name = item.names[i];
  return values;
}

}  // namespace parallax::lang::kql
